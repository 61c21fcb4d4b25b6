"""Histories keep their structure, and every guard counts people."""

import numpy as np
import polars as pl
import pytest
from hospital import DRUGS, hospital, visits
from polars import col as c

import sosie
from sosie.stats.trees import bin_features, fit_tree
from sosie.synthesis.linked import donors
from sosie.synthesis.linked.marginals import fit_row_curve
from sosie.synthesis.linked.method import Linked
from sosie.synthesis.linked.row_rules import find_study_rules
from sosie.table import ReadOptions
from sosie.table.columns.choices import Choices
from sosie.table.columns.precision import describe_numbers
from sosie.table.linked.source import load_people


def made(table, seed=0, **options):
    return sosie.synthesize(table, audit=False, seed=seed, **options)


@pytest.fixture(scope="module")
def release():
    return made(hospital() | {"drugs": DRUGS}, schema={"tables": {"drugs": {"public": True}}})


def test_tables_keep_their_columns_and_no_row_is_an_orphan(release):
    real, out = hospital() | {"drugs": DRUGS}, release.table
    assert {n: t.columns for n, t in out.items()} == {n: t.columns for n, t in real.items()}
    patients, stays, prescriptions, drugs = out.values()
    assert drugs.equals(DRUGS)
    assert patients["patient_id"].n_unique() == len(patients) == 300
    assert patients["patient_id"].str.starts_with("SYN-").all()
    assert stays["stay_id"].is_unique().all()
    assert set(stays["patient_id"]) <= set(patients["patient_id"])
    assert set(prescriptions["stay_id"]) <= set(stays["stay_id"])
    assert set(prescriptions["drug_id"]) == set(DRUGS["drug_id"])
    assert len(prescriptions) == pytest.approx(len(real["prescriptions"]), rel=0.15)


def test_time_runs_forwards_within_its_bounds(release):
    patients, stays, prescriptions, _ = release.table.values()
    stays = stays.join(patients, on="patient_id", maintain_order="left")
    faults = stays.select(
        sex=c("sex") != c("sex_right"),
        early=c("admitted") < c("entered"),
        late=c("discharged") > c("died"),
        overlap=c("admitted") <= c("discharged").shift().over("patient_id"),
        nights=(c("discharged") - c("admitted")).dt.total_days() != c("nights"),
        cell=~c("pressure").str.contains(r"^\d+/\d+$"),
    )
    assert faults.sum().row(0, named=True) == dict.fromkeys(faults.columns, 0)
    given = prescriptions.join(stays, on="stay_id")
    assert given.select(c("given").is_between("admitted", "discharged").all()).item()
    doses = given.group_by("drug_id").agg(c("dose").median()).sort("drug_id")["dose"]
    assert doses.to_list() == pytest.approx([10, 100, 1000], rel=0.15)


def test_a_long_table_in_any_order_keeps_its_courses_and_ends_at_death():
    real = visits(300)
    out = made(real.sample(fraction=1, shuffle=True, seed=0)).table
    people = out.group_by("patient_id").agg(
        constant=pl.struct("sex", "height").n_unique() == 1,
        forwards=(c("day").diff() > 0).all(),
        stays_dead=~(c("state").shift() == "dead").any(),
    )
    assert people.drop("patient_id").select(pl.all().all()).row(0) == (True, True, True)
    for figure in (
        pl.corr("weight", c("weight").shift().over("patient_id")),
        c("weight").diff().over("patient_id").mean() / 3,
        (c("state") == "dead").mean() * 3,
    ):
        assert out.select(figure).item() == pytest.approx(real.select(figure).item(), abs=0.1)


def test_a_seed_repeats_the_run_and_rows_count_people():
    one, other = (made(visits(80), rows=50, method="trees") for _ in range(2))
    assert one.table.equals(other.table)
    assert one.table["patient_id"].n_unique() == one.to_dict()["people"] == 50


