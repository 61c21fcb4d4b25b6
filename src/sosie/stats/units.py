"""Bring the numbers of a column that mixes units, such as kg and lb, into one of them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.table.columns.headings import words
from sosie.table.columns.schema import POOLED, Table

UNIT = " (unit)"
"""What follows a column's name in that of the part which holds its units."""

YEAR = 365.25
"""The days of a Julian year."""
# The sizes are exact by definition. Of the units that a column has, the
# one that comes first here is the one that it is brought into.
_SIZES = {
    "mass": {
        "kg|kgs|kilos?|kilograms?": 1.0,
        "g|gr|grams?": 1e-3,
        "mg": 1e-6,
        "[µμu]g|mcg": 1e-9,
        "ng": 1e-12,
        "lbs?|pounds?": 0.45359237,
        "oz|ounces?": 0.45359237 / 16,
        "st|stones?": 0.45359237 * 14,
    },
    "length": {
        "cm": 0.01,
        "km": 1e3,
        "m|met(re|er)s?": 1.0,
        "mm": 1e-3,
        'in|inch|inches|"': 0.0254,
        "ft|feet|foot": 0.3048,
        "mi|miles?": 1609.344,
    },
    "volume": {"l|lit(re|er)s?": 1.0, "dl": 0.1, "cl": 0.01, "ml|cc": 1e-3, "[µμu]l": 1e-6},
    "substance": {"mol": 1.0, "mmol": 1e-3, "[µμu]mol": 1e-6, "nmol": 1e-9, "pmol": 1e-12},
    "time": {
        "y|yrs?|years?|ans?|jahre?|años?": YEAR,
        "mos?|months?|mois|monate?|mes(es)?": YEAR / 12,
        "w|wks?|weeks?|semaines?|wochen?|semanas?": 7.0,
        "d|days?|jours?|tage?|días?": 1.0,
        "h|hrs?|hours?|heures?|stunden?|horas?": 1 / 24,
        "mins?|minute[ns]?|minutos?": 1 / 1_440,
        "s|secs?|seconds?": 1 / 86_400,
    },
    "energy": {"kcal": 4.184, "kj": 1.0},
    "pressure": {"mmhg": 0.133322387415, "kpa": 1.0},
    "temperature": {"°? ?c": 1.0, "°? ?f": 5 / 9},
}
_FREEZING = 32
"""0 °C in degrees Fahrenheit."""
_CURRENCY = "currency|wahrung|devise|moneda|moeda|valuta"
_UNIT_HEADING = re.compile(rf"\b(units?|uom|einheit|unite|unidade?|unita|eenheid|{_CURRENCY})\b")
_MARK = r"(?i)[<>≤≥~≈=*+†?]+|(ca?|circa|app?rox|about|around|env|environ|etwa|ong|ongeveer|unos)\.?"
"""What the reader takes for a unit, but leaves the number's scale alone."""


@dataclass(frozen=True)
class Conversion:
    """A number becomes `number * scale + shift` in `unit`."""

    unit: str
    steps: tuple[tuple[str, float, float], ...]
    """Each unit of the column, with its scale and its shift."""
    holder: str = field(default="", repr=False)
    """The column that has the units, by default the part that was split off the cells."""

    def by_row(self, table: Table, name: str) -> tuple[Floats, Floats]:
        """Each row's scale and shift. A number without a known unit has none, and gets NaN."""
        j = table.names.index(self.holder or name + UNIT)
        known = {label: rest for label, *rest in self.steps}
        steps = [known.get(label, [np.nan, np.nan]) for label in (*table.columns[j].labels, "")]
        scale, shift = np.array(steps)[np.nan_to_num(table.values[j], nan=-1).astype(np.int64)].T
        return scale, shift

    def apply(self, table: Table, name: str) -> Floats:
        """The column's numbers in the one unit."""
        scale, shift = self.by_row(table, name)
        return np.asarray(table.values[table.names.index(name)] * scale + shift)


