"""Cells as people write them: taken apart, and put together again."""

import io
import tomllib
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pyreadstat
import pytest

import sosie
from sosie.fidelity.display_bins import spell
from sosie.release.alignment import load_beside
from sosie.table import Kind, ReadOptions, encode, load, to_frame
from sosie.table.columns.choices import read_choices

ROWS = 240


def day(rng):
    return date(2019, 1, 1) + timedelta(int(rng.integers(1_500)))


def either(rng, usual, *others):
    return usual if rng.random() < 0.7 else others[rng.integers(len(others))]


def ticked(rng, options, separator):
    return separator.join(option for option in options if rng.random() < 0.4)


def comma(number):
    return f"{number:.1f}".replace(".", ",")


# For each name: how to draw a cell, and the endings of the parts beside the main one.
CELLS = {
    "revenu": (lambda r: either(r, f"{r.integers(900, 5000)}", "Refus"), []),
    "CRP": (lambda r: either(r, comma(r.uniform(0.6, 40)), "<0,6", ">40", ""), [" (word)"]),
    "edad": (lambda r: either(r, f"{r.integers(18, 90)}", "90 o más", "NS/NC"), [" (word)"]),
    "décès": (lambda r: either(r, f"{day(r):%d/%m/%Y}", "vivant", "perdu de vue"), [" (word)"]),
    "Größe": (lambda r: f"{comma(r.normal(170, 9))} cm", []),
    "Preis": (lambda r: f"Fr. {r.integers(5, 900)}", []),
    "délai": (lambda r: f"{r.integers(2, 40)} {either(r, 'jours', 'mois')}", [" (unit)"]),
    "fee": (lambda r: f"{either(r, '$', '€')}{r.integers(5, 300)}", [" (unit)"]),
    "tensión": (
        lambda r: either(r, f"{r.integers(100, 170)}/{r.integers(60, 99)} mmHg", "no medida", ""),
        [" (second number)", " (word)"],
    ),
    "height": (lambda r: f"{r.integers(4, 7)}'{r.integers(12)}\"", [" (second number)"]),
    "Dauer": (lambda r: f"{r.integers(60)}:{r.integers(60):02}:{r.integers(60):02}", []),
    "stay": (lambda r: f"{r.integers(9)} days {r.integers(24):02}:{r.integers(60):02}:00", []),
    "lap": (lambda r: f"{r.integers(10, 50)}:{r.integers(60):02}.{r.integers(1, 10)}", []),
    "wait": (lambda r: f"PT{r.integers(1, 9)}H{either(r, f'{r.integers(1, 60)}M', '')}", []),
    "trip": (lambda r: f"P{r.integers(3)}DT{r.integers(24)}H{r.integers(60)}M0S", []),
    "call": (lambda r: f"PT{either(r, '', '1M', '12M')}{r.integers(60)}.{r.integers(1, 10)}S", []),
    "spot": (lambda r: f"{r.normal(48, 1):.3f}, {r.normal(0, 1):z.5f}", [" (second number)"]),
    "geom": (lambda r: f"POINT ({r.normal(-120):.4f} {r.normal(9):.4f})", [" (second number)"]),
    "Beginn": (
        lambda r: f"{day(r):{either(r, '%d.%m.%Y', '%m.%Y', '%Y')}}",
        [" (month only)", " (year only)"],
    ),
    "onset": (
        lambda r: f"{day(r):{either(r, '%d-%b-%Y', 'UN-%b-%Y', 'UN-UNK-%Y')}}",
        [" (month only)", " (year only)"],
    ),
    "trajet": (
        lambda r: ticked(r, ["Vélo", "Bus, tram", "À pied", "Auto", "Train"], "; "),
        [": Vélo", ": Bus, tram", ": À pied", ": Auto", ": Train"],
    ),
    "q4": (
        lambda r: ",".join(map(str, sorted(r.choice(5, 2, False) + 1)[: r.integers(1, 3)])),
        [f": {n}" for n in range(1, 6)],
    ),
    "alta": (lambda r: f"{day(r):%Y%m}", []),
    "seen": (lambda r: f"{day(r):%d%m%Y}".lstrip("0"), []),
    "saved": (lambda r: f"{day(r):%Y%m%d}.0", []),
    "Datum": (lambda r: f"{day(r):%d%m%y}", []),
    "logged": (lambda r: f"{day(r):%Y%m%d}{r.integers(24):02}{r.integers(60):02}", []),
    "coucher": (lambda r: f"{r.integers(21, 27) % 24:02}h{r.integers(60):02}", []),
}


