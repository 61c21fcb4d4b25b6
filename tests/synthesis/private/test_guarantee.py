"""The steps of the argument in docs/private.md, each on the code that really runs."""

import io
import random
import struct
import zipfile
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import diagnoses, people

import sosie
from sosie.synthesis.private import curator
from sosie.synthesis.private import pairs as fitting
from sosie.synthesis.private.bins import Bins
from sosie.synthesis.private.budget import Budget
from sosie.synthesis.private.curator import Curator
from sosie.table import ReadOptions, load
from sosie.table.columns.choices import Choices
from sosie.table.columns.dates import month_words
from sosie.table.columns.masks import masks_of, shape_of_masks
from sosie.table.columns.notations import DATES, NUMBER, Notation, Texts
from sosie.table.files.raw import read_raw


@pytest.fixture(autouse=True)
def quick_fit(monkeypatch):
    monkeypatch.setattr(fitting, "SWEEPS", (1, 1))


def generated(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([0, 1, 40, 700, 3_000]))
    makers = [
        lambda: rng.integers(0, 6, rows),
        lambda: rng.lognormal(8, 2, rows).round(2),
        lambda: rng.choice(["a", "b", "", "N"], rows),
        lambda: np.datetime64("2020-01-01") + rng.integers(900, size=rows),
        lambda: np.arange(rows).astype(str).astype(object) + "x",
        lambda: np.zeros(rows),
        lambda: [f"{a}x{b}x{c}" for a, b, c in rng.integers(1, 999, (rows, 3))],
        lambda: [f"{a} mars {b + 1990}" for a, b in rng.integers(1, 29, (rows, 2))],
    ]
    chosen = rng.integers(len(makers), size=45 if seed == 0 else rng.integers(1, 7))
    table = pl.DataFrame({f"c{j}": list(map(str, makers[i]())) for j, i in enumerate(chosen)})
    return table, float(rng.choice([0.01, 1, 10, 100]))


@pytest.mark.parametrize("seed", range(13))
def test_the_noise_that_is_drawn_adds_up_to_the_budget(seed, monkeypatch):
    tables, choices, noisy, choose = [], [], Curator._noisy, Curator._choose
    gaussian, choice = curator.discrete_gaussian, curator.exponential_choice

    def counted(self, counts, cost, step):
        tables.append([])
        answer = noisy(self, counts, cost, step)
        assert (answer - counts).tolist() == [z for _, z in tables[-1]]
        # A list without a candidate draws nothing, and is paid for all the same.
        tables[-1] = tables[-1] or [(1 / (2 * cost), 0)]
        return answer

    def drawn(variance, source):
        tables[-1].append((variance, gaussian(variance, source)))
        return tables[-1][-1][1]

    def chosen(scores, rate, source):
        choices[-1].append(rate)
        return choice(scores, rate, source)

    monkeypatch.setattr(Curator, "_noisy", counted)
    monkeypatch.setattr(Curator, "_choose", lambda *asked: choices.append([]) or choose(*asked))
    monkeypatch.setattr(curator, "discrete_gaussian", drawn)
    monkeypatch.setattr(curator, "exponential_choice", chosen)
    table, epsilon = generated(seed) if seed < 12 else (diagnoses(5_000, 60), 10)
    release = sosie.synthesize(table, epsilon=epsilon, seed=seed)
    # A person takes part in one of the choices that are made together, as `Replay` checks.
    rates = map(max, choices)
    cost = sum(1 / (2 * min(draws)[0]) for draws in tables) + sum((2 * r) ** 2 / 8 for r in rates)
    rho = Budget(epsilon).rho
    assert 0.99 * rho < cost <= rho == release.guarantee.rho


def open_curator(table, seed=0):
    return Curator(table, ReadOptions(), Choices(), Budget(1), seed)


