"""Compilation with numba. Everything that depends on numba's internals is in this package."""
