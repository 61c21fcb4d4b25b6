import gzip
import time
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
import rdata
from written import saved, texts

import sosie
from sosie.errors import InputError
from sosie.table import encode, load, to_frame
from sosie.table.columns import limits
from sosie.table.files import rds_read, rds_write
from sosie.table.files.variables import YEARS_1_TO_9999

SAMPLES = Path(__file__).with_name("samples")
VISITS = {
    "arm": ["placebo", "dose", None, "dose"],
    "pain": ["severe", "mild", "none", None],
    "day": ["1931-05-06", None, "2020-02-29", "2021-03-01"],
    "seen": ["2021-01-15 08:30:00", "2021-07-15 08:30:00", None, "2021-07-16 23:00:00"],
    "smokes": ["true", None, "false", "true"],
    "children": ["0", "2", None, "1"],
    "weight": ["70.5", None, None, "81.25"],
    "town": ["Orléans", "Łódź", None, "NA"],
    "stay": ["1", "2.5", None, "4"],
}


def as_r_holds_it(path):
    """Each column's values and attributes, and the attributes of the frame."""

    def attributes(node):
        found, pair = {}, node.attributes
        while pair and pair.tag:
            name = (pair.tag.referenced_object or pair.tag).value.value.decode()
            found[name], pair = values(pair.value[0]), pair.value[1]
        return found

    def values(node):
        if isinstance(node.value, tuple):
            return "a pointer"
        if isinstance(node.value, list):
            return [text.value and text.value.decode(errors="replace") for text in node.value]
        return np.ma.masked_invalid(node.value).tolist(), node.info.type.name

    frame = rdata.parser.parse_file(path).object
    about = attributes(frame)
    columns = [(values(column), attributes(column)) for column in frame.value]
    return dict(zip(about["names"], columns, strict=True)), about


def rewritten(name, folder):
    source = load(SAMPLES / name)
    return saved(source.table, source.form, folder / "o.rds")


@pytest.mark.parametrize("name", ["gzip", "bzip2", "xz", "version-2"])
def test_a_data_frame_is_read_as_r_shows_it(name):
    assert texts(SAMPLES / f"{name}.rds") == VISITS


def test_columns_are_written_as_r_wrote_them(tmp_path):
    path = rewritten("gzip.rds", tmp_path)
    (ours, about), (theirs, _) = as_r_holds_it(path), as_r_holds_it(SAMPLES / "gzip.rds")
    for name in VISITS.keys() - {"arm", "town"}:
        assert ours[name] == theirs[name], name
    assert ours["arm"][1] == {"levels": ["placebo", "dose"], "class": ["factor"]}
    assert about["row.names"] == ([None, -4], "INT")
    assert texts(path) == VISITS
    content = gzip.decompress(path.read_bytes())
    assert b"SECRET" not in content
    assert content.count(bytes.fromhex("7ff00000000007a2")) == 5, "a missing double is NA, not NaN"


def test_columns_saved_as_recipes():
    assert texts(SAMPLES / "recipes.rds") == {
        "up": ["1", "2", "3", "4"],
        "down": ["4", "3", "2", "1"],
        "text": ["0.5", None, "2", "100000"],
        "sorted": ["1", "2", "3", "4"],
        "scaled": ["0", "0.5", "1", "1.5"],
    }


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="The zone cannot be set on Windows.")
def test_a_data_table_with_times_on_the_local_clock(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5")
        time.tzset()
        path = rewritten("data-table.rds", tmp_path)
    time.tzset()
    assert texts(path) == {
        "day": ["2020-01-02", "2020-01-03"],
        "hour": ["08:30:00", "17:00:00"],
        "local": ["1969-12-31 19:00:00", "1969-12-31 20:00:00"],
    }
    assert as_r_holds_it(path)[1]["class"] == ["data.table", "data.frame"]


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_local_times_of_any_year_are_read_as_r_shows_them(monkeypatch, platform):
    """Lisbon had the time of Paris from 1967 to 1976. Windows has no `localtime` before 1970."""
    shown = [
        datetime(year, month, 1) for year, month in ((1965, 7), (1968, 1), (2020, 1), (2020, 7))
    ]
    lisbon = ZoneInfo("Europe/Lisbon")
    seconds = [moment.replace(tzinfo=lisbon).timestamp() for moment in shown]
    about = {"class": rds_write._texts("POSIXct", "POSIXt"), "tzone": rds_write._texts("")}
    born = rds_write._vector(pl.Series([*seconds, None, *map(float, YEARS_1_TO_9999)]), about)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", lisbon.key if platform == "linux" else "UTC")
        time.tzset()
        patch.setattr("tzlocal.get_localzone", lambda: lisbon)
        patch.setattr(rds_read, "sys", SimpleNamespace(platform=platform))
        read = rds_read._variable("born", rds_read._Vector(born, "utf-8"), raw=True)
    time.tzset()
    assert read.series.to_list() == [*shown, None, None, None]


def test_a_tibble_from_haven_keeps_its_codes_and_labels(tmp_path):
    path = rewritten("tibble.rds", tmp_path)
    assert texts(path)["job"][:2] == ["clerk", "nurse"]
    columns, about = as_r_holds_it(path)
    assert about["class"] == ["tbl_df", "tbl", "data.frame"]
    assert columns["job"][0][0][:2] == [20, 10]
    assert columns["job"][1]["label"] == ["Main job"]
    assert columns["hour"] == as_r_holds_it(SAMPLES / "tibble.rds")[0]["hour"]
    assert b"SECRET" not in gzip.decompress(path.read_bytes())


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("workspace.RData", "workspace.*saveRDS"),
        ("ascii.rds", "without ascii"),
        ("list.rds", "no data frame"),
        ("model.rds", "no data frame"),
        ("matrix-column.rds", "Column 'b'"),
        ("list-column.rds", "Column 'b'"),
        ("long.rds", "unpacks to over"),
    ],
)
def test_other_objects_are_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        load(SAMPLES / name)


