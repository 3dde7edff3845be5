"""An answer that was stored without a proof, which the engine may yet supply."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import TYPE_CHECKING

from sympy import Expr

from symid.errors import InvalidDerivation, QueryError

if TYPE_CHECKING:
    from symid.calculus import Derivation, Step
    from symid.formula.problem import Problem
    from symid.identification.result import Identification

_MOST_TRIED = 400


@dataclass(frozen=True)
class Unproved:
    """A formula, or else the reason that there is none, as a file gives it."""

    formula: Expr | None = None
    reason: str | None = None

    def derivation(self, problem: "Problem") -> "Derivation":
        """The engine's own proof, as far as a line that is this formula by plain probability."""
        from symid.calculus import Derivation, Step
        from symid.calculus.checker import check
        from symid.identification.result import Identification

        if (fresh := Identification.of(problem)).identifiable is False:
            raise InvalidDerivation(f"the saved result has a formula, but {fresh}")
        for steps in islice(_beginnings(fresh), _MOST_TRIED):
            line = steps[-1].after if steps else problem.query
            last = () if line == self.formula else (Step("algebra", line, self.formula),)
            with suppress(InvalidDerivation):
                check(Derivation(line, self.formula, last), problem)
                check(found := Derivation(problem.query, self.formula, (*steps, *last)), problem)
                return found
        raise QueryError(
            "this result was saved without a proof, and symid finds none for the saved formula",
            "ask the query again, for a formula with its proof",
        )

    def check_reason(self, fresh: "Identification") -> None:
        """Hold the reason to the engine's own answer for the same problem."""
        if fresh.identifiable:
            raise InvalidDerivation(f"{fresh.label} is identifiable in this graph")
        reasons = () if fresh.identifiable is None else (fresh.reason, str(fresh.hedge or ""))
        if not self.reason or self.reason not in reasons:
            raise QueryError(
                "this result was saved without a proof, and symid finds none for the saved reason",
                "ask the query again, for a reason that can be checked",
            )
        fresh.check()


def _beginnings(fresh: "Identification") -> Iterator[Sequence["Step"]]:
    """The first steps of a result's proof; and then those of each of its terms' proofs together."""
    from symid.identification.interventional.writing import terms_of
    from symid.identification.result import Identification

    def starts(result: Identification) -> list[Sequence["Step"]]:
        steps = result.derivation.steps if result.identifiable else ()
        return [steps[:count] for count in range(len(steps), -1, -1)]

    yield from starts(fresh)
    if len(terms := terms_of(query := fresh.query)) < 2:
        return
    parts = [Identification.of(replace(fresh.problem, query=term)) for term in terms]
    for chosen in product(*map(starts, parts)):
        steps: list[Step] = []
        written: dict[Expr, Expr] = {}
        for term, own in zip(terms, chosen, strict=True):
            for step in own:
                before, written[term] = query.xreplace(written), step.after
                steps.append(replace(step, before=before, after=query.xreplace(written)))
        yield steps
