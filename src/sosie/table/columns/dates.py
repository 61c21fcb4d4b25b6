"""Read dates and times from text, with months named in any of ten languages."""

import re
from dataclasses import dataclass, replace
from datetime import date
from typing import get_args

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError, Question
from sosie.notes import Note
from sosie.table.columns import headings
from sosie.table.columns.cells import Cells, commonest
from sosie.table.columns.date_spelling import FIRST_SHORT_YEAR, MONTH, DateSpelling, microseconds
from sosie.table.columns.digit_dates import digit_clock, digit_fields, digit_patterns, digit_times
from sosie.table.columns.options import DateOrder, ReadOptions
from sosie.table.columns.schema import DAY

_FRENCH = "janvier février mars avril mai juin juillet août septembre octobre novembre décembre"
_FRENCH_SHORT = "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc."
_ENGLISH = "january february march april may june july august september october november december"
_OTHERS = (
    "januar februar märz april mai juni juli august september oktober november dezember",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "januari februari mars april maj juni juli augusti september oktober november december",
    "januar februar marts april maj juni juli august september oktober november december",
    "stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada "
    "grudnia",
)
_UNACCENTED = str.maketrans("éû", "eu")
_SPELLINGS = [
    tuple(names.split())
    for names in (
        " ".join(name[:3] for name in _ENGLISH.split()),
        _ENGLISH,
        _FRENCH,
        _FRENCH_SHORT,
        _FRENCH_SHORT.replace(".", ""),
        _FRENCH.translate(_UNACCENTED),
        _FRENCH_SHORT.replace(".", "").translate(_UNACCENTED),
        *_OTHERS,
        *(" ".join(name[:3] for name in names.split()) for names in _OTHERS),
        "jan feb mrt apr mei jun jul aug sep okt nov dec",
        "jan feb mrz apr mai jun jul aug sep okt nov dez",
    )
]
_NUMBERS = {name.rstrip("."): n for names in _SPELLINGS for n, name in enumerate(names, start=1)}
MONTH_SPELLINGS = tuple(
    tuple(map(case, names))
    for names in _SPELLINGS
    for case in (str.capitalize, str.lower, str.upper)
)
MONTH_NAMES = tuple(sorted({name for names in MONTH_SPELLINGS for name in names}))
MONTH_WORD = r"\p{L}{3,12}\.?"


def month_numbers(names: pl.Series) -> pl.Series:
    """1 to 12, or null for a word that is no month."""
    bare = names.str.to_lowercase().str.strip_chars_end(".")
    return bare.replace_strict(_NUMBERS, default=None, return_dtype=pl.Int64)


def month_names(seen: pl.Series) -> tuple[str, ...]:
    """All twelve names, in the language, length and letter case of those `seen`."""
    words = set(seen.drop_nulls().unique())
    return max(MONTH_SPELLINGS, key=lambda names: len(words.intersection(names)))


# Three fields and what lies between them; `_Days` works out which field is which.
_FIELD = rf"[0-9]{{1,4}}|{MONTH_WORD}"
_DATE = (
    rf"(?<a>{_FIELD})(?:st|nd|rd|th|er)?(?<ab>[-/. 年]|[.년] | de )(?<b>{_FIELD})"
    r"(?:st|nd|rd|th)?(?<bc>[-/. 月]|[,.월] | de )(?<c>[0-9]{1,4})(?<end>[日일])?"
)
_CLOCK = (
    r"(?<hour>[0-9]{1,2})(?<colon>[:h])(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9])(?:[.,](?<fraction>[0-9]{1,9}))?)?(?<half>\s?[AaPp][Mm])?"
    r"(?<zone> ?(?:Z|UTC|GMT|Uhr|uur|hrs|[-+][0-9]{2}(?::?[0-9]{2})?))?"
)
_JOIN = "T|,? +| à | at "
_MOMENT = rf"^(?:{_DATE})?(?:(?<join>^|{_JOIN}){_CLOCK})?$"
COMPACT = r"^(1[5-9][0-9]{2}|2[01][0-9]{2})(0[1-9]|1[0-2])([0-3][0-9])$"
_PACKED = r"^([0-9]{1,2})(\p{L}{3})([0-9]{2}|[0-9]{4})$"
_WEEKDAY = r"^(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(day)?(,? )"
_YEAR = r"(?<year>1[5-9][0-9]{2}|2[01][0-9]{2})"
_MONTH_FORMS = {
    "%Y{}%m": rf"^{_YEAR}(?<mark>[-/M.])(?<month>[0-9]{{1,2}})$",
    "%m{}%Y": rf"^(?<month>[0-9]{{1,2}})(?<mark>[-/.]){_YEAR}$",
    "%B{}%Y": rf"^(?<month>\p{{L}}{{3,10}}\.?)(?<mark>[-/ ]| de ){_YEAR}$",
}
YEAR_ALONE = "(?:1[5-9]|2[01])[0-9]{2}"
MONTH_ALONE = (
    rf"{YEAR_ALONE}[-/M]?(?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])[-/.]{YEAR_ALONE}"
    rf"|\p{{L}}{{3,10}}\.?[-/ ]{YEAR_ALONE}"
)
_SHORT_MONTH = rf"^({MONTH_WORD}[-/ ])([0-9]{{2}})$"
_DAY_NUMBER = r"^[1-9][0-9]{4}(?:[.,][0-9]+)?$"
_EXCEL_1970 = 25_569
"""The number of 1 January 1970 in a spreadsheet. Those of five digits run from 1927 to 2173."""
_ORDERS = {"ymd": ("a", "b", "c"), "dmy": ("c", "b", "a"), "mdy": ("c", "a", "b")}


