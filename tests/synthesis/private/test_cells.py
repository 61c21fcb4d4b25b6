"""Cells as people write them come through the noise, and mean what they mean by default."""

import datetime
import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import sosie
from sosie.synthesis.private import pairs as fitting
from sosie.synthesis.private.bins import Bins
from sosie.table import ReadOptions, load
from sosie.table.columns.notations import Texts

ROWS = 3_000
FRENCH = "janvier février mars avril mai juin juillet août septembre octobre novembre décembre"
DANISH = "januar februar marts april maj juni juli august september oktober november december"


def day(n):
    return datetime.date(2018, 1, 1) + datetime.timedelta(int(n))


def month(n, names):
    return names.split()[day(n).month - 1]


WRITTEN = {
    "unit": (lambda a, b: f"{50 + a % 60} kg", r"\d+ kg"),
    "unit with a digit": (lambda a, b: f"{18 + a / 100:.1f} kg/m2", r"\d+(\.\d)? kg/m2"),
    "unit before": (lambda a, b: f"Fr. {a}", r"Fr\. \d+"),
    "signed": (lambda a, b: f"{a / 10 - 40:+.1f} kg", r"'?-?\d+(\.\d)? kg"),
    "fractions": (lambda a, b: f"{a % 60 / 10} x {b % 50 / 10} cm", r"[\d.]+ x [\d.]+ cm"),
    "currency": (lambda a, b: f"CHF {a + b % 100 / 100:.2f}", r"CHF \d+\.\d\d"),
    "euros": (lambda a, b: f"{a},{b % 100:02} €", r"\d+,\d\d €"),
    "two units": (lambda a, b: f"{a} mg" if b % 3 else f"{a} ml", r"\d+ m[gl]"),
    "guesses": (lambda a, b: f"{a}" if b % 3 else f"ca. {a}", r"(ca\. )?\d+"),
    "bound": (lambda a, b: "<0.5" if b % 5 == 0 else f"{1 + a / 10:.1f}", r"<0\.5|\d+(\.\d)?"),
    "pair": (lambda a, b: f"{100 + a % 70}/{60 + b % 40}", r"\d+/\d+"),
    "pair or word": (
        lambda a, b: f"{a % 70}/{b % 40} mmHg" if a > 250 else "no",
        r"no|\d+/\d+ mmHg",
    ),
    "feet": (lambda a, b: f"{4 + a % 3}'{b % 12}\"", "\\d'\\d+\""),
    "three": (lambda a, b: f"{a % 50}x{b % 50}x{(a + b) % 47}", r"\d+x\d+x\d+"),
    "duration": (lambda a, b: f"{a % 40}:{b % 60:02}:{a % 59:02}", r"\d+:[0-5]\d:[0-5]\d"),
    "iso duration": (lambda a, b: f"PT{1 + a % 9}H{1 + b % 59}M", r"PT(\d+H)?(\d+M)?"),
    "week": (lambda a, b: f"{2000 + a % 20}-W{1 + b % 52:02}", r"\d{4}-W[0-5]\d"),
    "place": (lambda a, b: f"48.{a:03}1, 2.{b:03}1", r"4\d(\.\d+)?, \d(\.\d+)?"),
    "french": (
        lambda a, b: f"{day(a).day} {month(a, FRENCH)} {day(a).year}",
        rf"\d+ ({FRENCH.replace(' ', '|')}) 20\d\d",
    ),
    "danish": (
        lambda a, b: f"{day(a).day}. {month(a, DANISH)} {day(a).year}",
        rf"\d+\. ({DANISH.replace(' ', '|')}) 20\d\d",
    ),
    "month first": (lambda a, b: f"{day(a):%m/%d/%y}", r"[01]\d/[0-3]\d/[12]\d"),
    "digits": (lambda a, b: f"{day(a):%d%m%Y}", r"[0-3]\d[01]\d20\d\d"),
    "months": (lambda a, b: f"{day(a * 9):%b %Y}", r"[A-Z][a-z]{2} 20\d\d"),
    "commas in doubt": (lambda a, b: f"{1 + a / 1_000:g}".replace(".", ","), r"\d(,\d+)?"),
}


