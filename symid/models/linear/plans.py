"""Which regression estimates each coefficient of a linear model.

Formulas want few variables. A fit wants every instrument, and every control that spares it an
assumption. Each choice here is a set that the graph defines, so none depends on the nodes' names.

One fact gives all the regressions. In a set that holds its own ancestors, a childless node is
independent of the rest given its *blanket*: its district and that district's parents. So with the
edges from some parents cut, the blanket is the set to control for, and whatever lies outside it is
an instrument for those parents. What this leaves is tried by the half-trek criterion.
"""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from symid._kernel import BitGraph
from symid.criteria.half_trek import HalfTreks
from symid.graph import Graph
from symid.graph.fields import Edge
from symid.graph.masks import union


class Regression(NamedTuple):
    """Two-stage least squares, or least squares if nothing is instrumented.

    The coefficients of the `targets` are causal. Beforehand, the outcome and the instruments lose
    the terms of the `subtracted` edges into them.
    """

    outcome: str
    targets: tuple[str, ...]
    controls: tuple[str, ...]
    instrumented: tuple[str, ...] = ()
    instruments: tuple[str, ...] = ()
    subtracted: tuple[Edge, ...] = ()


class Plan:
    """The regressions for one graph.

    Parameters
    ----------
    graph : Graph
    fixed : collection of edges
        Those whose coefficients are given.
    categorical : collection of names
        These can be controls or instruments, but their edges have no coefficient.
    strength : callable
        Scores a regression, to choose between rival sets of instruments that the graph ranks alike.

    Attributes
    ----------
    regressions : list of Regression
        In an order that solves them. Their edges are those of the latent projection.

    Examples
    --------
    >>> graph = Graph("{Z1 Z2} -> X -> Y; X <-> Y; C -> Y")
    >>> Plan(graph, (), (), lambda _: 0).regressions[-1][:5]
    ('Y', ('C', 'X'), ('C',), ('X',), ('Z1', 'Z2'))
    """

    def __init__(
        self,
        graph: Graph,
        fixed: Collection[Edge],
        categorical: Collection[str],
        strength: Callable[[Regression], float],
    ) -> None:
        graph.refuse_selection("a linear model")
        self.treks, self.strength = HalfTreks(graph.bits, graph.hidden_mask), strength
        self._bits = bits = self.treks.projection
        self.observed = bits.everything & ~graph.hidden_mask
        self.marked = bits.mask(graph.adjusted) & self.observed
        self.categorical = bits.mask(categorical)
        self._fixed = dict.fromkeys(bits.members(self.observed), 0)
        for cause, effect in fixed:
            self._fixed[bits.number(effect)] |= bits.mask(cause)
        self._solved = dict(self._fixed)
        self.regressions: list[Regression] = []
        nodes = changed = bits.members(self.observed & ~self.categorical)
        while changed:
            for node in changed:
                while self._record(self._equation(node).regressions()):
                    pass
            # All systems of a round are found before any is recorded, so no node goes first.
            systems = {node: self._by_half_treks(node) for node in nodes}
            changed = [node for node in nodes if self._record(systems[node])]

    def total(self, treatment: str, outcome: str) -> Regression | None:
        """A regression for a total effect, which is a coefficient once the mediators are hidden."""
        bits = self._bits
        x, y = bits.mask(treatment), bits.mask(outcome)
        if (x | y) & self.categorical:
            return None
        gone = bits.descendants(bits.descendants(x) & bits.ancestors(y) & ~x) & ~y
        equation = _Equation(self, bits.project(gone), self.observed & ~gone, y, 0, 0)
        found = (r for r in equation.regressions() if treatment in r.targets)
        return next((regression._replace(targets=(treatment,)) for regression in found), None)

    def _equation(self, node: int) -> "_Equation":
        known = self._solved[node]
        return _Equation(self, self._bits, self.observed, 1 << node, known, self._fixed[node])

    def _record(self, regressions: list[Regression]) -> bool:
        for regression in regressions:
            self._solved[self._bits.number(regression.outcome)] |= self._bits.mask(
                regression.targets
            )
        self.regressions += regressions
        return bool(regressions)

    def _by_half_treks(self, node: int) -> list[Regression]:
        bits, y, known = self._bits, 1 << node, self._solved[node]
        unknowns = bits.parents(y) & ~known
        if not unknowns & ~self.categorical:
            return []
        regressors, sources = self.treks.largest(node, unknowns, self._solved)
        if not (targets := regressors & ~self.categorical):
            return []
        wished = (self.marked | known & ~self._fixed[node]) & ~_reached(bits, y)
        wider = self.treks.largest(node, unknowns | wished, self._solved)
        if not regressors & ~wider[0]:
            regressors, sources = wider
        plain = sum(1 << source.node for source in sources if not source.subtracted)
        instrumented, controls = regressors & ~plain, regressors & plain
        if instrumented & self.categorical:
            return []
        instruments = _informative(bits, instrumented, plain) & ~controls
        subtracted = [(parent, bits.order[node]) for parent in bits.names(known & ~controls)]
        for source in sources:
            if source.subtracted and instrumented:
                instruments |= 1 << source.node
                subtracted += [(p, bits.order[source.node]) for p in bits.names(source.subtracted)]
        design = _Design(0, targets, controls, instrumented, instruments)
        return [design.regression(bits, y, targets, subtracted)]


