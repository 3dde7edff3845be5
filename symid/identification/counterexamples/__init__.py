"""Pairs of models that agree on the data and disagree on a query."""
