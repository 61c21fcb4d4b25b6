from pathlib import Path

import numpy as np
import pytest

from sosie.errors import InputError
from sosie.table import ReadOptions, encode, load

ROWS = [
    ["âge", "service", "poids"],
    *([str(30 + i % 7), ["Cœur", "Gériatrie"][i % 2], f"{60 + i}.5"] for i in range(24)),
]


def saved(separator=",", end="\n", cell="{}"):
    return "".join(separator.join(map(cell.format, row)) + end for row in ROWS)


CLEAN = saved()
SAVINGS = {
    "semicolons": saved(";").replace(".", ","),
    "tabs": saved("\t"),
    "pipes": saved("|"),
    "crlf": saved(end="\r\n"),
    "cr": saved(end="\r"),
    "quoted": saved(cell='"{}"'),
    "spaces": saved(", "),
    "padded": saved(cell=" {} "),
    "no last newline": CLEAN.rstrip(),
    "trailing separator": saved(end=",\n"),
    "empty rows": saved(end="\n\n,,\n"),
    "title": "Extract\n\n" + CLEAN,
    "padded title": 'Extract,,\n"Adults, 2021",,\n,,\n' + CLEAN,
    "footnote": CLEAN + ",,\nSource: ward,,\n",
    "total": CLEAN + "Total,,1728.0\n",
    "declared": "sep=;\n" + saved(";"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_file_reads_the_same_however_it_was_saved(read, saving):
    clean, other = read(CLEAN), read(SAVINGS[saving])
    assert other.schema == clean.schema
    np.testing.assert_array_equal(other.table.values, clean.table.values)


def test_skipped_rows_are_mentioned(read):
    assert read(CLEAN).notes == ()
    assert "line 3" in read(SAVINGS["title"]).notes[0]


def test_the_encoding_can_be_named(read):
    source = read("town,n\nŁódź,1\n".encode("cp1250"), encoding="cp1250")
    assert source.table.columns[0].labels == ("Łódź",)


@pytest.mark.parametrize("text", ['w\n"1,5"\n"2,25"\n"3,5"\n', "w\n1.5\n2.25\n3.5\n"])
def test_one_column(read, text):
    assert read(text).table.values.tolist() == [[1.5, 2.25, 3.5]]


def test_a_lone_column_that_a_separator_splits_is_refused_with_a_way_out(read):
    text = "w\n1,5\n2,25\n3,5\n"
    with pytest.raises(InputError, match=r"one column only, add the first line sep=\|"):
        read(text)
    source = read(f"sep=|\n{text}")
    again = read(encode(source.table, source.form, Path("out.csv")))
    assert source.table.values.tolist() == again.table.values.tolist() == [[1.5, 2.25, 3.5]]


@pytest.mark.parametrize("separator", ";\t")
@pytest.mark.parametrize(
    "text", ["height, cm;weight, kg\n{}", "Export\n\nheight;weight\n{}", "a;b\n{}\nSource: ward\n"]
)
def test_decimal_commas_are_no_separator_whatever_stands_around_them(read, text, separator):
    rows = "".join(f"{150 + n},5;{50 + n % 17},25\n" for n in range(30))
    table = read(text.format(rows).replace(";", separator)).table
    assert table.values[:, 0].tolist() == [150.5, 50.25]


def test_a_comma_in_the_title_and_in_every_name_is_no_separator(read):
    rows = "".join(f"{40 + n},6;{n % 7}\n" for n in range(30))
    assert read(f"Ward 3, May\nwaist, cm;hip, cm\n{rows}").table.names == ("waist, cm", "hip, cm")


def test_lists_that_pass_for_the_cells_are_refused_with_a_way_out(read):
    text = "Export\n\nscore,answers\n" + "".join(
        f"{n % 7},a;b;c;d;{'ef'[n % 2]}\n" for n in range(60)
    )
    with pytest.raises(InputError, match="wrong mark, name the separator"):
        read(text)
    assert read(f"sep=,\n{text}").table.rows == 60


def test_odd_names_survive(read):
    text = '*,^a$,score ,score,Score,"a,b","say ""hi""",\'=1+2\n1,2,3,4,5,6,7,8\n2,3,4,5,6,7,8,9\n'
    source = read(text)
    assert source.table.names == ("*", "^a$", "score ", "score", "Score", "a,b", 'say "hi"', "=1+2")
    assert encode(source.table, source.form, Path("out.csv")).decode() == text


def test_quotes_inside_a_cell_are_kept(read):
    table = read('a,b\n"Big" Joe,"x, ""y"" z"\n').table
    assert [column.labels for column in table.columns] == [('"Big" Joe',), ('x, "y" z',)]


PEOPLE = "".join(f"{30 + n % 7};{'FM'[n % 2]};{1000 + n * 37 % 500},50\n" for n in range(40))
PAY = sum(1000.5 + n * 37 % 500 for n in range(40))


@pytest.mark.parametrize(
    ("above", "below", "rows"),
    [
        (
            "Wie alt sind Sie?;Geschlecht;Ihr Lohn\n" + ";".join(['{"ImportId":"Q"}'] * 3) + "\n",
            "",
            40,
        ),
        ("¿Qué edad tiene?;Su sexo;Sueldo\n", "", 40),
        ("", f";;{PAY:.0f},00\n", 40),
        ("", f"33;Insgesamt;{PAY:,.0f}".replace(",", ".") + ",00\n", 40),
        ("", "years;-;EUR\n", 40),
        ("", "n/a;F;(refused)\n", 41),
        ("", f";;{PAY * 3:.0f},00\n", 41),
        ("keine Angabe;F;1200,50\n", "", 41),
    ],
)
def test_the_wording_and_totals_of_an_export_are_nobody(read, above, below, rows):
    assert read(f"Q1;Q2;Q3\n{above}{PEOPLE}{below}").table.rows == rows


def test_years_can_name_columns(read):
    assert read("sex,2019,2020\nF,3,4\nM,5,6\n").table.names == ("sex", "2019", "2020")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("a,b\n", "no rows"),
        ("a,b,a\n1,2,3\n", "Columns 1 and 3"),
        ('a,b\n1,"two\nlines"\n2,x\n3,secret,x\n4,x\n', "Line 5 has 3 cells"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "Line 3 has 2 cells"),
        ("a,b\n" + "1,secret,3\n" * 5, "Line 2 has 3 cells"),
        ('a,b\n1,x\n2,"secret\n3,y\n', "Line 3 opens a quote"),
        ("41,secret,70.5\n52,F,80.1\n33,M,66.0\n", "Line 1 looks like a person"),
        ("41,secret,70\n52,Bob,80\n", "Line 1 looks like a person"),
        ("secret,41\nBob,52\nEve,33\n", "Line 1 looks like a person"),
        ("secret@example.org,F\nb@example.org,M\n", "Line 1 looks like a person"),
        ("a,b\n1,2\n3,4\na,b\n5,6\n", "Line 4 repeats the header"),
        ("a,b\n1," + "x" * 40_000 + "\n", "limit"),
        (",".join(f"c{j}" for j in range(2001)) + "\n" + "1," * 2000 + "1\n", "limit"),
        ("row\n" + "".join(f"{i}\n" for i in range(30)), "Nothing is left"),
        (b"PK\x03\x04rest", "workbook"),
        (b"PAR1\0\0cut", "damaged"),
        (bytes(range(256)), "not text"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_refusals_are_one_line_and_show_no_value(read, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(content)
    assert "\n" not in str(refusal.value)
    assert "secret" not in str(refusal.value)


def test_what_is_no_table_is_refused(tmp_path):
    for source in (tmp_path / "absent.csv", tmp_path, [1, 2]):
        with pytest.raises(InputError, match="Cannot read"):
            load(source)
    with pytest.raises(InputError, match="encoding"):
        ReadOptions(encoding="klingon")


def test_bytes_are_read_like_their_file(read):
    clean = read(CLEAN)
    for suffix in ("csv", "xlsx", "parquet", "sav", "dta"):
        again = load(encode(clean.table, clean.form, Path(f"out.{suffix}")))
        assert again.schema == clean.schema
        np.testing.assert_array_equal(again.table.values, clean.table.values)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
@pytest.mark.parametrize("place", [2**18 - 1, 2**18, 2**19 - 1, 2**20 + 7])
def test_an_accent_is_read_at_any_depth(encoding, place):
    start = "town,note\n" + ("Nice," + "x" * 994 + "\n") * (place // 1000 - 1)
    start += "Nice," + "x" * (place - len(start) - 6) + "\n"
    source = load((start + "Évry,x\n" + ("Évry," + "é" * 999 + "\n") * 300).encode(encoding))
    assert source.table.columns[0].labels == ("Nice", "Évry")


def test_a_stray_quote_never_swallows_rows(read):
    with pytest.raises(InputError, match="Line 3 opens a quote"):
        read('a,b\n1,x\n2,"y\n3,x\n4,"y"\n')