def test_the_curator_refuses_to_overspend_and_draws_from_the_system():
    holder = open_curator(people(30), seed=None)
    assert type(holder._random) is random.SystemRandom
    holder.common_values("age", [""], holder.left / 2)
    with pytest.raises(KeyError):
        holder.common_values("age", [""], holder.left / 2)
    holder.common_masks("age", [], Bins(), holder.left / 2)
    with pytest.raises(KeyError):
        holder.common_masks("age", [], Bins(), holder.left / 2)
    holder.count_rows(holder.left)
    with pytest.raises(ValueError, match="budget"):
        holder.count_bins("sex", Bins(("M",)), Fraction(1, 10**12), "values")


@pytest.mark.parametrize("cost", [Fraction(1, 9_000), Fraction(1, 50), Fraction(3)])
def test_a_value_that_one_person_makes_eligible_shows_within_delta(cost):
    table, z = people(30), np.arange(-3_000, 3_001)
    chances = np.exp(-float(cost) * z**2)
    kinds = "values", "masks", *curator.FAMILY_LISTS
    thresholds = [open_curator(table).threshold(cost, kind) for kind in kinds]
    shown = sum(chances[10 + z >= least].sum() for least in thresholds) / chances.sum()
    assert shown <= 0.1 * 1e-7 / table.width


def test_nine_people_are_no_candidate_however_lucky_the_noise(monkeypatch):
    monkeypatch.setattr(curator, "discrete_gaussian", lambda *_: 10**6)
    holder = open_curator(pl.DataFrame({"job": ["z"] * 10 + ["b"] * 9 + ["a"] * 10}))
    assert list(holder.common_values("job", [], holder.left)) == ["a", "z"]


def test_nine_peoples_unit_is_no_candidate_and_ten_must_pass_the_threshold(monkeypatch):
    cells = [f"{n} {unit}" for unit, people in (("kg", 10), ("st", 9)) for n in range(people)]
    for luck, shown in ((10**6, ["# kg"]), (0, [])):
        monkeypatch.setattr(curator, "discrete_gaussian", lambda *_, luck=luck: luck)
        holder = open_curator(pl.DataFrame({"weight": cells}))
        assert list(holder.common_masks("weight", [], Bins(), holder.left)) == shown


def test_a_family_is_a_candidate_only_by_the_people_who_are_left_over(monkeypatch):
    monkeypatch.setattr(curator, "discrete_gaussian", lambda *_: 10**6)
    codes = ["E11.9"] * 500 + ["E11.2"] + ["I10.1", "I10.2"] * 5 + ["I21.4"] * 9
    holder = open_curator(pl.DataFrame({"x": codes}))
    assert list(holder.common_families("x", Bins(("E11.9",)), holder.left / 5)) == ["I10*"]
    with pytest.raises(KeyError):
        holder.common_families("x", Bins(), holder.left / 5)


class Replay:
    """Answers a second run as the first was answered, and notes how far its questions moved."""

    def __init__(self, monkeypatch, folder):
        self.folder, self.first, self.again, self.moves = folder, [], None, []
        for name, distance in (
            ("_noisy", lambda d: abs(d).sum()),
            ("_choose", lambda d: np.ptp(d, axis=1).sum() / 2),
        ):
            monkeypatch.setattr(Curator, name, self.answering(getattr(Curator, name), distance))

    def answering(self, honest, distance):
        def answer(holder, true, cost, step):
            given = honest(holder, true, cost, step)
            if self.again is None:
                self.first.append((true, cost, np.copy(given)))
                return given
            before, paid, given = next(self.again)
            assert (true.shape, cost) == (before.shape, paid)
            self.moves.append(distance(true - before))
            return given

        return answer

    def outputs(self, table, **options):
        stages = []
        release = sosie.synthesize(
            table, epsilon=20, seed=1, progress=lambda *stage: stages.append(stage), **options
        )
        files = [self.folder / name for name in ("out.csv", "report.html", "codebook.html")]
        release.save(*files)
        self.again = iter([(true, cost, np.copy(given)) for true, cost, given in self.first])
        said = (
            stages,
            release.notes,
            release.summary(),
            release.to_json(),
            str(release.table.dtypes),
        )
        return said, [file.read_bytes() for file in files]

    def compare(self, table, neighbour, **options):
        """The furthest that a question moved, after checking that all outputs are the same."""
        assert self.outputs(table, **options) == self.outputs(neighbour, **options)
        assert len(self.moves) == len(self.first)
        return max(self.moves)


