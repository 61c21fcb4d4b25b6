"""Read censored values: cells that give a limit in place of a number, such as `90+` or `<0.5`."""

import math
import re
from dataclasses import dataclass

from sosie.table.columns.options import DecimalMark

_NUMBER = r"[-−]?[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?"
_MORE = r"more|over|above|older|higher|up|plus|mehr|älter|meer|ouder|más"
_LESS = r"less|fewer|under|below|younger|lower|moins|weniger|jünger|minder|menos"
_AND = r"(?:or|and|&|ou|et|oder|und|of|en|o|y)"
_BEFORE = {
    ">=": r">=|=>|≥|at least|au moins|mindestens|ab",
    "<=": r"<=|=<|≤|at most|up to|au plus|höchstens|bis",
    ">": r">|over|above|(?:more|greater|older) than|plus de|über|mehr als|más de",
    "<": r"<|under|below|(?:less|fewer|younger) than|moins de|unter|weniger als|menos de",
}
_AFTER = {">=": rf"\+|plus|{_AND} (?:{_MORE})", "<=": rf"{_AND} (?:{_LESS})"}
_AMOUNT = rf"(?P<currency>[$€£¥]?) ?(?P<number>{_NUMBER})"
_UNIT = r"(?P<unit>[^\d\s+]\S*)?"
_SPELLINGS = [
    *((op, rf"(?:{words}) ?{_AMOUNT} ?{_UNIT}") for op, words in _BEFORE.items()),
    *((op, rf"{_AMOUNT} ?{_UNIT} ?(?:{words})") for op, words in _AFTER.items()),
    (">=", rf"{_AMOUNT} ?\+ ?{_UNIT}"),
    ("between", rf"{_AMOUNT} ?(?:-|–|to) ?(?P<last>{_NUMBER}) ?{_UNIT}"),
]


@dataclass(frozen=True, repr=False)
class Limit:
    """The value of a cell that reads `text` lies from `low` to `high`, both included.

    `number` is what the cell counts as in a mean: its one end, or NaN if it has two.
    """

    text: str
    low: float
    high: float
    number: float


def read_limit(text: str, decimal: DecimalMark, *, whole: bool) -> tuple[Limit, str] | None:
    """The limit that a cell gives, and its unit. Among `whole` numbers, `>89` starts at 90.

    >>> [read_limit(text, ".", whole=True)[0].low for text in ("90+", ">89", "90 or older")]
    [90.0, 90.0, 90.0]
    >>> read_limit("Refused", ".", whole=True)
    """
    plain = re.sub(r"(?i)^age[ds]? ", "", " ".join(text.split()))
    for op, pattern in _SPELLINGS:
        if not (found := re.fullmatch(pattern, plain, re.IGNORECASE)):
            continue
        try:
            number = _number(found["number"], decimal)
            last = _number(found["last"], decimal) if op == "between" else math.nan
        except ValueError:
            return None
        above = math.floor(number) + 1.0 if whole else math.nextafter(number, math.inf)
        below = math.ceil(number) - 1.0 if whole else math.nextafter(number, -math.inf)
        ends = {
            ">=": (number, math.inf, number),
            ">": (above, math.inf, number),
            "<=": (-math.inf, number, number),
            "<": (-math.inf, below, number),
            "between": (number, last, math.nan),
        }[op]
        unit = found["unit"] or found["currency"]
        return (Limit(text, *ends), unit) if ends[0] <= ends[1] else None
    return None


def _number(text: str, decimal: DecimalMark) -> float:
    """A mark separates thousands only before three digits: whole numbers show no decimal mark."""
    groups = "," if decimal == "." else r"\."
    digits = re.sub(rf"(?<!^0)(?<=\d)[{groups}'’ ](?=\d{{3}}(?!\d))", "", text)
    return float(digits.replace(",", ".").replace("−", "-"))
