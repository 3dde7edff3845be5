"""From a plan to the steps of a proof: which parts move together, and which become lemmas."""

from symid.calculus.core.rules import PLAIN_RULES
from symid.identification.interventional.trace import Lemma, Record
from symid.identification.interventional.tree import Named, Sum, Term, Tree

LONG = 150
"""Past this length a formula is not repeated at every step: its parts are proved as lemmas."""


class Plan(Named):
    """A part of a formula, with the steps still to be taken on it. Their results may hold plans."""

    __slots__ = ("later", "now")

    def __init__(self, now: Tree, later: tuple[Record, ...]) -> None:
        self.now, self.later, self.free = now, later, now.free

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)


def cost(tree: Tree) -> int:
    """The number of steps that a plan takes; for a long formula, a quick bound on it."""
    return (
        len(scheduled(tree, cite=False))
        if _shown(tree, end=True).length <= LONG
        else quick_cost(tree)
    )


def quick_cost(tree: Tree) -> int:
    """The number of steps that a plan would take if no two were made together."""
    if isinstance(tree, Plan):
        return quick_cost(tree.now) + sum(1 + quick_cost(record.after) for record in tree.later)
    return sum(map(quick_cost, tree.factors + tree.divisors)) if isinstance(tree, Sum) else 0


def _shown(tree: Tree, end: bool = False) -> Tree:
    """The formula as it stands now, or as it will when its plans are carried out."""
    if isinstance(tree, Plan):
        return _shown(tree.later[-1].after if end and tree.later else tree.now, end)
    if not isinstance(tree, Sum):
        return tree
    return Sum(tree.over, *([_shown(p, end) for p in own] for own in (tree.factors, tree.divisors)))


def _ready(tree: Tree) -> list[Plan]:
    """The plans that can take a step, since all those inside them are done."""
    if isinstance(tree, Plan):
        return _ready(tree.now) or [tree] * bool(tree.later)
    parts = tree.factors + tree.divisors if isinstance(tree, Sum) else ()
    return [plan for part in parts for plan in _ready(part)]


def _replaced(tree: Tree, new: dict[Tree, Tree]) -> Tree:
    if isinstance(tree, Plan):
        return new.get(tree) or Plan(_replaced(tree.now, new), tree.later)
    if not isinstance(tree, Sum):
        return tree
    return Sum(
        tree.over, *([_replaced(p, new) for p in own] for own in (tree.factors, tree.divisors))
    )


def _urgency(plan: Plan) -> int:
    """Split first, so that a term which turns up twice is rewritten once."""
    return next((n for n, record in enumerate(plan.later) if record.statement is None), LONG)


def _covers(step: Record, other: Record) -> bool:
    """Whether one step serves for another too: what holds of a joint holds of its marginals."""
    if step.statement is None or other.statement is None:
        return step.rule == other.rule
    is_marginal = not other.statement.x & ~step.statement.x
    return step.rule == other.rule and step.statement[1:] == other.statement[1:] and is_marginal


def scheduled(whole: Tree, cite: bool = True) -> list[Record]:
    """Carry out a plan. If `cite`, the parts of a long formula are proved as lemmas."""
    records: list[Record] = []
    while ready := _ready(whole):
        lemmas: dict[Tree, Lemma] = {}
        new: dict[Tree, Tree] = {}
        if (
            cite
            and records
            and records[-1].after.length > LONG
            and isinstance(records[-1].after, Sum)
        ):
            ends: set[Tree] = set()
            for plan in ready:
                end = _shown(plan, end=True)
                # A step uses its lemmas all at once, so none may apply to the result of another.
                is_free = plan.now not in ends and end not in lemmas
                if isinstance(plan.now, Term) and plan.later[0].rule != "lemma" and is_free:
                    lemma = Lemma(plan.now, end, records=lambda plan=plan: scheduled(plan))  # type: ignore[misc]
                    if lemmas.setdefault(plan.now, lemma).tree == end:
                        new[plan] = end
                        ends.add(end)
        step = Record("lemma", None, whole, tuple(lemmas.values()))
        if not new:
            first = min(ready, key=_urgency).later[0]
            first = max(
                (p.later[0] for p in ready if _covers(p.later[0], first)),
                key=lambda r: r.statement or (),
            )
            chosen = [plan for plan in ready if _covers(first, plan.later[0])]
            new = {plan: Plan(plan.later[0].after, plan.later[1:]) for plan in chosen}
            cited = dict.fromkeys(lemma for plan in chosen for lemma in plan.later[0].lemmas)
            step = first._replace(lemmas=tuple(cited))
        whole = _replaced(whole, new)
        records.append(step._replace(after=_shown(whole)))
    return records


def polished(records: list[Record], end: Tree) -> list[Record]:
    """The same proof, with a run of one law as one step. Moving a sum is part of a nearby step."""
    kept: list[Record] = []
    for record in [*records, Record("algebra", None, end)] if records else ():
        last = kept[-1].rule if kept else ""
        if record.rule == "algebra" and kept and last != "lemma":
            record = kept.pop()._replace(after=record.after)
        elif last in (record.rule, "algebra") and record.rule in PLAIN_RULES:
            kept.pop()
        if record.rule != "algebra" or not kept or kept[-1].after != record.after:
            kept.append(record)
    return kept
