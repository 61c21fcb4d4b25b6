"""Numbers that name things are read as labels, and numbers that measure them are not."""

import numpy as np
import polars as pl
import pytest

from sosie.table import Kind, ReadOptions, load
from sosie.table.columns.choices import read_choices
from sosie.table.columns.codes import with_codes
from sosie.table.files.read import read_input


def skewed(rng, values, rows, power=1.0):
    shares = np.arange(1, len(values) + 1) ** -power
    return rng.choice(values, rows, p=shares / shares.sum())


def scattered(rng, low, high, count):
    return low + rng.choice(high - low, count, replace=False)


def nested(rng):
    return rng.permutation(np.unique(rng.integers(1, [10, 5, 4, 5], (500, 4)) @ [1000, 100, 10, 1]))


def share_read_as_codes(make, name="x", each=1):
    found = []
    for seed in range(40):
        values = np.repeat(make(np.random.default_rng(seed)).round().astype(int), each)
        (reading,) = read_input(pl.DataFrame({name: values}), ReadOptions()).readings
        found.append(with_codes(reading, [], np.arange(len(values)) // each).column.is_label)
    return np.mean(found)


CODES = {
    "a long tail": lambda rng: skewed(rng, scattered(rng, 10**4, 10**7, 200), 1500),
    "all of them rare": lambda rng: rng.choice(scattered(rng, 10**4, 10**5, 600), 2000),
    "of many lengths": lambda rng: skewed(rng, 10 ** rng.uniform(5, 12, 90), 800),
    "nested": lambda rng: skewed(rng, nested(rng), 2000),
}
AMOUNTS = {
    "an area's income": lambda rng: skewed(rng, rng.normal(40_000, 8_000, 80), 2000, 0.5),
    "ounces in grams": lambda rng: rng.integers(50, 150, 600) * 28.35,
    "even readings": lambda rng: 2 * rng.normal(65, 9, 300).round(),
    "round fees": lambda rng: skewed(rng, 50 * scattered(rng, 2, 200, 80), 900),
    "mostly nothing": lambda rng: np.r_[np.zeros(5000), CODES["a long tail"](rng)],
    "squares": lambda rng: rng.integers(18, 80, 500) ** 2,
    "evenly spread": lambda rng: rng.integers(100, 3000, 2000),
}


@pytest.mark.parametrize("kind", CODES)
def test_long_codes_are_told_by_their_values(kind):
    assert share_read_as_codes(CODES[kind]) > 0.8


@pytest.mark.parametrize("kind", AMOUNTS)
def test_amounts_that_repeat_stay_numbers(kind):
    assert share_read_as_codes(AMOUNTS[kind]) < 0.25


def test_an_amount_that_a_persons_rows_repeat_is_no_code():
    assert share_read_as_codes(lambda rng: rng.integers(10**4, 10**5, 300), each=6) == 0


def test_a_heading_settles_what_the_values_leave_open():
    assert share_read_as_codes(lambda rng: rng.choice(nested(rng), 2000), "occupation") > 0.9
    assert share_read_as_codes(lambda rng: rng.integers(301, 330, 300), "CLINICID") == 1
    assert share_read_as_codes(CODES["a long tail"], "town_population") == 0


def test_a_number_that_goes_with_a_name_is_a_code_unless_the_schema_says_otherwise():
    part = skewed(np.random.default_rng(0), np.arange(120), 900)
    table = pl.DataFrame({"x": 4_001 + part, "what": [f"part {n}" for n in part]})
    declared = read_choices({"columns": {"x": {"kind": "whole number"}}})
    assert load(table).table.columns[0].kind is Kind.LABEL
    assert ("codes", "x") in [(note.code, note.column) for note in load(table).notes]
    assert load(table, choices=declared).table.columns[0].kind is Kind.WHOLE
    assert load(table.with_columns(pl.col("x") * 50)).table.columns[0].kind is Kind.WHOLE
    assert load(table.select("x")).table.columns[0].kind is Kind.WHOLE


def test_a_code_that_is_spelt_as_a_national_number_by_chance_stays(read_column):
    codes = [*CODES["of many lengths"](np.random.default_rng(0)), *[155_101_000_119_108] * 30]
    assert read_column([f"{code:.0f}" for code in codes]).table.columns[0].labels


def test_codes_keep_the_words_among_them(read_column):
    cells = [*map(str, CODES["a long tail"](np.random.default_rng(0))), *["refused"] * 40]
    assert set(read_column(cells).table.columns[0].labels) == set(cells)


@pytest.mark.parametrize("widths", [(3, 3), (3, 1)])
def test_padded_results_among_decimals_are_measures(read_column, widths):
    rng = np.random.default_rng(0)
    pulses = [f"{n:0{widths[n % 2]}}" for n in rng.normal(75, 12, 300).astype(int)]
    cells = [*pulses, *(f"{t:05.1f}" for t in rng.normal(98, 1, 200))]
    assert read_column(cells).table.values[0].tolist() == [*map(float, cells)]


def test_padded_pressures_may_be_heaped_and_the_weights_beside_them_whole(read_column):
    rng = np.random.default_rng(0)
    unit = rng.choice([2, 10], 600, p=[0.3, 0.7])
    cells = [f"{n:03.0f}" for n in (rng.normal(100, 25, 600) / unit).round() * unit]
    cells += [f"{n:.0f}.0" for n in rng.normal(160, 25, 200)]
    assert not read_column(cells).table.columns[0].is_label


def test_padded_diagnoses_among_decimals_are_codes(read_column):
    rng = np.random.default_rng(0)
    book = [f"{n:03}{['', '.9', '.00', '.21'][n % 4]}" for n in scattered(rng, 1, 999, 150)]
    cells = skewed(rng, book, 1500)
    assert set(read_column(cells).table.columns[0].labels) == set(cells)


def test_an_id_is_a_code_and_a_lipid_is_none():
    assert share_read_as_codes(lambda rng: rng.integers(50_800, 50_900, 400), "ITEMID") == 1
    assert share_read_as_codes(lambda rng: rng.integers(100, 400, 900), "provider_id") == 1
    assert share_read_as_codes(lambda rng: rng.normal(200, 30, 900), "LIPID") == 0


@pytest.mark.parametrize("end", ["", ".0"])
def test_short_codes_stay_numbers_also_as_pandas_writes_them(read, end):
    places = np.repeat(np.arange(1, 60), np.resize([60, 2, 1, 3, 45, 2, 1], 59))
    text = "birthplace;group\n" + "".join(f"{n}{end};a\n" for n in places)
    assert not read(text).table.columns[0].is_label
