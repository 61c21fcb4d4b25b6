"""The ways to write a date or a time, with months named in any of ten languages.

Each text is read alone: a regular expression cuts it into fields, such as `year`, `hour` and the
marks between them, and `seconds_of` turns those into a value. `date_columns` chooses the way for a
whole column, and `notations` does so by a noisy vote.
"""

import re
from datetime import datetime

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.table.columns.cells import commonest, fields_of
from sosie.table.columns.date_spelling import FIRST_SHORT_YEAR, MONTH, DateSpelling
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


YEAR = "(?:1[5-9]|2[01])[0-9]{2}"
_WEEKDAY = (
    r"(?<weekday>(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?)(?<comma>,? )"
)
# Three fields and the marks between them. `day_fields` works out which field is which.
_FIELD = rf"[0-9]{{1,4}}|{MONTH_WORD}"
_DATE = (
    rf"(?<a>{_FIELD})(?:st|nd|rd|th|er)?(?<ab>[-/. 年\x00]|[.년] | de )(?<b>{_FIELD})"
    r"(?:st|nd|rd|th)?(?<bc>[-/. 月\x00]|[,.월] | de )(?<c>[0-9]{1,4})(?<end>[日일])?"
)
_CLOCK = (
    r"(?<hour>[0-9]{1,2})(?<colon>[:h])(?<minute>[0-5][0-9])"
    r"(?:(?<last_colon>:)(?<second>[0-5][0-9])(?:[.,](?<fraction>[0-9]{1,9}))?)?"
    r"(?:(?<space>\s?)(?<half>[AaPp][Mm]))?"
    r"(?<zone> ?(?:Z|UTC|GMT|Uhr|uur|hrs|[-+][0-9]{2}(?::?[0-9]{2})?))?"
)
_AND_CLOCK = f"(?<join>T|,? +| à | at ){_CLOCK}"
DAY_FORMAT, TIME_FORMAT = rf"^(?:{_WEEKDAY})?{_DATE}(?:{_AND_CLOCK})?$", f"^{_CLOCK}$"
MONTH_FORMATS = (
    rf"^(?<year>{YEAR})(?<mark>[-/M.])(?<month>[0-9]{{1,2}})$",
    rf"^(?<month>[0-9]{{1,2}})(?<mark>[-/.])(?<year>{YEAR})$",
    rf"^(?<month>{MONTH_WORD})(?<mark>[-/ ]| de )(?<year>{YEAR})$",
)
SHORT_MONTH = rf"^(?<month>{MONTH_WORD})(?<mark>[-/ ])(?<year>[0-9]{{2}})$"
"""`Jan-21`, as a spreadsheet saves a month. Only its user can say that 21 is no day."""
DAY_NUMBER = r"^[1-9][0-9]{4}(?:[.,][0-9]+)?$"
"""A spreadsheet's number of a day from 1927 to 2173. A fraction is the time of day."""
PACKED = r"^([0-9]{1,2})(\p{L}{3})([0-9]{2}|[0-9]{4})$"
COMPACT = rf"^({YEAR})(0[1-9]|1[0-2])([0-3][0-9])$"
_DIGITS = {
    "%Y": "(?<year>(?:19|20)[0-9]{2})",
    "%y": "(?<year>[0-9]{2})",
    "%m": "(?<month>0[1-9]|1[0-2])",
    "%d": "(?<day>0[1-9]|[12][0-9]|3[01])",
    "%H": "(?<hour>[01][0-9]|2[0-3])",
    "%M": "(?<minute>[0-5][0-9])",
    "%S": "(?<second>[0-5][0-9])",
}
_UNITS = {"year": "Y", "day": "d", "hour": "H", "minute": "M", "second": "S"}


def unpacked(words: pl.Series, pattern: str) -> pl.Series:
    """With invisible marks between the three fields of a `PACKED` or `COMPACT` date."""
    return words.str.replace(pattern, "$1\0$2\0$3")


def day_fields(words: pl.Series) -> list[pl.DataFrame]:
    """The fields of full dates if the day comes first, and if the month does.

    The two differ only where neither a long year nor a month's name shows the `order`.
    """
    fields = fields_of(unpacked(words, PACKED), DAY_FORMAT)
    a, b, c, ab, bc = map(pl.col, ("a", "b", "c", "ab", "bc"))
    year_first, named = a.str.contains(r"^\d{4}$"), a.str.contains(r"^\D")
    is_open = ~year_first & ~named & b.str.contains(r"^\d")
    # "1.2.10" is a version or a section, and "March 16-20" is no date of 2020.
    version = is_open & (ab == ".") & (b.str.len_bytes() < 2) & (c.str.len_bytes() < 4)
    is_date = ~version & ~((ab == " ") & (bc == "-"))
    return [
        fields.with_columns(
            year=pl.when(is_date).then(pl.when(year_first).then(a).otherwise(c)),
            month=pl.when(month_first).then(a).otherwise(b),
            day=pl.when(year_first).then(c).when(month_first).then(b).otherwise(a),
            order=pl.when(year_first).then(0).otherwise(1 + month_first),
        )
        for month_first in (named, named | is_open)
    ]