def cells(*names, seed=0, rows=ROWS):
    rng = np.random.default_rng(seed)
    drawn = {name: [CELLS[name][0](rng) or None for _ in range(rows)] for name in names}
    return pl.DataFrame(drawn | {"sexe": rng.choice(["F", "M"], rows)})


def as_csv(frame):
    return frame.write_csv(separator=";").encode()


@pytest.fixture(scope="module")
def source():
    return load(as_csv(cells(*CELLS)))


def test_each_column_has_its_parts_and_is_written_as_it_was(source):
    names = [name + end for name, (_, ends) in CELLS.items() for end in ["", *ends]]
    assert source.table.names == (*names, "sexe")
    assert not any(c.is_label for c in source.table.columns if c.name in CELLS)
    written = encode(source.table, source.form, Path("out.csv"))
    assert pl.read_csv(written, separator=";", infer_schema=False).equals(cells(*CELLS))


@pytest.mark.parametrize(
    ("seed", "suffix"), list(enumerate([".csv", ".xlsx", ".parquet", ".sav", ".dta", ".rds"]))
)
def test_reading_after_writing_gives_the_same_values(seed, suffix):
    source = load(as_csv(cells(*CELLS, seed=seed + 1)))
    # So few rows lack words and options, and would be inferred otherwise on their own.
    some = source.table.take(np.arange(15))
    written = encode(some, source.form, Path(f"out{suffix}"))
    back = load_beside(source, source.table.columns, written, "copy", ReadOptions())
    np.testing.assert_array_equal(back.table.values, some.values)
    assert not back.unknown


@pytest.mark.parametrize("convert", ["clone", "to_pandas", "to_arrow"])
def test_a_frame_comes_back_in_its_own_spelling(convert):
    frame = cells("CRP", "délai", "trajet").with_columns(cells("alta", "seen")[:, :2].cast(int))
    source = load(getattr(frame, convert)())
    assert [c.kind for c in source.table.columns[-2:]] == [Kind.DATE] * 2
    assert pl.DataFrame(to_frame(source.table, source.form)).equals(frame)


@pytest.mark.parametrize(
    "draw",
    [
        lambda r: f"AB-{r.integers(1000, 9999)}",
        lambda r: f"Patient {r.integers(9999)}",
        lambda r: f"{r.integers(10**7, 10**8)}Z",
        lambda r: f"{r.integers(100, 999)}-{r.integers(1000, 9999)}",
        lambda r: f"{r.integers(100, 999)}-{r.integers(10, 99)}",
        lambda r: f"{r.integers(100, 999)}/{r.integers(100, 999)}",
        lambda r: f"{r.integers(200, 999)}-{r.integers(100, 999)}-{r.integers(100, 999)}",
        lambda r: f"{r.integers(9999)}/{r.integers(2019, 2023)}",
        lambda r: f"{r.integers(1, 999)} {r.choice(['High Street', 'rue Haute'])}",
        lambda r: either(r, f"6{r.integers(10**7, 10**8)}", "sin teléfono"),
        lambda r: f"{day(r):%Y%m%d}{r.integers(1000, 9999)}",
    ],
)
def test_an_identifier_never_passes_for_a_measure(draw):
    rng = np.random.default_rng(0)
    frame = cells().with_columns(x=pl.Series([draw(rng) for _ in range(ROWS)]))
    assert load(frame).table.names == ("sexe",)


@pytest.mark.parametrize(
    "labels",
    [
        [f"Ward {n}" for n in range(20)],
        [f"{row}{seat}" for row in range(1, 9) for seat in "ABC"],
        [f"{town}, {land}" for town in "ABCDEFG" for land in ("Nord", "Sud", "Est")],
        [*map(str, range(250, 270)), "V45", "V58", "E888"],
        [f"{age}-{age + 4}" for age in range(0, 95, 5)],
    ],
)
def test_codes_and_places_stay_labels(labels):
    column = load(pl.DataFrame({"x": labels * 12})).table.columns[0]
    assert set(column.labels) == set(labels)


def minute(rng):
    return datetime(2020, 1, 1, 23) + timedelta(minutes=int(rng.normal(0, 90)))


