"""Audits: the gap between two groups, split by the paths that carry it."""
