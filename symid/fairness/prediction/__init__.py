"""Predictors that are counterfactually fair along chosen paths."""
