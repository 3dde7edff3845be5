"""Formulas from any list of sources: experiments, populations, selected and missing rows."""