def test_a_household_can_be_the_unit_with_its_people_inside():
    real = visits(300).with_columns(home=c("patient_id").rank("dense") // 3)
    out = made(real.with_columns(rent=c("home") * 37 % 900), person="home").table
    assert out["home"].n_unique() == real["home"].n_unique()
    assert out.select(c("rent").n_unique().over("home").max()).item() == 1
    assert out.select(pl.struct("home", "height").n_unique().over("patient_id").max()).item() == 1
    assert out["patient_id"].n_unique() == pytest.approx(300, rel=0.1)


def test_keep_takes_models_of_the_people_and_of_their_rows():
    release = made(visits(), keep=["height ~ sex", "weight ~ sex + (1 | patient_id)"])
    assert [model.is_clustered for model in release.usefulness.kept] == [False, True]


@pytest.mark.parametrize("is_label", [False, True])
def test_a_tree_counts_people_where_it_is_told_them(is_label):
    rng = np.random.default_rng(0)
    person = np.arange(100).repeat(rng.integers(1, 60, 100))
    own = rng.permutation(100)[person].astype(float)
    features = bin_features([own, rng.random(len(own))], [is_label, False])

    def fewest(**given):
        tree = fit_tree(features, [0, 1], own[None], 10, **given)
        return min(len(set(person[rows])) for rows in np.split(tree.order, tree.leaf_starts()[1:]))

    assert fewest() == 1
    assert 10 <= fewest(person=person) < 20


def test_each_leaf_holds_k_people_and_nobody_fills_one(monkeypatch):
    fit, seen = donors.fit_predictor, []

    def watched(*given, k, person):
        tree = (predictor := fit(*given, k, person)).tree
        leaf = np.searchsorted(tree.leaf_starts(), np.arange(len(tree.order)), side="right")
        rows = {"leaf": leaf, "who": person[tree.order], "share": np.diff(tree.cumulative)}
        shares = pl.DataFrame(rows).group_by("leaf", "who").sum()
        seen.extend(shares.group_by("leaf").agg(pl.len(), c("share").max()).rows())
        return predictor

    monkeypatch.setattr(donors, "fit_predictor", watched)
    # Five people have most of the rows.
    real = visits(250).with_columns(rank=c("patient_id").rank("dense"))
    long = real.filter(c("rank") <= 5).join(pl.DataFrame({"n": range(60)}), how="cross")
    long = long.with_columns(day=c("day") + 1000 * c("n")).drop("n")
    made(pl.concat([real.filter(c("rank") > 5), long]).drop("rank"))
    _, people, shares = zip(*seen, strict=True)
    assert len(people) > 40
    assert min(people) >= 20
    assert max(shares) < 2.01 / 20


def test_a_value_of_many_rows_and_few_people_is_hidden():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(50, 5, 300).round(2), np.full(200, 777.0), np.full(15, 3.0)]
    person = np.r_[np.arange(300), np.arange(200) % 4, np.arange(15)]
    shown = fit_row_curve(describe_numbers("x", values), values, person, 20, rng)(values, rng)
    assert shown.max() < 70
    assert (shown[-15:] == 3).all()


def test_one_person_with_400_rows_leaves_no_trace():
    real, n = visits(), np.arange(400)
    odd = real.head(1).join(pl.DataFrame({"n": n}), how="cross")
    odd = odd.with_columns(
        patient_id=pl.lit(1, pl.Int64),
        day=c("n") - 9000,
        weight=300 + c("n") / 10,
        marker=pl.lit(None, pl.Float64),
        state="rare " + (c("n") % 20).cast(str),
    )
    release = made(pl.concat([real, odd.drop("n")]))
    out = release.table
    assert set(out["state"]) == set(real["state"])
    assert out["weight"].max() <= real["weight"].max()
    assert out["day"].min() >= 0
    assert out["marker"].null_count() == 0
    assert out["patient_id"].value_counts()["count"].max() <= 8
    assert not any("rare " in note.replace("too rare ", "") for note in release.notes)


def test_a_table_in_which_too_few_people_have_rows_comes_out_empty():
    real = hospital(60)
    few = real["stays"].filter(c("patient_id") < 5000 + 7 * 8)
    release = made({"patients": real["patients"], "stays": few})
    assert release.table["stays"].is_empty()
    assert "shortened" in [note.code for note in release.notes]


@pytest.mark.parametrize("has_patients", [True, False])
def test_a_link_over_two_columns_finds_one_stay_for_each_prescription(has_patients):
    real = hospital(150)
    # Stays are named in no order, so nothing but the link keeps a patient's names apart.
    name = "ward " + ((pl.int_range(pl.len()).over("patient_id") + c("patient_id")) % 40).cast(str)
    stays = real["stays"].select("patient_id", "stay_id", "nights", stay=name)
    given = real["prescriptions"].join(stays, on="stay_id").select("patient_id", "stay", "dose")
    tables = {"patients": real["patients"]} if has_patients else {}
    release = made(tables | {"stays": stays.drop("stay_id"), "given": given}, k=5)
    assert any("'stays', by 'patient_id' and 'stay'" in note for note in release.notes)
    stays, given = release.table["stays"], release.table["given"]
    assert len(given.join(stays, on=["patient_id", "stay"])) == len(given) > 200