@dataclass(frozen=True, eq=False, repr=False)
class Dates:
    """One value for each word of a column, NaN where it is no date."""

    seconds: Floats
    spelling: DateSpelling
    notes: tuple[Note, ...]


def each_day(words: pl.Series) -> tuple[Floats, Floats]:
    """Each word alone, in seconds on its own clock: with the day first, and with the month first.

    Like the three functions below, it gives NaN for a word that it cannot read.
    """
    words = words.str.replace(_WEEKDAY, "").str.replace(_PACKED, "$1-$2-$3")
    fits, seconds = words.str.contains(_MOMENT).to_numpy(), np.full((2, len(words)), np.nan)
    parts = words.filter(fits).str.extract_groups(_MOMENT).struct.unnest()
    days, clock = _Days(parts, FIRST_SHORT_YEAR), _read_clock(parts, dated=True)
    seconds[:, fits] = [days.read(order) * DAY + clock for order in get_args(DateOrder)]
    return seconds[0], seconds[1]


def each_time(words: pl.Series) -> Floats:
    return _read_clock(words.str.extract_groups(f"^{_CLOCK}$").struct.unnest(), dated=False)


def each_month(words: pl.Series) -> Floats:
    """`1850.3` is left to be a number."""
    forms = [_month_fields(words, form)[1] for form in _MONTH_FORMS]
    return np.where(words.str.contains(r"^[0-9]{4}\.").to_numpy(), np.nan, np.fmax.reduce(forms))


def each_in_digits(words: pl.Series, pattern: str) -> Floats:
    return _digit_seconds(digit_fields(words, pattern), FIRST_SHORT_YEAR)


def spelt_out(words: pl.Series) -> pl.Series:
    """With a spreadsheet's day numbers and short months in full. Each word is read alone.

    >>> spelt_out(pl.Series(["44197", "44197.5", "Jan-21", "none"])).to_list()
    ['2021-01-01', '2021-01-01 12:00:00', 'Jan-2021', 'none']
    """
    moments = microseconds(_day_numbers(words)).cast(pl.Datetime("us"))
    days = moments.dt.strftime("%Y-%m-%d %H:%M:%S").str.strip_suffix(" 00:00:00")
    return days.fill_null(_with_century(words, FIRST_SHORT_YEAR))


def day_part(words: pl.Series) -> pl.Series:
    """Dates without their weekday and their time."""
    return words.str.replace(_WEEKDAY, "").str.replace(f"(?:{_JOIN}){_CLOCK}$", "")


def month_words(words: pl.Series) -> pl.Series:
    """The word in each date that names its month, or "" if there is none."""
    return day_part(words).str.extract(MONTH_WORD, 0).fill_null("")


