"""What a private table keeps, and what the command says and refuses."""

import datetime
import io
import json
import tomllib
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from made_up import people

import sosie
from sosie.cli import main
from sosie.synthesis.private import curator
from sosie.synthesis.private import pairs as fitting
from sosie.synthesis.private.bins import Bins, Margin
from sosie.synthesis.private.budget import Budget, largest_rho
from sosie.synthesis.private.groups import Grouping
from sosie.synthesis.private.header import read_header
from sosie.table import ReadOptions
from sosie.table.columns.choices import Choices, read_choices
from sosie.table.files.raw import read_raw


@pytest.fixture(scope="module")
def real():
    rng = np.random.default_rng(0)
    return people(8_000).select(
        "age",
        "job",
        "smoker",
        income=rng.lognormal(10, 1, 8_000).round(),
        seen=np.datetime64("2019-03-01") + rng.integers(800, size=8_000),
        postcode=rng.choice(
            [75001, 75020, 13008, *range(20_000, 90_000, 700)], 8_000, p=[0.3] * 3 + [0.001] * 100
        ),
        flag=rng.random(8_000) < 0.3,
    )


@pytest.fixture(scope="module")
def made(real):
    return sosie.synthesize(real, epsilon=1, seed=0).table


def test_kinds_and_relations_are_kept(real, made):
    assert made.columns == real.columns and abs(made.height - real.height) < 250
    assert [made[c].dtype for c in ("age", "seen", "flag")] == [pl.Int64, pl.Date, pl.Boolean]
    retired = made.group_by(pl.col("age") > 64).agg((pl.col("job") == "retired").mean()).sort("age")
    assert retired["job"][0] < 0.15 and retired["job"][1] > 0.75


def test_no_code_is_invented_and_no_date_is_far_out(real, made):
    assert set(made["postcode"]) == {"75001", "75020", "13008", "(other)"}
    assert real["seen"].min() - made["seen"].min() < datetime.timedelta(60)
    assert made["seen"].max() - real["seen"].max() < datetime.timedelta(60)


def test_a_long_tail_keeps_its_mean(real, monkeypatch):
    """One run's mean varies by 2.5%, so many are averaged."""
    monkeypatch.setattr(fitting, "SWEEPS", (1, 1))
    runs = (sosie.synthesize(real, epsilon=1, seed=seed).table for seed in range(16))
    mean = np.mean([made["income"].mean() for made in runs])
    assert mean == pytest.approx(real["income"].mean(), rel=0.07)


def test_nothing_is_invented_beyond_a_narrow_column_or_up_to_its_code_for_no_answer(real):
    rng = np.random.default_rng(0)
    year = rng.choice(np.arange(1995, 2004), 8_000, p=[0.19] * 5 + [0.0125] * 4)
    age = np.where(rng.random(8_000) < 0.1, 9_999, real["age"])
    table = real.select("job", "smoker", "flag", year=year, falling=-year, age=age)
    made = sosie.synthesize(table, epsilon=1, seed=0).table
    assert made["year"].is_between(1990, 2010).all() and made["falling"].min() > -2010
    assert not made["age"].is_between(101, 9_998).any() and (made["age"] == 9_999).mean() > 0.05


