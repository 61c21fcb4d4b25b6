"""Read numbers as people spell them, and spell them the same way again."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError, KindError, Question
from sosie.table.columns import headings
from sosie.table.columns.cells import Cells, commonest, fields_of
from sosie.table.columns.options import DecimalMark
from sosie.table.columns.schema import Column
from sosie.table.columns.thresholds import LONGEST_SCALE

_UNIT = r"(?:(?:US|CA|AU|R)?\p{Sc}|EUR|USD|GBP|CHF|CAD)"
_PARTS = (
    rf"^(?<open>\()?(?<sign>[-+−])?(?<prefix>{_UNIT}\s?)?(?<inner>[-−(])?"
    r"(?<digits>[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?\.?)(?<exponent>[eE][-+]?[0-9]{1,3})?"
    rf"(?<suffix>\s?(?:%|{_UNIT}))?(?<close>\))?$"
)
_PLAIN = r"^-?[0-9]+(\.[0-9]+)?$"
_ZERO_LED = r"^0[0-9][0-9 ]*$"
_DECIMAL = r"^[0-9]+[.,][0-9]+$"
_TOO_LONG = r"^(\+[0-9 ]{8,}|-?[0-9]{17,}|-?9[0-9]{15})$"
_INFINITY = r"(?i)^[-+]?(inf|infinity|∞)$"


@dataclass(frozen=True)
class NumberSpelling:
    """`decimals` is the number that every cell shows at least, padded with zeros, and `width`
    is the same for the digits before the decimal mark."""

    decimal: DecimalMark = "."
    decimals: int = 0
    thousands: str = ""
    prefix: str = ""
    suffix: str = ""
    width: int = 0

    def write(self, column: Column, values: Floats) -> pl.Series:
        size = np.abs(column.snap(values))
        digits = pl.Series(size).cast(pl.String)
        scientific = digits.str.contains("e", literal=True).arg_true()
        if len(scientific):
            spelled = [np.format_float_positional(v, trim="0") for v in size[scientific.to_numpy()]]
            digits = digits.scatter(scientific, spelled)
        parts = digits.str.split_exact(".", 1).struct.unnest()
        whole = parts.to_series(0).str.zfill(self.width)
        fraction = parts.to_series(1).str.strip_chars_end("0").str.pad_end(self.decimals, "0")
        if self.thousands:
            grouped = whole.str.reverse().str.replace_all(r"(\d{3})", "${1}" + self.thousands)
            whole = grouped.str.strip_chars_end(self.thousands).str.reverse()
        signs = pl.Series(["", "-"]).gather(((values < 0) & (size > 0)).astype(np.int64))
        number = (whole + self.decimal + fraction).str.strip_chars_end(self.decimal)
        return signs + self.prefix + number + self.suffix


@dataclass(frozen=True, eq=False, repr=False)
class Figures:
    """A column's words cut into sign, digits and unit, and read with each decimal mark."""

    parts: pl.DataFrame
    point: Floats
    comma: Floats

    @property
    def shown_mark(self) -> DecimalMark | None:
        """The decimal mark under which more of the words are numbers."""
        point, comma = np.isnan(self.point).sum(), np.isnan(self.comma).sum()
        return None if point == comma else "." if point < comma else ","

    @property
    def readable(self) -> Bools:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @property
    def has_unit(self) -> Bools:
        return (_units(self.parts) != "").to_numpy()


def are_codes(words: pl.Series) -> Bools:
    """The words that would lose digits as numbers, each judged alone."""
    return words.str.contains(f"{_ZERO_LED}|{_TOO_LONG}").to_numpy()


def are_padded_days(cells: Cells) -> bool:
    """Days of the month from `01` to `31` look like codes, but too few people share each."""
    is_named = headings.named(cells.name, headings.DAY_OF_MONTH)
    return is_named and cells.words.str.contains("^[0-3][0-9]$").all()


def are_named_codes(name: str, words: pl.Series) -> bool:
    """Read as numbers, they would be averaged into codes that do not exist."""
    is_named = headings.named_as_code(name)
    return is_named and 2 * int(words.str.contains("^[0-9]{3,9}$").sum()) >= len(words) > 0


def holds_codes(cells: Cells) -> bool:
    """Whether the heading names codes, or numbers would lose digits, as of `007` or `250.00`."""
    words = cells.words
    if are_padded_days(cells):
        return False
    if words.str.contains(_TOO_LONG).any() or are_named_codes(cells.name, words):
        return True
    if 10 * cells.count(_DECIMAL) >= cells.weights.sum():
        # Weights are padded to 064.5, and diagnoses to 038.9. Only weights have close neighbours.
        # pandas writes whole numbers with gaps as 36.0, which loses no digit.
        is_named = headings.may_be_code(cells.name) and cells.count(r"\.[0-9]*[1-9]")
        if not (cells.count("^0[0-9]") or is_named):
            return False
        wholes = words.str.extract("^([0-9]+)").cast(pl.Float64).fill_null(0).to_numpy()
        values, level = np.unique(wholes, return_inverse=True)
        counts = np.bincount(level, cells.weights).astype(np.int64)
        return len(values) > LONGEST_SCALE and stand_alone(values, counts)
    zero_led = cells.count(_ZERO_LED)
    # A rare "08" among numbers of several lengths is a way of typing, not a code.
    typed = zero_led < min(FLOORS.show, cells.weights.sum() / 10)
    return bool(zero_led and not (typed and words.str.len_bytes().n_unique() > 1))


