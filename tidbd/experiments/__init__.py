"""Runs learners on problems, and scores and ranks them."""