@pytest.fixture
def replay(monkeypatch, tmp_path):
    return Replay(monkeypatch, tmp_path)


def base():
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "job": rng.choice(["maçon", "Nurse", "a, b", "two\nlines"], 900),
            "grade": rng.integers(1, 4, 900),
            "pay": rng.permutation(900) * 7 + 1_000,
            "seen": [f"{1 + i % 12:02}/{1 + i // 75:02}/2021" for i in range(900)],
        }
    )


ODD_ROWS = {
    "extreme": b"Lighthouse keeper,2.123456,-1e300,12/31/1899\n",
    "another encoding": b"ma\xe7on\x81,,\xff\0,\n",
    "short": b"Total\n",
    "long": b"nurse,1,2,3,4;5;6;7;8;9\n",
    "the header again": b"job,grade,pay,seen\n",
    "a stray quote": b'"NURSE,1,1500,01/01/2021\n',
    "a huge cell of many lines": b'"' + b"Nurse,1,1500,01/01/2021\n" * 9_000 + b'",1,1,\n',
}


@pytest.mark.parametrize("odd", ODD_ROWS.values(), ids=ODD_ROWS)
def test_one_odd_row_of_a_file_reaches_nothing_but_one_count(replay, odd):
    header, body = base().write_csv().encode().split(b"\n", 1)
    assert replay.compare(header + b"\n" + body, header + b"\n" + odd + body) == 1
    assert len(replay.first) > 25


def shaped():
    rng = np.random.default_rng(0)
    months = ("janvier", "février", "mars", "août")
    return pl.DataFrame(
        {
            "bp": [f"{a}/{b}" for a, b in rng.integers(60, 170, (900, 2))],
            "weight": [f"{n} {'kg' if n % 3 else 'lb'}" for n in rng.integers(40, 900, 900)],
            "fee": [f"CHF {n / 100:.2f}" for n in rng.integers(100, 90_000, 900)],
            "lap": [f"{a}:{b}:{c}" for a, b, c in rng.integers(10, 60, (900, 3))],
            "seen": [f"{a} {months[b % 4]} 20{b}" for a, b in rng.integers(10, 28, (900, 2))],
        }
    )


@pytest.mark.parametrize(
    "odd",
    [
        ("999/1", "7000.125 kg", "CHF 1e300", "99999:59:59.5", "1 août 1515"),
        ("120/80/60", "12 stone", "$5", "3 days 01:00:00", "3. März 2020 14:01"),
        ("120", "<40", "CHF 1.234,5", "9:30", "02/28/2020"),
        ("", "#\0 kg", "CHF", "PT1H", "31 février 2021"),
    ],
)
def test_one_odd_person_among_cells_with_a_shape_reaches_nothing_but_one_count(replay, odd):
    table = shaped()
    person = pl.DataFrame([odd], schema=table.columns, orient="row")
    assert replay.compare(table, person.vstack(table)) == 1
    assert b"(other)" not in (made := (replay.folder / "out.csv").read_bytes()) and b" lb," in made


@pytest.mark.parametrize("odd", [("E10.1", "1007"), ("E1", "1008"), ("Z99.99*", "1e300")])
def test_one_odd_code_reaches_nothing_but_one_count_of_each_answer(replay, odd):
    row = np.arange(1_200)
    table = pl.DataFrame(
        {"a": [f"E{10 + n % 20}.{n % 401}" for n in row], "b": (1_007 + row % 240 * 37).astype(str)}
    )
    person = pl.DataFrame([odd], schema=table.columns, orient="row")
    assert replay.compare(table, person.vstack(table)) == 1
    made = pl.read_csv(replay.folder / "out.csv", infer_schema=False)
    assert all(column.str.ends_with("*").mean() > 0.5 for column in made)


