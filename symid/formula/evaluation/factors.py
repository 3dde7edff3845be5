"""The value of each part of a formula, as a factor with an axis for each symbol that varies."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache, partial
from itertools import product
from typing import Any

import numpy as np
import sympy
from sympy import Basic, Mul, Symbol

from symid.data.entries import as_exact, check_size, each, exact_number
from symid.data.states import States, find_state, format_stratum, numeric_states
from symid.errors import DataError, QueryError
from symid.formula.evaluation.averaging import Averaged, average
from symid.formula.evaluation.contraction import Cell, Factor, cellwise, contract, explain
from symid.formula.evaluation.moments import as_expectation
from symid.formula.evaluation.policies import Rules, by_chances, chances
from symid.formula.evaluation.ratios import divide, over_denominators
from symid.formula.evaluation.strata import chains
from symid.formula.letters import is_state, with_states
from symid.formula.nodes import Bound, Choice, Expectation, Part, Probability, Summation, Term
from symid.formula.nodes.base import Node
from symid.formula.nodes.parts import Definition
from symid.formula.nodes.unknown import UnknownFunction
from symid.formula.pool import Pool
from symid.formula.sources import RowSource, Score, Source

Intervene = Callable[[frozenset[str]], Source]
"""Gives the normalised distribution of the other variables at each state of some that are set."""

Across = Callable[[Term, Callable[[str, Basic], Any]], Any]
"""Gives a counterfactual term's value, or None if it has none, from a reader of its states."""

# Past this a variable is as good as continuous, and a sum over it is worth avoiding.
_MANY_STATES = 64


@dataclass(frozen=True, eq=False)
class Axis:
    """A symbol that ranges over the states of a variable."""

    name: str
    variable: str
    states: States

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class _Member(Axis):
    """One of several symbols that range together over strata. As axes they are all the same.

    Its `states` are those that it has in each stratum.
    """

    rows: np.ndarray
    """A row of the data from each stratum."""
    group: list["_Member"]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Member) and other.group is self.group

    def __hash__(self) -> int:
        return id(self.group)

    def __str__(self) -> str:
        return _strata_name([member.name for member in self.group])