@pytest.fixture(autouse=True)
def quick_fit(monkeypatch):
    monkeypatch.setattr(fitting, "SWEEPS", (1, 4))


def column(write):
    pairs = np.random.default_rng(0).integers(1, 1_000, (ROWS, 2)).tolist()
    return pl.DataFrame({"x": [write(a, b) for a, b in pairs]})


def written(table, **options):
    release = sosie.synthesize(table, epsilon=3, seed=0, **options)
    content = release._as_files(Path("out.csv"))[0].content
    return pl.read_csv(io.BytesIO(content), infer_schema=False)["x"], content


@pytest.mark.parametrize(("write", "pattern"), WRITTEN.values(), ids=WRITTEN)
def test_a_column_comes_back_in_its_spelling_and_with_its_values(write, pattern):
    table = column(write)
    texts, content = written(table)
    assert texts.str.contains(f"^(?:{pattern})$").all()
    real, made = (load(file).table for file in (table.write_csv().encode(), content))
    assert made.names == real.names
    for kind, true, drawn in zip(real.columns, real.values, made.values, strict=True):
        if kind.is_label:
            true, drawn = np.nan_to_num(true, nan=-1), np.nan_to_num(drawn, nan=-1)
        assert abs(np.nanmean(drawn) - np.nanmean(true)) < 0.2 * np.nanstd(true)
        assert np.nanstd(drawn) == pytest.approx(np.nanstd(true), rel=0.2)


def test_the_pieces_of_a_cell_keep_their_relation_and_are_reported_by_name():
    release = sosie.synthesize(column(lambda a, b: f"{a}/{a // 2 + b % 50}"), epsilon=3)
    first, second = release.table["x"].str.split_exact("/", 1).struct.unnest().cast(pl.Int64)
    assert np.corrcoef(first, second)[0, 1] > 0.8
    assert release.table.columns == ["x"] and "x (second number)" in release.to_html()


def test_a_cell_whose_numbers_are_seldom_in_one_order_keeps_that_order():
    first, second = np.random.default_rng(0).normal([60, 40], 10, (1_500, 2)).astype(int).T
    real = pl.DataFrame({"x": [f"{a}/{b}" for a, b in zip(first, second, strict=True)]})
    made = sosie.synthesize(real, epsilon=1, seed=0).table["x"]
    a, b = made.str.extract_groups(r"(\d+)/(\d+)").struct.unnest().cast(pl.Int64)
    assert (b >= a).mean() > (second >= first).mean() / 3


@pytest.mark.parametrize(
    "write",
    [
        lambda a, b: f"Ward {a}",
        lambda a, b: f"{a} High Street",
        lambda a, b: f"{a * 5}-{a * 5 + 4}" if b % 4 else f"{a}+",
    ],
)
def test_words_and_bands_are_not_invented(write):
    assert set(written(column(write))[0]) == {"(other)"}


@pytest.mark.parametrize("write", [lambda a, b: f"AB-{a}{b}", lambda a, b: f"{a:05}"])
def test_rare_codes_show_as_families_that_exist(write):
    real = column(write)
    families = set(written(real)[0]) - {"(other)"}
    assert families and all(family.endswith("*") for family in families)
    assert all(real["x"].str.starts_with(family[:-1]).sum() >= 10 for family in families)


@pytest.mark.parametrize(
    "doses", [["0.50 mg", "1.0 mg", "2 mg", "3 or more"], ["1:20", "1:40", "1:80", "1:160"]]
)
def test_a_short_scale_keeps_its_labels(doses):
    assert set(written(column(lambda a, b: doses[a % 4]))[0]) == set(doses)