DUTCH = "januari februari maart april mei juni juli augustus september oktober november december"
COLOURS = ["red", "blue", "green", "pink", "grey"]
SPELLINGS = [
    (lambda r: f"{minute(r):%H%M}", "written hhmm, around midnight"),
    (lambda r: str(int(f"{minute(r):%H%M}")), "written hhmm, around midnight"),
    (lambda r: f"{minute(r):%H.%M}", "written hh.mm, around midnight"),
    (lambda r: f"{day(r):%Y%m%d}{r.integers(24):02}", "written YYYYMMDDhh"),
    (lambda r: f"{day(r):%Y.%m}", "written YYYY.MM"),
    (lambda r: f"{day(r).month}/{day(r).year}", "written MM/YYYY"),
    (lambda r: f"{r.integers(1, 29)} {r.choice(DUTCH.split())} 2021", "written DD Month YYYY"),
    (lambda r: f"2021年{r.integers(1, 13)}月{r.integers(1, 29)}日", "written YYYY年MM月DD日"),
    (lambda r: "{0.month}/{0.day}".format(day(r)), "a day of the year"),
    (lambda r: f"{day(r):%d-%b}", "a day of the year"),
    (lambda r: f"T{r.integers(1, 5)} {day(r).year}", "a year and a period"),
    (lambda r: f"{day(r):%G-W%V}", "a year and a period"),
    (lambda r: f"{day(r):%G%V}", "a year and a period"),
    (lambda r: ticked(r, COLOURS, " ") or None, "a list of ticked options"),
    (lambda r: f"[{ticked(r, COLOURS, ', ')}]", "a list of ticked options"),
    (lambda r: f"{either(r, '', 'ca. ')}{r.integers(300)}", "a number with a unit"),
    (lambda r: f"{r.integers(100, 160)}{'A' * (r.random() < 0.03)}", "a number with a unit"),
    (lambda r: either(r, f"{r.poisson(1.3)}", "N"), "a number, or a word"),
]


@pytest.mark.parametrize(("draw", "understood"), SPELLINGS)
def test_other_spellings_are_understood_and_written_back(draw, understood):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"x": [draw(rng) for _ in range(ROWS)], "k": "a"})
    source = load(frame)
    assert sosie.inspect(frame, schema={"rules": []}).columns[0].remark.startswith(understood)
    assert to_frame(source.table, source.form).equals(frame)
    back = load_beside(source, source.table.columns, frame.head(25), "copy", ReadOptions())
    np.testing.assert_array_equal(back.table.values, source.table.values[:, :25])


def test_whole_numbers_are_times_only_if_they_fill_the_hours():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "left": rng.integers(6, 20, ROWS) * 100 + rng.integers(60, size=ROWS),
            "rent": rng.integers(6, 40, ROWS) * 50,
            "year": rng.integers(1901, 1960, ROWS),
            "room": rng.integers(1, 6, ROWS) * 100 + rng.integers(1, 25, ROWS),
        }
    )
    source = load(frame)
    assert [c.kind for c in source.table.columns] == [Kind.DATE, *[Kind.WHOLE] * 3]
    assert to_frame(source.table, source.form).equals(frame)
    assert spell(source.table.columns[0], 8.5 * 3_600) == "08:30"


def test_the_numbers_of_a_rare_unit_are_not_given_another():
    weights = [f"{50 + n % 40} kg" for n in range(200)] + [f"{8 + n % 5} stone" for n in range(12)]
    assert np.nanmin(load(pl.DataFrame({"weight": weights})).table.values[0]) == 50


BODY = "".join(f"{20 + n % 37},{'FM'[n % 2]},{150 + n * 7 % 41}\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (BODY, "column 1"),
        ("a,a,b\n" + BODY, "column 1"),
        ("a,b\n" + BODY, "column 1"),
        ("a,b,c\nyears,text,cm\n" + BODY, "a"),
        (("a,b,c\n" + BODY) * 2, "a"),
        ("a,b,c\n1,F\n" + BODY, "a"),
    ],
    ids=["none", "twice", "short", "units", "repeated", "ragged"],
)
def test_inspect_goes_on_despite_a_faulty_header(text, first):
    with pytest.raises(sosie.InputError) as refusal:
        load(text.encode())
    found = sosie.inspect(text.encode())
    assert str(refusal.value) in found.summary()
    assert found.columns[0].name == first
    assert [(c.kind, c.gaps) for c in found.columns[::2]] == [(Kind.WHOLE, "none")] * 2


def test_the_separator_of_a_list_is_not_that_of_the_file():
    text = "n,tags\n" + "".join(f"{n % 3},a;b;c;d\n" for n in range(30))
    assert load(text.encode()).table.names == ("n", "tags")


