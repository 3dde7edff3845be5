"""Finds the adjustment set of least variance, and proves that it is so.

The variance is Var(Y | X, Z) / Var(X | Z). With hidden variables no set need be best in all models
(Runge 2021). One is if it wins on both counts, which is what is tested here:

- Let the *core* be the part of the canonical set that informs about Y. Any valid set screens X off
  from it, so no valid set leaves X more variance than the core does.
- Widen the canonical set by all that is independent of X given it; the *candidate* is the part of
  that which informs about Y. It leaves X as much variance as the core if the core screens X off
  from it.
- A valid set stays valid, and leaves Y no more variance, if its usable ancestors are added. What
  informs about Y in such a set is joined to Y by a path of colliders. So the candidate leaves Y
  the least variance unless such a path leads out of the widened set, within some valid set.
"""

from symid._kernel import BitGraph
from symid.criteria.adjustment import AdjustmentProblem
from symid.errors import NoOptimalSet
from symid.names import format_set

MAX_COLLIDER_PATHS = 20_000
"""The last test tries paths one by one, and gives up after this many."""

_ADVICE = "take the optimal minimal set (optimal_minimal), or compare sets on data"


def informative(bits: BitGraph, target: int, nodes: int, given: int = 0) -> int:
    """The least part of the nodes that, with `given`, screens the target off from the rest."""
    within = bits.ancestors(target | nodes | given)
    return bits.moral_component(target, nodes | given, within) & nodes


def proven_optimum(problem: AdjustmentProblem) -> int | None:
    """The optimal set, or None if no set is valid. Raises `NoOptimalSet` without a proof."""
    canonical = problem.canonical()
    if canonical is None:
        return None
    bits, x, y = problem.back_door, problem.x, problem.y
    widened = problem.allowed & ~bits.connected(x, canonical)
    core, candidate = (
        informative(bits, y, nodes, x) | problem.required for nodes in (canonical, widened)
    )
    if not bits.separated(x, candidate & ~core, core):
        raise _trade_off(problem, candidate, core)
    if rival := _rival(problem, widened, candidate):
        raise _trade_off(problem, informative(bits, y, rival, x) | problem.required, candidate)
    return candidate


def _rival(problem: AdjustmentProblem, widened: int, candidate: int) -> int:
    """A valid set in which a node outside `widened` informs about the outcomes, or 0."""
    x, y, allowed = problem.x, problem.y, problem.allowed
    if not problem.back_door.connected(y, candidate | x) & allowed:
        return 0
    bits = problem.back_door.project(problem.back_door.everything & ~(allowed | x | y))
    first_steps = (bits.siblings(y) | bits.children(y)) & allowed
    colliders = bits.district(first_steps & candidate, candidate)
    exits = 0
    for node in bits.members((first_steps | bits.siblings(colliders)) & allowed & ~widened):
        if problem.accepts(problem.ancestral(1 << node)):
            exits |= 1 << node
    # Each entry is a path so far, and the nodes that may come next on it.
    pending = [(0, first_steps)] if exits else []
    tried = 0
    while pending:
        path, steps = pending.pop()
        for node in bits.members(steps & exits):
            if problem.accepts(rival := problem.ancestral(path | 1 << node)):
                return rival
        # A path with a shortcut is of no use: whatever holds it holds the shorter one.
        passed = first_steps | bits.siblings(path) if path else first_steps
        for node in bits.members(steps & colliders):
            longer = path | 1 << node
            onward = bits.siblings(1 << node) & ~passed
            if bits.district(onward, (colliders | exits) & ~passed) & exits:
                pending.append((longer, onward))
            tried += 1
        if tried > MAX_COLLIDER_PATHS:
            raise NoOptimalSet(
                f"no optimal set is established: the proof would try more than "
                f"{MAX_COLLIDER_PATHS:,} paths through hidden causes",
                _ADVICE,
            )
    return 0


def _trade_off(problem: AdjustmentProblem, wide: int, narrow: int) -> NoOptimalSet:
    one, other = (format_set(problem.graph.named(mask)) for mask in (wide, narrow))
    return NoOptimalSet(
        f"no optimal set is established: {one} can explain more of the outcome than {other}, "
        "but also more of the treatment",
        _ADVICE,
    )
