"""Learn what calamine does not report of a sheet, and its size before calamine reads it.

calamine allocates the whole rectangle of a sheet, so one far cell would exhaust the memory.
This module serves .ods and .xlsb files, and `xlsx_markup` serves .xlsx.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from sosie.table.columns.limits import check_sheet_size

_CELLS = ("table:table-cell", "table:covered-table-cell")
_VALUES = frozenset(
    f"office:{name}"
    for name in ("value-type", "value", "string-value", "date-value", "time-value", "boolean-value")
)
# The numbers of records in [MS-XLSB]: a row, the cells that hold something, and a sheet's entry.
_ROW, _FILLED, _SHEET = 0, range(2, 12), 156


@dataclass(repr=False)
class Outline:
    """The first and last filled row and column of a sheet, and the corners of its merged cells.

    `padded` has the row, column and digits of the numbers that are shown with leading zeros.
    `uncomputed` has the lines with a formula that was saved without its result.
    """

    top: float = math.inf
    left: float = math.inf
    bottom: int = 0
    right: int = 0
    merged: list[tuple[tuple[int, int], tuple[int, int]]] = field(default_factory=list)
    padded: list[tuple[int, int, int]] = field(default_factory=list)
    uncomputed: list[int] = field(default_factory=list)

    def cover(self, row: int, column: int, rows: int = 1, columns: int = 1) -> None:
        self.top, self.bottom = min(self.top, row), max(self.bottom, row + rows)
        self.left, self.right = min(self.left, column), max(self.right, column + columns)

    def check(self) -> None:
        if self.bottom:
            check_sheet_size(int(self.bottom - self.top), int(self.right - self.left))


def inspect_ods(archive: ZipFile) -> dict[str, Outline]:
    """The outline of each sheet. All are checked, since calamine builds them all on opening."""
    walk, parser = _OdsWalk(), expat.ParserCreate()
    parser.StartElementHandler = walk.enter
    with archive.open("content.xml") as content:
        parser.ParseFile(content)
    walk.enter("", {})
    for outline in walk.outlines.values():
        outline.check()
    return walk.outlines


class _OdsWalk:
    """An .ods file gives no cell's place: it follows from counts of repeated rows and cells."""

    def __init__(self) -> None:
        self.outlines: dict[str, Outline] = {}
        self.sheet = Outline()
        self.row = self.rows = self.column = self.bare_formula = 0

    def enter(self, tag: str, attributes: dict[str, str]) -> None:
        # A formula whose result is an empty text has no value either, but it has a paragraph.
        if self.bare_formula and tag != "text:p":
            self.sheet.uncomputed.append(self.bare_formula)
        self.bare_formula = 0
        if tag in _CELLS:
            self._enter_cell(attributes)
        elif tag == "table:table-row":
            self.row, self.column = self.row + self.rows, 0
            self.rows = _count(attributes, "table:number-rows-repeated")
        elif tag == "table:table":
            self.sheet = self.outlines.setdefault(attributes.get("table:name", ""), Outline())
            self.row = self.rows = 0

    def _enter_cell(self, attributes: dict[str, str]) -> None:
        row, column = self.row, self.column
        columns = _count(attributes, "table:number-columns-repeated")
        self.column += columns
        valued = not _VALUES.isdisjoint(attributes)
        if valued or "table:formula" in attributes:
            self.sheet.cover(row, column, self.rows, columns)
            self.bare_formula = 0 if valued else row + 1
        if (down := _count(attributes, "table:number-rows-spanned")) > 1:
            across = _count(attributes, "table:number-columns-spanned")
            self.sheet.merged.append(((row, column), (row + down - 1, column + across - 1)))


def _count(attributes: dict[str, str], name: str) -> int:
    text = attributes.get(name, "1")
    if not text.isdecimal() or len(text) > 12:
        raise expat.ExpatError
    return int(text)


def inspect_xlsb(archive: ZipFile, sheet: str) -> Outline:
    outline, row = Outline(), 0
    for number, body in _records(archive.read(_xlsb_part(archive, sheet))):
        if number == _ROW:
            row = int.from_bytes(body[:4], "little")
        elif number in _FILLED:
            outline.cover(row, int.from_bytes(body[:4], "little"))
    outline.check()
    return outline


def _xlsb_part(archive: ZipFile, sheet: str) -> str:
    keys = {}
    for number, body in _records(archive.read("xl/workbook.bin")):
        if number == _SHEET:
            end = 12 + 2 * int.from_bytes(body[8:12], "little")
            key, name = (
                text.decode("utf-16-le", "replace") for text in (body[12:end], body[end + 4 :])
            )
            keys[name] = key
    return linked_part(archive, "workbook.bin", keys[sheet])


def linked_part(archive: ZipFile, book: str, key: str) -> str:
    """The path in the archive of the sheet that the workbook knows by this key."""
    links = ElementTree.fromstring(archive.read(f"xl/_rels/{book}.rels"))
    target = {link.get("Id"): link.attrib["Target"] for link in links}[key]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _records(part: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(part):
        number, at = _varint(part, at)
        size, at = _varint(part, at)
        yield number, part[at : at + size]
        at += size


def _varint(part: bytes, at: int) -> tuple[int, int]:
    """A number of up to four bytes with seven bits each, and the place after it."""
    value = 0
    for shift in (0, 7, 14, 21):
        value |= (part[at] & 127) << shift
        at += 1
        if part[at - 1] < 128:
            break
    return value, at
