"""Each attack catches a leak of its own kind, and clears fresh people."""

import numpy as np
import polars as pl
import pytest
from made_up import people, synthetic

import sosie

REAL, HOLDOUT, FRESH = (people(1500, seed) for seed in range(3))
NUMBERS = ["age", "height", "weight", "income", "pressure"]


def audited(release, real=REAL, holdout=HOLDOUT):
    return sosie.audit(real, release, holdout=holdout, seed=0).to_dict()


def failed(release, **tables):
    figures = audited(release, **tables)
    names = {n for n, found in figures["privacy"].items() if found and found["verdict"] == "fail"}
    assert (figures["verdict"] == "fail") == bool(names)
    return names


def noisy(table, share=0.03):
    rng = np.random.default_rng(0)
    return table.with_columns(
        table[name] + rng.normal(0, share * table[name].std(), len(table)) for name in NUMBERS
    )


def test_fresh_people_are_cleared_and_enough_of_them_pass():
    assert failed(FRESH) == set()
    real, holdout, fresh = (people(8000, seed) for seed in range(3))
    assert audited(fresh, real, holdout)["verdict"] == "pass"


def test_a_copy_fails_everything():
    assert failed(REAL) >= {"membership", "singling_out", "linkability", "inference", "copies"}


@pytest.mark.parametrize("holdout", [HOLDOUT, HOLDOUT.head(20), None])
class TestCopies:
    def test_with_small_noise(self, holdout):
        assert "near_copies" in failed(noisy(REAL), holdout=holdout)

    def test_five_percent_among_fresh_people(self, holdout):
        assert "copies" in failed(pl.concat([FRESH[75:], REAL[:75]]), holdout=holdout)

    def test_five_percent_with_noise(self, holdout):
        mixed = noisy(pl.concat([FRESH[75:], REAL[:75]]), 0.02)
        assert "near_copies" in failed(mixed, holdout=holdout)


def test_one_copy_of_a_person_whom_nobody_resembles_is_enough():
    real, holdout, fresh = (
        t.hstack(people(1500, 9 + i).select(pl.all().name.suffix("2")))
        for i, t in enumerate((REAL, HOLDOUT, FRESH))
    )
    assert failed(pl.concat([fresh, real[:1]]), real=real, holdout=holdout) == {"blatant_copies"}


def test_without_a_holdout_nothing_passes():
    figures = audited(FRESH, holdout=None)
    assert (figures["verdict"], figures["privacy"]["membership"]) == ("unclear", None)
    assert "--holdout" in figures["reasons"][0]


def test_classic_at_k_3_shows_its_members():
    assert "membership" in failed(synthetic(REAL, method="classic", k=3))


def with_balance(table, seed):
    return table.with_columns(balance=np.random.default_rng(seed).normal(0, 1e4, 1500).round(2))


def test_real_values_in_fresh_rows_single_people_out():
    real, holdout = with_balance(REAL, 0), with_balance(HOLDOUT, 1)
    figures = audited(with_balance(FRESH, 0), real, holdout)["privacy"]
    assert (figures["singling_out"]["verdict"], figures["membership"]["verdict"]) == ("fail",) * 2
    assert figures["rare_values"]["columns"] == ["balance"]
    assert figures["copies"]["found"] == 0


def test_blurred_rows_link_the_halves_of_a_record():
    assert "linkability" in failed(noisy(REAL, 0.1))


def test_a_secret_beside_blurred_rows_is_inferred():
    real, holdout = (
        t.with_columns(secret=np.random.default_rng(i).choice(list("abcdefgh"), 1500))
        for i, t in enumerate((REAL, HOLDOUT))
    )
    found = audited(noisy(real, 0.2), real, holdout)["privacy"]["inference"]
    assert (found["verdict"], found["strongest"]) == ("fail", "secret")


def test_members_rare_labels_are_caught():
    def with_jobs(table, tag):
        return table.with_columns(
            table["job"].clone().scatter(range(15), [f"{tag}{i}" for i in range(15)])
        )

    tables = {"real": with_jobs(REAL, "lion tamer "), "holdout": with_jobs(HOLDOUT, "bishop ")}
    assert failed(with_jobs(FRESH, "lion tamer "), **tables) == {"rare_labels"}
    assert failed(with_jobs(FRESH, "diver "), **tables) == set()
    assert failed(with_jobs(FRESH, "lion tamer "), real=tables["real"], holdout=None) == {
        "rare_labels"
    }