@pytest.mark.parametrize("name", ["illness a", "illness b", "nobody else's"])
def test_one_person_against_a_lookup_moves_one_choice_and_one_count(replay, name):
    table = diagnoses(3_000, 30)
    person = table.filter(illness="illness a").head(1).with_columns(illness=pl.lit(name))
    assert replay.compare(table, person.vstack(table)) == 1
    assert any(true.ndim == 2 and len(true) > 10 for true, _, _ in replay.first)


def test_types_and_categories_of_a_frame_reach_nothing(replay):
    table = base().to_pandas().assign(flag=lambda t: t.grade > 1)
    odd = pd.DataFrame({"job": ["Astronaut"], "grade": [None], "pay": [0.5], "flag": [["x"]]})
    frames = (
        table,
        pd.concat([odd.astype({"grade": float}), table], ignore_index=True)[table.columns],
    )
    assert replay.compare(*(f.astype({"job": "category"}) for f in frames)) == 1


def test_value_labels_and_dates_of_spss_reach_nothing(replay, tmp_path):
    table = base().select("grade", day=pl.col("pay") * 86_400 + 13_000_000_000).cast(pl.Float64)
    odd = pl.DataFrame({"grade": [7.5], "day": [1e40]})
    labels = {1: "low", 2: "middle", 3: "high"}
    files = tmp_path / "one" / "in.sav", tmp_path / "other" / "in.sav"
    for file, rows, more in zip(files, (table, odd.vstack(table)), ({}, {9: "rare"}), strict=True):
        file.parent.mkdir()
        named = {"grade": labels | more}
        pyreadstat.write_sav(
            rows, file, variable_value_labels=named, variable_format={"day": "DATE11"}
        )
    assert replay.compare(*files) == 1


def test_a_stray_cell_beside_a_sheet_reaches_nothing(replay):
    import xlsxwriter

    def workbook(*odd):
        file = io.BytesIO()
        with xlsxwriter.Workbook(file) as book:
            sheet = book.add_worksheet()
            for i, row in enumerate([base().columns, *base().rows()]):
                sheet.write_row(i, 1, row)
            sheet.write_row(901, 0, odd)
        return file.getvalue()

    assert replay.compare(workbook(), workbook("left", "Total", 1.5, "n/a", True, "right")) == 1


def cells_of(table):
    return pl.DataFrame(read_raw(table, ReadOptions()).columns).rows()


