import numpy as np
import polars as pl
import pytest

from sosie.errors import InputError
from sosie.table import ReadOptions, load
from sosie.table.files.read import read_input

_rng = np.random.default_rng(0)
CELLS = {
    "town": ["Leeds", "York", "Hull"],
    "job": ["nurse", "clerk", "driver"],
    "illness": ["asthma", "diabetes", "COPD"],
    "code": [f"P{n:04}" for n in range(500)],
    "bp": [f"{n}/80" for n in range(110, 150)],
    "number": [str(n) for n in range(20, 90)],
}


def saved(kinds, *top, rows=60):
    columns = [_rng.choice(CELLS[kind], rows) for kind in kinds.split()]
    return "\n".join([*top, *map(",".join, zip(*columns, strict=True))]).encode()


@pytest.mark.parametrize(
    ("kinds", "first"),
    [
        ("town job illness", "Kettlewell,vicar,HIV"),
        ("job job illness", "vicar,nurse,gout"),
        ("code job", "P9999,vicar"),
        ("town number number", "Kettlewell,NA,41"),
        ("town number number", "Kettlewell,,41"),
    ],
)
def test_a_first_person_is_not_taken_for_the_header(kinds, first):
    with pytest.raises(InputError, match="Line 1 looks like a person"):
        load(saved(kinds, first))


@pytest.mark.parametrize(
    ("kinds", "header"),
    [
        ("town job illness", "home,work,illness"),
        ("town job illness", "Home,Work,HIV"),
        ("town job illness", "Town,job,illness"),
        ("town job illness", "KETTLEWELL,VICAR,HIV"),
        ("town job number", "Home,nurse,years"),
        ("code job", "P1,P2"),
    ],
)
def test_a_header_is_one(kinds, header):
    assert [c.name for c in load(saved(kinds, header)).schema.columns] == header.split(",")


@pytest.mark.parametrize("rows", [12, 60])
@pytest.mark.parametrize("units", [",-,$", ",,kg", "-,n/a,10^9/L", ",(1-5),", "text,,mg/dL"])
def test_a_row_of_units_is_refused_however_sparse(units, rows):
    with pytest.raises(InputError, match="Line 2 looks like units"):
        load(saved("town number number", "a,b,c", units, rows=rows))


@pytest.mark.parametrize(
    "second", ["V1,V2,V3", "Q1,Q2a,Q2b", ",18-90,3.9-5.5", ",years,kg", ",-,-"]
)
def test_a_second_header_is_refused_in_a_file_and_in_a_frame_read_from_it(second):
    content = saved("town number number", "a,b,c", second)
    for given in (content, pl.read_csv(content)):
        with pytest.raises(InputError, match="looks like units"):
            load(given)


def test_somebody_who_refused_most_measures_is_a_person():
    content = saved("town number number number", "a,b,c,d", "Leeds,41,refused,refused")
    assert load(content).table.rows == load(pl.read_csv(content)).table.rows == 61


@pytest.mark.parametrize("first", ["Leeds,,refused", "Ripon,41,refused", "Ripon,,", ",NA,<5"])
def test_a_first_person_with_gaps_and_words_is_a_person(first):
    assert load(saved("town number number", "a,b,c", first)).table.rows == 61


def uncommon_names(rng, count=200):
    def word():
        return "".join(rng.choice([c + v for c in "bdgkmnrt" for v in "aeiou"], 3)).title()

    return [f"{word()}, {word()}" for _ in range(count)]


@pytest.mark.parametrize("title", ["", "name\n"])
@pytest.mark.parametrize("spelt", [str, str.upper, str.lower])
def test_the_first_of_a_list_of_names_is_not_taken_for_the_header(title, spelt):
    names = [spelt(name) for name in uncommon_names(np.random.default_rng(0))]
    quoted = [] if title else ["\n".join(f'"{name}"' for name in names)]
    for text in (title + "\n".join(names), *quoted):
        with pytest.raises(InputError, match=r"looks like a person.*col_") as refusal:
            load(text.encode())
        assert names[0].partition(",")[0] not in str(refusal.value)


@pytest.mark.parametrize("header", ["Name", "col_Member", "MEMBER", "member"])
def test_a_list_of_names_may_have_a_header(header):
    names = (f'"{name}"' for name in uncommon_names(np.random.default_rng(0)))
    (reading,) = read_input("\n".join([header, *names]).encode(), ReadOptions()).readings
    assert reading.column.name == header


def test_names_that_are_spelt_like_their_few_labels_are_a_header():
    assert load(saved("town town", "Home,Work")).table.names == ("Home", "Work")
    assert load(saved("town", "Home")).table.names == ("Home",)


def test_one_slip_of_letter_case_does_not_make_the_header_a_person():
    rows = ["yes,no,yes", "no,no,yes", "no,yes,no"] * 60 + ["Yes,no,no"]
    assert load("\n".join(["Smoker,alcohol,exercise", *rows]).encode()).table.rows == len(rows)
