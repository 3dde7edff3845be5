"""Blocks as LaTeX: a page for a report, and the mathematics that the command prints."""