def test_a_french_file_comes_back_in_its_own_spelling(real):
    table = real.select(
        pl.col("seen").dt.strftime("%d/%m/%Y"),
        taille=(pl.col("age") / 10).cast(pl.String).str.replace(".", ",", literal=True),
        métier=pl.col("job") + "é",
    )
    release = sosie.synthesize(table.write_csv(separator=";").encode("cp1252"), epsilon=2, seed=0)
    text = release._as_files(Path("out.csv"))[0].content
    made = pl.read_csv(io.BytesIO(text), separator=";", infer_schema=False)
    assert made["seen"].str.contains(r"^\d\d/(0\d|1[0-2])/20(19|20|21)$").all()
    assert made["taille"].str.contains(r"^\d(,\d)?$").all() and made["taille"].n_unique() > 50
    assert set(made["métier"]) == set(table["métier"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("header", ["a,town", "sex,age,town,weight,seen,note", "âge,town"])
def test_unicode_is_read_whatever_the_header_shows_of_it(header, encoding):
    row = ",".join(["Łódź"] * (header.count(",") + 1))
    raw = read_raw(f"{header}\r\n{row}\r\n".encode(encoding), ReadOptions())
    assert raw.columns["town"].to_list() == ["Łódź"]


def test_a_windows_file_with_a_plain_header_keeps_its_accents_and_its_keys_apart():
    file = "# Export\n\nid,town\nRené,Orléans\nRenè,Œting\n".encode("cp1252")
    columns = read_raw(file, ReadOptions()).columns
    assert [own.to_list() for own in columns.values()] == [["René", "Renè"], ["Orléans", "Œting"]]


def test_a_small_table_says_what_was_lost_and_a_schema_saves_it(real):
    small, first, last = (
        real.select("age", "job", "seen").head(150),
        datetime.date(2019, 1, 1),
        datetime.date(2021, 12, 31),
    )
    bare = sosie.synthesize(small, epsilon=0.5, seed=0)
    assert "job" in bare.to_dict()["lost_columns"]
    assert {"lost", "too_little"} <= {note.code for note in bare.notes}
    jobs = ["clerk", "nurse", "retired"]
    columns = {
        "age": {"min": 30, "max": 80},
        "job": {"labels": jobs},
        "seen": {"min": first, "max": last},
    }
    made = sosie.synthesize(small, epsilon=0.5, seed=0, schema={"columns": columns}).table
    assert set(made["job"]) <= set(jobs) and made["age"].is_between(30, 80).all()
    assert made["seen"].is_between(first, last).all() and made["age"].n_unique() > 10


@pytest.mark.parametrize(
    "keys",
    [
        {"min": 3, "max": 2},
        {"labels": []},
        {"labels": ["a"], "max": 2},
        {"min": "low"},
        {"min": float("nan")},
        {"kind": "date", "min": 3},
        {"min": 3, "max": datetime.date(2020, 1, 1)},
    ],
)
def test_senseless_declarations_are_refused(real, keys):
    with pytest.raises(sosie.InputError, match="'age' in the schema"):
        sosie.synthesize(real, epsilon=1, schema={"columns": {"age": keys}})


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "sav", "dta", "rds"])
def test_every_format_gives_the_same_cells(real, suffix, tmp_path):
    release = sosie.synthesize(real.select("age", "seen"), epsilon=1, rows=30, seed=0)
    release.save(tmp_path / f"out.{suffix}")
    cells = pl.DataFrame(read_raw(tmp_path / f"out.{suffix}", ReadOptions()).columns)
    assert cells.equals(release.table.cast(pl.String))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = people(1_500).select("age", "sex", visitor=pl.int_range(1_500) // 3)
    table.write_csv("in.csv")

    def command(*words):
        code = main(["synthesize", "in.csv", "-o", "out.csv", *words])
        return code, "".join(capsys.readouterr())

    return command


def test_the_command_states_its_unit_and_writes_its_pages(run):
    pages = ["--report", "r.html", "--codebook", "c.html", "--json", "f.json"]
    code, said = run("--epsilon", "5", "--no-audit", *pages)
    assert code == 0 and "epsilon 5, delta 1e-07, per row" in said
    assert json.loads(Path("f.json").read_text())["guarantee"]["holds"]
    for page in ("r.html", "c.html"):
        assert "differentially private, per row" in Path(page).read_text("utf-8")
    code, said = run("--epsilon", "5", "--person", "visitor")
    made = pl.read_csv("out.csv")
    assert "per person" in said and made.columns == ["age", "sex"] and abs(made.height - 500) < 100


def test_a_seed_claims_no_guarantee(run):
    _, said = run("--epsilon", "1", "--seed", "31337", "--report", "r.html", "--json", "f.json")
    page, figures = Path("r.html").read_text("utf-8"), Path("f.json").read_text()
    assert "No guarantee" in said and "has no guarantee" in page
    assert not json.loads(figures)["guarantee"]["holds"] and "31337" not in said + page + figures


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("--keep age~sex", "--keep needs the real rows"),
        ("--check age~sex", "--check needs the real rows"),
        ("--known age --population 9000", "--known needs the real rows"),
        ("--require-pass", "--require-pass needs the real rows"),
        ("--pairs p.csv", "pairs no rows"),
        ("-k 20", "method of its own"),
        ("--method trees", "method of its own"),
        ("--scratch .", "one process"),
        ("--delta 0", "delta is 0"),
        ("--epsilon nan", "epsilon is nan"),
        ("--person visiter", "--person names column 'visiter'"),
    ],
)
def test_what_would_read_the_rows_is_refused(run, words, reason):
    code, said = run("--epsilon", "1", *words.split())
    assert code == 2 and reason in said and not Path("out.csv").exists()


