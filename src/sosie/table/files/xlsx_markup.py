"""Look in an .xlsx sheet's XML for what calamine does not report, or would not survive."""

import re
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl

from sosie.table.columns.limits import check_sheet_size
from sosie.table.files.sheet_outline import Outline, linked_part

_FILLED_CELL = r'<(?:\w+:)?c [^>]*\br="[A-Z]+[0-9]+"(?:[^>]*[^/>])?><[^/]'
_UNCOMPUTED = (
    r'<(?:\w+:)?c(?: (?:[rs]|cm)="\w+"| t="n")+><(?:\w+:)?f[^<]*(?:</(?:\w+:)?f>)?'
    r"(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v></(?:\w+:)?v>)?</(?:\w+:)?c>"
)
_FORMULA = r"<(?:\w+:)?c [^>]*><(?:\w+:)?f\b[^<]*(?:</[\w:]+>)?(?:<[\w:]*v>[^<]*)?"
_STALE = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")
_ZEROS = re.compile(r'0[0#]*0|0[0#]*(?:(?:\\?[ .-]|"[ .-]")[0#]+){2,}|0{5}\\?-0{3,4}')


def inspect_xlsx(archive: ZipFile, sheet: str) -> Outline:
    book = archive.read("xl/workbook.xml")
    entry = {e.get("name"): e for e in ElementTree.fromstring(book).iterfind("{*}sheets/{*}sheet")}
    keys = {name.rpartition("}")[2]: value for name, value in entry[sheet].items()}
    part = linked_part(archive, "workbook.xml", keys["id"])
    markup = pl.Series([archive.read(part)]).cast(pl.String)
    cells = _places(markup, _FILLED_CELL)
    if cells.is_empty():
        return Outline()
    spans = pl.col("row", "column").max() - pl.col("row", "column").min() + 1
    check_sheet_size(*cells.select(spans).row(0))
    digits = pl.col("style").replace_strict(_padding(archive), default=None, return_dtype=pl.Int64)
    uncomputed = _places(markup, _UNCOMPUTED)
    # A program that cannot compute saves 0 for each result, and asks for a calculation on opening.
    # A spreadsheet drops that request when it saves. If a column has any other result, the program
    # did compute, and its zeros are real.
    if _STALE.search(book):
        is_computed = pl.col("tag").str.contains(r"[<:]v>[0.]*[^0.]").any().over("column")
        uncomputed.extend(_places(markup, _FORMULA).filter(~is_computed))
    return Outline(
        padded=cells.select("row", "column", digits).drop_nulls().rows(),
        uncomputed=(uncomputed["row"] + 1).to_list(),
    )


def _places(markup: pl.Series, pattern: str) -> pl.DataFrame:
    """The cells that match, each with its style and its row and column, counted from 0."""
    tags = markup.str.extract_all(pattern)[0]
    tags = tags.filter(tags.str.contains(r'\br="[A-Z]'))
    letters = tags.str.extract(r'\br="([A-Z]+)')
    numbers = {
        name: sum((ord(letter) - 64) * 26**power for power, letter in enumerate(name[::-1])) - 1
        for name in letters.unique()
    }
    return pl.DataFrame(
        {
            "tag": tags,
            "row": tags.str.extract(r'\br="[A-Z]+([0-9]+)').cast(pl.Int64) - 1,
            "column": letters.replace_strict(numbers).cast(pl.Int64),
            "style": tags.str.extract(r'\bs="([0-9]+)').cast(pl.Int64),
        }
    )


def _padding(archive: ZipFile) -> dict[int, int]:
    """The number of digits of each style, such as `00000`, that pads with zeros."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = {e.get("numFmtId"): e.get("formatCode", "") for e in styles.iterfind(".//{*}numFmt")}
    used = (codes.get(e.get("numFmtId"), "") for e in styles.iterfind("{*}cellXfs/{*}xf"))
    return {
        style: code.count("0") + code.count("#")
        for style, code in enumerate(used)
        if _ZEROS.fullmatch(code)
    }
