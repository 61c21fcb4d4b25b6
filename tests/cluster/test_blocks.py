import errno
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from made_up import people, visits

import sosie

c = pl.col
REAL = people(6000)


@pytest.fixture
def in_blocks(cluster, tmp_path):
    """Synthesize in blocks of about 1,000 rows, and check that no scratch file is left."""
    (scratch := tmp_path / "scratch").mkdir()

    def run(table, output="out.parquet", **options):
        source = table if isinstance(table, Path) else tmp_path / "in.csv"
        if source is not table:
            table.write_csv(source)
        settings = {"seed": 0, "audit": False, "block_cells": 4000} | options
        try:
            result = sosie.synthesize_file(
                source, tmp_path / output, scheduler=cluster.address, scratch=scratch, **settings
            )
        finally:
            assert not list(scratch.iterdir())
        return result, (pl.read_parquet if "parquet" in output else pl.read_csv)(tmp_path / output)

    return run


def test_a_seed_gives_one_table_on_one_worker_or_two_or_with_one_killed(in_blocks, cluster):
    _, first = in_blocks(REAL)
    assert (first.shape, first.columns) == (REAL.shape, REAL.columns)

    def kill_midway(stage, done, total):
        if (stage, done) == ("Synthesizing blocks", 1):
            cluster.kill_one()

    assert in_blocks(REAL, progress=kill_midway)[1].equals(first)
    assert len(cluster.workers) == 1
    assert in_blocks(REAL)[1].equals(first)
    assert not in_blocks(REAL, seed=1)[1].equals(first)


def test_a_sorted_file_loses_nothing_and_comes_out_unsorted(in_blocks):
    made = in_blocks(REAL.sort("age"), "out.csv", rows=5000)[1]
    true, found = (np.corrcoef(t.select(pl.selectors.numeric()).to_numpy().T) for t in (REAL, made))
    assert len(made) == 5000
    assert np.abs(found - true).max() < 0.06
    assert abs(np.corrcoef(made["age"], np.arange(5000))[0, 1]) < 0.05


def test_labels_are_rare_or_common_by_the_whole_table(in_blocks):
    jobs = REAL["job"].clone().scatter(range(42), ["diver"] * 24 + ["Bishop"] * 9 + ["pilot"] * 9)
    result, made = in_blocks(REAL.with_columns(jobs))
    assert set(made["job"]) == {*REAL["job"], "diver", "(other)"}
    assert [(n.code, "about 20 rows" in n) for n in result.notes if n.column == "job"] == [
        ("pooled", True)
    ]


def test_unique_people_are_matched_by_chance_and_no_outlier_shows(in_blocks):
    real, unseen = map(pl.DataFrame, np.random.default_rng(0).integers(12, size=(2, 6000, 4)))
    real[5, 0] = 10**6
    made = in_blocks(real)[1]
    groups = real.filter(real.is_unique()), unseen.join(real, on=real.columns, how="anti")
    members, others = (len(g.join(made, on=real.columns, how="semi")) / len(g) for g in groups)
    assert others > 0.2
    assert members == pytest.approx(others, abs=0.03)
    assert made[:, 0].max() == 11


def test_numbers_and_pairs_are_rare_or_common_by_the_whole_table(in_blocks):
    row = np.arange(6000)
    can = (REAL["sex"] == "F").to_numpy()
    some = np.flatnonzero(~can)[:24]
    real = REAL.select("sex", "age").with_columns(
        died=(row < 24) * 1,
        claim=np.where(row % 250 == 0, 1000 + 37 * row, 0),
        lone=(can & (row % 9 == 0) | (row == some[0])) * 1,
    )
    made = in_blocks(real)[1]
    assert 12 <= made["died"].sum() <= 40
    assert 12 <= (made["claim"] > 0).sum() <= 40
    assert made.filter(sex="M", lone=1).is_empty()


def test_people_who_repeat_are_found_across_blocks(in_blocks):
    def with_ids(different):
        return REAL.with_columns(patient_id=pl.Series([f"P{i % different}" for i in range(6000)]))

    result, made = in_blocks(with_ids(5700))
    assert made.shape == (5700, 8)
    assert any("dropped 300 rows" in note for note in result.notes)
    with pytest.raises(sosie.InputError, match="patient_id"):
        in_blocks(with_ids(5000))


def test_people_who_repeat_without_a_key_are_found_across_blocks(in_blocks):
    with pytest.raises(sosie.InputError, match=r"People repeat.*'income'"):
        in_blocks(visits(6000, 2).drop("who"))


@pytest.mark.parametrize("rows", [20, 200])
def test_one_person_with_many_rows_is_found_across_blocks(in_blocks, rows):
    own = REAL.head(1).with_columns(job=pl.lit("pope"))[[0] * rows]
    result, made = in_blocks(pl.concat([REAL, own.with_columns(REAL["pressure"].head(rows))]))
    assert "pope" not in made["job"]
    assert made.height in (5999, 6000)
    (note,) = (note for note in result.notes if note.code == "people_repeat")
    assert not any(character.isdigit() for character in note)


