"""The compiled search over the rules. A slot is a node at one value, or at any value."""

from collections.abc import Sequence
from typing import final

MOST_SLOTS: int

@final
class Search:
    def __new__(
        cls,
        rows: Sequence[Sequence[int]],
        general: int,
        patterns: Sequence[Sequence[int]],
        target: Sequence[int],
        capacity_bits: int,
        room: int,
        wide: bool,
        longest: int,
    ) -> Search:
        """Prepare a search for the target, which is masks of outcomes, conditions and actions.

        A slot's row has the masks of its parents, children and siblings, of the other slots of its
        node, and of its indicator at 1. The `general` slots stand for any value.

        A pattern describes terms that a source gives: the outcomes, conditions and actions that
        they all have; what else may be an outcome; what else may be a condition; the slots that
        need their indicators; and the length of the term with nothing else.

        The table has ``2 ** capacity_bits`` places and the whole search `room` bytes. No formula is
        longer than `longest`. A `wide` search finds shorter formulas, but for no more terms.
        """
    @property
    def steps(self) -> int:
        """The work so far, in looks at the table."""
    @property
    def terms(self) -> int:
        """How many terms have a formula."""
    @property
    def is_full(self) -> bool:
        """Whether the search ended for lack of room."""
    def run(self, steps: int) -> bool:
        """Go on for about so many steps, without the GIL. Returns whether the search has ended."""
    def origin(self, term: Sequence[int]) -> list[tuple[int, int, int]] | None:
        """The terms from which one move gave this one: none for a source's; None if not reached."""
