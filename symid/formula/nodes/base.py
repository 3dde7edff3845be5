"""What all formula nodes share: (variable, value) pairs, bound symbols and printing hooks."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property, cmp_to_key, lru_cache
from importlib import import_module
from types import ModuleType
from typing import Any, Self

from sympy import Basic, Expr, Mul, Pow, S, Symbol, SympifyError, Tuple, sympify
from sympy.core.symbol import Str

from symid.errors import QueryError
from symid.formula.nodes.unknown import UnknownFunction
from symid.graph.potentials import Potential, Variable
from symid.names import name_key

Assignments = Variable | Iterable[Variable | tuple[Variable, Any]] | Mapping[Any, Any]
"""A variable, an iterable of variables and (variable, value) pairs, or a mapping to values."""

Pairs = tuple[tuple[Any, Basic], ...]
"""Variables with their values. Only in a counterfactual term is a variable more than a name."""

own_symbol = lru_cache(maxsize=1 << 16)(Symbol)
"""A variable's default value. sympy's own cache is too small for the names of a large graph."""

_CANONICAL = cmp_to_key(Basic.compare)


@cache
def _module(name: str) -> ModuleType:
    # These modules import the nodes, so the nodes reach them only when first needed.
    return import_module(f"symid.formula.{name}")


class Printed:
    """Hands sympy's printers over to symid's printing modules."""

    __slots__ = ()

    def _sympystr(self, printer: Any) -> str:
        return _module("printing.text").TextStyle.write(self, printer)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        # sympy leaves it to a function to write its own power.
        latex = _module("printing.latex").LatexStyle.write(self, printer)
        if exp is None:
            return latex
        return (
            rf"\left({latex}\right)^{{{exp}}}"
            if latex.startswith(r"\sum")
            else f"{latex}^{{{exp}}}"
        )

    def _pretty(self, printer: Any) -> Any:
        return _module("printing.pretty").PrettyStyle.write(self, printer)

    def _repr_latex_(self) -> str:
        # A browser has the fonts that pdflatex lacks.
        return rf"$\displaystyle {_module('printing.latex').to_latex(self, unicode=True)}$"


class Bound(Printed, Symbol):
    """The symbol that a sum binds. It equals no plain symbol, so a sum cannot capture one."""

    @cached_property
    def variable(self) -> str:
        """The variable over whose states the symbol ranges."""
        return self.name.rpartition("#")[0]

    @cached_property
    def level(self) -> int:
        """What tells apart nested sums over one variable; the innermost has level 0."""
        return int(self.name.rpartition("#")[2].rstrip("'"))

    @cached_property
    def primed(self) -> bool:
        """Whether the variable is in use outside the formula, so that this copy needs a prime."""
        return self.name.endswith("'")

    def _sympyrepr(self, printer: Any) -> str:
        return f"Summation.symbol({self.variable!r}, {self.level}{', True' * self.primed})"


class Node(Printed, UnknownFunction):
    """A real number that depends on a distribution."""

    __slots__ = ("_free", "_key")
    _free: frozenset[Symbol]
    _key: tuple | None

    @classmethod
    def made_of(cls, args: Iterable[Basic], free: frozenset[Symbol]) -> Self:
        """The node with just these args, and these free symbols."""
        node: Self = Expr.__new__(cls, *args)
        node._free, node._key = free, None
        return node

    @property
    def free_symbols(self) -> set[Symbol]:
        return set(self._free)

    def diff(self, *by: Any, **options: Any) -> Expr:
        """As sympy's ``diff``, which also takes a term here."""
        if len(by) == 1 and isinstance(by[0], Node) and by[0].free_symbols:
            return _module("rewriting").derivative(self, by[0])
        return super().diff(*by, **options)

    def _make_key(self) -> tuple:
        raise NotImplementedError

    def sort_key(self, order: object = None) -> tuple:
        if self._key is None:
            self._key = self.class_key(), self._make_key(), S.One.sort_key(), S.One
        return self._key


def free_in(expr: Basic) -> frozenset[Symbol] | set[Symbol]:
    """Return the free symbols of `expr`, without copying the sets that nodes keep."""
    if isinstance(expr, Node):
        return expr._free  # noqa: SLF001
    if expr.is_Mul or expr.is_Add or expr.is_Pow:
        return set().union(*map(free_in, expr.args))
    return expr.free_symbols