def test_the_limit_holds_while_unpacking(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to over"):
        load(gzip.compress(b"X\n\0\0\0\3" + bytes(20_000)))


def test_a_damaged_file_is_read_or_refused_in_words():
    content, rng = (SAMPLES / "version-2.rds").read_bytes(), np.random.default_rng(0)
    refused = 0
    for at in rng.integers(6, len(content), size=40):
        with pytest.raises(InputError, match="damaged"):
            load(content[:at])
        try:
            load(content[:at] + rng.bytes(1) + content[at + 1 :])
        except InputError as error:
            refused += "SECRET" not in str(error)
    assert refused


def test_numbers_that_r_has_no_type_for(tmp_path):
    frame = pl.DataFrame(
        {
            "large": [2**31, -(2**31)] * 2,
            "single": pl.Series([0.1, None] * 2, dtype=pl.Float32),
            "instant": [datetime(2020, 1, 1, 0, 0, 0, 123456, UTC), None] * 2,
            "nothing": [None] * 4,
        }
    )
    source = load(frame)
    assert texts(saved(source.table, source.form, tmp_path / "o.rds")) == texts(frame)


def test_a_release_lists_no_hidden_level_and_says_what_it_is(tmp_path):
    rng, levels = np.random.default_rng(0), ["low", "SECRET", "mid", "high"]
    pain = ["SECRET", *rng.choice(["low", "mid", "high"], 119)]
    frame = pd.DataFrame({"pain": pd.Categorical(pain, levels, ordered=True)})
    source = load(frame.assign(age=rng.integers(18, 90, 120)))
    path = saved(source.table, source.form, tmp_path / "in.rds")
    sosie.synthesize_file(path, output := tmp_path / "out.rds", seed=0, audit=False)
    columns, about = as_r_holds_it(output)
    assert columns["pain"][1] == {"levels": ["low", "mid", "high"], "class": ["ordered", "factor"]}
    assert about["comment"] == ["Synthetic data made by sosie, not records of real people."]


@pytest.mark.parametrize("suffix", [".rds", ".parquet", ".sav", ".dta"])
def test_the_order_of_levels_survives_other_formats(tmp_path, suffix):
    source = load(SAMPLES / "gzip.rds")
    source = load(encode(source.table, source.form, Path(f"o{suffix}")))
    columns, _ = as_r_holds_it(saved(source.table, source.form, tmp_path / "o.rds"))
    assert columns["arm"][1] == {"levels": ["placebo", "dose"], "class": ["factor"]}
    assert columns["pain"][1]["levels"] == ["none", "mild", "severe"]
    # Stata has no mark for a ranking.
    assert ("ordered" in columns["pain"][1]["class"]) == (suffix != ".dta")


@pytest.mark.parametrize("order", ["as met", "as met and ranked", "chosen"])
def test_levels_do_not_spell_out_the_first_row(order):
    rng, labels = np.random.default_rng(0), list("hgfedcba")
    drawn = {name: rng.choice(labels, 200) for name in ("job", "town", "faith")}
    levels = {n: labels if order == "chosen" else list(pd.unique(c)) for n, c in drawn.items()}
    ranked = "ranked" in order
    source = load(pd.DataFrame({n: pd.Categorical(drawn[n], levels[n], ranked) for n in drawn}))
    for name, column in to_frame(source.table, source.form).items():
        assert list(column.cat.categories) == (
            sorted(labels) if order == "as met" else levels[name]
        )
    assert len(source.notes) == 3 * (order == "as met")
