"""Structural causal models."""

from symid.graph.potentials import Potential
from symid.models.discrete import DiscreteSCM
from symid.models.functional import FunctionalSCM
from symid.models.linear import ClosedForm, LinearSCM

__all__ = ["ClosedForm", "DiscreteSCM", "FunctionalSCM", "LinearSCM", "Potential"]
