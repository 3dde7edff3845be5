"""Unfairness that a predictor adds to that of its labels."""