def test_spikes_rare_moves_and_tests_of_one_sample_keep_their_shares():
    rng, who = np.random.default_rng(0), np.arange(300).repeat(6)
    level, is_sampled = rng.normal(size=300)[who], rng.random(1800) > 0.015
    hours = np.where(rng.random(1800) < 0.3, 2080, rng.normal(2080 + 300 * level, 300).round())
    moves = ((rng.random(1800) < 0.04) * rng.integers(1, 5, 1800)).reshape(300, 6).cumsum(axis=1)
    real = pl.DataFrame(
        {
            "person_id": who,
            "year": np.tile(np.arange(2000, 2006), 300),
            "hours": hours,
            "region": np.array(list("abcde"))[(who + moves.ravel()) % 5],
            "iron": np.where(is_sampled, rng.normal(9, 1, 1800).round(1), np.nan),
            "salt": np.where(is_sampled, rng.normal(140, 4, 1800).round(), np.nan),
        }
    ).fill_nan(None)
    out = made(real).table
    assert (out["hours"] == 2080).mean() == pytest.approx(0.3, abs=0.04)
    moved = (c("region") != c("region").shift().over("person_id")).mean()
    assert out.select(moved).item() == pytest.approx(real.select(moved).item(), rel=0.4)
    assert out["iron"].is_null().equals(out["salt"].is_null())
    assert out["iron"].null_count() > 10


def test_calm_people_stay_calm():
    rng, who = np.random.default_rng(0), np.arange(300).repeat(8)
    value = rng.normal(rng.normal(50, 5, 300)[who], np.where(who % 2, 0.4, 4)).round(2)
    real = pl.DataFrame({"person_id": who, "year": np.tile(np.arange(8), 300), "value": value})
    spreads = made(real).table.group_by("person_id").agg(c("value").std())["value"]
    # Half really are. With one spread for all, next to nobody would be.
    assert (spreads < 1).mean() > 0.2
    assert (spreads > 2.5).mean() > 0.3


def test_people_differ_in_how_much_they_change_as_real_ones_do():
    def calmest(table):
        changes = table.group_by("person_id").agg(c("value").diff().abs().mean())
        return changes["value"].quantile(0.2)

    rng, who = np.random.default_rng(0), np.arange(1000).repeat(6)
    steps = rng.normal(size=(1000, 6)) * rng.lognormal(0, 1, (1000, 1))
    value = (rng.normal(100, 20, (1000, 1)) + steps.cumsum(axis=1)).ravel().round(2)
    real = pl.DataFrame({"person_id": who, "year": np.tile(np.arange(6), 1000), "value": value})
    # The generator alone gives 1.6.
    assert 0.8 < calmest(made(real).table) / calmest(real) < 1.4


@pytest.mark.parametrize("counter", ["trial", "seq", "n"])
def test_how_long_an_answer_took_does_not_order_the_answers(counter):
    rng = np.random.default_rng(0)
    who = np.arange(200).repeat(rng.integers(6, 12, 200))
    real = pl.DataFrame({"person_id": who, "response_time": rng.normal(600, 80, len(who)).round()})
    out = made(real.with_columns(pl.int_range(1, pl.len() + 1).over("person_id").alias(counter)))
    assert abs(out.table.select(pl.corr(counter, "response_time")).item()) < 0.15


@pytest.mark.parametrize("time", ["onset_date", "timestamp", "day"])
def test_a_time_in_digits_orders_the_rows_whatever_their_counter(time):
    seen = visits().rename({"day": time}).sample(fraction=1, shuffle=True, seed=0)
    seen = seen.with_columns(seq=pl.int_range(1, pl.len() + 1).over("patient_id"))
    assert f"The time is {time!r}" in "".join(made(seen).notes)


def followed_up(seed, count=1500):
    rng, years = np.random.default_rng(seed), np.arange(10)
    marker = rng.normal(size=(count, 1)) + rng.normal(0.1, 0.4, (count, 10)).cumsum(axis=1)
    lives = rng.exponential(np.exp(3.5 - 1.2 * marker))
    death = np.where(lives < 1, years + lives, np.inf).min(axis=1)
    end = np.minimum(death, rng.uniform(3, 10, count))
    who, year = np.nonzero(years < end[:, None])
    return pl.DataFrame(
        {
            "patient_id": who,
            "followed": np.ceil(365 * end)[who] + 20,
            "died": (death == end)[who],
            "day": 365 * year + (year > 0) * rng.integers(-20, 20, len(who)),
            "marker": marker[who, year].round(2),
        }
    )