class MixedUnitsError(ValueError):
    """The units measure different things, or are not known."""


def find_conversion(labels: Iterable[str]) -> Conversion | None:
    """For the labels of a column's units. `None` if its numbers are on one scale already.

    >>> find_conversion(["lb", "kg"])
    Conversion(unit='kg', steps=(('kg', 1.0, 0.0), ('lb', 0.45359237, 0.0)))
    >>> find_conversion(["tablet", "tablets", "ca."])
    """
    units = [label for label in labels if label != POOLED]
    # A letter as in 12B is no unit, but C and F alone are those of temperature.
    if {unit.upper() for unit in units} != {"C", "F"}:
        units = [*filter(_is_unit, units)]
    if len({unit.lower().rstrip(".").removesuffix("s") for unit in units}) < 2:
        return None
    sized = sorted((*_size(unit), unit) for unit in units)
    if len({dimension for dimension, *_ in sized}) > 1:
        raise MixedUnitsError
    dimension, _, target, unit = sized[0]
    if all(size == target for _, _, size, _ in sized):
        return None
    is_heat = dimension == ("temperature",)
    steps = (
        (label, size / target, -_FREEZING * size if is_heat and size != target else 0.0)
        for _, _, size, label in sized
    )
    return Conversion(unit, tuple(steps))


def units_of(table: Table, name: str) -> str | None:
    """The column with the units of a column of numbers: a part of it, or one such as `dose_unit`.

    A plain `unit` or `currency` belongs to the column before it, unless it lists wards or the like.
    """
    own = table.columns[place := table.names.index(name)]
    if name + UNIT in table.names:
        return name + UNIT
    for j, column in enumerate(table.columns if not own.is_label else ()):
        whose, named = _UNIT_HEADING.subn("", words(column.name))
        if not named or not column.is_label or column.part_of:
            continue
        if whose.strip() and f"{words(name)} ".startswith(f"{whose.strip()} "):
            if j == place + 1 or whose.strip() == words(name):
                return column.name
        elif j == place + 1 and not whose.strip():
            known = sum(not _size(label)[0][0].startswith("?") for label in column.labels)
            if known > 1 or re.search(_CURRENCY, words(column.name)):
                return column.name
    return None


def has_unnamed_unit(table: Table, name: str, holder: str) -> bool:
    """Whether the bare numbers lie apart from those with a unit, as `70` does from `154 lb`."""
    numbers, units = (table.values[table.names.index(own)] for own in (name, holder))
    labels = table.columns[table.names.index(holder)].labels
    has_unit = np.isin(units, np.flatnonzero([_is_unit(label) for label in labels]))
    groups = [numbers[rows & ~np.isnan(numbers)] for rows in (has_unit, np.isnan(units))]
    if min(map(len, groups)) < FLOORS.show:
        return False
    lower, upper = np.array([np.quantile(group, [0.25, 0.75]) for group in groups]).T
    return bool(lower.max() > upper.min())


def _is_unit(label: str) -> bool:
    return label != POOLED and not re.fullmatch(f"{_MARK}|[A-F]", label)


def _size(unit: str) -> tuple[tuple[str, ...], tuple[int, ...], float]:
    """What a unit such as `mg/dL` measures, its rank, and its size."""
    pieces = [_simple(piece.strip(" .")) for piece in unit.lower().split("/")]
    dimensions, ranks, sizes = zip(*pieces, strict=True)
    return dimensions, ranks, float(sizes[0] / np.prod(sizes[1:]))


def _simple(text: str) -> tuple[str, int, float]:
    """A unit that is not known measures a thing of its own, as the euro does in `€/h`."""
    for dimension, sizes in _SIZES.items():
        for rank, (pattern, size) in enumerate(sizes.items()):
            if re.fullmatch(pattern, text):
                return dimension, rank, size
    return f"?{text}", 0, 1.0