def test_the_codebook_shows_the_notes_on_a_part(tmp_path):
    frame = cells("edad").with_row_index()
    rare = pl.when(pl.col("index") < 24).then(pl.format("motivo {}", pl.col("index")))
    made = sosie.synthesize(frame.select("sexe", edad=rare.otherwise("edad")), audit=False, seed=0)
    made.save(tmp_path / "out.csv", codebook=tmp_path / "book.html")
    assert "Pooled labels too rare to show" in (tmp_path / "book.html").read_text()


def test_the_schema_gives_the_same_reading_and_can_turn_each_off():
    table = as_csv(cells(*CELLS))
    first = sosie.inspect(table, schema={"rules": []})
    assert "a number with a unit; other parts: délai (unit)" in first.summary()
    assert "Refus" not in first.to_toml()
    assert sosie.inspect(table, schema=tomllib.loads(first.to_toml())).to_toml() == first.to_toml()
    off = {name: {"parts": False, "role": "keep"} for name in CELLS}
    off["alta"] = {"kind": "whole number"}
    plain = load(table, choices=read_choices({"columns": off}))
    assert plain.table.names == (*CELLS, "sexe")
    assert not any(form.layout for form in plain.form.columns.values())
    kinds = {column.name: column.kind for column in plain.table.columns}
    assert (kinds["revenu"], kinds["Größe"], kinds["alta"]) == (Kind.WHOLE, Kind.LABEL, Kind.WHOLE)


def test_keeping_cells_whole_changes_neither_the_century_nor_the_start_of_the_day():
    frame = cells("coucher").with_columns(
        x=pl.Series([f"25/03/{25 + n % 36}" for n in range(ROWS)])
    )
    whole = load(frame, ReadOptions(parts={"coucher": False, "x": False}))
    np.testing.assert_array_equal(whole.table.values, load(frame).table.values)


def test_codes_of_three_numbers_are_not_refused_as_dates_in_two_orders():
    codes = [f"{a:02}-{b:02}-{a + b:02}" for a in range(5, 60, 4) for b in range(5, 60, 4)]
    assert load(pl.DataFrame({"x": codes * 12})).table.columns[0].is_label


def test_a_short_scale_with_a_word_can_be_declared_numbers():
    frame = pl.DataFrame({"children": ["0", "1", "2", "N"] * 10})
    source = load(frame, ReadOptions(kinds={"children": Kind.NUMBER}))
    np.testing.assert_array_equal(source.table.values[0, :4], [0, 1, 2, np.nan])
    assert to_frame(source.table, source.form).equals(frame)


@pytest.mark.parametrize(
    ("others", "missing"),
    [(["90+"], "none"), (["90+", None], "20%"), (["<1", "NA", None], "40%"), (["NA"], "20%")],
)
def test_inspect_does_not_count_a_word_as_a_missing_value(others, missing):
    column = [*others * 40, *(str(n % 50) for n in range(200 - 40 * len(others)))]
    assert (
        sosie.inspect(pl.DataFrame({"x": column}), schema={"rules": []}).columns[0].gaps == missing
    )


def test_numbers_that_pass_for_times_come_back_as_the_same_numbers():
    rooms = pl.DataFrame({"room": [100 * (1 + n % 7) + n % 59 for n in range(400)] * 2})
    source = load(rooms)
    assert source.table.columns[0].kind is Kind.DATE
    assert to_frame(source.table, source.form).equals(rooms)
    assert pl.read_csv(encode(source.table, source.form, Path("out.csv"))).equals(rooms)


def test_inspect_turns_what_others_refuse_into_remarks():
    frame = pl.DataFrame({"day": [f"{d}/{m}/2020" for d in range(1, 9) for m in range(1, 9)]})
    frame = frame.with_columns(sex=pl.lit("F"), tags=pl.lit([1, 2]))
    found = sosie.inspect(frame, schema={"columns": {"sex": {"kind": "number"}}})
    assert all(cause in found.summary() for cause in ("--date-order", "declared a number", "List"))
    way_out = tomllib.loads(found.to_toml())
    del way_out["columns"]["tags"]
    assert load(frame.drop("tags"), choices=read_choices(way_out)).table.names == ("day", "sex")
    assert sosie.inspect(pl.DataFrame({"patient_id": range(30)})).columns[0].role == "drop"


