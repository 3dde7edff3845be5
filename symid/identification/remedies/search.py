"""Lists the minimal sets of changes, by trying each size in turn."""

from collections.abc import Iterator
from functools import cache

from symid.identification.interventional.writing import terms_of
from symid.identification.remedies.changes import (
    KINDS,
    MEASURE,
    OBSERVE,
    RANDOMISE,
    Change,
    Changes,
    Remedy,
    nodes_of,
)
from symid.identification.remedies.trials import Trials
from symid.identification.result import Identification
from symid.names import name_key


class Remedies(Iterator[Remedy]):
    """The remedies for a result, smallest first.

    Attributes
    ----------
    is_cut : bool
        Whether the search has stopped at its limit, so that there may be more.
    """

    def __init__(self, result: Identification, trials: Trials, limit: int) -> None:
        self._trials, self._left, self.is_cut = trials, limit, False
        terms = terms_of(result.query)
        self._treatments = {node for term in terms for node, _ in term.settings}
        self._parents = result.graph.parents(self._treatments)
        self._found = (Remedy(result, own) for own in (() if result.identifiable else self._sets()))

    def __next__(self) -> Remedy:
        return next(self._found)

    def _rank(self, change: Change) -> tuple[object, ...]:
        """Changes at the treatments come first, so that the limit does not cut them off."""
        kind, nodes = change
        is_at = kind == OBSERVE or not self._treatments.isdisjoint(nodes)
        is_near = is_at or (kind == MEASURE and nodes[0] in self._parents)
        return not is_near, KINDS.index(kind), tuple(map(name_key, nodes))

    def _sets(self) -> Iterator[Changes]:
        trials, rank = self._trials, cache(self._rank)
        # A refusal that was read from a file may be wrong.
        if trials.succeeds(frozenset()) or trials.is_hopeless:
            return
        found: list[Changes] = []
        failed: list[Changes] = [frozenset()]
        while failed:
            parents, failed, seen = failed, [], set()
            for changes in (
                own | {change}
                for own in parents
                for change in sorted(set(trials.further(own)) - own, key=rank)
            ):
                if changes in seen or _is_needless(changes, found):
                    continue
                seen.add(changes)
                if not self._left:
                    self.is_cut = True
                    return
                self._left -= 1
                if trials.succeeds(changes):
                    found.append(changes)
                    yield changes
                else:
                    failed.append(changes)


def _is_needless(changes: Changes, found: list[Changes]) -> bool:
    """Whether fewer changes will do. An experiment is needless where observation would do."""
    if nodes_of(changes, RANDOMISE):
        if Change(OBSERVE) in changes:
            return True
        changes |= {Change(OBSERVE)}
    return any(own <= changes for own in found)