def quotient(above: Sequence[Expr], below: Sequence[Expr] = ()) -> Expr:
    """Return what ``Mul`` makes of the factors, but quickly if they are different nodes."""
    parts = [*above, *below]
    if not all(isinstance(part, Node) for part in parts) or len(set(parts)) < len(parts):
        return Mul(*above, *[1 / part for part in below])
    inverses = [Pow(part, S.NegativeOne, evaluate=False) for part in below]
    return Mul(*sorted([*above, *inverses], key=_CANONICAL), evaluate=False)


def read_pairs(assignments: Assignments) -> Pairs:
    """Return (name, value) pairs sorted by name; a name alone has its own symbol as its value."""
    pairs = read_events(assignments)
    if potentials := [name for name, _ in pairs if isinstance(name, Potential)]:
        raise QueryError(
            f"expected the name of a variable, not the potential outcome {potentials[0]}"
        )
    return tuple(sorted(pairs, key=lambda pair: name_key(pair[0])))


def read_events(assignments: Assignments, bare: dict[str, list[Variable]] | None = None) -> Pairs:
    """Return (variable, value) pairs in the order given. `bare` is as for `default_value`."""
    items: Any = assignments
    if isinstance(items, Mapping):
        items = items.items()
    elif isinstance(items, str) or not isinstance(items, Iterable):
        items = [items]
    return tuple([_read_pair(item, {} if bare is None else bare) for item in items])


def default_value(variable: Variable, bare: dict[str, list[Variable]]) -> Symbol:
    """A variable's own symbol; but y' for a second copy of Y, so that P(Y[X=0], Y[X=1]) is a joint.

    `bare` collects the variables of one term that have no value, by node.
    """
    name = variable if isinstance(variable, str) else variable.variable
    if variable not in (copies := bare.setdefault(name, [])):
        copies.append(variable)
    primes = copies.index(variable)
    return Symbol(name.lower() + "'" * primes) if primes else own_symbol(name)


def _read_pair(item: Any, bare: dict[str, list[Variable]]) -> tuple[Variable, Basic]:
    if isinstance(item, tuple | list | Tuple) and len(item) == 2:
        name, value = item
        return _read_variable(name), _read_value(value)
    variable = _read_variable(item)
    return variable, item if isinstance(item, Symbol) else default_value(variable, bare)


def _read_variable(variable: object) -> Variable:
    if not isinstance(variable, Potential):
        return _read_name(variable)
    return variable.with_states(lambda _, v: _read_value(v)) if variable.do else variable.variable


def _read_name(name: object) -> str:
    if isinstance(name, Bound):
        return name.variable
    if isinstance(name, Str | Symbol):
        name = name.name
    if not isinstance(name, str) or not name:
        raise QueryError(f"a variable is named by non-empty text, not by {name!r}")
    return str(name)


def _read_value(value: Any) -> Basic:
    if isinstance(value, Symbol):
        return value
    if isinstance(value, str | Str):
        return Str(value.name if isinstance(value, Str) else str(value))
    try:
        number = sympify(value, strict=True)
    except SympifyError:
        number = None
    if number is S.true or number is S.false:
        return S.One if number else S.Zero
    if not isinstance(number, Expr) or number is S.NaN:
        raise QueryError(f"a value is a number, text or a sympy symbol, not {value!r}")
    return number


def is_constant(value: Basic) -> bool:
    """Whether a value is text, a fraction or a float, and so can be told from its like."""
    return isinstance(value, Str) or value.is_Rational or value.is_Float


def pairs_repr(pairs: Pairs, printer: Any) -> str:
    """Write pairs for ``srepr``, in names that sympy and symid export (``Str`` is not one)."""

    def state(_: str, value: Basic) -> str:
        return repr(value.name) if isinstance(value, Str) else printer._print(value)

    def potential(name: str, settings: dict[str, str]) -> str:
        return f"Potential({name!r}, {{{', '.join(f'{n!r}: {v}' for n, v in settings.items())}}})"

    names = (
        repr(name) if isinstance(name, str) else name.fold(state, potential) for name, _ in pairs
    )
    items = (
        f"({name}, {state(name, value)})" for name, (_, value) in zip(names, pairs, strict=True)
    )
    return f"[{', '.join(items)}]"
