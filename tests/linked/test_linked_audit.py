"""The audit of histories, which counts people."""

import numpy as np
import polars as pl
import pytest
from hospital import hospital, visits
from polars import col as c

import sosie
from sosie.attacks.evidence import search_release, with_holdout
from sosie.attacks.verdict import judge
from sosie.fidelity.faults import Damage
from sosie.options import Context
from sosie.synthesis.method import Synthetic
from sosie.synthesis.pool import Calibrated
from sosie.table import ReadOptions
from sosie.table.columns.choices import Choices
from sosie.table.linked.source import load_people

REAL, HOLDOUT, FRESH = (visits(200, seed, 10_000 * (seed + 1)) for seed in range(3))


def audited(release, holdout=HOLDOUT):
    rekeyed = release.with_columns(patient_id="S" + c("patient_id").cast(str))
    return sosie.audit(REAL, rekeyed, holdout=holdout, seed=0)


def failed(audit):
    found = {**audit.privacy.attacks, **audit.privacy.checks}
    return {name for name, each in found.items() if each and each.verdict == "fail"}


def test_whole_people_copied_with_noise_fail():
    noise = np.random.default_rng(0).normal(size=(2, len(REAL)))
    copied = REAL.with_columns(
        c("height") + 0.5, c("weight") + 1.5 * noise[0], c("marker") + 0.5 * noise[1]
    )
    audit = audited(copied)
    assert "membership" in failed(audit)
    assert audit.privacy.attacks["membership"].estimate.value > 0.9


def test_fresh_people_do_not_fail_and_the_report_draws_their_histories():
    audit = audited(FRESH)
    assert failed(audit) == set()
    page = audit.to_html()
    assert "Mean of weight against day" in page
    assert "rows in table <small>for each person" in page


def test_fresh_people_fail_at_most_5_times_in_100():
    everybody, failures = load_people(visits(2000), ReadOptions(), Choices()).table, 0
    for rng in map(np.random.default_rng, range(120)):
        real, unused, fresh = map(everybody.take, rng.choice(2000, (3, 40), replace=False))
        found = with_holdout(real, unused, fresh, rng), search_release(real, fresh, rng, unused)
        failures += judge(found, Context.OPEN, 0).verdict == "fail"
    assert failures <= 0.05 * 120


@pytest.mark.parametrize("is_leaked", [True, False])
def test_the_longest_histories_are_not_exposed_behind_a_good_average(is_leaked):
    """One person in twenty has ten times the rows, and only their rows come out, with noise."""

    def with_long(seed, source):
        table = visits(600, seed, 10_000 * (seed + 1))
        rng, rows = np.random.default_rng(source), pl.DataFrame({"n": range(50)})
        long = table.unique("patient_id", maintain_order=True).head(30).join(rows, how="cross")
        level = rng.normal(size=(2, 30)).repeat(50, axis=1)
        noise = np.random.default_rng(seed + 9).normal(size=(2, len(long)))
        long = long.with_columns(
            day=15 * c("n") + rng.integers(0, 10, len(long)),
            weight=pl.Series(75 + 12 * level[0] + rng.normal(0, 2, len(long)) + noise[0] / 2).round(
                1
            ),
            marker=pl.Series(
                np.exp(2 + 0.6 * level[1] + rng.normal(0, 0.2, len(long)) + noise[1] / 20)
            ).round(2),
        )
        return pl.concat([long.drop("n"), table.join(long, on="patient_id", how="anti")])

    release = with_long(2, 0 if is_leaked else 2)
    audit = sosie.audit(with_long(0, 0), release, holdout=with_long(1, 1), seed=0)
    assert audit.privacy.attacks["membership"].estimate.value < 0.56
    assert ("exposed" in failed(audit)) == is_leaked


def test_real_rows_dealt_to_other_people_fail():
    """No profile is a real one, so only the attack on rows can tell."""
    rows = REAL.select("day", "weight", "marker", "state").sample(fraction=1, shuffle=True, seed=0)
    dealt = REAL.select("patient_id", "sex", c("height") + 0.3).with_columns(rows)
    found = audited(dealt).privacy.attacks["membership"]
    assert (found.verdict, found.strongest) == ("fail", "values at their times")


def test_histories_copied_under_other_people_are_found_without_a_holdout():
    theirs = REAL.filter(c("patient_id") < 10_000 + 7 * 25).with_columns(c("height") + 11)
    assert "copies" in failed(audited(pl.concat([FRESH, theirs]), None))


def test_a_label_of_many_rows_and_one_person_is_never_passed():
    def marked(table, key):
        own = pl.when(c("patient_id") == key).then(pl.lit("odd")).otherwise("state")
        table = pl.concat([table, *[table.filter(c("patient_id") == key)] * 10])
        return table.with_columns(state=own)

    audit = sosie.audit(
        marked(REAL, 10_000), marked(FRESH, 30_000), holdout=HOLDOUT, context="internal", seed=0
    )
    assert audit.verdict != "pass"
    assert "state" in audit.privacy.columns


def test_real_keys_fail():
    assert "identifiers" in failed(sosie.audit(REAL, FRESH.with_columns(c("patient_id") - 20_000)))


def test_a_synthesis_that_copies_its_people_is_withheld(monkeypatch):
    def copies(self, rows, rng):
        real = self.generator.real
        return Synthetic(real.take(np.resize(rng.permutation(real.rows), rows)), None)

    monkeypatch.setattr(Calibrated, "sample", copies)
    monkeypatch.setattr("sosie.release.cross_validation.BUDGET", 1)
    with pytest.raises(sosie.AuditFailedError):
        sosie.synthesize(visits(100), k=20, seed=0)


def test_linked_tables_are_audited_and_tuned(monkeypatch):
    monkeypatch.setattr("sosie.release.cross_validation.BUDGET", 1)
    monkeypatch.setattr("sosie.release.tuning.LADDER", (20,))
    real = hospital(150)
    assert [step.k for step in sosie.tune(real, seed=0).steps] == [20]
    assert sosie.audit(real, real, seed=0).verdict == "fail"
    fresh, holdout = hospital(150, 1, 50_000), hospital(150, 2, 90_000)
    assert failed(sosie.audit(real, fresh, holdout=holdout, seed=0)) == set()


def test_a_new_share_of_a_persons_rows_is_no_invented_value_but_a_new_dose_is():
    def study(rows_each, doses, seed):
        rng, who = np.random.default_rng(seed), np.arange(300).repeat(rows_each)
        return pl.DataFrame(
            {
                "patient_id": [f"P{seed}{n:04}" for n in who],
                "day": np.tile(np.arange(rows_each), 300) * 30 + who % 29,
                "ward": rng.choice(["north", "south"], len(who)),
                "dose": rng.choice(doses, len(who)),
            }
        )

    def invented(doses):
        found = sosie.audit(study(4, np.arange(11, 130, 10), 0), study(5, doses, 1), seed=0)
        faults = [f for f in found.usefulness.faults if f.kind is Damage.VALUES_INVENTED]
        return {name for fault in faults for name in fault.columns}

    assert not invented(np.arange(11, 130, 10)) & {"ward", "dose"}
    assert "dose" in invented(np.arange(13, 120, 10))