def test_a_folder_of_parquet_keeps_its_types_and_rules_and_is_audited(
    in_blocks, tmp_path, monkeypatch
):
    monkeypatch.setattr("sosie.cluster.scan.SAMPLE_ROWS", 600)
    ranked = c("job").cast(pl.Enum(REAL["job"].unique().sort(descending=True)))
    real = REAL.with_columns(c("sex").cast(pl.Categorical), ranked, total=c("age") + c("pressure"))
    (folder := tmp_path / "parts").mkdir()
    for i, part in enumerate(real.iter_slices(2500)):
        part.write_parquet(folder / f"{i}.parquet")
    files = {"json": tmp_path / "f.json", "report": tmp_path / "r.html"}
    files["codebook"] = tmp_path / "c.html"
    made = in_blocks(folder, audit=True, context="internal", **files)[1]
    assert made.schema == real.schema
    assert "Synthetic" in pl.read_parquet_metadata(tmp_path / "out.parquet")["comment"]
    assert made.filter(c("total") != c("age") + c("pressure")).is_empty()
    assert json.loads(files["json"].read_text())["rows"] == 6000
    assert "random sample of about 600 of the 6,000" in files["report"].read_text()
    for words in ("a random sample of the synthetic rows", "nurse", "standard errors by 1.4"):
        assert words in files["codebook"].read_text()


def test_a_file_as_people_save_it_keeps_its_dialect_and_names_a_bad_line(in_blocks, tmp_path):
    text = "Extract\n\n" + REAL.with_columns(job="é\n" + c("job")).write_csv(
        separator=";", decimal_comma=True
    )
    (path := tmp_path / "french.csv").write_text(text, encoding="utf-16", newline="\r\n")
    in_blocks(path, "out.parquet")
    assert set(pl.read_parquet(tmp_path / "out.parquet")["job"]) == {
        f"é\n{job}" for job in REAL["job"]
    }
    path.write_text(text + "1;2\n" + text.split("\n", 3)[3] * 8)
    with pytest.raises(sosie.InputError, match="Line 12004 has 2 cells"):
        in_blocks(path)


def test_a_failed_audit_or_a_full_disk_leaves_no_output(in_blocks, tmp_path, monkeypatch):
    with pytest.raises(sosie.AuditFailedError):
        in_blocks(REAL, method="classic", k=3, audit=True)

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    for where in ("sosie.cluster.engine.shutil.copyfileobj", "sosie.outputs.os.fsync"):
        with monkeypatch.context() as patch, pytest.raises(sosie.InputError, match="No space left"):
            patch.setattr(where, full)
            in_blocks(REAL, "out.csv")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "scratch"]


@pytest.mark.parametrize("stop", [None, signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_local_workers_keep_real_rows_private_and_remove_them_even_when_stopped(tmp_path, stop):
    REAL.write_csv(tmp_path / "in.csv")
    (scratch := tmp_path / "scratch").mkdir()
    words = "-m sosie synthesize in.csv -o out.csv --scratch scratch --no-audit"
    with subprocess.Popen(
        [sys.executable, *words.split()],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as run:
        while not (spilled := list(scratch.glob("*/lines-0"))):
            assert run.poll() is None
            time.sleep(0.01)
        assert [path.stat().st_mode & 0o077 for path in (spilled[0], spilled[0].parent)] == [0, 0]
        if stop:
            # A terminal signals the workers too.
            (os.kill if stop is signal.SIGTERM else os.killpg)(run.pid, stop)
        errors = run.communicate(timeout=120)[1]
    assert (run.returncode, "Traceback" in errors) == (128 + stop if stop else 0, False), errors
    assert not list(scratch.iterdir())
    assert (tmp_path / "out.csv").exists() == (stop is None)


def test_wrong_documents_are_refused_before_any_work(tmp_path):
    (schema := tmp_path / "schema.toml").write_text("version = 1")
    files = tmp_path / "never read.csv", tmp_path / "out.csv"
    with pytest.raises(sosie.InputError, match="also an input"):
        sosie.synthesize_file(*files, schema=schema, json=schema)
    with pytest.raises(sosie.InputError, match="audit=True"):
        sosie.synthesize_file(*files, audit=False, report=tmp_path / "r.html")


def test_a_row_of_units_in_parquet_is_refused(in_blocks, tmp_path):
    real = REAL.select(c("age", "pressure").cast(pl.String))
    pl.DataFrame({"age": ["years"], "pressure": ["mmHg"]}).vstack(real).write_parquet(
        path := tmp_path / "in.parquet"
    )
    with pytest.raises(sosie.InputError, match="looks like units"):
        in_blocks(path)