def test_a_formula_without_a_result_is_a_missing_value():
    import xlsxwriter

    with xlsxwriter.Workbook(xlsx := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"])
        sheet.write(1, 0, "x")
        sheet.write_formula(1, 1, "=1+1", None, "")
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    formula = '<table:table-cell table:formula="of:=1+1"/>'
    rows = (cell.format("a") + cell.format("b"), cell.format("x") + formula)
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(ods := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:spreadsheet><table:table table:name="s">{body}</table:table>'
            "</office:spreadsheet>",
        )
    assert cells_of(xlsx.getvalue()) == cells_of(ods.getvalue()) == [("x", "")]


@pytest.mark.parametrize(("number", "shown"), [(1e10, "[h]:mm:ss"), (-1e300, "yyyy-mm-dd")])
def test_a_date_beyond_reading_costs_its_own_row_and_no_other(number, shown):
    import xlsxwriter

    def workbook(at, merged=False):
        with xlsxwriter.Workbook(file := io.BytesIO()) as book:
            sheet = book.add_worksheet()
            sheet.write_column(2, 1, ["job", "nurse", None if merged else "clerk"])
            if merged:
                sheet.merge_range(4, 1, 5, 1, "clerk")
            sheet.write(6, 1, "cook")
            sheet.write(at, 2, number, book.add_format({"num_format": shown}))
        return file.getvalue()

    assert cells_of(workbook(4)) == [("nurse",), ("cook",)]
    for read, file in ((cells_of, workbook(2)), (cells_of, workbook(4, True)), (load, workbook(4))):
        with pytest.raises(sosie.InputError, match="a date or a duration"):
            read(file)


@pytest.mark.parametrize(
    ("make", "usual", "odd"),
    [
        (lambda v: pa.table({"a": pa.array(v, pa.decimal256(70, 2))}), Decimal("5.50"), 10**60),
        (lambda v: pd.DataFrame({"a": pd.array(v, "string[python]")}), "x", "\udc80"),
        (lambda v: b"PAR1,b\n" + b"".join(v), b"x,y\n", b"\0,\0\n"),
    ],
)
def test_an_odd_cell_changes_neither_type_nor_format(make, usual, odd):
    assert cells_of(make([usual, odd]))[:1] == cells_of(make([usual]))


def test_a_bad_byte_or_the_last_day_in_an_r_file_is_no_refusal():
    def vector(kind, items, **attributes):
        tagged = [
            struct.pack(">ii", 0x402, 1) + text(name.encode()) + texts(*values)
            for name, values in attributes.items()
        ]
        head = struct.pack(">ii", kind | 0x300 * bool(tagged), len(items))
        return head + b"".join(items + tagged) + struct.pack(">i", 254) * bool(tagged)

    def text(content):
        return struct.pack(">ii", 0x8009, len(content)) + content

    def texts(*contents):
        return vector(16, [text(content) for content in contents])

    times = [struct.pack(">d", seconds) for seconds in (1e9, 253_402_300_799)]
    columns = [texts(b"nurse", b"ma\xe7on"), vector(14, times, **{"class": [b"POSIXct"]})]
    frame = vector(19, columns, names=[b"job", b"seen"], **{"class": [b"data.frame"]})
    usual, odd = cells_of(b"X\n" + struct.pack(">iii", 2, 0x40000, 0x20300) + frame)
    assert usual[0] == "nurse" and usual[1].startswith("2001-09") and odd == ("ma\ufffdon", "")


@pytest.mark.parametrize("body", [b'Ada,x\nBob,5"\n', b"Ada,x\n"])
def test_a_stray_quote_in_the_header_draws_no_row_into_it(body):
    with pytest.raises(sosie.InputError, match="opens a quote"):
        cells_of(b'job,"height\n' + body)
    assert cells_of(b'job,"height\n(cm)"\nnurse,5\n') == [("nurse", "5")]


@pytest.mark.parametrize("other", ["sample_id", "record_id", "id"])
def test_a_key_named_after_people_comes_before_that_of_their_records(replay, other):
    keys = pl.int_range(900).alias(other), pl.int_range(900).alias("patient")
    table = base().select(*keys, pl.all())
    thrice = table.head(3).with_columns(pl.col(other) + 900, patient=pl.lit(900, pl.Int64))
    assert replay.compare(table, thrice.vstack(table)) == 1


def test_a_guessed_key_is_counted_once_however_many_rows_it_has(replay):
    table = base().with_columns(patient_id=pl.int_range(900))
    assert (
        replay.compare(
            table, table.head(300).with_columns(patient_id=pl.lit(900, pl.Int64)).vstack(table)
        )
        == 1
    )


def test_a_person_of_many_odd_rows_below_a_title_moves_each_count_once(replay):
    table = base().with_columns(patient_id=pl.int_range(900))
    header, body = table.write_csv().encode().split(b"\n", 1)
    top, odd = b"# Exported\n" + header + b"\n", b"x,1,2,3,new,more\nNurse,1,1500,,NEW \n" * 150
    assert replay.compare(top + body, top + odd + body) == 1


def test_the_mark_at_the_end_of_a_file_reads_alike_wherever_it_stands():
    assert cells_of(b"a,b\nx,y\x1a") == cells_of(b"a,b\nx,y\x1a\nv,w")[:1] == [("x", "y")]


@pytest.mark.parametrize("odd", [b"Lighthouse keeper\n", b"# x\n", b"\n", b"a,b,c,d,e,f\n"])
def test_the_first_row_does_not_decide_where_a_title_ends(replay, odd):
    header, body = base().write_csv().encode().split(b"\n", 1)
    top = b"# Exported\n" + header + b"\n"
    assert replay.compare(top + body, top + odd + body) <= 1


@pytest.mark.parametrize(("options", "most"), [({"person": "who"}, 1), ({}, 3)])
def test_a_person_with_several_rows_counts_once_only_by_their_key(replay, options, most):
    table = base().with_columns(who=pl.format("p{}", pl.int_range(900)))
    thrice = table.head(3).with_columns(who=pl.Series(["x", " X", "x "]))
    assert replay.compare(table, thrice.vstack(table), **options) == most


ODD_TEXTS = [
    *("1,234", "1.234", "3,5", "007", "$5", "(5)", "1e+05", "1e999", "∞", "<0.5", "90+", "", "\0"),
    *("03/04/2020", "4/24/20", "9:30 PM", "Mon, 15 février 2021 8h30", "01MAR2020", "04032021"),
    *("202103", "2021-7", "9999-12-31", "0000-00-00", "88 kg", "5 lb", "128/79", "20-24", "٣/٤"),
    *("31:07:45", "-99999 days 99999:59", "PT1H45M", "P", "2021-Q3", "48.857, 2.352", "9" * 400),
]
MASKS = [["# kg"], ["# kg", "# lb"], ["#/#"], ["#:#:#"], ["PT#H#M"], ["2000-Q#"], ["#.#0, #.#0"]]


@pytest.fixture(scope="module")
def shapes():
    found = [shape_of_masks(dict.fromkeys(masks, 1))[0] for masks in MASKS]
    assert len(set(found) - {None}) == len(MASKS)
    return found


def readings(texts, shapes):
    """All that the curator ever makes of each text."""
    texts = Texts(texts)
    pieces = [texts.unmarked, *(piece for shape in shapes for piece in texts.cut(shape))]
    return [
        texts.ballots((*DATES, NUMBER)),
        masks_of(texts).to_list(),
        month_words(texts.texts).to_list(),
        *(texts.values(Notation(f, 1, way)) for f in (*DATES, NUMBER) for way in (False, True)),
        *(piece.texts.to_list() for piece in pieces),
        *(piece.ballots([NUMBER]) for piece in pieces),
        *(piece.values(Notation(NUMBER)) for piece in pieces),
    ]


def check_alone(texts, shapes):
    together = readings(texts, shapes)
    for i, text in enumerate(texts):
        np.testing.assert_equal([r[i] for r in together], [r[0] for r in readings([text], shapes)])


def test_no_odd_cell_bears_on_how_another_is_read(shapes):
    check_alone(ODD_TEXTS, shapes)
    assert not any(map(len, readings([], shapes)))


@settings(max_examples=8)
@given(
    st.lists(
        st.from_regex(r"[-0-9.,:/ eTPHk]{0,12}", fullmatch=True) | st.text(max_size=4),
        min_size=2,
        max_size=3,
    )
)
def test_no_cell_bears_on_how_another_is_read(shapes, texts):
    check_alone(texts, shapes)


@settings(max_examples=60)
@given(st.binary(max_size=12) | st.text('a",; \0', max_size=12).map(str.encode), st.integers(0, 3))
def test_a_line_of_any_bytes_adds_one_row_at_most_and_changes_no_other(line, at):
    rows = [b'1,"x, y"\n', b'2,"one\ntwo"\n', "3,é\n".encode()]
    line = line.replace(b"\n", b"").replace(b"\r", b"") + b"\n"
    before, after = (
        pl.DataFrame(read_raw(b"".join([b"a,b\n", *body]), ReadOptions()).columns).rows()
        for body in (rows, [*rows[:at], line, *rows[at:]])
    )
    assert before in (after, after[:at] + after[at + 1 :])
