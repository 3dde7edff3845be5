"""Probabilities and expectations, with or without interventions."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any, Self

from sympy import Basic, Expr, KroneckerDelta, Mul, S, Symbol
from sympy.core.symbol import Str

from symid.errors import QueryError
from symid.formula.base import Assignments, Node, Pairs, order_of, pairs_repr, read_pairs
from symid.formula.unknown import Label, as_argument

_ROLES = ("an outcome", "a condition", "an intervention")
_NAME = itemgetter(0)


class Term(Node):
    """Outcomes, conditions and interventions, each as (variable, value) pairs.

    Its args are a `Label` with the names, and then the values.
    """

    __slots__ = ("_content", "parts")
    parts: tuple[Pairs, ...]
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
            values, first = iter((conditions, interventions, *more)), cls._first_valued
            valued = [[(n, next(values)) for n in names] for names in outcomes.content[first:]]
            return cls(*outcomes.content[:first], *valued)
        if more:
            raise TypeError("a term takes outcomes, conditions and interventions, and no more")
        parts = (
            cls._read_outcomes(outcomes),
            read_pairs(conditions),
            read_pairs(interventions),
        )
        _refuse_repeats(parts)
        return cls._from_parts(parts)

    @classmethod
    def _read_outcomes(cls, outcomes: Assignments) -> Pairs:
        pairs = read_pairs(outcomes)
        if not pairs:
            raise QueryError("a probability needs at least one outcome")
        return pairs

    @classmethod
    def _from_parts(cls, parts: tuple[Pairs, ...]) -> Self:
        """Build a term from parts that are sorted by name and share no variable."""
        names = tuple([tuple(map(_NAME, pairs)) for pairs in parts])
        values = [value for pairs in parts[cls._first_valued :] for _, value in pairs]
        term = Expr.__new__(cls, Label(names), *map(as_argument, values))
        term.parts = parts
        term._key = None
        term._content = (names, *values)
        symbols = [value for value in values if value.is_Symbol]
        if len(symbols) < len(values):
            symbols = [symbol for value in values for symbol in value.free_symbols]
        term._free = frozenset(symbols)
        return term

    @property
    def names(self) -> tuple[tuple[str, ...], ...]:
        """The variables of the outcomes, of the conditions and of the interventions."""
        return self._content[0]

    @property
    def _valued_parts(self) -> tuple[Pairs, ...]:
        return self.parts[self._first_valued :]

    @property
    def outcomes(self) -> dict[str, Basic]:
        """The variables left of the bar, with their values."""
        return dict(self.parts[0])

    @property
    def conditions(self) -> dict[str, Basic]:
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
        if type(other) is not type(self) or other.names != self.names:
            return None
        values: dict[Basic, Basic] = {}
        for own, value in zip(self._content[1:], other._content[1:], strict=True):
            if (values.setdefault(own, value) if own.is_Symbol else own) != value:
                return None
        return values

    def indicator(self, other: "Term") -> Expr | None:
        """1 where this term is `other`, and else 0; None if that compares a symbol with text."""
        if type(other) is not type(self) or other.names != self.names:
            return S.Zero
        differing = [
            (a, b) for a, b in zip(self._content[1:], other._content[1:], strict=True) if a != b
        ]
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
        return -len(names[1]) - len(names[2]), (
            tuple(tuple(map(order_of, part)) for part in names),
            tuple(map(_descending, values)),
        )

    def _renamed(self, changes: Mapping[Symbol, Symbol]) -> Self:
        return self._from_parts(
            tuple(
                tuple(
                    (name, changes.get(value, value) if value.is_Atom else value.xreplace(changes))
                    for name, value in pairs
                )
                for pairs in self.parts
            )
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


def _refuse_repeats(parts: tuple[Pairs, ...]) -> None:
    roles: dict[str, str] = {}
    for role, pairs in zip(_ROLES, parts, strict=True):
        for name, _ in pairs:
            if name in roles:
                clash = f"{role} twice" if roles[name] == role else f"both {roles[name]} and {role}"
                raise QueryError(f"the variable {name!r} is {clash}")
            roles[name] = role


class Probability(Term):
    """The probability of outcomes, given conditions, under interventions.

    Parameters
    ----------
    outcomes, conditions, interventions
        Each is a name, an iterable of names and (name, value) pairs, or a mapping. A name alone
        has ``Symbol(name)`` as its value. A value is a number, text or a sympy symbol.

    Examples
    --------
    >>> Probability("Y", ["Z"], {"X": 1})
    P(Y | do(X=1), Z)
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
    def _read_outcomes(cls, outcomes: Assignments) -> Pairs:
        pairs = read_pairs(outcomes)
        if len(pairs) != 1:
            raise QueryError(f"an expectation is of one variable, not of {len(pairs)}")
        ((name, value),) = pairs
        if value not in (Symbol(name), Str(name)):
            raise QueryError(f"the outcome {name!r} of an expectation takes no value")
        # Text in place of the value, so that no substitution can reach it.
        return ((name, Str(name)),)

    @property
    def variable(self) -> str:
        """The variable whose mean this is."""
        return self.parts[0][0][0]

    @property
    def outcomes(self) -> dict[str, Basic]:
        """The variable whose mean this is, with its own symbol."""
        return {self.variable: Symbol(self.variable)}


def P(outcomes: Assignments, given: Assignments = (), do: Assignments = ()) -> Probability:
    """Build a `Probability`.

    Examples
    --------
    >>> P({"Y": 1}, given="Z", do="X")
    P(Y=1 | do(X), Z)
    """
    return Probability(outcomes, given, do)


def E(variable: str, given: Assignments = (), do: Assignments = ()) -> Expectation:
    """Build an `Expectation`.

    Examples
    --------
    >>> E("Y", do={"X": 1})
    E[Y | do(X=1)]
    """
    return Expectation(variable, given, do)