def read_dates(
    cells: Cells, options: ReadOptions, *, declared: bool = False, like: DateSpelling | None = None
) -> Dates | None:
    """`None` if the column is not mostly dates, or has none although `declared` to.

    `like` is the spelling of the same column in another table, and settles what is in doubt.
    """
    order = options.date_order
    if like and re.match(r"(%[aA]\W+)?%-?[dm]", like.pattern):
        order = "day-first" if re.search("%-?d.*%-?[mB]", like.pattern) else "month-first"
    first_year = like.first_year if like else None
    if options.parts.get(cells.name) is False:
        first_year = FIRST_SHORT_YEAR
    months = _read_months(cells.words, cells.weights, declared)
    if months and cells.weights[~np.isnan(months.seconds)].sum() * 2 > cells.weights.sum():
        return months
    moments = _read_moments(cells, order, first_year, declared)
    found = moments or _read_digits(cells, order, like, declared) or months
    if found or not declared:
        return found
    return _read_short_months(cells, first_year) or _read_day_numbers(cells)


def _read_short_months(cells: Cells, first_year: int | None) -> Dates | None:
    """`Jan-21`, as a spreadsheet saves a month. Only its user can say that 21 is no day."""
    years = cells.words.str.extract(_SHORT_MONTH, 2).drop_nulls()
    first_year = first_year or _first_year(cells.name, years)
    months = _read_months(_with_century(cells.words, first_year), cells.weights, True)
    if months is None:
        return None
    pattern = months.spelling.pattern.replace("%Y", "%y")
    spelling = replace(months.spelling, pattern=pattern, first_year=first_year)
    return Dates(months.seconds, spelling, (_short_years(cells.name, first_year),))


def _with_century(words: pl.Series, first_year: int) -> pl.Series:
    month, short = words.str.extract_groups(_SHORT_MONTH).struct.unnest()
    year = first_year + (short.cast(pl.Int64) - first_year) % 100
    return (month + year.cast(pl.String)).zip_with(
        month_numbers(month.str.head(-1)).is_not_null(), words
    )


def _read_day_numbers(cells: Cells) -> Dates | None:
    seconds = _day_numbers(cells.words)
    if np.isnan(seconds).all():
        return None
    pattern = "%Y-%m-%d" + " %H:%M:%S" * bool(np.nanmax(seconds % DAY))
    said = (
        f"Column {cells.name!r} holds a spreadsheet's day numbers, read with 44197 as "
        "1 January 2021. They are written as dates."
    )
    return Dates(seconds, DateSpelling(pattern), (Note("day_numbers", said, cells.name),))


def _day_numbers(words: pl.Series) -> Floats:
    """In whole seconds. A fraction is the time of day."""
    numbers = words.str.extract(_DAY_NUMBER, 0).str.replace(",", ".").cast(pl.Float64)
    return np.round((numbers.to_numpy() - _EXCEL_1970) * DAY)


def _read_moments(
    cells: Cells, order: DateOrder | None, first_year: int | None, declared: bool
) -> Dates | None:
    words, weights = cells.words, cells.weights
    too_few = 0 if declared else weights.sum() / 2
    weekday = ""
    if (dayed := words.filter(words.str.contains(_WEEKDAY))).len():
        long, mark = dayed.head(1).str.extract_groups(_WEEKDAY).struct.unnest().row(0)
        words, weekday = words.str.replace(_WEEKDAY, ""), ("%A" if long else "%a") + mark
    packed = False
    for pattern in (COMPACT, _PACKED):
        if weights[words.str.contains(pattern).to_numpy()].sum() >= 0.9 * weights.sum():
            words, packed = words.str.replace(pattern, "$1-$2-$3"), True
    if weights[words.str.contains(_MOMENT).to_numpy()].sum() <= too_few:
        return None
    parts = words.str.extract_groups(_MOMENT).struct.unnest()
    dated = parts["a"].is_not_null().any()
    first_year = first_year or _first_year(cells.name, parts["c"].filter(_year_last(parts)))
    days, layouts = (
        _read_days(cells, parts, order, first_year) if dated else (np.zeros(len(words)), None)
    )
    zone = commonest(parts["zone"], weights)
    offsets = _offsets(parts["zone"].fill_null(zone)) - _offsets(pl.Series([zone]))
    seconds: Floats = days * DAY + _read_clock(parts, dated) - offsets
    valid = ~np.isnan(seconds)
    if weights[valid].sum() <= too_few:
        return None

    notes = []
    spelling = DateSpelling("")
    if layouts is not None:
        layout = commonest(layouts.filter(valid), weights[valid])
        usual = valid & (layouts == layout).to_numpy()
        spelling = _day_spelling(parts.filter(usual), weights[usual], layout[:3], packed)
    if "%y" in spelling.pattern:
        notes.append(_short_years(cells.name, first_year))
    if offsets.any():
        said = f"Column {cells.name!r} has several time zones, converted to its commonest."
        notes.append(Note("time_zones", said, cells.name))
    pattern = (
        weekday + spelling.pattern + _clock_pattern(parts.filter(valid), weights[valid]) + zone
    )
    return Dates(seconds.round(6), DateSpelling(pattern, spelling.months, first_year), tuple(notes))