def test_the_hazard_of_death_and_the_time_from_the_last_visit_are_kept():
    def figures(table):
        following = c("day").shift(-1).over("patient_id")
        table = table.with_columns(
            time=following.fill_null(c("followed")) - c("day"),
            event=following.is_null() & c("died"),
        )
        deaths, slopes = table.filter("event"), np.linspace(0, 3, 301)
        exposure = np.exp(np.outer(slopes, table["marker"])) @ table["time"].to_numpy()
        slope = slopes[np.argmax(slopes * deaths["marker"].mean() - np.log(exposure))]
        return slope, deaths["time"].median()

    ratios = [np.divide(figures(made(x).table), figures(x)) for x in map(followed_up, range(3))]
    assert np.mean(ratios, axis=0) == pytest.approx([1, 1], abs=0.15)


def test_a_test_that_people_have_once_goes_no_more_often_to_long_histories():
    rng = np.random.default_rng(0)
    counts, is_asked = rng.choice([2, 4, 12, 24], 600), rng.random(600) < 0.4
    who = np.arange(600).repeat(counts)
    test = rng.choice(["iron", "salt"], len(who)).astype("U5")
    test[(np.cumsum(counts) - 1 - rng.integers(counts))[is_asked]] = "smoke"
    real = pl.DataFrame({"patient_id": who, "wait": rng.integers(1, 90, len(who)), "test": test})
    real = real.select("patient_id", "test", day=c("wait").cum_sum().over("patient_id"))
    people = made(real).table.group_by("patient_id").agg(pl.len(), n=(c("test") == "smoke").sum())
    assert people["n"].max() == 1
    shares = people.group_by(c("len") > 4).agg(c("n").mean())["n"]
    assert shares.to_list() == pytest.approx([is_asked.mean()] * 2, abs=0.07)


def test_values_are_carried_forward_as_often_as_they_really_are():
    rng, who = np.random.default_rng(0), np.arange(300).repeat(6)
    fine = np.where(rng.random(1800) < 0.12, np.nan, rng.normal(50, 9, 1800).round(2))
    # This one repeats by chance alone, and often.
    coarse = np.round(rng.normal(0, 4, 300)[who] + rng.normal(0, 0.7, 1800))
    real = pl.DataFrame({"person_id": who, "year": np.tile(np.arange(6), 300), "coarse": coarse})
    real = real.with_columns(fine=pl.Series(fine).fill_nan(None).forward_fill().backward_fill())
    kept = (c("fine", "coarse").diff().over("person_id") == 0).mean()
    assert made(real).table.select(kept).row(0) == pytest.approx(real.select(kept).row(0), rel=0.2)


def test_a_first_value_repeats_the_baseline_of_its_person():
    baseline = c("weight").first().over("patient_id")
    out = made(visits(150).with_columns(entered_at=baseline)).table
    assert out.select((c("entered_at") == baseline).all()).item()


def test_a_label_that_no_first_row_has_is_in_none():
    real = visits(100).with_columns(
        state=pl.when(c("patient_id").is_first_distinct()).then(pl.lit("new")).otherwise("state")
    )
    out = made(real, rows=3000).table
    assert out.select(((c("state") == "new") == c("patient_id").is_first_distinct()).all()).item()


def test_the_choice_among_histories_takes_out_noise_and_keeps_the_spread():
    real = load_people(visits(200), ReadOptions(), Choices()).table
    fitted = Linked(20, row_rules=((),)).fit(real, rng := np.random.default_rng(0))
    kept = np.array([fitted.sample(200, rng).table.values[-9:] for _ in range(6)])
    kept /= real.values[-9:].std(axis=1)[:, None]
    assert kept.mean(axis=2).std(axis=0).mean() < 0.6 / 200**0.5
    assert kept.std(axis=2).mean() == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("text", ["marker ~ day * sex + weight", "weight ~ day + (1 | patient_id)"])
