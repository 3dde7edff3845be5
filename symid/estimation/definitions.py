"""The effect along chosen paths, and its name."""

from symid.criteria.selection import PathSelection, select_paths
from symid.identification.path_result import PathResult, World
from symid.names import quote


def effect_along(paths: PathSelection, *, last: bool) -> PathResult:
    """The effect of making the treatment active along these paths, first or after all others.

    For the direct edge taken first and the indirect paths taken last, these are the defaults of
    `natural_direct_effect` and `natural_indirect_effect`, which add up to the total effect.
    """
    on, off = (paths | ~paths, ~paths) if last else (paths, paths & ~paths)
    return PathResult(World(on), World(off), ())


def name_of(effect: PathResult) -> str:
    """Say which definition an effect follows; nothing for a mean."""
    on, off = effect.selection, effect.baseline
    if off is None:
        return ""
    x, switched = quote(on.treatment), on & ~off
    direct = select_paths(on.graph, on.treatment, on.outcome, direct=True)
    kinds = {"direct": direct, "indirect": ~direct}
    kind = next(
        (k for k, paths in kinds.items() if not switched & ~paths and not paths & ~switched), ""
    )
    if not off and not ~on:
        return "the total effect" + f", all of which is {kind}" * bool(kind)
    if not kind:
        rest = "active" if off else "reference"
        return f"the path-specific effect, with {x} at its {rest} value along the other paths"
    own, rest = ("total", "pure") if off else ("pure", "total")
    other = "indirect" if kind == "direct" else "direct"
    return (
        f"the {own} natural {kind} effect; it and the {rest} natural {other} effect "
        "add up to the total effect"
    )
