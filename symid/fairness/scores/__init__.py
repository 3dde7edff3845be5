"""Scores with one distribution in every group."""