def test_a_model_on_visits_is_kept(text):
    real = visits(300)
    real = real.with_columns(marker=c("marker") + c("day") / 300 * (c("sex") == "F"))
    errors = [made(real, seed, keep=text).usefulness.kept[0].error for seed in range(4)]
    assert np.mean(errors) < 0.5


def test_deaths_survive_a_rule_that_few_drawn_deaths_obey():
    rng, who = np.random.default_rng(0), np.arange(400).repeat(2)
    left = (
        rng.uniform(0, 900, 400)[who] + np.tile([0, 100], 400) + rng.uniform(1, 15, 800)
    ).round()
    died = (np.tile([0, 1], 400) == 1) & (rng.random(800) < 0.3)
    death = np.where(died[1::2], left[1::2], left[1::2] + rng.integers(5, 900, 400))
    patients = pl.DataFrame({"patient_id": np.arange(400), "death": death})
    stays = pl.DataFrame({"patient_id": who, "left": left, "died": died * 1})
    out = made({"patients": patients, "stays": stays}).table["stays"]
    assert out["died"].sum() == pytest.approx(died.sum(), rel=0.2)


@pytest.mark.parametrize("is_blank", [True, False])
def test_everybody_who_is_counted_is_in_the_table_though_some_have_no_time(is_blank):
    real, has_none = visits(300), c("patient_id") % (3 if is_blank else 12) == 0
    gone = ["day", "weight", "marker", "state"] if is_blank else ["day"]
    real = real.filter(~has_none | c("patient_id").is_first_distinct())
    real = real.with_columns(pl.when(~has_none).then(c(gone)))
    release = made(real)
    out = release.table
    assert out["patient_id"].n_unique() == release.to_dict()["people"] == 300
    assert out.select((c("day").diff().over("patient_id") > 0).all()).item()
    tables = [out, *(made(real, seed).table for seed in range(1, 5))]
    assert np.mean([table["day"].null_count() for table in tables]) == pytest.approx(
        100 if is_blank else 25, abs=10 if is_blank else 18
    )
    assert out["state"].null_count() == out["day"].null_count() * is_blank
    assert "left_out" not in [note.code for note in release.notes]


def test_no_rule_says_that_one_table_mostly_has_more_rows_than_another(reference):
    names = ("patients", "labs", "events")
    files = {name: reference / "linked" / "nafld" / f"{name}.csv" for name in names}
    study = load_people(files, ReadOptions(), Choices()).table.study
    assert not [rule for rule in find_study_rules(study, None, 0)[0] if "rows in" in rule.text]


@pytest.mark.parametrize("is_of_women", [True, False])
def test_a_kind_of_visit_goes_to_men_only_if_real_men_have_it(is_of_women):
    rng, who = np.random.default_rng(0), np.arange(110).repeat(10)
    kind = rng.choice([f"kind {n}" for n in range(20)], 1_100)
    kind[(who < 18) & (rng.random(1_100) < 0.4)] = "special"
    sex = np.where((who % 2 == 0) | (is_of_women & (who < 18)), "F", "M")
    real = pl.DataFrame({"patient_id": who, "sex": sex, "day": np.arange(1_100), "kind": kind})
    out = made(real, rows=400).table.filter(c("kind") == "special")
    assert len(out) > 100
    assert (out["sex"] == "M").any() != is_of_women


def lone_exception(kind, seed):
    """110 patients, of whom only the first does what nobody else does."""
    rng, who = np.random.default_rng(seed), np.arange(110).repeat(10)
    visit, kinds = np.tile(np.arange(10), 110), rng.choice(list("abcd"), 1_100).astype("U7")
    sex = np.where((who == 0) | ((who > 24) & (who % 3 > 0)), "M", "F")
    if kind == "of a man":
        kinds[(who <= 24) & (rng.random(1_100) < np.where(who, 0.4, 0.9))] = "special"
    else:
        kinds[(who <= 16) & (visit == np.where(who, 9, 2))] = "special"
    return pl.DataFrame({"patient_id": who, "sex": sex, "visit": visit, "kind": kinds})


@pytest.mark.parametrize("kind", ["of a man", "before the end"])
def test_one_real_exception_does_not_lift_what_is_ruled_out(kind):
    is_odd = c("sex") == "M" if kind == "of a man" else c("visit") < 9
    for seed in range(3):
        out = sosie.synthesize(lone_exception(kind, seed), rows=1_000, audit=False, seed=seed).table
        special = out.with_columns(odd=is_odd).filter(c("kind") == "special")
        assert len(special) > 80
        assert not special["odd"].any()