@pytest.mark.parametrize(
    "detail",
    [
        "ring 0113 496 0123",
        "+44 20 7946 0958",
        "ann@example.org",
        "10 Linden Way",
        "ask Mrs Smith",
        "see 612345678",
        "612345678",
    ],
)
def test_a_contact_detail_does_not_show_however_many_share_it(detail):
    table = column(lambda a, b: ("went home", "stayed", detail)[a % 3])
    release = sosie.synthesize(table, epsilon=3)
    made = release.table["x"]
    assert set(made) == {"went home", "stayed", "(other)"}
    assert detail not in release.to_html() + release._codebook_page()
    assert [note.code for note in release.notes] == ["details"]
    schema = {"columns": {"x": {"labels": ["went home", "stayed", detail]}}}
    assert detail in sosie.synthesize(table, epsilon=3, schema=schema).table["x"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("drug", ["00093104801", "00378180010", "68180051301"]),
        ("x", ["314529007", "428251008", "162864005"]),
        ("x", ["Branch 314529007", "Branch 428251008", "Branch 162864005"]),
        ("industry_code", ["314529007", "428251008"]),
    ],
)
def test_long_codes_are_no_contact_details(name, values):
    release = sosie.synthesize(pl.DataFrame({name: values * 1_000}), epsilon=3)
    assert set(release.table[name].cast(pl.String)) >= set(values) and not release.notes


def test_a_long_amount_that_many_share_stays_a_number():
    table = column(lambda a, b: 331_002_651 if a % 3 else a * b * 999)
    made = sosie.synthesize(table, epsilon=3).table["x"]
    assert made.dtype == pl.Int64 and made.median() == pytest.approx(331_002_651, rel=0.01)


def test_a_street_does_not_pass_for_a_unit():
    assert set(written(column(lambda a, b: f"{a} Linden Way"))[0]) == {"(other)"}


def test_declared_labels_take_cells_with_other_spaces_dashes_and_apostrophes():
    bins = Bins(("North East", "18-24", "Don't know", "Straße", "a b", "ab"), are_declared=True)
    cells = Texts(["NORTH  EAST", "18 – 24", "don’t know", "STRASSE", "a b", "ab", "North"])
    assert bins.place(cells).tolist() == [0, 1, 2, 3, 4, 5, -1]


def test_a_bound_that_is_too_rare_to_show_is_read_as_its_number():
    bins = Bins(low=np.array([20, 50, 80]), high=np.array([49, 79, 89]), fallback=1)
    assert bins.place(Texts(["90+", "<18", "?"])).tolist() == [2, 0, 1]


def test_bounds_in_the_schema_apply_to_the_main_number_and_labels_are_not_cut():
    table = column(WRITTEN["unit"][0])
    texts, _ = written(table, schema={"columns": {"x": {"min": 60, "max": 90}}})
    assert texts.str.strip_suffix(" kg").cast(pl.Int64).is_between(60, 90).all()
    texts, _ = written(column(WRITTEN["pair"][0]), schema={"columns": {"x": {"kind": "label"}}})
    assert set(texts) == {"(other)"}


def test_the_options_settle_what_no_cell_shows():
    table = column(lambda a, b: f"{1 + a % 12:02}/{1 + b % 3:02}/2021")
    for order, last in (("day-first", 3), ("month-first", 12)):
        made = sosie.synthesize(table, epsilon=9, seed=0, read=ReadOptions(date_order=order)).table
        assert made["x"].dt.month().quantile(0.98) == last


def test_a_first_person_with_such_a_cell_names_no_column():
    rows = (
        column(WRITTEN["unit"][0]).with_columns(job=pl.lit("nurse")).write_csv(include_header=False)
    )
    made = sosie.synthesize(f"143 kg,verger\n{rows}".encode(), epsilon=3).table
    assert made.columns == ["column 1", "column 2"]


def test_a_spreadsheets_dates_are_read_once_they_are_declared():
    days = np.random.default_rng(0).integers(700, size=ROWS)
    real = pl.DataFrame({"seen": 43_101 + days, "month": [f"{day(n):%b-%y}" for n in days]})
    schema = {"columns": {name: {"kind": "date"} for name in real.columns}}
    made = sosie.synthesize(real, epsilon=3, schema=schema).table
    for name in real.columns:
        assert made[name].cast(pl.String).str.contains("201[89]").sum() > 0.8 * ROWS
