"""sympy's Max and Min, without its comparison of every pair of arguments, which takes minutes."""

from typing import Any

import sympy

FEW = 3


def _extreme(kind: Any, plain: Any, pick: Any, arguments: tuple[Any, ...]) -> sympy.Expr:
    own = [sympy.sympify(argument, strict=True) for argument in arguments]
    if all(argument.is_Number for argument in own):
        return pick(own)
    if len(own) <= FEW:
        return plain(*own)
    return plain.__new__(kind, *own, evaluate=False)


class Max(sympy.Max):
    def __new__(cls, *arguments: Any, **_: Any) -> sympy.Expr:
        return _extreme(cls, sympy.Max, max, arguments)


class Min(sympy.Min):
    def __new__(cls, *arguments: Any, **_: Any) -> sympy.Expr:
        return _extreme(cls, sympy.Min, min, arguments)
