"""Decide what the cells of one column of a data file stand for: numbers, text or nothing."""

import re
from collections.abc import Mapping
from fractions import Fraction
from unicodedata import normalize

from symid.errors import DataError

Value = int | float | str

MISSING = {"", ".", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", r"\n"}
# Among words these may be categories. Among numbers they stand in for a number.
_PLACEHOLDER = re.compile(r"\W+|#.+|[-+]?inf(inity)?|none|nil|missing|unknown|n\.[ad]\.?", re.I)
_NUMBER = re.compile(r"[-+−]?(\d{1,99}([.,]\d{0,99})?|[.,]\d{1,99})([eE][-+]?\d{1,3})?")
# Unlike the categories 3+, <5 and 2a, these are numbers in another notation.
_DRESSED_NUMBER = re.compile(r"[-+($€£']*\d[\d.,'\s]*[-)%$€£]?|true|false|yes|no", re.I)
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_LARGEST = 1e300


def fold(text: str) -> str:
    """Remove differences of case, spacing and Unicode form."""
    return " ".join(normalize("NFKC", text).casefold().split())


def is_number(cell: str) -> bool:
    """Whether the text is a plain number."""
    return _NUMBER.fullmatch(cell) is not None


class Column:
    """The distinct cells of a column, each with the line on which it first stands."""

    def __init__(self, name: str, delimiter: str) -> None:
        self.name = name
        self.delimiter = delimiter
        self.lines: dict[str, int] = {}

    def states(self) -> Mapping[str, Value]:
        """Map each cell to a number if all are numbers, to a truth value likewise, else to text."""
        words = self._words()
        if not words:
            return {cell: _state(number) for cell, number in self._numbers().items()}
        if all(cell.lower() in ("true", "false") for cell in self.lines):
            return {cell: cell.lower() == "true" for cell in words}
        self._check_mixture(words)
        texts = {cell: " ".join(normalize("NFC", cell).split()) for cell in self.lines}
        self._check_spellings(texts)
        return texts

    def weights(self) -> Mapping[str, int | Fraction]:
        """Map each cell to an exact number that is not negative."""
        for cell in self._words():
            raise self._error(cell, f"expected a plain number as the weight, found {cell!r}")
        weights: dict[str, int | Fraction] = {}
        for cell, number in self._numbers().items():
            weight = Fraction(number)
            if weight < 0:
                raise self._error(cell, f"the weight {cell} is negative")
            weights[cell] = weight.numerator if weight.denominator == 1 else weight
        return weights

    def _words(self) -> list[str]:
        """Return the cells that are not numbers, refusing any that stand for a missing value."""
        words = [cell for cell in self.lines if not is_number(cell)]
        has_numbers = len(words) < len(self.lines)
        for cell in words:
            if cell.lower() in MISSING or (has_numbers and _PLACEHOLDER.fullmatch(cell)):
                shown = f" ({cell!r})" if cell else ""
                raise self._error(cell, f"a value is missing{shown}; fill it in or remove the row")
        return words

    def _check_mixture(self, words: list[str]) -> None:
        """Whole numbers may be categories beside words. Otherwise a word is a spoilt number."""
        if numbers := self.lines.keys() - set(words):
            has_decimals = any("." in cell or "," in cell for cell in numbers)
            for cell in words:
                if has_decimals or _DRESSED_NUMBER.fullmatch(cell):
                    raise self._error(cell, f"{cell!r} is not a plain number, as other cells are")

    def _check_spellings(self, texts: dict[str, str]) -> None:
        spellings: dict[str, str] = {}
        for cell, text in texts.items():
            first = spellings.setdefault(fold(text).rstrip("."), text)
            # Short codes, such as the genotypes Aa and aa, may differ by case alone.
            if first != text and (len(text) > 2 or text.lower() == "no"):
                problem = f"{cell!r} and {first!r} may be one state; spell them alike"
                raise self._error(cell, problem)

    def _numbers(self) -> dict[str, str]:
        """Rewrite every cell as Python writes numbers, having settled what its marks mean."""
        commas, points = ([cell for cell in self.lines if mark in cell] for mark in ",.")
        if commas and points:
            problem = f"{commas[0]!r} has a comma and {points[0]!r} a point; use one decimal mark"
            raise self._error(commas[0], problem)
        # Semicolons come from the locales that write a thousand as 1.000.
        doubtful = commas or (points if self.delimiter == ";" else [])
        if doubtful and all(map(_THOUSANDS.fullmatch, doubtful)):
            raise self._error(
                doubtful[0],
                f"{doubtful[0]!r} may have a decimal mark or a thousands separator; "
                "remove the separator, or add a fourth decimal",
            )
        numbers = {cell: cell.replace(",", ".").replace("−", "-") for cell in self.lines}
        for cell, number in numbers.items():
            if abs(float(number)) > _LARGEST:
                raise self._error(cell, f"{cell!r} is too large")
        return numbers

    def _error(self, cell: str, problem: str) -> DataError:
        return DataError(f"line {self.lines[cell]}, column {self.name!r}: {problem}")


def _state(number: str) -> int | float:
    if number.lstrip("+-").isdigit():
        return int(number)
    value = float(number)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value
