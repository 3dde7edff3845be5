"""Probabilities and expectations: of observations, under interventions, and across worlds."""

import json
from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any, Self

from sympy import Basic, Expr, KroneckerDelta, Mul, S, Symbol
from sympy.core.symbol import Str

from symid.errors import QueryError
from symid.formula.nodes.base import (
    Assignments,
    Bound,
    Node,
    Pairs,
    own_symbol,
    pairs_repr,
    read_events,
    read_pairs,
)
from symid.formula.nodes.unknown import Label, as_argument
from symid.graph.potentials import Potential, Variable, from_rows, node_of
from symid.names import name_key, quote

_ROLES = ("an outcome", "a condition", "an intervention")
_NAME = itemgetter(0)


class Term(Node):
    """Outcomes, conditions and interventions, each as (variable, value) pairs.

    A term whose variables all have the same settings keeps those as its interventions, and its
    variables are names. Any other is *counterfactual*: its variables may be potential outcomes, a
    node may occur twice, and it has no interventions.

    Its args are a `Label` with the variables, and then the values, those of settings included.
    """

    __slots__ = ("_content", "is_counterfactual", "parts")
    parts: tuple[Pairs, ...]
    is_counterfactual: bool
    _content: tuple
    _first_valued = 0

    is_extended_real = True

    def __new__(
        cls,
        outcomes: Assignments,
        conditions: Assignments = (),
        interventions: Assignments = (),
        *more: Basic,
    ) -> Self:
        if isinstance(outcomes, Label):  # sympy rebuilds a term from its args.
            return cls._rebuilt(outcomes.content, (conditions, interventions, *more))
        if more:
            raise TypeError("a term takes outcomes, conditions and interventions, and no more")
        bare: dict[str, list[Variable]] = {}
        events = cls._read_outcomes(outcomes, bare), read_events(conditions, bare)
        _refuse_repeats((*events, actions := read_pairs(interventions)))
        return cls.of_events(*events, actions)

    @classmethod
    def _read_outcomes(cls, outcomes: Assignments, bare: dict[str, list[Variable]]) -> Pairs:
        pairs = read_events(outcomes, bare)
        if not pairs:
            raise QueryError("a probability needs at least one outcome")
        return pairs

    @classmethod
    def of_events(cls, outcomes: Pairs, conditions: Pairs = (), actions: Pairs = ()) -> Self:
        """Build a term from pairs whose values are sympy's, in any order and with any repeats."""
        events = [tuple(dict.fromkeys(outcomes)), tuple(dict.fromkeys(conditions))]
        variables = [variable for pairs in events for variable, _ in pairs]
        nodes = set(map(node_of, variables))
        is_plain = all(isinstance(variable, str) for variable in variables)
        if not (is_plain and len(nodes) == len(variables) and nodes.isdisjoint(dict(actions))):
            events = [tuple((_under(v, actions), value) for v, value in pairs) for pairs in events]
            first, *others = (getattr(v, "do", {}) for pairs in events for v, _ in pairs)
            is_shared = all(do == first for do in others) and nodes.isdisjoint(first)
            is_flat = not any(isinstance(value, Potential) for value in first.values())
            if not (is_shared and is_flat and len(nodes) == len(variables)):
                return cls._across_worlds(*events)
            events = [tuple((node_of(v), value) for v, value in pairs) for pairs in events]
            actions = tuple(first.items())
        return cls.from_parts(
            tuple(
                tuple(sorted(pairs, key=lambda p: name_key(p[0]))) for pairs in (*events, actions)
            )
        )

    @classmethod
    def from_parts(cls, parts: tuple[Pairs, ...]) -> Self:
        """Build a term from parts that are sorted by name and share no variable."""
        names = tuple([tuple(map(_NAME, pairs)) for pairs in parts])
        values = [value for pairs in parts[cls._first_valued :] for _, value in pairs]
        return cls._made(parts, names, values)

    @classmethod
    def _across_worlds(cls, *events: Pairs) -> Self:
        shapes = {variable: _shape(variable) for pairs in events for variable, _ in pairs}

        def values_of(pair: tuple[Variable, Basic]) -> list[Basic]:
            return [value for _, value in [*settings_of(pair[0]), pair]]

        def key(pair: tuple[Variable, Basic]) -> tuple:
            nodes = name_key(node_of(pair[0])), isinstance(pair[0], str)
            return *nodes, shapes[pair[0]], tuple(map(_descending, values_of(pair)))

        parts = (*(tuple(sorted(pairs, key=key)) for pairs in events), ())
        values = [value for pairs in parts for pair in pairs for value in values_of(pair)]
        if cls._first_valued:
            del values[len(settings_of(parts[0][0][0]))]
        # The fourth entry tells these labels from names.
        labels = (*(tuple(shapes[variable] for variable, _ in pairs) for pairs in parts), ())
        return cls._made(parts, labels, values)

    @classmethod
    def _made(cls, parts: tuple[Pairs, ...], labels: tuple, values: list[Basic]) -> Self:
        symbols = [value for value in values if value.is_Symbol]
        if len(symbols) < len(values):
            symbols = [symbol for value in values for symbol in value.free_symbols]
        term: Self = cls.made_of([Label(labels), *map(as_argument, values)], frozenset(symbols))
        term.parts, term.is_counterfactual = parts, len(labels) > 3
        term._content = (labels, *values)
        return term

    @classmethod
    def _rebuilt(cls, labels: tuple, args: tuple[Any, ...]) -> Self:
        values = iter(args)
        is_plain = len(labels) == 3 and not cls._first_valued
        if is_plain and all(isinstance(value, Symbol) for value in args[: sum(map(len, labels))]):
            return cls.from_parts(tuple([tuple(zip(own, values, strict=False)) for own in labels]))

        def event(label: str, has_value: bool) -> tuple[Variable, Any]:
            variable: Variable = label
            if len(labels) > 3:
                count, rows = json.loads(label)
                states = [next(values) for _ in range(count)]
                variable = from_rows(rows, lambda slot: states[slot[0]])
            return variable, next(values) if has_value else Str(node_of(variable))

        parts = [[event(n, i >= cls._first_valued) for n in labels[i]] for i in range(3)]
        return cls.of_events(*map(read_events, parts))

    @property
    def names(self) -> tuple[tuple[str, ...], ...]:
        """The nodes of the outcomes, of the conditions and of the interventions."""
        if not self.is_counterfactual:
            return self._content[0]
        return tuple(tuple(node_of(variable) for variable, _ in pairs) for pairs in self.parts)

    @property
    def assignments(self) -> list[tuple[str, Basic]]:
        """Each node that has a value anywhere in the term, in a setting too, with that value."""
        valued = [pair for pairs in self.parts[self._first_valued :] for pair in pairs]
        if not self.is_counterfactual:
            return valued
        return [*((node_of(variable), value) for variable, value in valued), *self.settings]

    @property
    def settings(self) -> list[tuple[str, Basic]]:
        """Each node that is set to a state, by `do` or in a potential outcome, with that state."""
        inner = [pair for pairs in self.parts for v, _ in pairs for pair in settings_of(v)]
        return [*self.parts[2], *inner]

    @property
    def is_comparison(self) -> bool:
        """Whether this is P(X=a | X=b), which is 1 if a is b and else 0; or E[X | X=b]."""
        outcomes, conditions, _ = self.parts
        is_pair = len(outcomes) == len(conditions) == 1 and isinstance(outcomes[0][0], str)
        return is_pair and outcomes[0][0] == conditions[0][0]

    @property
    def nodes(self) -> set[str]:
        """All the nodes that the term mentions."""
        potentials = (v for pairs in self.parts for v, _ in pairs if isinstance(v, Potential))
        inner = (name for v in potentials for own in v.nested() for name in own.do)
        return set(inner).union(*self.names)

    def with_values(self, change: Callable[[str, Basic], Basic]) -> Self:
        """The term with `change(node, value)` in place of each of its `assignments`."""

        def changed(variable: Variable, value: Basic, has_value: bool) -> tuple[Variable, Basic]:
            new = variable if isinstance(variable, str) else variable.with_states(change)
            return new, change(node_of(variable), value) if has_value else value

        parts = tuple(
            tuple([changed(*pair, index >= self._first_valued) for pair in pairs])
            for index, pairs in enumerate(self.parts)
        )
        return self.of_events(*parts) if self.is_counterfactual else self.from_parts(parts)

    @property
    def outcomes(self) -> dict[Any, Basic]:
        """The variables left of the bar, with their values."""
        return dict(self.parts[0])

    @property
    def conditions(self) -> dict[Any, Basic]:
        """The variables observed, with their values."""
        return dict(self.parts[1])

    @property
    def interventions(self) -> dict[str, Basic]:
        """The variables inside ``do``, with their values."""
        return dict(self.parts[2])

    @property
    def _diff_wrt(self) -> bool:
        # sympy answers 0 unasked if a formula shares no free symbol with what it is differentiated
        # by. That is wrong for P(C) in a sum over C, so sympy gets only terms without symbols.
        return not self._free

    # As with sympy's Indexed, this has `_eval_derivative` called with the term itself.
    is_symbol = _diff_wrt

    def values_in(self, other: "Term") -> dict[Basic, Basic] | None:
        """The value for each of this term's symbols that makes it `other`, if there are such."""
        if type(other) is not type(self) or other._content[0] != self._content[0]:  # noqa: SLF001
            return None
        values: dict[Basic, Basic] = {}
        for own, value in zip(self._content[1:], other._content[1:], strict=True):  # noqa: SLF001
            if (values.setdefault(own, value) if own.is_Symbol else own) != value:
                return None
        return values

    def indicator(self, other: "Term") -> Expr | None:
        """1 where this term is `other`, and else 0; None if that compares a symbol with text."""
        if type(other) is not type(self) or other._content[0] != self._content[0]:  # noqa: SLF001
            return S.Zero
        values = other._content[1:]  # noqa: SLF001
        differing = [(a, b) for a, b in zip(self._content[1:], values, strict=True) if a != b]
        if any(not (a.free_symbols or b.free_symbols) and _unequal(a, b) for a, b in differing):
            return S.Zero
        if any(isinstance(value, Str) for pair in differing for value in pair):
            return None
        return Mul(*[KroneckerDelta(a, b) for a, b in differing])

    def _hashable_content(self) -> tuple:
        return self._content

    def _make_key(self) -> tuple:
        # The most conditions first, as the chain rule is written. sympy keys a power of a term by
        # its count of args; a first entry below 1 keeps the two kinds of key comparable.
        names, *values = self._content
        return -len(names[1]) - len(self.settings), (
            tuple(tuple(map(name_key, part)) for part in names),
            tuple(map(_descending, values)),
        )

    def unbound(self) -> Self:
        """The term as it would stand outside its sums, with own symbols for the summed values."""
        return self.with_values(lambda name, value: own_symbol(name) if value.has(Bound) else value)

    def renamed(self, changes: Mapping[Symbol, Symbol]) -> Self:
        """The term with other symbols in place of some."""
        return self.with_values(
            lambda _, v: changes.get(v, v) if v.is_Atom else v.xreplace(changes)
        )

    def _eval_subs(self, old: Basic, new: Basic) -> Self | None:
        return self if old.is_Symbol and old not in self._free else super()._eval_subs(old, new)

    def _eval_derivative(self, by: Expr) -> Expr | None:
        return self.indicator(by) if isinstance(by, Term) else super()._eval_derivative(by)

    def _eval_simplify(self, **options: object) -> Self:
        return self

    def _sympyrepr(self, printer: Any) -> str:
        parts = ", ".join(pairs_repr(pairs, printer) for pairs in self.parts)
        return f"{type(self).__name__}({parts})"


