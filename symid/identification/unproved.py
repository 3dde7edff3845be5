"""An answer that was stored without a proof, which the engine may yet supply."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sympy import Expr

from symid.errors import InvalidDerivation, QueryError

if TYPE_CHECKING:
    from symid.calculus import Derivation
    from symid.formula.problem import Problem
    from symid.identification.result import Identification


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

        fresh = Identification.of(problem)
        if fresh.identifiable is False:
            raise InvalidDerivation(f"the saved result has a formula, but {fresh}")
        steps = fresh.derivation.steps if fresh.identifiable else ()
        lines = [problem.query, *(step.after for step in steps)]
        for count, line in reversed(list(enumerate(lines))):
            last = () if line == self.formula else (Step("algebra", line, self.formula),)
            with suppress(InvalidDerivation):
                check(Derivation(line, self.formula, last), problem)
                return Derivation(problem.query, self.formula, steps[:count] + last)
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