def _year_last(parts: pl.DataFrame) -> pl.Series:
    return ~parts["a"].str.contains(r"^\d{4}$")


def _first_year(name: str, years: pl.Series) -> int:
    """The century of short years: the column's years stay together, and no birth is to come."""
    last = date.today().year if headings.BIRTH.search(headings.words(name)) else None
    last = last or FIRST_SHORT_YEAR + 99
    short = years.filter(years.str.len_bytes() == 2).unique().cast(pl.Int64).to_numpy()
    held = np.sort(last - (last - short) % 100)
    # Before each year, the years that nobody has; the first stretch spans the end of the century.
    empty = np.diff(held, prepend=held[-1:] - 100)
    if not len(held) or empty[0] > 5 or empty.max() <= 5:
        return last - 99
    widest = int(empty.argmax())
    # A round year in the middle of the stretch, which shows nobody's own.
    step = 10 if empty[widest] > 10 else 5
    return round((held[widest] - empty[widest] / 2 + 0.5) / step) * step - 100


def _short_years(name: str, first: int) -> Note:
    said = f"Column {name!r} has years of two digits, read as {first} to {first + 99}."
    return Note("short_years", said, name)


def _read_digits(
    cells: Cells, order: DateOrder | None, like: DateSpelling | None, declared: bool
) -> Dates | None:
    # Where a value is missing, pandas saves whole numbers with a decimal.
    ending = ".0" if cells.words.str.ends_with(".0").all() else ""
    if ending:
        cells = replace(cells, texts=cells.texts.str.strip_suffix(ending))
    patterns = digit_patterns(cells, declared=declared)
    if like and (settled := like.pattern.replace("%-", "%").removesuffix(".0")) in patterns:
        patterns = [settled]
    if not patterns:
        return _read_digit_times(cells, like, ending, declared)
    pattern = patterns[0]
    if pattern.startswith("%d") and pattern.replace("%d%m", "%m%d") in patterns:
        if order is None:
            raise _order_unknown(cells, np.ones(len(cells.words), bool))
        pattern = pattern if order == "day-first" else pattern.replace("%d%m", "%m%d")
    fields = digit_fields(cells.words, pattern)
    first_year = like.first_year if like else _first_year(cells.name, fields["year"])
    seconds = _digit_seconds(fields, first_year)
    if "%d" not in pattern:
        year, month = (fields[x].cast(pl.Float64).to_numpy() for x in ("year", "month"))
        if not declared and np.array_equal(month, (year + 1) % 100):
            return None
    if cells.words.filter(~np.isnan(seconds)).str.len_bytes().n_unique() > 1:
        pattern = "%-" + pattern[1:]
    notes = (_short_years(cells.name, first_year),) * ("%y" in pattern)
    return Dates(seconds, DateSpelling(pattern + ending, (), first_year), notes)


def _digit_seconds(fields: pl.DataFrame, first_year: int) -> Floats:
    if "day" in fields.columns:
        days = _days(fields["year"], fields["month"], fields["day"], first_year)
        return days * DAY + digit_clock(fields)
    year, month = (fields[x].cast(pl.Float64).to_numpy() for x in ("year", "month"))
    return ((year - 1970) * 12 + month - 1) * MONTH


def _read_digit_times(
    cells: Cells, like: DateSpelling | None, ending: str, declared: bool
) -> Dates | None:
    found = digit_times(cells, like.pattern if like else "", declared=declared)
    return found and Dates(found[0], DateSpelling(found[1] + ending), ())


