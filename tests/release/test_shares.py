"""Groups get the shares that were asked for, and few people never stand behind many rows."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest
from hospital import visits
from made_up import people

import sosie
from sosie.attacks.evidence import Evidence, population_of
from sosie.attacks.findings import Verdict
from sosie.attacks.verdict import judge
from sosie.options import Context, MethodName, silent
from sosie.release import job
from sosie.release.attempts import Auditor
from sosie.release.shares import plan_shares
from sosie.synthesis.method import Method, Synthetic
from sosie.table import Table, load

HALF = "ill = 'yes': 0.5"


def patients(rows, ill=0.05):
    table = people(rows).select("age", "sex", "height", "weight", "income", "pressure")
    is_ill = np.arange(rows) % round(1 / ill) == 0
    return table.with_columns(pl.col("pressure") + 15 * is_ill, ill=np.where(is_ill, "yes", "no"))


REAL = patients(2000, 0.0625)
TABLE = load(REAL).table


def planned(*shares, table=TABLE, seed=0):
    return plan_shares(shares, table, 2000, 20, np.random.default_rng(seed))


def gap(table):
    return np.diff(table.group_by("ill").agg(pl.mean("pressure")).sort("ill")["pressure"])[0]


def test_shares_are_exact_and_groups_stay_true(tmp_path):
    release = sosie.synthesize(REAL, share=[HALF, "age > 53: 55%"], audit=False)
    made = release.table
    assert (made["ill"] == "yes").sum() == pytest.approx(1000, abs=1)
    assert (made["age"] > 53).sum() == pytest.approx(1100, abs=1)
    assert gap(made) == pytest.approx(gap(REAL), abs=5)
    assert not {"ill", "age"} & {
        f.columns[0] for f in release.usefulness.faults if len(f.columns) < 2
    }
    release.save(tmp_path / "made.csv", codebook=tmp_path / "codebook.html")
    assert (
        "Gave 55% of the table to people for whom age &gt; 53"
        in (tmp_path / "codebook.html").read_text()
    )
    assert release.to_dict()["shares"] == {"ill = 'yes'": 0.5, "age > 53": 0.55}
    assert release.to_dict()["standard_error_factor"] > 3.5


def test_histories_take_conditions_on_the_person():
    real = visits(200)
    made = sosie.synthesize(real, share="sex = 'F': 1", audit=False).table
    assert made["sex"].unique().to_list() == ["F"]
    with pytest.raises(sosie.InputError, match="same in all of a person's rows"):
        sosie.synthesize(real, share="weight > 70: 0.5", audit=False)


def test_shares_that_add_up_to_one_leave_out_the_rest():
    groups = planned("age < 30: 0.25", "age > 70: 0.75").groups
    assert sorted(group.share for group in groups) == pytest.approx([0.25, 0.75])


def refusal(*shares, table=TABLE):
    with pytest.raises(sosie.InputError) as error:
        planned(*shares, table=table)
    return str(error.value)


def test_few_people_are_refused_just_as_nobody_is():
    richest = REAL["income"].sort(descending=True)
    said = {refusal(f"income <= {richest[count]}: 0.5") for count in (0, 1, 9, 29)}
    said.add(refusal(f"income > {richest[5]}: 0.5"))
    assert len(said) == 1 and "too few real people" in said.pop()
    assert len(planned(f"income <= {richest[45]}: 0.5").groups) == 2


def test_the_floor_is_drawn():
    share, taken = f"weight > {REAL['weight'].sort()[-36]}: 0.5", 0
    for seed in range(40):
        try:
            taken += bool(planned(share, seed=seed))
        except sosie.InputError:
            continue
    assert 0 < taken < 40


def test_a_thin_combination_gets_no_rows():
    shares = planned(HALF, "age > 86: 0.3")
    both = (REAL["ill"] == "yes") & (REAL["age"] > 86)
    assert both.any() and not any(g.holds(TABLE)[both.to_numpy()].any() for g in shares.groups)
    assert "no rows" in shares.notes[-1]
    assert "too few" in refusal(HALF, "age > 75: 0.3")


def test_a_rare_label_cannot_be_told_from_an_unknown_one():
    table = load(REAL.with_columns(REAL["ill"].scatter([1, 2], "rare"))).table
    rare, unknown = (refusal(f"ill != '{x}': 1", table=table) for x in ("rare", "absent"))
    assert rare.replace("rare", "absent") == unknown


@pytest.mark.parametrize(
    "options",
    [
        {"share": "ill = 'yes'"},
        {"share": "ill = 'yes': 2"},
        {"share": "ill = 'yes': nan"},
        {"share": "__import__('os').getcwd(): 0.5"},
        {"share": [HALF, "ill = 'no': 0.2"]},
        {"share": [HALF] * 9},
        {"share": HALF, "rows": 1},
        {"share": "ill = 'yes': 1", "keep": "pressure ~ ill"},
        {"share": HALF, "epsilon": 1},
        {"share": HALF, "method": "classic"},
    ],
)
def test_refusals_speak_of_shares(options):
    with pytest.raises(sosie.InputError, match="share"):
        sosie.synthesize(REAL, audit=False, **options)


def test_blocks_and_pairs_are_refused(tmp_path):
    REAL.write_csv(real := tmp_path / "real.csv")
    for option in ({"scratch": tmp_path}, {"pairs": tmp_path / "pairs.csv"}):
        with pytest.raises(sosie.InputError, match="drop --share"):
            sosie.synthesize_file(real, tmp_path / "made.csv", share=HALF, **option)


def test_offered_commands_keep_the_shares():
    assert job.Job("in.csv", share=HALF).words() == ("--share", HALF)


FRESH = load(patients(40_000)).table


@dataclass(frozen=True)
class Leaning(Method):
    """Draws fresh people, but makes the ill by blurring the real ones if it `leaks`."""

    name = MethodName.TREES
    keeps_rules = pairs_rows = False
    leaks = False
    real: Table = None

    def fit(self, real, rng, progress=silent, totals=None):
        return replace(self, real=real)

    def sample(self, rows, rng):
        parts = []
        for group in self.groups:
            is_leaky = self.leaks and group.people < 500
            among = self.real if is_leaky else FRESH.take(np.arange(1000, FRESH.rows))
            places = rng.permutation(np.flatnonzero(group.holds(among)))
            values = among.values[:, np.resize(places, round(group.share * rows))]
            values[[0, 2, 3, 5]] += rng.integers(-1, 2, (4, values.shape[1])) * is_leaky
            parts.append(values)
        return Synthetic(Table(self.real.columns, np.hstack(parts)), None)


@pytest.mark.parametrize("leaks", [True, False])
def test_an_enriched_group_is_attacked_on_its_own(monkeypatch, leaks):
    monkeypatch.setattr("sosie.release.cross_validation.MAX_TRIALS", 5)
    monkeypatch.setattr(Leaning, "leaks", leaks)
    rng = np.random.default_rng()
    real = FRESH.take(np.arange(1000))
    method = Leaning(20, groups=planned("ill = 'yes': 0.2", table=real).groups)
    tried = Auditor(population_of(real, rng), 1000, Context.OPEN, None, rng, rng, silent).attempt(
        method
    )
    (alone,) = tried.of_groups.values()
    auc, overall = (
        judge(e, Context.OPEN, 0).attacks["membership"].estimate.value
        for e in (alone, tried.evidence)
    )
    if leaks:
        assert auc > 0.8 > overall and tried.verdict is Verdict.FAIL
        assert (
            "attacked on their own"
            in replace(tried, evidence=(Evidence({}, {}),)).privacy.reasons[-1]
        )
    else:
        assert auc < 0.75
