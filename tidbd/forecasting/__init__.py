"""Forecasts from tables of readings."""