def _descending(value: Basic) -> tuple:
    """Order values from high to low, so that a contrast prints as E[Y | X=1] - E[Y | X=0]."""
    if isinstance(value, Symbol | Str):
        return 1, tuple(-ord(character) for character in value.name)
    return 0, (-value).sort_key()


def _unequal(a: Basic, b: Basic) -> bool:
    return isinstance(a, Str) or isinstance(b, Str) or (a - b).is_zero is False


def settings_of(variable: Variable) -> list[tuple[str, Basic]]:
    return [] if isinstance(variable, str) else variable.settings()


def _shape(variable: Variable) -> str:
    """A variable as text, with the place of each of its states among the term's args."""
    slots = {pair: [place] for place, pair in enumerate(settings_of(variable))}
    potential = Potential(variable) if isinstance(variable, str) else variable
    return json.dumps([len(slots), potential.rows(lambda *pair: slots[pair])])


def _under(variable: Variable, actions: Pairs) -> Variable:
    """The variable where the actions hold, unless its own settings say otherwise."""
    if not actions:
        return variable
    potential = Potential(variable) if isinstance(variable, str) else variable
    return potential.fold(lambda _, v: v, lambda name, do: Potential(name, dict(actions) | do))


def _refuse_repeats(parts: tuple[Pairs, ...]) -> None:
    """A variable may recur with other values, as in P(X=1 | X=0), but not among the actions."""
    roles: dict[Variable, tuple[str, Basic]] = {}
    for role, pairs in zip(_ROLES, parts, strict=True):
        for name, value in pairs:
            first, other = roles.get(name, ("", None))
            bare = [own in (Symbol(node_of(name)), Str(node_of(name))) for own in (other, value)]
            # E[Y | Y] is what is left of E[Y[X=1] | X=1, Y].
            is_vague = any(bare) if first == role else all(bare) and not isinstance(other, Str)
            if first and (role == _ROLES[2] or is_vague):
                clash = f"{role} twice" if first == role else f"both {first} and {role}"
                remedy = ""
                if (first, role) == _ROLES[1:]:
                    x, y = quote(node_of(name)), quote(node_of(parts[0][0][0]))
                    acted, seen = ("x" if v.is_Symbol else v for v in (value, other))
                    form = f"P({y}[{x}={acted}] | {x}={seen}{chr(39) * (seen == 'x')})"
                    remedy = f"for those who in fact had that value, ask for {form}"
                raise QueryError(f"the variable {str(name)!r} is {clash}", remedy)
            roles[name] = role, value