@pytest.mark.parametrize(
    ("name", "years"),
    [("x", range(1925, 1961)), ("naissance", range(1920, 1938)), ("x", range(2025, 2035))],
)
def test_short_years_stay_together_and_no_birth_is_to_come(name, years):
    table = load(pl.DataFrame({name: [f"25/03/{year % 100:02}" for year in years]})).table
    assert (1970 + table.values[0] // 31_556_952).tolist() == list(years)


def test_times_around_midnight_are_in_order(source):
    hours = source.table.values[source.table.names.index("coucher")] / 3_600
    assert 21 <= hours.min() < hours.max() < 27


def test_an_option_of_one_person_on_many_rows_names_no_part():
    frame = cells("trajet").with_row_index("patient_id")
    own = pl.DataFrame(
        {"patient_id": [7] * 16, "trajet": "Auto; Jet privé", "sexe": frame["sexe"][0]}
    )
    source = load(pl.concat([frame, own], how="vertical_relaxed"))
    assert "trajet: Auto" in source.table.names
    assert "Jet" not in "".join([*source.table.names, *source.notes])


@pytest.mark.parametrize("given", [".sav", ".dta"])
@pytest.mark.parametrize("wanted", [".sav", ".dta"])
def test_reasons_for_a_missing_value_stay_apart(tmp_path, given, wanted):
    refused, unsure = (98.0, 99.0) if given == ".sav" else ("a", "b")
    pay, vote = (
        [*(n * 1.5 for n in range(20)), *[refused, unsure, None] * 10],
        [1.0, 2.0] * 20 + [refused] * 10,
    )
    dtype = pl.Float64 if given == ".sav" else pl.Object
    frame = pl.DataFrame([pl.Series("pay", pay, dtype), pl.Series("vote", vote, dtype)])
    labels = {"pay": {refused: "Refused"}, "vote": {1: "yes", 2: "no", refused: "Refused"}}
    codes, path = {name: [refused, unsure] for name in labels}, tmp_path / f"in{given}"
    if given == ".sav":
        pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges=codes)
    else:
        pyreadstat.write_dta(frame, path, variable_value_labels=labels, missing_user_values=codes)
    source = load(path)
    assert source.table.names == ("pay", "pay (word)", "vote")
    written = encode(source.table, source.form, Path(f"out{wanted}"))
    np.testing.assert_array_equal(load(written).table.values, source.table.values)
    read = getattr(pyreadstat, f"read_{wanted[1:]}")
    assert read(io.BytesIO(written), output_format="dict")[0]["pay"] == pay[:20] + [None] * 30
    if given == wanted:
        back, _ = read(io.BytesIO(written), user_missing=True, output_format="dict")
        assert (back["pay"], back["vote"]) == (pay, vote)


def test_risk_knows_every_part_of_a_known_column():
    table = pl.DataFrame({"bp": [f"{100 + n // 20}/{60 + n % 20}" for n in range(100)] * 2})
    table = pl.concat([table, pl.DataFrame({"bp": ["150/90"]})])
    found = sosie.risk(table, population=table.height, person="bp=150/90")
    shared = sosie.risk(table, population=table.height, person="bp=100/60")
    assert tuple(r.to_dict()["person"]["correctness"] for r in (found, shared)) == (1, 0.5)


def test_the_audit_sees_a_typing_error_that_a_release_copied():
    real, made = (cells("Größe", seed=seed) for seed in (0, 1))
    real[0, "Größe"] = "siehe Akte"
    source = load(real)
    assert load_beside(source, source.table.columns, made, "", ReadOptions()).rare_texts == 0
    made[5, "Größe"] = "siehe Akte"
    assert any(
        "words or options" in reason for reason in sosie.audit(real, made, seed=0).privacy.reasons
    )


def test_a_site_hands_out_whole_cells_and_answers_on_their_parts(tmp_path):
    sosie.create_site(tmp_path / "site")
    steward = sosie.open_site(tmp_path / "site")
    steward.add("t", cells("edad", "Größe"), context="internal")
    (standin,) = (tmp_path / "site").rglob("*.csv")
    assert pl.read_csv(standin, infer_schema=False).columns == ["edad", "Größe", "sexe"]
    asked = {"table": "t", "analysis": "summary", "of": "Größe", "by": ["edad (word)"]}
    assert "NS/NC" in str(sosie.rehearse(asked, standin).result)


@pytest.mark.parametrize("name", ["day", "study_day", "days_to_relapse", "time_of_day"])
def test_a_count_of_days_is_no_time_of_day_whatever_its_digits(name):
    days = [100 * hundreds + rest for hundreds in range(8) for rest in range(60)] * 2
    columns = sosie.inspect(pl.DataFrame({name: days})).source.table.columns
    is_count = [(column.name, column.kind) for column in columns] == [(name, Kind.WHOLE)]
    assert is_count == (name != "time_of_day")