def test_without_epsilon_delta_is_refused_and_person_is_the_schemas(run):
    assert "belongs to --epsilon" in run("--delta", "1e-6")[1]
    code, said = run("--person", "visitor", "--no-audit")
    assert code == 0 and "'visitor'" in said
    assert set(pl.read_csv("out.csv")["visitor"].value_counts()["count"]) == {3}


def test_a_first_row_of_values_is_not_released_as_a_header():
    with pytest.raises(sosie.InputError, match="header"):
        sosie.synthesize(b"Ada,36,London\nBob,41,Leeds\n", epsilon=1)


def as_workbook(text):
    import xlsxwriter

    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for i, line in enumerate(text.splitlines()):
            sheet.write_row(i, 0, line.split(","))
    return file.getvalue()


@pytest.mark.parametrize(
    ("title", "save"),
    [
        *((t, s) for t in ("# At 9\n#\n", "Our ward\nMay\n\n") for s in (str.encode, as_workbook)),
        ("Patients,,\n", str.encode),
        ('"# Ward 3, May"\n', str.encode),
    ],
)
def test_a_marked_title_is_skipped(title, save):
    raw = read_raw(save(f"{title}job,age\nnurse,31\n"), ReadOptions())
    assert pl.DataFrame(raw.columns).to_dicts() == [{"job": "nurse", "age": "31"}]


@pytest.mark.parametrize("save", [str.encode, as_workbook])
@pytest.mark.parametrize("line", ["Our patients", "# Ward 3, May", "Person,,Stay,,"])
def test_what_may_be_a_title_or_a_header_is_refused_before_any_count(line, save, monkeypatch):
    monkeypatch.delattr(curator.Curator, "_noisy")
    file, name = save(f"{line}\njob,age\nnurse,31\n"), line.split(",")[0]
    with pytest.raises(sosie.InputError, match="title or a comment"):
        sosie.synthesize(file, epsilon=1)
    assert name in read_raw(file, ReadOptions(), [name]).columns


@pytest.mark.parametrize("save", [str.encode, as_workbook])
@pytest.mark.parametrize("title", ["Patients\n", "Ward:,East,\n"])
def test_an_unmarked_title_is_refused_from_the_first_count_and_one_column_is_not(real, save, title):
    table = real.select("job", "age", "smoker").head(1_000)
    file = save(title + table.write_csv())
    with pytest.raises(sosie.InputError, match=r"epsilon of 0\.6.*above the header") as refusal:
        sosie.synthesize(file, epsilon=3)
    assert largest_rho(refusal.value.epsilon, 1e-7) >= Budget(3).rho * 5 / 100
    with pytest.raises(sosie.InputError, match="a title stands above") as refusal:
        sosie.synthesize(file, epsilon=3, person="job")
    assert refusal.value.epsilon == 0
    release = sosie.synthesize(save(table.select("job").write_csv()), epsilon=3)
    assert release.table.columns == ["job"]
    with pytest.raises(sosie.InputError, match="real rows"):
        release.usefulness  # noqa: B018


@pytest.mark.parametrize("save", [str.encode, as_workbook])
@pytest.mark.parametrize("top", ["# of visits\n", "Main job\nnurse\n\n"])
def test_a_person_below_a_name_that_looks_like_a_title_is_not_released_as_the_header(save, top):
    with pytest.raises(sosie.InputError, match="too few rows have several cells") as refusal:
        sosie.synthesize(save(f"{top}verger,retired\n" + "nurse\n" * 60), epsilon=1)
    assert refusal.value.epsilon == 0.13
    titled = save(f"{top}job,sector\n" + "nurse,public\n" * 600)
    assert sosie.synthesize(titled, epsilon=1).table.columns == ["job", "sector"]


