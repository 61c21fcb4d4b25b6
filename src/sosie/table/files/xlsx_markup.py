"""Look in an .xlsx sheet's XML for what calamine does not report, or would not survive."""

import re
from typing import NoReturn
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl

from sosie.errors import InputError
from sosie.table.columns.limits import check_sheet_size

_FILLED_CELL = r'<(?:\w+:)?c [^>]*\br="[A-Z]+[0-9]+"(?:[^>]*[^/>])?><[^/]'
_UNCOMPUTED = (
    r'<(?:\w+:)?c(?: (?:[rs]|cm)="\w+"| t="n")+><(?:\w+:)?f[^<]*(?:</(?:\w+:)?f>)?'
    r"(?:<(?:\w+:)?v ?/>|<(?:\w+:)?v></(?:\w+:)?v>)?</(?:\w+:)?c>"
)
_FORMULA = r"<(?:\w+:)?c [^>]*><(?:\w+:)?f\b[^<]*(?:</[\w:]+>)?(?:<[\w:]*v>[^<]*)?"
_STALE = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")
_ZEROS = re.compile(r'0[0#]*0|0[0#]*(?:(?:\\?[ .-]|"[ .-]")[0#]+){2,}|0{5}\\?-0{3,4}')


def inspect_sheet(
    archive: ZipFile, sheet: str, *, raw: bool = False
) -> tuple[list[tuple[int, int, int]], list[int]]:
    """Check the sheet. Gives row, column and digits of the cells shown with leading zeros, and
    the lines with a formula whose saved 0 stands for no result.
    """
    markup = pl.Series([archive.read(_part(archive, sheet))]).cast(pl.String)
    cells = _places(markup.str.extract_all(_FILLED_CELL)[0])
    if cells.is_empty():
        return [], []
    # calamine allocates the whole rectangle, so one far cell would exhaust the memory.
    spans = pl.col("row", "column").max() - pl.col("row", "column").min() + 1
    check_sheet_size(*cells.select(spans).row(0))
    if not raw and len(formulas := markup.str.extract_all(_UNCOMPUTED)[0]):
        refuse_uncomputed(_places(formulas)["row"][0] + 1)
    digits = pl.col("style").replace_strict(_padding(archive), default=None, return_dtype=pl.Int64)
    return cells.select("row", "column", digits).drop_nulls().rows(), _stand_ins(archive, markup)


def refuse_uncomputed(line: int) -> NoReturn:
    raise InputError(
        f"Line {line} has a formula that was never computed. Open the workbook in a spreadsheet, "
        "have it recalculated (Ctrl+Shift+F9 in LibreOffice), and save it again."
    )


def _stand_ins(archive: ZipFile, markup: pl.Series) -> list[int]:
    """A program that cannot compute saves 0 for each result, and asks for a calculation on opening.

    A spreadsheet drops that request when it saves. If a column has any other result, the program
    did compute, and its zeros are real.
    """
    if not _STALE.search(archive.read("xl/workbook.xml")):
        return []
    formulas = markup.str.extract_all(_FORMULA)[0]
    if formulas.is_empty():
        return []
    cells = _places(formulas).with_columns(computed=formulas.str.contains(r"[<:]v>[0.]*[^0.]"))
    return (cells.filter(~pl.col("computed").any().over("column"))["row"] + 1).to_list()


def _part(archive: ZipFile, sheet: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = {e.get("name"): e for e in book.iterfind("{*}sheets/{*}sheet")}[sheet]
    keys = {name.rpartition("}")[2]: value for name, value in entry.items()}
    target = {link.get("Id"): link.attrib["Target"] for link in links}[keys["id"]]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _places(tags: pl.Series) -> pl.DataFrame:
    """Row and column, counted from 0, and style of each cell."""
    letters = tags.str.extract(r'\br="([A-Z]+)')
    numbers = {
        name: sum((ord(letter) - 64) * 26**power for power, letter in enumerate(name[::-1])) - 1
        for name in letters.unique()
    }
    return pl.DataFrame(
        {
            "row": tags.str.extract(r'\br="[A-Z]+([0-9]+)').cast(pl.Int64) - 1,
            "column": letters.replace_strict(numbers, return_dtype=pl.Int64),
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
