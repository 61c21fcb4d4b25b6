"""Several syntheses are one release: one fit, one guard against copies, one audit and one file."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hospital import hospital
from made_up import people

import sosie
from sosie.attacks.evidence import population_of
from sosie.options import silent
from sosie.release import cross_validation
from sosie.release.job import Job
from sosie.synthesis.avatar import Trees
from sosie.synthesis.pool import Calibrated
from sosie.table import load

REAL = people(300)


def several(table=REAL, count=3, **options):
    return sosie.synthesize(table, syntheses=count, audit=False, **options)


@pytest.mark.parametrize("given", [REAL, REAL.to_pandas(), REAL.to_arrow()], ids=type)
def test_the_tables_are_numbered(given):
    made = pl.DataFrame(several(given, rows=100).table)
    assert made.columns == ["synthesis", *REAL.columns]
    assert made["synthesis"].to_list() == [1] * 100 + [2] * 100 + [3] * 100
    assert not made.drop("synthesis").is_duplicated().any()


def test_a_taken_name_is_left_alone_and_the_codebook_has_the_rule(tmp_path):
    release = several(REAL.rename({"job": "Synthesis"}))
    for suffix in ("csv", "xlsx", "parquet", "rds", "sav", "dta"):
        release.save(path := tmp_path / f"made.{suffix}")
        read = load(path, sosie.ReadOptions()).table
        assert {"synthesis_2", "Synthesis"} <= {*read.names} and read.rows == 900
    release.save(path, codebook=tmp_path / "codebook.html")
    assert "each value of <code>synthesis_2</code>" in (tmp_path / "codebook.html").read_text()
    assert "3 tables of 300" in release.summary()


def test_each_has_the_shares_and_its_own_pairs():
    made = several(share="smoker = 'yes': 0.6", rows=100).table
    assert made.filter(smoker="yes")["synthesis"].value_counts()["count"].to_list() == [60] * 3
    pairs = several(method="avatar").pairs.reshape(3, -1)
    assert all(len(np.unique(own)) > 290 for own in pairs)


def test_linked_tables_agree_on_each_persons_synthesis():
    first, *others = several(hospital(100), 2).table.values()
    key = first.columns[1]
    assert first[key].is_unique().all() and first["synthesis"].to_list() == [1] * 100 + [2] * 100
    assert all(table["synthesis"].unique().sort().to_list() == [1, 2] for table in others)
    assert others[0].join(first, on=[key, "synthesis"], how="anti").is_empty()


def test_the_mean_of_many_keeps_the_blur():
    """Separate fits, whose mean closes in on the real share, are the planted leak."""
    rng, wards = np.random.default_rng(), [f"ward {n % 20}" for n in range(600)]
    real = load(people(600).select("age", ward=pl.Series(wards))).table
    counts = np.bincount(real.values[1].astype(int))

    def error(tables):
        return np.bincount(np.hstack([t.values[1] for t in tables]).astype(int)) / 12 - counts

    def made(count):
        return Trees(20, syntheses=count).fit(real, rng).sample(600, rng).table

    together = np.std([error([made(12)]) for _ in range(4)])
    assert together > 1 and together > 1.5 * np.std(error([made(1) for _ in range(12)]))


def test_members_are_matched_in_all_tables_together_as_often_as_others():
    """Copies that are forbidden table by table would leave a hole at each member."""
    everybody = load(people(3000).select("age", "sex", "height", "job", "smoker")).table
    members, others = everybody.take(np.arange(1000)), everybody.take(np.arange(1000, 3000))
    rng = np.random.default_rng()
    fitted = Trees(20).fit(members, rng)

    def matched(tables):
        made = {tuple(row) for each in tables for row in each.table.values.T}
        return (np.mean([tuple(x) in made for x in t.values.T]) for t in (members, others))

    inside, outside = matched([replace(fitted, syntheses=20).sample(100, rng)])
    assert 0.65 * outside < inside < 1.7 * outside
    inside, outside = matched(fitted.sample(100, rng) for _ in range(20))
    assert inside < 0.65 * outside


def test_the_audit_attacks_all_tables_together(monkeypatch):
    monkeypatch.setattr(cross_validation, "MAX_TRIALS", 5)
    real, rng = load(REAL).table, np.random.default_rng()
    method = Trees(20, syntheses=3)
    stage, sizes = cross_validation.start_game, set()

    def watched(people, is_member, made, rng):
        sizes.add(made.rows)
        return stage(people, is_member, made, rng)

    monkeypatch.setattr(cross_validation, "start_game", watched)
    folds = cross_validation.CrossValidation(population_of(real, rng), [], method, 300, rng, silent)
    folds.evidence(lambda *_: True)
    assert sizes == {3 * 240}


def test_copies_in_the_last_table_alone_withhold_them_all(monkeypatch):
    monkeypatch.setattr(cross_validation, "MAX_TRIALS", 5)
    monkeypatch.setattr("sosie.release.choose_k.ladder", lambda method, people: [method])
    sample = Calibrated.sample

    def leaky(self, rows, rng):
        made = sample(self, rows, rng)
        made.table.values[:, -50:] = self.generator.originals[0][0].values[:, :50]
        return made

    monkeypatch.setattr(Calibrated, "sample", leaky)
    monkeypatch.setattr(Trees, "is_guarded", False)
    with pytest.raises(sosie.AuditFailedError, match="Real people's rows"):
        sosie.synthesize(REAL, syntheses=2)


def test_the_rule_for_combining_covers_the_truth():
    def fit(table):
        x = np.c_[np.ones(len(table)), table["age"] - 50, table["sex"] == "M"]
        y = table.select("pressure", "height", "weight", pl.col("income").log()).to_numpy()
        found, squares, *_ = np.linalg.lstsq(x, y)
        return found, np.sqrt(np.outer(np.linalg.inv(x.T @ x).diagonal(), squares / (len(x) - 3)))

    truth, covered = fit(people(400_000, 999))[0], []
    for seed in range(25):
        real = people(400, seed).drop("job", "smoker")
        release = several(real, 3, schema={"rules": []})
        estimates, errors = np.mean([*map(fit, release.table.partition_by("synthesis"))], axis=0)
        factor = release.to_dict()["standard_error_factor"]
        covered.append(np.abs(estimates - truth) < 1.96 * factor * errors)
    assert np.mean(covered) >= 0.93


@pytest.mark.parametrize(
    "options", [{"count": 0}, {"count": 2.5}, {"count": 51}, {"epsilon": 1}, {"method": "classic"}]
)
def test_refusals_speak_of_syntheses(options):
    with pytest.raises(sosie.InputError, match="syntheses"):
        several(**options)


def test_blocks_are_refused(tmp_path):
    REAL.write_csv(real := tmp_path / "real.csv")
    with pytest.raises(sosie.InputError, match="drop --syntheses"):
        sosie.synthesize_file(real, tmp_path / "made.csv", syntheses=2, scratch=tmp_path)


def test_offered_commands_keep_the_syntheses():
    assert Job("in.csv", syntheses=5).words() == ("--syntheses", "5")