def _order_unknown(cells: Cells, unclear: Bools) -> InputError:
    return InputError(
        f"In column {cells.name!r} ({cells.place(unclear)}), either the day or the month could "
        "come first. Give --date-order day-first or --date-order month-first.",
        question=Question(
            f"In the dates of {cells.name!r}, which comes first?",
            "date_order",
            {
                "day-first": "The day: 03/04 is 3 April",
                "month-first": "The month: 03/04 is March 4",
            },
        ),
    )


def _read_months(words: pl.Series, weights: Ints, declared: bool) -> Dates | None:
    """Dates without a day, such as 2021-03."""
    too_few = 0 if declared else weights.sum() / 2
    for form, pattern in _MONTH_FORMS.items():
        if weights[words.str.contains(pattern).to_numpy()].sum() <= too_few:
            continue
        parts, seconds = _month_fields(words, form)
        valid, named = ~np.isnan(seconds), "%B" in form
        year, month = _whole(parts["year"]), _whole(parts["month"])
        school_years = form.startswith("%Y") and (month == (year + 1) % 100)[valid].all()
        if weights[valid].sum() <= too_few or (school_years and too_few):
            continue
        shown = form.format(commonest(parts["mark"], weights))
        unpadded = valid & (_whole(parts["month"].str.len_bytes()) == 1)
        if weights[unpadded].sum() * 10 > weights.sum():
            # `2021/2` may be a term, and `1850.3` is a number.
            if not declared and (shown == "%Y.%m" or month[valid].max() < 10):
                continue
            shown = shown.replace("%m", "%-m")
        spelling = DateSpelling(shown, month_names(parts["month"]) if named else ())
        return Dates(seconds, spelling, ())
    return None


def _month_fields(words: pl.Series, form: str) -> tuple[pl.DataFrame, Floats]:
    """The fields of each word under one of `_MONTH_FORMS`, and its value."""
    parts = words.str.extract_groups(_MONTH_FORMS[form]).struct.unnest()
    month = _whole(month_numbers(parts["month"]) if "%B" in form else parts["month"])
    seconds = ((_whole(parts["year"]) - 1970) * 12 + month - 1) * MONTH
    return parts, np.where((month >= 1) & (month <= 12), seconds, np.nan)


class _Days:
    """The days since 1970 that each word's three fields make, in each of `_ORDERS`.

    A word `is_open` if neither a long year nor a month's name shows its order.
    """

    def __init__(self, parts: pl.DataFrame, first_year: int) -> None:
        self.readings = {
            key: _days(parts[y], parts[m], parts[d], first_year)
            for key, (y, m, d) in _ORDERS.items()
        }
        self._year_first = (parts["a"].str.contains(r"^\d{4}$")).fill_null(False).to_numpy()
        self._named_first, named_second = (
            parts[f].str.contains(r"^\D").fill_null(False).to_numpy() for f in "ab"
        )
        self.is_open = ~(self._year_first | self._named_first | named_second)
        # "1.2.10" is a version or a section, not a date.
        short = (parts["c"].str.len_bytes() < 4) & (parts["b"].str.len_bytes() < 2)
        version = ((parts["ab"] == ".") & short).fill_null(False).to_numpy()
        # Nor is "March 16-20" a date of 2020.
        span = ((parts["ab"] == " ") & (parts["bc"] == "-")).fill_null(False).to_numpy()
        self._is_no_date = span | (version & self.is_open)

    def orders(self, order: DateOrder | None) -> Ints:
        """Each word's position in `_ORDERS`, if the open ones have this order."""
        month_first = self._named_first | (self.is_open & (order == "month-first"))
        return np.where(self._year_first, 0, 1 + month_first)

    def read(self, order: DateOrder | None) -> Floats:
        days = np.choose(self.orders(order), list(self.readings.values()))
        return np.where(self._is_no_date, np.nan, days)


