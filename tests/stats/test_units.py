import numpy as np
import polars as pl
import pytest

import sosie
from sosie.errors import InputError
from sosie.stats.formulas import in_one_unit, parse_formula
from sosie.stats.safe_coefficients import fit_safely
from sosie.stats.units import MixedUnitsError, find_conversion
from sosie.table import load

ROWS = 800


def mixed(first, second, scale, shift=0):
    """`y` rises by 0.5 for each of the `first` unit, with a standard error of 0.005."""
    rng = np.random.default_rng(0)
    x, other = rng.normal(78, 13, ROWS), rng.random(ROWS) < 0.6
    cells = [
        f"{value * scale + shift:.1f} {second}" if is_other else f"{value:.1f} {first}"
        for value, is_other in zip(x, other, strict=True)
    ]
    return pl.DataFrame({"x": cells, "y": (90 + 0.5 * x + rng.normal(0, 2, ROWS)).round(1)})


def slopes(text, frame):
    table = load(frame).table
    formula = in_one_unit(parse_formula(text, table.columns), table)
    return fit_safely(formula, table).fit.coefficients[1:]


@pytest.mark.parametrize(
    "units",
    [
        ("kg", "lb", 2.20462),
        ("cm", "in", 1 / 2.54),
        ("years", "months", 12),
        ("g/L", "mg/dL", 100),
        ("°C", "°F", 1.8, 32),
        ("kg", "kilos", 1),
    ],
)
def test_a_model_is_fitted_in_one_unit(units):
    assert slopes("y ~ x", mixed(*units)) == pytest.approx([0.5], abs=0.03)


def apart(frame, name):
    cells = frame["x"].str.split(" ").list
    return frame.select(x=cells.first().cast(float), **{name: cells.last()}, y="y")


@pytest.mark.parametrize("name", ["x_unit", "Einheit", "unit x"])
def test_units_in_a_column_of_their_own_count_too(name):
    frame = apart(mixed("kg", "lb", 2.20462), name)
    assert slopes("y ~ x", frame) == pytest.approx([0.5], abs=0.03)


def test_so_do_currencies_but_not_wards():
    with pytest.raises(InputError, match="x:currency"):
        slopes("y ~ x", apart(mixed("EUR", "SEK", 11), "currency"))
    wards = apart(mixed("ICU", "Surgery", 1), "unit")
    assert slopes("y ~ x", wards) == pytest.approx([0.5], abs=0.03)


def test_bare_numbers_are_refused_if_they_lie_apart_from_those_with_a_unit():
    with pytest.raises(InputError, match="without a unit"):
        slopes("y ~ x", mixed("", "lb", 2.20462))
    assert slopes("y ~ x", mixed("", "kg", 1)) == pytest.approx([0.5], abs=0.03)


def test_an_outcome_is_converted_too():
    assert slopes("x ~ y", mixed("kg", "lb", 2.20462)) == pytest.approx([1.83], abs=0.1)


@pytest.mark.parametrize("labels", [["mg/dL", "mmol/L"], ["€", "$"], ["mg", "ml"], ["kg", "sacks"]])
def test_units_of_different_things_have_no_conversion(labels):
    with pytest.raises(MixedUnitsError):
        find_conversion(labels)


@pytest.mark.parametrize("labels", [["kg"], ["kg", "(other)"], ["<", ">"], ["Woche", "Wochen"]])
def test_numbers_on_one_scale_need_none(labels):
    assert find_conversion(labels) is None


def test_the_refusal_names_a_formula_that_works():
    frame = mixed("mmol/L", "mg/dL", 18)
    with pytest.raises(InputError, match="several units") as refusal:
        sosie.synthesize(frame, check="y ~ x", audit=False)
    right = str(refusal.value).rpartition(": ")[2].removesuffix(".")
    assert sorted(slopes(f"y ~ {right}", frame)[1:]) == pytest.approx([0.5 / 18, 0.5], rel=0.1)


def test_a_kept_model_is_reported_in_its_unit():
    release = sosie.synthesize(mixed("kg", "lb", 2.20462), keep="y ~ x", audit=False)
    (model,) = release.usefulness.kept
    assert model.title == "y ~ x, with x in kg"
    slope = model.terms[-1]
    assert [slope.real.value, slope.synthetic.value] == pytest.approx([0.5, 0.5], abs=0.05)