class _Design(NamedTuple):
    """A regression on masks, and the ancestral set in which it was found."""

    area: int
    causal: int
    controls: int
    instrumented: int
    instruments: int

    def regression(
        self, bits: BitGraph, y: int, targets: int, subtracted: Iterable[Edge] = ()
    ) -> Regression:
        def names(mask: int) -> tuple[str, ...]:
            return tuple(bits.names(mask))

        parts = names(self.controls), names(self.instrumented), names(self.instruments)
        return Regression(names(y)[0], names(targets), *parts, tuple(subtracted))


class _Equation:
    """The regressions for a node y, of whose parents some have `known` coefficients."""

    def __init__(
        self, plan: Plan, bits: BitGraph, observed: int, y: int, known: int, fixed: int
    ) -> None:
        self._plan, self._bits, self._y, self._known = plan, bits, y, known
        self._allowed = observed & ~bits.descendants(y)
        self._unknowns = bits.parents(y) & ~known & ~plan.categorical
        # A parent whose coefficient was estimated is better controlled for than subtracted.
        self._wished = (plan.marked | known & ~fixed) & self._allowed
        siblings = bits.siblings(y)
        roots = sum(1 << node for node in bits.members(siblings) if not bits.parents(1 << node))
        self._covariates = roots | siblings & bits.ancestors(y)
        self._designs: dict[tuple[int, int, int], _Design | None] = {}

    def regressions(self) -> list[Regression]:
        """One for each unknown coefficient that follows directly; some serve several."""
        if not self._unknowns:
            return []
        plain = self._design(0, 0, 0)
        assert plain is not None
        confounded = self._unknowns & ~plain.causal
        # Instrumenting parents together assumes no independence between their instruments.
        together, joint = confounded & _reached(self._bits, self._y), None
        while together and not (joint := self._instrument(together)):
            together = self._fewer(together)
        designs = [joint] if joint else []
        for parent in self._bits.members(confounded & ~(joint.causal if joint else 0)):
            if single := self._instrument(1 << parent):
                designs.append(single)
        # Of several regressions with instruments, none has a better claim to the shared controls.
        claims = [
            (design, design.causal if design is joint or len(designs) == 1 else design.instrumented)
            for design in designs
        ]
        targets: dict[_Design, int] = {}
        left = self._unknowns
        for design, claim in [*claims, (plain, plain.causal)]:
            for parent in self._bits.members(claim & left):
                wider = self._widen(design, 1 << parent, self._wished, 0)
                wider = self._widen(wider, 1 << parent, self._covariates, wider.instruments)
                targets[wider] = targets.get(wider, 0) | 1 << parent
            left &= ~claim
        return [self._regression(design, mask) for design, mask in targets.items()]

    def _fewer(self, parents: int) -> int:
        """Those that have instruments; or else without the first causes, which become controls."""
        bits = self._bits
        if (linked := union(map(self._linked, self._options(parents)))) not in (0, parents):
            return linked
        first = bits.ancestors(bits.parents(parents)) & ~bits.descendants(bits.children(parents))
        return parents & ~first if parents & first else 0

    def _instrument(self, parents: int) -> _Design | None:
        """The design with most instruments for these parents, and then with fewest controls."""
        options = [design for design in self._options(parents) if self._linked(design) == parents]

        def rank(design: _Design) -> tuple[int, int]:
            return design.instruments.bit_count(), -design.controls.bit_count()

        best = max(map(rank, options), default=None)
        rivals = {(d.controls, d.instruments): d for d in options if rank(d) == best}.values()
        if len(rivals) < 2:
            return next(iter(rivals), None)
        return max(
            rivals, key=lambda d: self._plan.strength(d.regression(self._bits, self._y, parents))
        )

    def _options(self, parents: int) -> list[_Design]:
        """The smallest blanket, each larger one that some instrument needs, and their union."""
        if (least := self._design(parents, 0, 0)) is None:
            return []
        bits, options, needy = self._bits, [least], 0
        district = bits.district(self._y, least.area)
        below = bits.descendants(bits.siblings(district) & ~least.area)
        for node in bits.members(below & self._allowed & ~bits.descendants(parents)):
            design = self._design(parents, 1 << node, 0)
            if design and design.instruments >> node & 1:
                options.append(design)
                needy |= 1 << node
        return [*options, *filter(None, [self._design(parents, needy, 0)])]

    def _design(self, parents: int, held: int, controls: int) -> _Design | None:
        """Instrument `parents`, with these `controls`, in an area that holds the nodes `held`."""
        if (key := (parents, held, controls)) in self._designs:
            return self._designs[key]
        bits, y = self._bits, self._y
        kept = bits.parents(y) & ~parents & ~self._known
        area, design = y | bits.ancestors(kept | held | controls), None
        if not area & parents:
            district = bits.district(y, area)
            shared = district & ~y | bits.parents(district & ~y)
            controls, instruments = controls | kept | shared, 0
            if parents:
                spoilt = bits.descendants(parents | bits.siblings(district) & ~area)
                valid = self._allowed & ~spoilt
                instruments = _informative(bits, parents, valid | controls) & ~controls
            area |= bits.ancestors(instruments)
            design = _Design(area, parents | kept & ~shared, controls, parents, instruments)
        self._designs[key] = design
        return design

    def _linked(self, design: _Design) -> int:
        """The instrumented parents whose coefficients the design determines."""
        parents, instruments = design.instrumented, design.instruments
        if parents.bit_count() < 2 or not instruments:
            return parents if instruments or not parents else 0
        sources, targets = instruments | design.controls, parents | design.controls
        return self._plan.treks.always_linked(sources, targets, whole_treks=True) & parents

    def _widen(self, design: _Design, target: int, nodes: int, spared: int) -> _Design:
        """Control for as many of the nodes as keeps the target's coefficient, but for no `spared`.

        If those that are valid one by one clash, only those are kept that cannot cause a clash.
        """
        bits, nodes = self._bits, nodes & self._allowed & ~design.controls & ~design.instrumented

        def given(extra: int) -> _Design | None:
            held = design.area & ~self._y
            wider = self._design(design.instrumented, held, design.controls | extra)
            if wider is None or not wider.causal & target or wider.controls & spared:
                return None
            return wider if self._linked(wider) == design.instrumented else None

        if wider := given(nodes) if nodes else design:
            return wider
        valid = union(1 << node for node in bits.members(nodes) if given(1 << node))
        risky = bits.descendants(bits.siblings(bits.district(self._y, design.area)) & ~design.area)
        return given(valid) or given(valid & ~risky & ~design.instruments) or design

    def _regression(self, design: _Design, targets: int) -> Regression:
        bits, (outcome,) = self._bits, self._bits.names(self._y)
        subtracted = ((parent, outcome) for parent in bits.names(self._known & ~design.controls))
        return design.regression(bits, self._y, targets, subtracted)


def _reached(bits: BitGraph, y: int) -> int:
    """The nodes that may be correlated with the noise of y."""
    return bits.descendants(y | bits.siblings(y))


def _informative(bits: BitGraph, targets: int, given: int) -> int:
    """The given nodes that say something about the targets that the other given nodes do not."""
    return bits.moral_component(targets, given, bits.ancestors(targets | given)) & given