def _read_days(
    cells: Cells, parts: pl.DataFrame, order: DateOrder | None, first_year: int
) -> tuple[Floats, pl.Series]:
    """Days since 1970, and each word's layout: a key of `_ORDERS`, then its separator."""
    days = _Days(parts, first_year)
    open_, dmy, mdy = days.is_open, days.readings["dmy"], days.readings["mdy"]
    only_dmy = open_ & np.isnan(mdy) & ~np.isnan(dmy)
    only_mdy = open_ & np.isnan(dmy) & ~np.isnan(mdy)
    for slips, others in ((only_dmy, only_mdy), (only_mdy, only_dmy)):
        # A few dates the other way round, among many, are typing errors.
        if cells.weights[slips].sum() < min(FLOORS.show, cells.weights[others].sum() / 10):
            slips[:] = False
    if order is None and only_dmy.any() and only_mdy.any():
        raise InputError(
            f"Column {cells.name!r} has the day first ({cells.place(only_dmy)}) and the month "
            f"first ({cells.place(only_mdy)}). Spell its dates in one way."
        )
    if only_dmy.any() != only_mdy.any():
        order = "day-first" if only_dmy.any() else "month-first"
    if order is None and (unclear := open_ & ~np.isnan(dmy) & (dmy != mdy)).any():
        raise _order_unknown(cells, unclear)
    layouts = pl.Series(list(_ORDERS)).gather(days.orders(order)) + parts["ab"].fill_null("")
    return days.read(order), layouts


def _days(year: pl.Series, month: pl.Series, day: pl.Series, first_year: int) -> Floats:
    digits = year.str.len_bytes().fill_null(0).to_numpy()
    y, d = _whole(year), _whole(day)
    m = _whole(month.cast(pl.Int64, strict=False).fill_null(month_numbers(month)))
    y = np.where(digits == 2, first_year + (y - first_year) % 100, y)
    months = ((y - 1970) * 12 + m - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (d - 1)
    valid = np.isin(digits, (2, 4)) & (y > 0) & (m >= 1) & (m <= 12)
    return np.where(valid & (days.astype("datetime64[M]") == months), days.astype(np.int64), np.nan)


def _whole(digits: pl.Series) -> Ints:
    return digits.cast(pl.Int64, strict=False).fill_null(0).to_numpy()


def _read_clock(parts: pl.DataFrame, dated: bool) -> Floats:
    hour = _whole(parts["hour"])
    valid = (hour < 24) & (dated | parts["hour"].is_not_null().to_numpy())
    afternoon = parts["half"].str.contains("[Pp]").fill_null(False).to_numpy()
    hour = np.where(parts["half"].is_null().to_numpy(), hour, hour % 12 + 12 * afternoon)
    fraction = _whole(parts["fraction"].str.pad_end(9, "0")) // 1000 / 1e6
    seconds = hour * 3600 + _whole(parts["minute"]) * 60 + _whole(parts["second"]) + fraction
    return np.where(valid, seconds, np.nan)


def _offsets(zones: pl.Series) -> Ints:
    sign, hours, minutes = zones.str.extract_groups(r"([-+])(\d\d):?(\d\d)?").struct.unnest()
    return _whole(sign + "1") * (_whole(hours) * 3600 + _whole(minutes) * 60)


def _day_spelling(parts: pl.DataFrame, weights: Ints, order: str, packed: bool) -> DateSpelling:
    codes, months = [], tuple[str, ...]()
    unpadded = any((parts[field].str.len_bytes() == 1).any() for field in "abc")
    for field, role in zip("abc", order, strict=True):
        text = parts[field]
        if role == "y":
            codes.append("%Y" if (text.str.len_bytes() == 4).any() else "%y")
        elif text.str.contains(r"^\D").all():
            codes.append("%B")
            months = month_names(text)
        else:
            codes.append(
                f"%-{role}" if unpadded and not text.str.starts_with("0").any() else f"%{role}"
            )
    first, second = ("" if packed else commonest(parts[mark], weights) for mark in ("ab", "bc"))
    end = commonest(parts["end"], weights)
    return DateSpelling(codes[0] + first + codes[1] + second + codes[2] + end, months)


def _clock_pattern(parts: pl.DataFrame, weights: Ints) -> str:
    if parts["hour"].is_null().all():
        return ""
    join, colon, half = (commonest(parts[part], weights) for part in ("join", "colon", "half"))
    padding = "-" if (parts["hour"].str.len_bytes() == 1).any() else ""
    pattern = f"{join}%{padding}{'I' if half else 'H'}{colon}%M"
    if parts["second"].is_not_null().any():
        pattern += ":%S"
    if digits := int(parts["fraction"].str.len_bytes().fill_null(0).to_numpy().max()):
        pattern += "%.3f" if digits <= 3 else "%.6f"
    return pattern + (half[:-2] + ("%P" if half.islower() else "%p") if half else "")