def digit_fields(words: pl.Series, pattern: str) -> pl.DataFrame:
    """The fields under a strftime pattern in digits. As numbers, they lose their leading zeros."""
    padded = words.str.zfill(digit_width(pattern)).str.replace(r"^24(\.?0+)$", "00$1")
    groups = re.sub("%.", lambda code: _DIGITS[code[0]], pattern.replace(".", r"\."))
    return fields_of(padded, f"^{groups}$")


def digit_width(pattern: str) -> int:
    return len(pattern) + 2 * ("%Y" in pattern)


def seconds_of(fields: pl.DataFrame, first_year: int = FIRST_SHORT_YEAR) -> Floats:
    """Seconds since 1970 on each text's own clock, or NaN where the fields make no date or time.

    >>> seconds_of(day_fields(pl.Series(["2 janv. 1970 à 0h01", "30/02/1970"]))[0]).tolist()
    [86460.0, nan]
    """

    def field(name: str) -> pl.Series:
        return fields.get_column(name, default=pl.Series(dtype=pl.String).clear(len(fields)))

    year, day, hour, minute, second = map(whole, map(field, _UNITS))
    half = field("half").str.to_lowercase().fill_null("")
    shown = np.where((half == "").to_numpy(), hour, hour % 12 + 12 * (half == "pm").to_numpy())
    fraction = whole(field("fraction").str.pad_end(6, "0").str.head(6)) / 1e6
    clock = np.where(hour < 24, shown * 3600 + minute * 60 + second + fraction, np.nan)
    if "month" not in fields.columns:
        return np.where(fields["hour"].is_null().to_numpy(), np.nan, clock)
    digits = whole(fields["year"].str.len_bytes())
    year = np.where(digits == 2, first_year + (year - first_year) % 100, year)
    month = whole(fields["month"]) + whole(month_numbers(fields["month"]))
    valid = np.isin(digits, (2, 4)) & (year > 0) & (month >= 1) & (month <= 12)
    months = (year - 1970) * 12 + month - 1
    if "day" not in fields.columns:
        return np.where(valid, months * MONTH, np.nan)
    days = months.astype("datetime64[M]").astype("datetime64[D]") + (day - 1)
    valid &= days.astype("datetime64[M]").astype(np.int64) == months
    return np.where(valid, days.astype(np.int64) * DAY + clock, np.nan)


def whole(digits: pl.Series) -> Ints:
    return digits.cast(pl.Int64, strict=False).fill_null(0).to_numpy()


def spelling_of(fields: pl.DataFrame, weights: Ints) -> DateSpelling:
    """How most rows write these fields, which are in the order of writing and all valid."""
    pattern = "".join(_code(texts, weights) for texts in fields if texts.count())
    if "%p" in pattern.lower():
        pattern = pattern.replace("H", "I")
    return DateSpelling(pattern, month_names(fields["month"]) if "%B" in pattern else ())


def _code(texts: pl.Series, weights: Ints) -> str:
    """The strftime code of a field, or the usual text of a mark."""
    usual, lengths = commonest(texts, weights), whole(texts.str.len_bytes())
    match texts.name:
        case "year":
            return "%Y" if lengths.max() == 4 else "%y"
        case "month" if not usual.isdigit():
            return "%B"
        case "month" | "day" | "hour" | "minute" | "second":
            padded = texts.str.contains("^0.").fill_null(False).to_numpy()
            is_short = weights[lengths == 1].sum() > weights[padded].sum()
            return ("%-" if is_short else "%") + _UNITS.get(texts.name, "m")
        case "fraction":
            return "%.3f" if lengths.max() <= 3 else "%.6f"
        case "weekday":
            return "%A" if usual.endswith("day") else "%a"
        case "half":
            return "%P" if usual.islower() else "%p"
    return usual.strip("\0")


def spelt_out(words: pl.Series) -> pl.Series:
    """With a spreadsheet's day numbers and short months in full.

    >>> spelt_out(pl.Series(["44197", "44197.5", "Jan-21", "none"])).to_list()
    ['2021-01-01', '2021-01-01 12:00:00', 'Jan-2021', 'none']
    """
    number = words.str.extract(DAY_NUMBER, 0).str.replace(",", ".").cast(pl.Float64)
    since = ((number * DAY).round() * 1000).cast(pl.Int64).cast(pl.Duration("ms"))
    days = (since + datetime(1899, 12, 30)).dt.strftime("%F %T").str.strip_suffix(" 00:00:00")
    month, mark, short = fields_of(words, SHORT_MONTH)
    year = FIRST_SHORT_YEAR + (short.cast(pl.Int64) - FIRST_SHORT_YEAR) % 100
    months = month + mark + year.cast(pl.String)
    return days.fill_null(months.zip_with(month_numbers(month).is_not_null(), words))


def day_part(words: pl.Series) -> pl.Series:
    """Dates without their weekday and their time."""
    return words.str.replace(f"^{_WEEKDAY}", "").str.replace(f"{_AND_CLOCK}$", "")


def month_words(words: pl.Series) -> pl.Series:
    """The word in each date that names its month, or "" if there is none."""
    return day_part(words).str.extract(MONTH_WORD, 0).fill_null("")
