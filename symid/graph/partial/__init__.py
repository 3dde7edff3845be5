"""Graphs that stand for a class of causal diagrams: CPDAGs, MAGs and PAGs."""

from symid.graph.partial.graph import KINDS, PartialGraph, markov_equivalent

__all__ = ["KINDS", "PartialGraph", "markov_equivalent"]