class Probability(Term):
    """The probability of outcomes, given conditions, under interventions.

    Parameters
    ----------
    outcomes, conditions, interventions
        Each is a name, an iterable of names and (name, value) pairs, or a mapping. A name alone
        has ``Symbol(name)`` as its value. A value is a number, text or a sympy symbol. An outcome
        or a condition may be a `Potential` in place of a name.

    Examples
    --------
    >>> Probability("Y", ["Z"], {"X": 1})
    P(Y | do(X=1), Z)
    >>> Probability({Potential("Y", {"X": 1}): 1}, {"X": 0})
    P(Y[X=1]=1 | X=0)
    """

    __slots__ = ()

    # Not "positive": sympy would then decide that a probability cannot be 0.
    is_extended_nonnegative = True

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 5, 2, cls.__name__


class Expectation(Term):
    """The mean of one variable, given conditions, under interventions.

    The arguments are those of `Probability`. The outcome takes no value and is no free symbol.

    Examples
    --------
    >>> mean = Expectation("Y", interventions="X")
    >>> mean, mean.free_symbols
    (E[Y | do(X)], {X})
    """

    __slots__ = ()
    _first_valued = 1

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 5, 1, cls.__name__

    @classmethod
    def _read_outcomes(cls, outcomes: Assignments, bare: dict[str, list[Variable]]) -> Pairs:
        pairs = read_events(outcomes)
        if len(pairs) != 1:
            raise QueryError(f"an expectation is of one variable, not of {len(pairs)}")
        ((variable, value),) = pairs
        if value not in (Symbol(name := node_of(variable)), Str(name)):
            raise QueryError(f"the outcome {name!r} of an expectation takes no value")
        # Text in place of the value, so that no substitution can reach it.
        return ((variable, Str(name)),)

    @property
    def variable(self) -> str:
        """The node whose mean this is."""
        return node_of(self.parts[0][0][0])

    @property
    def outcomes(self) -> dict[Any, Basic]:
        """The variable whose mean this is, with its own symbol."""
        return {self.parts[0][0][0]: Symbol(self.variable)}


def P(outcomes: Assignments, given: Assignments = (), do: Assignments = ()) -> Probability:
    """Build a `Probability`.

    Examples
    --------
    >>> P({"Y": 1}, given="Z", do="X")
    P(Y=1 | do(X), Z)
    """
    return Probability(outcomes, given, do)


def E(variable: Variable, given: Assignments = (), do: Assignments = ()) -> Expectation:
    """Build an `Expectation`.

    Examples
    --------
    >>> E("Y", do={"X": 1})
    E[Y | do(X=1)]
    """
    return Expectation(variable, given, do)