class Evaluator:
    """Evaluates one formula on one distribution, each distinct part once."""

    def __init__(
        self, source: Source, exact: bool, intervene: Intervene | None, across: Across | None = None
    ) -> None:
        self.source = source
        self.exact = exact or source.exact
        self.intervene, self.across = intervene, across
        self.rules: Rules | None = None
        """What each policy chooses."""
        self.axes: dict[Basic, Axis] = {}
        """The free symbols that stand for states."""
        # The letters that are states of their variables, each as an axis of that one state.
        self._stated: dict[tuple[Basic, str], Axis] = {}
        self._bound: dict[Basic, Axis] = {}
        # Inside a sum over strata: that sum, and the symbols that range over them.
        self._total: Summation | None = None
        self._members: dict[Basic, _Member] = {}
        self._values: dict[Basic, Factor] = {}
        self._restated: set[Basic] = set()
        self._over_strata: dict[Basic, list[list[Basic]]] = {}
        self.definitions: dict[Definition, Factor] = {}

    def declare(self, symbol: Symbol, variable: str) -> Axis:
        """Let a free symbol range over the states of a variable."""
        if (symbol, variable) in self._stated:
            return self._stated[symbol, variable]
        states = self.source.states(variable)
        axis = self.axes.setdefault(symbol, Axis(symbol.name, variable, states))
        if axis.variable != variable and len(axis.states) != len(states):
            raise DataError(
                f"the symbol {symbol.name!r} stands for states of both {axis.variable!r} and "
                f"{variable!r}, whose states differ"
            )
        return axis

    def read_symbols(self, expr: Basic) -> None:
        """Find the free symbols that stand as values, and check that each variable exists."""
        if loose := [s.variable for s in expr.free_symbols if isinstance(s, Bound)]:
            raise QueryError(f"the formula has a summed copy of {min(loose)!r} outside its sum")
        pending, seen = [expr], set()
        while pending:
            part = pending.pop()
            if part in seen:
                continue
            seen.add(part)
            if isinstance(part, Term):
                is_factual = part.is_comparison or not (
                    part.interventions or part.is_counterfactual
                )
                if not (self.intervene or is_factual or isinstance(self.source, Pool)):
                    raise QueryError(
                        f"{part} has an intervention, which a table of observations cannot answer",
                        "identify it first, or evaluate it on a DiscreteSCM",
                    )
                self._declare_values(part.assignments)
            elif isinstance(part, Part | Choice):
                self._declare_values(part.pairs)
            else:
                _refuse_calculus(part)
                pending.extend(part.args[:1] if isinstance(part, Summation) else part.args)

    def _declare_values(self, pairs: Iterable[tuple[str, Basic]]) -> None:
        for name, value in pairs:
            if type(value) is Symbol and is_state(value.name, name, self.source.states):
                self._stated[value, name] = Axis(value.name, name, (value.name,))
            elif isinstance(value, Symbol) and not isinstance(value, Bound):
                self.declare(value, name)
            elif isinstance(value, Choice):
                self._declare_values(value.pairs)

    def value(self, expr: Basic) -> Factor:
        """Evaluate from the leaves up, without recursion, since sums may nest deeply."""
        order, operands = [], {}
        pending = [(expr, False)]
        while pending:
            part, ready = pending.pop()
            if ready:
                order.append(part)
            elif part not in operands:
                operands[part] = self._operands(part)
                pending += [(part, True), *((operand, False) for operand in operands[part])]
        uses = Counter(operand for group in operands.values() for operand in group)
        for part in order:
            self._values[part] = self._compute(part, operands[part])
            for operand in operands[part]:
                uses[operand] -= 1
                if not uses[operand]:
                    del self._values[operand]
        return self._values.pop(expr)

    def mass(
        self, source: Source, free: Sequence[str], fixed: dict[str, int], score: Score | None = None
    ) -> np.ndarray:
        """Return a marginal of `source` in the kind of number that this evaluation uses."""
        check_size(free, [len(source.states(name)) for name in free], self.exact)
        array = source.mass(free, fixed, score, self.exact)
        return as_exact(array) if self.exact else array.astype(float, copy=False)

    def _operands(self, expr: Basic) -> list[Basic]:
        if (total := by_chances(expr)) is not None:
            self._restated.add(expr)
            return [total]
        if isinstance(expr, Part) and not expr.free_symbols.isdisjoint(self._members):
            self._restated.add(expr)  # Its definition has too many states to tabulate.
            return [expr.opened()]
        if expr.is_Atom or (isinstance(expr, UnknownFunction) and not isinstance(expr, Summation)):
            return []
        if isinstance(expr, Averaged):
            return [expr.args[0]]
        if isinstance(expr, Summation):
            for name, symbol in expr.bound:
                many = len(self.source.states(name)) > _MANY_STATES
                if many and (mean := as_expectation(expr, symbol)) is not None:
                    self._restated.add(expr)
                    return [mean]
            if expr is not self._total:
                groups = self._sparse_groups(expr)
                if groups or any(symbol in self._members for _, symbol in expr.bound):
                    self._over_strata[expr] = groups
                    return []
            return [base for base, _ in powers(expr.body)]
        if not self._varies(expr):
            return []
        if _is_product(expr):
            return [base for base, _ in powers(expr)]
        return list(expr.args if expr.is_Add else dict.fromkeys(self._varying_parts(expr)))

    def _varies(self, expr: Basic) -> bool:
        return next(self._varying_parts(expr), None) is not None

    def _varying_parts(self, expr: Basic) -> Iterator[Basic]:
        if isinstance(expr, Node | Averaged | Bound) or expr in self.axes:
            yield expr
        else:
            for arg in expr.args:
                yield from self._varying_parts(arg)

    def _compute(self, expr: Basic, operands: list[Basic]) -> Factor:
        if expr in self._restated:
            return self._values[operands[0]]
        if isinstance(expr, Choice):
            states = [self.source.states(name) for name, _ in expr.pairs]
            axes, index = _index([self._pick(*pair) for pair in expr.pairs])
            return Factor(axes, np.asarray(chances(expr, self.rules, states, self.exact)[index]))
        if isinstance(expr, Term):
            term = with_states(expr, self.source.states)
            return self._counterfactual(term) if term.is_counterfactual else self._term(term)
        if isinstance(expr, Part):
            return self._part(expr)
        if isinstance(expr, Averaged):
            return self._average(*expr.args)
        if expr in self._over_strata:
            (inner := copy(self)).narrow(expr, self._over_strata[expr])
            return inner.value(expr)
        if isinstance(expr, Summation):
            return self._product(expr.body, [self._axis(symbol) for _, symbol in expr.bound])
        if isinstance(expr, Bound) or expr in self.axes:
            axis = self._axis(expr)
            return Factor((axis,), numeric_states(axis.variable, axis.states, self.exact))
        if _is_product(expr) and operands:
            return self._product(expr, [])
        factors = [self._values[operand] for operand in operands]
        if expr.is_Add and operands:
            return cellwise(lambda *arrays: (sum(arrays), False), factors)
        return self._function(expr, operands, factors)

    def _sparse_groups(self, total: Summation) -> list[list[Basic]]:
        """The groups of a sum's symbols that have more combinations than the data have rows."""
        if not isinstance(source := self.source, RowSource) or len(total.bound) < 2:
            return []
        summed = {symbol: name for name, symbol in total.bound}
        parts = powers(total.body)
        for base in (base for base, exponent in parts if exponent < 0):
            # A zero over such a denominator may be 0/0, and no weight.
            for symbol in (s for s, degree in _outcome_degrees(base).items() if degree):
                summed.pop(symbol, None)
        return [
            group
            for group in chains((base for base, exponent in parts if exponent > 0), summed)
            if math.prod(len(source.states(summed[symbol])) for symbol in group) > len(source.data)
        ]

    def narrow(self, total: Summation, groups: list[list[Basic]]) -> None:
        """Make a copy of an evaluator serve one sum, whose groups range over their strata."""
        names = {symbol: name for name, symbol in total.bound}
        self._total, self._values, self._restated, self._over_strata = total, {}, set(), {}
        self._members = {s: axis for s, axis in self._members.items() if s not in names}
        for symbols in groups:
            self.join({symbol: names[symbol] for symbol in symbols})

    def join(self, variables: Mapping[Basic, str]) -> tuple[Axis, np.ndarray]:
        """Let symbols range together over the strata of their variables that occur in the rows.

        Returns their one axis, and each row's place on it.
        """
        source = self.source
        assert isinstance(source, RowSource)
        rows, places = source.strata(list(variables.values()))
        group: list[_Member] = []
        for symbol, name in variables.items():
            states = source.states(name)
            own = tuple(states[code] for code in source.codes(name)[rows].tolist())
            self._members[symbol] = member = _Member(name, name, own, rows, group)
            group.append(member)
        return group[0], places

    def _axis(self, symbol: Any) -> Axis:
        if symbol in self._members:
            return self._members[symbol]
        if not isinstance(symbol, Bound):
            return self.axes[symbol]
        if symbol not in self._bound:
            name = symbol.variable
            self._bound[symbol] = Axis(name, name, self.source.states(name))
        return self._bound[symbol]

    def _average(self, formula: Basic, *symbols: Basic) -> Factor:
        averaged = tuple(self.axes[symbol] for symbol in symbols)
        variables = list(dict.fromkeys(axis.variable for axis in averaged))
        if len(variables) < len(averaged):
            raise QueryError("two arbitrary symbols stand for states of one variable")
        weight = Factor(averaged, self.mass(self.source, variables, {}))
        varying = (s for s, n in _outcome_degrees(formula).items() if n > 0)
        outcomes = {self._axis(s) for s in varying if isinstance(s, Bound) or s in self.axes}
        return average(self._values[formula], weight, outcomes)

    def _product(self, expr: Basic, summed: list[Axis]) -> Factor:
        numerators, denominators = [], []
        for base, exponent in powers(expr):
            factor = self._values[base]
            if exponent > 0:
                numerators.append(_power(factor, exponent))
            else:
                # Each power of a denominator may have a numerator of its own.
                copies = min(-exponent, len(expr.args) + 1)
                parts = [factor] * (copies - 1) + [_power(factor, 1 - exponent - copies)]
                denominators += [(part, partial(_zero_divisor, base, factor)) for part in parts]
        factors = over_denominators(numerators, denominators)
        mentioned = {axis for factor in factors for axis in factor.axes}
        for axis in summed:
            if axis not in mentioned:
                factors.append(Factor((), np.array(self._number(sympy.Integer(len(axis.states))))))
        return contract(factors, mentioned.difference(summed))

    def _function(self, expr: Basic, operands: list[Basic], factors: list[Factor]) -> Factor:
        """Let sympy evaluate, cell by cell, a constant or a function that it knows better."""

        def at(*entries: Any) -> Any:
            rule = {
                o: sympy.sympify(e, strict=True) for o, e in zip(operands, entries, strict=True)
            }
            try:
                return self._number(expr.xreplace(rule))
            except (TypeError, ValueError, ZeroDivisionError):  # Such as comparing 1/0.
                return None

        def apply(*arrays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            values = each(at, *arrays) if arrays else np.array(self._number(expr), dtype=object)
            undefined = each(lambda entry: entry is None, values).astype(bool)
            return np.where(undefined, 0, values), undefined

        def cause(cell: Cell) -> str:
            return f"{_short(expr)} has no finite real value{_where(cell)}"

        factor = cellwise(apply, factors, cause, exact=True)
        if not self.exact and not any(isinstance(entry, Basic) for entry in factor.values.flat):
            factor.values = factor.values.astype(float)
        return factor

    def _number(self, value: Any) -> Any:
        """Return a sympy value as an entry, or None if it is undefined."""
        if value.is_Rational:
            return Fraction(value.p, value.q) if self.exact else value.p / value.q
        if value.has(sympy.nan, sympy.zoo) or value.is_infinite or value.is_extended_real is False:
            return None
        if value.is_Float and self.exact:
            return exact_number(float(value))
        return float(value) if value.is_number and not self.exact else value

    def _counterfactual(self, term: Term) -> Factor:
        """Evaluate a term at each state of its symbols in turn."""
        symbols = list(dict.fromkeys(v for _, v in term.assignments if isinstance(v, Symbol)))
        ranges = {symbol: self._axis(symbol) for symbol in symbols}
        axes = tuple(dict.fromkeys(ranges.values()))
        shape = [len(axis.states) for axis in axes]
        check_size(axes, shape, self.exact)
        entries, chance = [], self.across or self._comparison
        for cell in product(*map(range, shape)):
            at = {symbol: axis.states[cell[axes.index(axis)]] for symbol, axis in ranges.items()}
            entries.append(chance(term, partial(self._state, at)))
        undefined = np.reshape([entry is None for entry in entries], shape)
        values = np.array([entry or 0 for entry in entries], object if self.exact else float)
        if not undefined.any():
            return Factor(axes, values.reshape(shape))

        def cause(cell: Cell) -> str:
            return f"the condition of {_short(term)} has probability zero{_where(cell)}"

        return Factor(axes, values.reshape(shape), undefined, cause=cause)

    def _state(self, at: Mapping[Basic, Any], name: str, value: Basic) -> Any:
        states = self.source.states(name)
        return states[find_state(name, states, at.get(value, value))]

    def _comparison(self, term: Term, state: Callable[[str, Basic], Any]) -> Any:
        ((name, asked),), ((_, given),) = term.parts[:2]
        if isinstance(term, Expectation):
            return numeric_states(name, (state(name, given),), self.exact)[0]
        return self._number(sympy.Integer(state(name, asked) == state(name, given)))

    def _part(self, part: Part) -> Factor:
        """Evaluate a definition once, at every state of its parameters, and pick from that."""
        definition = part.definition
        if definition not in self.definitions:
            inner = Evaluator(self.source, self.exact, self.intervene, self.across)
            inner.definitions = self.definitions
            inner.read_symbols(definition.body)
            self.definitions[definition] = inner.value(definition.body)
        whole, values = self.definitions[definition], dict(part.pairs)
        axes, index = _index([self._pick(a.variable, values[a.name]) for a in whole.axes])
        picked = np.asarray(whole.values[index], whole.values.dtype)
        if whole.undefined is None:
            return Factor(axes, picked)

        def cause(cell: Cell) -> str:
            at = tuple(cell[axis] for axis in axes)
            places = (int(np.broadcast_to(places, picked.shape)[at]) for places in index)
            return explain(whole, dict(zip(whole.axes, places, strict=True)))

        return Factor(axes, picked, np.asarray(whole.undefined[index]), cause=cause)

    def _pick(self, name: str, value: Basic) -> tuple[Axis | None, list[int]]:
        """The axis of a value, if it varies, and its places among a variable's states.

        A symbol that ranges over another variable picks states by value.
        """
        axis = self._axis(value) if isinstance(value, Bound) or value in self.axes else None
        wanted = axis.states if axis else [getattr(value, "name", value)]
        return axis, [find_state(name, self.source.states(name), state) for state in wanted]

    def _term(self, term: Term) -> Factor:
        source, acted = self.source, term.interventions
        where = ""
        if isinstance(source, Pool):
            source = source.supplier(term)
            where = f" in the source {source.sample.source}"
        elif acted and self.intervene:
            source = self.intervene(frozenset(acted))
        given = {**term.conditions, **acted}
        if isinstance(term, Expectation):
            name = term.variable
            score = name, numeric_states(name, source.states(name), self.exact)
            top = self._select(source, given, score)
        else:
            top = self._select(source, {**given, **term.outcomes})
        if self.intervene and not term.conditions:
            return top
        bottom = self._select(source, given)
        if not given and isinstance(total := bottom.values.item(), Basic):
            # Symbolic probabilities that sum to 1 seldom show it.
            expanded = sympy.expand(total)
            bottom.values = np.array(expanded if expanded.is_number else total, dtype=object)

        def cause(cell: Cell) -> str:
            if not given:
                return f"{term} is undefined, since the weights sum to zero"
            stratum = {}
            for name, value in (given if where else term.conditions).items():
                states = source.states(name)
                if isinstance(value, Symbol):
                    value = self._axis(value).states[cell[self._axis(value)]]
                stratum[name] = states[find_state(name, states, value)]
            lack = "has probability zero" if self.intervene else "has no data"
            return (
                f"positivity fails: the formula needs {_short(term)} in the stratum "
                f"{format_stratum(stratum)}, which {lack}{where}"
            )

        return divide(top, bottom, cause)

    def _select(
        self, source: Source, values: dict[str, Basic], score: Score | None = None
    ) -> Factor:
        """Return the weight of the event that each variable has its value."""
        free, fixed = {}, {}
        joint: dict[_Member, list[str]] = {}
        for name, value in values.items():
            if (member := self._members.get(value)) and member.variable == name:
                joint.setdefault(member, []).append(name)
            elif isinstance(value, Symbol):
                free[name] = self._axis(value)
            elif value.free_symbols:
                raise QueryError(
                    f"the value of {name!r} must be a state or one symbol, not {value}"
                )
            else:
                fixed[name] = find_state(name, source.states(name), value)
        picks = {}
        for member, names in joint.items():
            assert isinstance(source, RowSource)
            source = source.joined(name := _strata_name(names), names)
            picks[name] = member, source.codes(name)[member.rows]
        array = self.mass(source, [*free, *picks], fixed, score)
        if all(name == axis.variable for name, axis in free.items()) and not joint:
            return Factor(tuple(free.values()), array)
        axes, index = _index([*(self._pick(name, values[name]) for name in free), *picks.values()])
        return Factor(axes, array[index])


def _index(picks: Sequence[tuple[Axis | None, Any]]) -> tuple[tuple[Axis, ...], tuple[Any, ...]]:
    """The axes of some picks, and the index that makes them all. Two on one axis are a diagonal."""
    axes = tuple(dict.fromkeys(axis for axis, _ in picks if axis))
    return axes, tuple(
        np.reshape(places, [-1 if axis == own else 1 for axis in axes]) for own, places in picks
    )


def _strata_name(names: Sequence[str]) -> str:
    return f"the strata of {names[0]!r}" + f" and {len(names) - 1:,} more" * (len(names) > 1)


def powers(expr: Basic) -> list[tuple[Basic, int]]:
    """Split a product into bases and whole exponents."""
    parts = []
    for factor in Mul.make_args(expr):
        if factor.is_Pow and factor.exp.is_Integer:
            parts.append((factor.base, int(factor.exp)))
        elif _is_product(factor) and factor.is_Pow:
            # A root in a denominator is a denominator all the same.
            parts.append((sympy.Pow(factor.base, -factor.exp, evaluate=False), -1))
        else:
            parts.append((factor, 1))
    return parts


def _is_product(expr: Any) -> bool:
    if expr.is_Pow:
        return bool(expr.exp.is_Integer or (expr.exp.is_Number and expr.exp.is_negative))
    return bool(expr.is_Mul)


def _power(factor: Factor, exponent: int) -> Factor:
    if exponent == 1:
        return factor
    return replace(factor, values=np.asarray(factor.values**exponent, dtype=factor.values.dtype))


def _refuse_calculus(expr: Basic) -> None:
    """Terms become numbers one state at a time, so nothing around them may vary a state."""
    if isinstance(expr, sympy.Limit):
        varied = {expr.args[1]}
    elif isinstance(expr, sympy.Derivative):
        varied = set(expr.variables)
    else:
        varied = set(getattr(expr, "bound_symbols", ()))
    if varied and any(term.has(*varied) for term in expr.atoms(UnknownFunction)):
        raise QueryError(
            f"{_short(expr)} has no value on a table of states",
            "use Summation for a sum over states, and a difference in place of a derivative",
        )


def _short(expr: Basic) -> str:
    """Write part of a formula for a message, with plain names for the symbols of outer sums."""
    plain = {s: Symbol(s.variable) for s in expr.free_symbols if isinstance(s, Bound)}
    text = str(expr.xreplace(plain))
    return text if len(text) <= 200 else text[:197] + "..."


def _where(cell: Cell) -> str:
    places = [(own, i) for axis, i in cell.items() for own in getattr(axis, "group", [axis])]
    strata = sorted(format_stratum({axis.name: axis.states[i]}) for axis, i in places)
    return f" in the stratum {', '.join(strata)}" if strata else ""


def _zero_divisor(base: Basic, divisor: Factor, cell: Cell) -> str:
    cell = {axis: cell[axis] for axis in divisor.axes}
    return f"positivity fails: the formula divides by {_short(base)}, which is zero{_where(cell)}"


def _outcome_degrees(expr: Basic) -> Counter[Basic]:
    """Count how often each free symbol is an outcome above a fraction bar, less how often below.

    The count is positive for the variables of which the formula is a distribution.
    """
    degrees: Counter[Basic] = Counter()
    pending = [(expr, 1)]
    while pending:
        part, power = pending.pop()
        if isinstance(part, Probability):
            for value in part.outcomes.values():
                degrees[value] += power
        elif isinstance(part, Part):
            own = _degrees_in(part.definition)
            for parameter, (_, value) in zip(part.definition.parameters, part.pairs, strict=True):
                degrees[value] += power * own[parameter]
        elif isinstance(part, Summation):
            pending.append((part.body, power))
        elif part.is_Add:
            pending += [(term, power) for term in part.args]
        elif (parts := powers(part)) != [(part, 1)]:
            pending += [(base, power * exponent) for base, exponent in parts]
    return Counter({symbol: degrees[symbol] for symbol in expr.free_symbols})


@lru_cache(maxsize=1024)
def _degrees_in(definition: Definition) -> Counter[Basic]:
    return _outcome_degrees(definition.body)
