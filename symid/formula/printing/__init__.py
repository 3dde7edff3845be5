"""Formulas as text, as LaTeX that fits a page, and in two dimensions."""