def test_a_lone_name_after_unnamed_columns_is_no_title():
    assert list(read_raw(b",,job\nx,y,verger\n", ReadOptions()).columns) == ["job"]


def test_a_row_of_units_leaves_no_trace(real):
    header, body = real.select("job", "age").head(2_000).write_csv().split("\n", 1)
    made = sosie.synthesize(f"{header}\n-,years\n{body}".encode(), epsilon=3, seed=0).table
    assert made["age"].dtype == pl.Int64 and "-" not in made["job"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("student", [0, 1]),
        ("member", ["yes", "no"]),
        ("member", ["x", None]),
        ("person_number", range(1, 9)),
        ("patient_id", range(60)),
    ],
)
def test_a_guessed_key_with_few_values_is_refused_with_a_way_out(name, values):
    table = pl.DataFrame({name: [*values] * (1_200 // len(values)), "arm": ["a", "b", "b"] * 400})
    with pytest.raises(sosie.InputError, match="--person") as refusal:
        sosie.synthesize(table, epsilon=5, seed=0)
    assert f"an epsilon of {refusal.value.epsilon}." in refusal.value.on_page
    schema = tomllib.loads(str(refusal.value).partition("the line: ")[2])
    release = sosie.synthesize(table, epsilon=5, schema=schema)
    assert release.table.height > 1_100 and release.guarantee.unit == "row"
    assert (name in release.table.columns) == ("_" not in name)


def test_only_a_confirmed_key_earns_the_words_per_person():
    table = pl.DataFrame({"patient_id": [*range(600)] * 2, "student": [0, 1, 1] * 400})
    for person, unit in ((None, "key"), ("patient_id", "person")):
        release = sosie.synthesize(table, epsilon=5, person=person)
        assert abs(release.table.height - 600) < 100 and release.table.columns == ["student"]
        figures = release.to_dict()["guarantee"]
        assert (figures["unit"], figures["key"], figures["person"]) == (unit, "patient_id", person)
        for said in (release.summary(), release.to_html(), release._codebook_page()):
            assert ("per person" in said) == bool(person)


def test_declared_labels_match_in_any_letter_case_unless_the_case_tells_them_apart():
    table = pl.DataFrame(
        {"sex": ["female", "MALE", "Male"] * 600, "gene": ["AA", "aa", "aa"] * 600}
    )
    columns = {"sex": {"labels": ["Female", "Male"]}, "gene": {"labels": ["aa", "Aa", "AA"]}}
    release = sosie.synthesize(table, epsilon=5, schema={"columns": columns})
    shares = release.table.select(pl.col("sex") == "Female", pl.col("gene") == "AA").mean()
    assert shares.row(0) == pytest.approx((1 / 3, 1 / 3), abs=0.06) and not release.notes


def test_the_noise_is_not_blamed_for_a_wrong_schema_or_a_constant():
    rows = {
        "sex": ["f", "Male"] * 900,
        "age": [f"x{i}" for i in range(1_800)],
        "arm": ["a"] * 1_800,
    }
    columns = {"sex": {"labels": ["Female", "Male"]}, "age": {"kind": "number"}}
    notes = sosie.synthesize(pl.DataFrame(rows), epsilon=5, schema={"columns": columns}).notes
    found = {note.column: note.code for note in notes}
    assert found == {"sex": "undeclared", "age": "undeclared", "arm": "constant"}


@pytest.mark.parametrize(
    ("first", "is_kept"),
    [("Quux,verger,ALS", False), ("quux,verger,als", True), ("Town,verger,ALS", True)],
)
def test_rare_words_that_are_each_spelt_like_their_column_name_no_column(first, is_kept):
    rows = "Leeds,nurse,asthma\nYork,clerk,COPD\n" * 300
    made = sosie.synthesize(f"{first}\n{rows}".encode(), epsilon=5).table
    assert ("verger" in made.columns) == is_kept


@pytest.mark.parametrize(
    "row", ["Maria Garcia,Leeds,nurse", "Anna,Zyx,female", "Zyx,Male,yes", "Zyx,AB 12 34 56 C"]
)
def test_a_first_row_of_telling_words_is_refused_unless_a_schema_vouches_for_it(row):
    names = row.split(",")
    with pytest.raises(sosie.InputError, match="person's values") as refusal:
        sosie.synthesize(f"{row}\n".encode(), epsilon=1)
    assert names[0] not in str(refusal.value)
    assert read_header(names, read_choices({"columns": {names[0]: {}}}), {}, ",", "polars").kept


@pytest.mark.parametrize("row", ["male,female,yes,no", "Max,Min,Ward,NA", "age,female,unknown"])
def test_headings_that_could_be_answers_are_a_header(row):
    assert read_header(row.split(","), Choices(), {}, ",", "polars").kept == row.split(",")


def test_a_first_row_of_the_others_labels_names_no_column(real, tmp_path):
    table = real.select("job", "smoker").head(1_500).drop_nulls().cast(pl.String)
    row = "Zebulon Quux,{},{}\n".format(*table.row(0))
    body = table.select(pl.format("p{}", pl.int_range(pl.len())), pl.all())
    text = body.write_csv(include_header=False)
    release = sosie.synthesize((row + text).encode(), epsilon=5, seed=0)
    files = [tmp_path / name for name in ("out.csv", "report.html", "codebook.html")]
    release.save(*files)
    said = [*release.notes, release.summary(), release.to_json()]
    assert "Quux" not in "".join([*said, *(file.read_text("utf-8") for file in files)])
    assert release.table.columns == ["column 1", "column 2", "column 3"]
    assert "no_header" in {note.code for note in release.notes}


@pytest.mark.parametrize(
    ("header", "is_kept"), [("Quux,Zyx,yes", False), ("Quux,town,yes", True), ("Quux,Zyx,a", True)]
)
def test_one_common_label_gives_a_first_row_away_unless_another_is_a_usual_heading(header, is_kept):
    rows = "".join(f"{'ab'[i % 2]},{'xyz'[i % 3]},{('yes', 'no')[i % 5 > 1]}\n" for i in range(600))
    made = sosie.synthesize(f"{header}\n{rows}".encode(), epsilon=5, seed=0).table
    assert ("Quux" in made.columns) == is_kept


@pytest.mark.parametrize(
    ("header", "is_kept"), [("Zebulon Quux,New Town", False), ("Remark,town", True)]
)
@pytest.mark.parametrize("rows", [60, 600])
def test_the_first_of_a_list_of_names_is_no_header(header, is_kept, rows):
    names = ["".join(chr(97 + int(digit)) for digit in str(i)).title() for i in range(rows)]
    body = "".join(f"Z{name} Q{name},{('Lyon', 'Metz')[i % 2]}\n" for i, name in enumerate(names))
    release = sosie.synthesize(f"{header}\n{body}".encode(), epsilon=5, seed=0)
    said = "".join([*release.table.columns, *release.notes, release.to_json()])
    assert (header.split(",")[0] in said) == is_kept


@pytest.mark.parametrize("power", [0, 1])
def test_long_codes_are_told_from_amounts_and_rare_ones_keep_their_family(power):
    rng, shares = np.random.default_rng(0), np.arange(1.0, 301) ** -power
    book = 10_000 + rng.choice(800_000, 300, replace=False)
    table = pl.DataFrame(
        {
            "a": rng.choice(book, 6_000, p=shares / shares.sum()),
            "b": (rng.normal(118, 20, 6_000).round() * 28.35).astype(int),
            "c": rng.integers(10_000, 800_000, 6_000),
        }
    )
    release = sosie.synthesize(table, epsilon=3, seed=0)
    made = release.table
    families = {f"{str(code)[:length]}*" for code in book for length in range(1, 5)}
    assert set(made["a"]) <= {*map(str, book), *families, "(other)"}
    assert made["a"].str.ends_with("*").mean() > 0.2
    assert made["b"].dtype == made["c"].dtype == pl.Int64
    assert [note.column for note in release.notes if note.startswith("Read the")] == ["a"]


def test_long_numbers_that_may_be_codes_are_named_and_heaped_amounts_are_not():
    rng = np.random.default_rng(0)
    rest, is_common = rng.integers(1_000, 9_000, 3_000), rng.random(3_000) < 0.5
    heaps = {"a": [770, 7_860, 8_191], "b": [2_000, 3_500, 5_000], "c": [1_998, 1_999, 2_001]}
    table = pl.DataFrame(
        {name: np.where(is_common, rng.choice(h, 3_000), rest) for name, h in heaps.items()}
    )
    notes = sosie.synthesize(table, epsilon=2, seed=0).notes
    assert [note.column for note in notes if note.code == "codes"] == ["a"]


@pytest.mark.parametrize(("step", "sigma", "most"), [(0, 40, 0.85), (600, 5, 1.05)])
def test_smoothing_takes_noise_from_even_ranges_and_keeps_real_steps(step, sigma, most):
    low, true = np.arange(0, 2_000, 10), 300 + step * (np.arange(200) % 2)
    noisy = true + np.random.default_rng(0).normal(0, sigma, 200)
    margin = Margin("x", Bins(low=low, high=low + 9), noisy, np.full(200, sigma**2.0))
    counts = Grouping.of(margin, true.sum()).shares * true.sum()
    assert np.abs(counts - true).sum() < most * np.abs(noisy - true).sum()


def test_pairs_that_were_never_counted_carry_less_chance_than_a_sample(monkeypatch):
    monkeypatch.setattr(fitting, "ROUNDS", 0.2)
    monkeypatch.setattr(fitting, "LOW_NOISE", np.inf)
    rng = np.random.default_rng(0)
    table = pl.DataFrame({name: rng.choice([*"uvwxyz"], 3_600) for name in "abcdef"})
    made = sosie.synthesize(table, epsilon=20, seed=0).table

    def scatter(rows):
        return np.std([rows.group_by(pair).len()["len"] for pair in combinations("abcdef", 2)])

    assert scatter(made) < 0.85 * scatter(table)


@pytest.mark.parametrize(("width", "groups"), [(1, 90), (5, 48)])
def test_each_year_of_age_keeps_a_group_and_as_many_ranges_do_not(width, groups):
    low = np.arange(90) * width
    margin = Margin("x", Bins(low=low, high=low + width - 1), np.full(90, 99.0), np.ones(90))
    assert Grouping.of(margin, 90 * 99).size == groups


def test_columns_of_ticks_keep_their_names():
    ticks = pl.DataFrame({name: [name, "", name] * 300 for name in ("Tea", "Coffee")})
    assert sosie.synthesize(ticks, epsilon=5, seed=0).table.columns == ["Tea", "Coffee"]


@pytest.mark.parametrize("name", ["district_code", "industry_code", "nace", "Occupation"])
def test_no_luck_of_the_noise_invents_a_code(name, monkeypatch):
    monkeypatch.setattr(curator, "discrete_gaussian", lambda variance, _: int(5 * variance**0.5))
    table = pl.DataFrame({name: [1, 2, 4, 8_470] * 300})
    made = sosie.synthesize(table, epsilon=1, seed=0).table
    assert set(made[name].drop_nulls()) - {"(other)"} == {"1", "2", "4", "8470"}


def test_inspect_hands_back_what_was_declared(real):
    columns = {
        "age": {"min": 0, "max": 99.5},
        "job": {"labels": ["clerk", "nurse"]},
        "seen": {"max": datetime.date(2021, 12, 31)},
        "smoker": {"min": 0},
    }
    inspection = sosie.inspect(real.select(*columns).head(100), schema={"columns": columns})
    written = tomllib.loads(inspection.to_toml())
    assert all(keys.items() <= written["columns"][name].items() for name, keys in columns.items())
    assert read_choices(written).columns["age"].max == 99.5


def test_an_audit_says_that_it_is_not_covered_and_offers_more_than_keep():
    x, noise = np.random.default_rng(0).normal(50, 10, (2, 400)).round(1)
    table = pl.DataFrame({"x": x, "y": (x + noise).round(1)})
    unrelated = np.random.default_rng(1).normal([50, 100], [10, 14], (400, 2)).round(1)
    audit = sosie.audit(table, pl.DataFrame(unrelated, schema=["x", "y"]), seed=0)
    assert "does not cover this audit" in audit.summary()
    remedies = [fault.remedy for fault in audit.usefulness.faults if fault.keep]
    assert remedies and all("higher epsilon" in r and "default method" in r for r in remedies)
