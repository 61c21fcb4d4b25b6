"""The workbooks that sosie reads and does not write, and formulas."""

import io
import struct
import zipfile
from pathlib import Path

import pytest
import xlsxwriter
from written import texts

from sosie.errors import InputError
from sosie.table import ReadOptions
from sosie.table.linked.inputs import expand_folder, several_tables

VISITS = {
    "ward": ["Orléans", "Orléans", "Pau"],
    "day": ["1931-05-06", "2020-02-29", "2021-03-01"],
    "weight": ["70.5", None, "81"],
    "smokes": ["true", "false", "true"],
}
ODS = "application/vnd.oasis.opendocument.spreadsheet"


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def ods_cell(kind="", value="", more=""):
    key = {"float": "value"}.get(kind, f"{kind}-value")
    held = f'office:value-type="{kind}" office:{key}="{value}"' if kind else ""
    return f"<table:table-cell {held} {more}/>"


def ods_row(*cells, times=1):
    row = "".join(cells)
    return f'<table:table-row table:number-rows-repeated="{times}">{row}</table:table-row>'


def ods_blanks(count):
    return ods_cell(more=f'table:number-columns-repeated="{count}"')


def ods(*rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="visits">{"".join(rows)}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    return zipped({"mimetype": ODS, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def record(number, body=b""):
    """A record of [MS-XLSB], of under 128 bytes."""
    return (
        bytes([number] if number < 128 else [number & 127 | 128, number >> 7])
        + bytes([len(body)])
        + body
    )


def wide(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def xlsb_cell(column, cell):
    """A whole number stands for a date, in the second style."""
    head = struct.pack("<II", column, type(cell) is int)
    if isinstance(cell, str):
        return record(6, head + wide(cell))
    return (
        record(4, head + bytes([cell]))
        if isinstance(cell, bool)
        else record(5, head + struct.pack("<d", cell))
    )


def xlsb(rows):
    cells = b"".join(
        record(0, struct.pack("<I", i) + bytes(13))
        + b"".join(xlsb_cell(j, cell) for j, cell in enumerate(row) if cell is not None)
        for i, row in rows.items()
    )
    sheet = record(156, struct.pack("<II", 0, 1) + wide("rId1") + wide("visits"))
    styles = (record(47, struct.pack("<HH", 0, shown) + bytes(12)) for shown in (0, 14))
    link = '<Relationship Id="rId1" Target="worksheets/sheet1.bin"/>'
    return zipped(
        {
            "xl/workbook.bin": record(143) + sheet + record(144) + record(132),
            "xl/_rels/workbook.bin.rels": f"<Relationships>{link}</Relationships>",
            "xl/styles.bin": record(617, struct.pack("<I", 2)) + b"".join(styles) + record(618),
            "xl/worksheets/sheet1.bin": record(148, bytes(16))
            + record(145)
            + cells
            + record(146)
            + record(130),
        }
    )


def test_xls():
    assert texts(Path(__file__).with_name("samples") / "visits.xls") == VISITS


def test_xlsb():
    rows = [
        ["Orléans", 11449, 70.5, True],
        ["Orléans", 43890, None, False],
        ["Pau", 44256, 81.0, True],
    ]
    assert texts(xlsb({0: ["Ward survey"], 2: list(VISITS)} | dict(enumerate(rows, 3)))) == VISITS


def test_ods_with_the_empty_margins_that_libreoffice_saves():
    wards = [
        ods_cell("string", "Orléans", 'table:number-rows-spanned="2"'),
        "<table:covered-table-cell/>",
        ods_cell("string", "Pau"),
    ]
    rows = [
        ods_row(
            ward,
            ods_cell("date", day),
            ods_cell("float" if weight else "", weight),
            ods_cell("boolean", smokes),
            ods_blanks(16_380),
        )
        for ward, (_, day, weight, smokes) in zip(
            wards, zip(*VISITS.values(), strict=True), strict=True
        )
    ]
    header = ods_row(*(ods_cell("string", name) for name in VISITS))
    margin = ods_row(ods_blanks(16_384), times=1_048_570)
    assert texts(ods(ods_row(ods_blanks(4), times=2), header, *rows, margin)) == VISITS


@pytest.mark.parametrize("column", [31, 1_001])
def test_a_far_cell_is_refused_before_its_rectangle_is_built(column, monkeypatch):
    one = ods_cell("float", 1)
    far = ods_row(ods_blanks(column - 1), one)
    repeated = ods_cell("float", 1, f'table:number-columns-repeated="{column}"')
    with pytest.raises(InputError, match=f"1,000,003 rows and {column:,} columns"):
        texts(xlsb({0: ["a"], 1_000_002: [None] * (column - 1) + [1.0]}))
    monkeypatch.delattr("python_calamine.CalamineWorkbook")
    for rows in (
        [ods_row(one, times=2), ods_row(ods_cell(), times=1_000_000), far],
        [ods_row(repeated, times=1_000_003)],
    ):
        with pytest.raises(InputError, match=f"1,000,003 rows and {column:,} columns"):
            texts(ods(*rows))


def with_formulas(results, *, saved_by_a_spreadsheet=False):
    """Doses, a formula beside each, and a row of totals that was never computed."""
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        book.calc_on_load = not saved_by_a_spreadsheet
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["arm", "dose", "excess"])
        for i, result in enumerate(results, start=1):
            sheet.write_row(i, 0, ["a", i - 1])
            sheet.write_formula(i, 2, f"=MAX(B{i + 1}-1,0)", None, result)
        sheet.write_row(len(results) + 1, 0, ["Total", "=SUM(B2:B4)"])
    return file.getvalue()


@pytest.mark.parametrize("result", [0, ""])
def test_formulas_that_were_never_computed_are_refused(result):
    with pytest.raises(InputError, match=r"Line 2 .* never computed"):
        texts(with_formulas([result] * 3))


def test_real_zeros_are_read():
    assert texts(with_formulas([0, 0, 0.01]))["excess"] == ["0", "0", "0.01"]
    assert texts(with_formulas([0, 0], saved_by_a_spreadsheet=True))["excess"] == ["0", "0"]


def test_formulas_in_ods():
    formula = 'table:formula="of:=[.A2]-1"'
    start = ods_row(ods_cell("string", "a"), ods_cell("string", "b"))
    one, empty = ods_cell("float", 1), f"<table:table-cell {formula}><text:p/></table:table-cell>"
    computed = ods_row(one, ods_cell("float", 0, formula)), ods_row(one, empty)
    assert texts(ods(start, *computed))["b"] == ["0", None]
    with pytest.raises(InputError, match=r"Line 2 .* never computed"):
        texts(ods(start, ods_row(one, ods_cell(more=formula))))


def test_every_kind_of_workbook_is_found_in_a_folder_and_comes_back_as_xlsx(tmp_path):
    for name in ("a.xls", "b.xlsb", "c.ods"):
        (tmp_path / name).touch()
    found = several_tables(expand_folder(tmp_path), ReadOptions())
    assert [each.file_name for each in found.values()] == ["a.xlsx", "b.xlsx", "c.xlsx"]