def stand_alone(values: Floats, counts: Ints) -> bool:
    """Whether most people share their whole number with thrice as many others as the four numbers
    beside it have on average. In a measure, near values are about as common, round ones aside."""
    below = np.r_[0, np.cumsum(counts)]
    near = below[np.searchsorted(values, values + 2.5)] - below[np.searchsorted(values, values - 2)]
    people = counts * (values % 5 > 0)
    return bool(2 * people[counts - 1 > 3 * (near - counts) / 4].sum() > people.sum())


def find_figures(cells: Cells) -> Figures:
    words = cells.words
    if words.str.contains(_PLAIN).all():
        # The usual case, and five times faster without the groups of `_PARTS`.
        parts = pl.DataFrame({"digits": words.str.strip_prefix("-")})
        point = words.cast(pl.Float64).to_numpy()
        if not words.str.contains(".", literal=True).any():
            return Figures(parts, point, point)
        return Figures(parts, point, np.copysign(_read(parts["digits"], ","), point))
    return read_figures(words)


def read_figures(words: pl.Series) -> Figures:
    """Each word alone."""
    parts = fields_of(words, _PARTS)
    marks = parts.select(pl.concat_str("open", "sign", "inner", "close", ignore_nulls=True))
    signs = {"": 1.0, "+": 1.0, "-": -1.0, "−": -1.0, "()": -1.0}
    sign = marks.to_series().replace_strict(signs, default=np.nan).to_numpy()
    infinite = words.str.contains(_INFINITY).to_numpy()
    point, comma = (
        np.where(infinite, np.inf, sign * _read(parts["digits"], mark, parts["exponent"]) + 0.0)
        for mark in ".,"
    )
    return Figures(parts, point, comma)


def odd_numbers(cells: Cells, figures: Figures) -> Bools:
    """The words that are no numbers, and a few slips among many: another mark or currency."""
    odd = ~figures.readable
    slips = [np.isinf(figures.point), np.isnan(figures.point), np.isnan(figures.comma)]
    slips.pop(1 if figures.shown_mark == "," else 2)
    if "prefix" in figures.parts.columns:
        units = _units(figures.parts)
        usual = commonest(units.set(units == "", None), cells.weights)
        other = ((units != "") & (units != usual)).to_numpy()
        odd |= other & (len(other) > LONGEST_SCALE)
    for slip in slips:
        if (~slip).sum() > LONGEST_SCALE and cells.weights[slip & ~odd].sum() < FLOORS.show:
            odd |= slip
    return odd


def _units(parts: pl.DataFrame) -> pl.Series:
    return (parts["prefix"].fill_null("") + parts["suffix"].fill_null("")).str.strip_chars()


def read_numbers(
    cells: Cells, figures: Figures, given: DecimalMark | None, usual: DecimalMark | None
) -> tuple[Floats, NumberSpelling]:
    """One value for each word, NaN if it is no number. `usual` is the other columns' mark."""
    mark = figures.shown_mark or given or usual
    if mark is None and not np.array_equal(figures.point, figures.comma, equal_nan=True):
        place = cells.place(figures.readable & (figures.point != figures.comma))
        raise InputError(
            f"In column {cells.name!r} ({place}), the mark before three digits could be decimal "
            "or separate thousands. Name the decimal mark with --decimal . or --decimal ,",
            question=Question(
                f"In the numbers of {cells.name!r}, which is the decimal mark?",
                "decimal",
                {
                    ".": "The point: 1,500 is fifteen hundred",
                    ",": "The comma: 1,500 is one and a half",
                },
            ),
        )
    mark = mark or "."
    values = figures.point if mark == "." else figures.comma
    if (other := np.isnan(values) & figures.readable).any():
        raise KindError(
            f"Column {cells.name!r} mixes decimal points and decimal commas "
            f"({cells.place(other)}). Use one mark throughout",
            ", or declare the column a label in the schema",
        )
    digits = figures.parts["digits"]
    places = digits.str.extract(rf"[{mark}](\d+)$").str.len_bytes().fill_null(0).to_numpy()
    thousands = commonest(digits.str.extract(rf"([^0-9{mark}])"), cells.weights)
    prefix, suffix = (_unit(cells, figures.parts, side) for side in ("prefix", "suffix"))
    decimals = int(places[~np.isnan(values)].min())
    width = 2 * are_padded_days(cells)
    return values, NumberSpelling(mark, decimals, thousands, prefix, suffix, width)


def _read(digits: pl.Series, mark: str, exponent: pl.Series | None = None) -> Floats:
    group = rf"[{',' if mark == '.' else '.'}'’\s]"
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+|[1-9][0-9]?(,[0-9]{{2}})+,[0-9]{{3}}"
    valid = digits.str.contains(rf"^({whole})([{mark}][0-9]*)?$").fill_null(False)
    plain = digits.str.replace_all(group, "").str.replace(mark, ".", literal=True)
    if exponent is not None:
        plain += exponent.fill_null("")
    return np.where(valid.to_numpy(), plain.cast(pl.Float64, strict=False).to_numpy(), np.nan)


def _unit(cells: Cells, parts: pl.DataFrame, side: str) -> str:
    if side not in parts.columns:
        return ""
    unit = commonest(parts[side], cells.weights)
    units = _units(parts)
    odd = ((units != "") & (units != unit.strip())).to_numpy()
    if unit and odd.any():
        raise KindError(
            f"Column {cells.name!r} mixes units or currencies ({cells.place(odd)}). "
            "Convert them to one",
            ", or declare the column a label in the schema",
        )
    return unit
