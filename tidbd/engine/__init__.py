"""Stores a learner's state, and runs its rule over validated dense or sparse input."""
