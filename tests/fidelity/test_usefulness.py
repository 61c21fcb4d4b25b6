import numpy as np
import polars as pl
import pytest
from made_up import people

from sosie.fidelity.usefulness import judge_usefulness
from sosie.release.alignment import load_beside
from sosie.report.usefulness import usefulness_summary
from sosie.rules import find_rules
from sosie.stats.formulas import parse_formula
from sosie.table import ReadOptions, load

c = pl.col


def patients(rows, seed):
    """People with a rare stage, codes, heaped answers, missing values, ties and an effect."""
    rng, frame = np.random.default_rng(seed + 1000), people(rows, seed)
    treated, followed = rng.integers(2, size=rows), rng.integers(30, 3000, rows)
    drinks = rng.integers(1, 60, rows)
    return frame.with_columns(
        stage=rng.choice([1, 2, 3, 4], rows, p=[0.03, 0.27, 0.4, 0.3]),
        trade=rng.choice(np.arange(110, 2500, 97), rows),
        drinks=np.where(rng.random(rows) < 0.6, drinks // 5 * 5 + 5, drinks),
        pulse=pl.Series(rng.normal(70, 9, rows).round()).scatter(range(rows // 5), None),
        treated=treated,
        depth=(rng.normal(3, 0.5, rows) - 0.6 * treated).round(2),
        followed=followed,
        relapse=np.where(rng.random(rows) < 0.5, followed, (followed * rng.random(rows)) // 1),
        pregnant=np.where((frame["sex"].to_numpy() == "F") & (rng.random(rows) < 0.2), "yes", "no"),
    )


ROWS = 2000
REAL = patients(ROWS, 0)
NOISE = np.random.default_rng(2).normal(size=ROWS)


def judged(real, made, **options):
    source = load(real)
    table = load_beside(source, source.table.columns, made, "table", ReadOptions()).table
    return judge_usefulness(source.table, table, **options)


def when(rows):
    return pl.when(pl.Series(rows))


def shuffled(name, share=1.0):
    return when(np.arange(ROWS) < share * ROWS).then(c(name).shuffle(0)).otherwise(name)


@pytest.mark.parametrize(
    ("name", "damaged", "kind", "other", "verdict", "words"),
    [
        ("stage", c("stage").clip(2), "level_lost", None, "poor", "its lowest value"),
        ("job", c("job").replace("nurse", "clerk"), "level_lost", None, "poor", "lost a label"),
        ("trade", c("trade") + (NOISE > 0.4), "values_invented", None, "poor", "invented"),
        ("job", c("job") + np.where(NOISE > 1.5, "s", ""), "values_invented", None, "check", ""),
        ("income", c("income").clip(None, 60_000), "tail_cut", None, "poor", "upper tail"),
        ("pressure", c("pressure").clip(96), "tail_cut", None, "check", "lower tail"),
        (
            "drinks",
            when(NOISE > 2.2).then(-5).otherwise("drinks"),
            "values_invented",
            None,
            "check",
            "beyond the lowest",
        ),
        ("drinks", (c("drinks") + NOISE).round().clip(1, 60), "heaping_lost", None, "check", "5"),
        (
            "pulse",
            c("pulse").fill_null(c("pulse").reverse()),
            "missing_changed",
            None,
            "poor",
            "20%",
        ),
        ("height", c("height") + 6, "distribution_changed", None, "poor", "higher"),
        ("smoker", np.where(NOISE > 0, "yes", "no"), "distribution_changed", None, "poor", "%"),
        ("relapse", (c("relapse") - 3).clip(0), "relation_broken", "followed", "poor", "equals"),
        ("pregnant", shuffled("pregnant"), "relation_broken", "sex", "poor", ""),
        ("treated", c("depth").rank("ordinal") % 2, "effect_weakened", "depth", "poor", "lost"),
        ("treated", shuffled("treated", 0.35), "effect_weakened", "depth", "check", "weaker"),
        ("treated", 1 - c("treated"), "effect_changed", "depth", "poor", "reversed"),
    ],
)
def test_planted_damage_is_caught_and_named(name, damaged, kind, other, verdict, words):
    found = judged(REAL, REAL.with_columns(**{name: damaged}))
    (fault,) = (f for f in found.faults if set(f.columns) == {name, other or name})
    assert found.verdict == verdict
    assert fault.kind == kind or name == "pregnant"
    assert words in fault.text
    assert all(name in fault.columns for fault in found.faults)


def test_the_remedy_for_an_effect_is_a_formula_that_keep_takes():
    made = REAL.with_columns(shuffled("treated"))
    (fault,) = judged(REAL, made).faults
    assert set(parse_formula(fault.keep, load(REAL).table.columns).names) >= {"treated", "depth"}
    assert f'--keep "{fault.keep}"' in fault.remedy
    assert "-k 20" in judged(REAL, made, k=40, steers=False).faults[0].remedy


def test_each_of_many_lost_effects_on_one_outcome_is_in_its_own_remedy():
    causes = np.random.default_rng(0).normal(size=(12, ROWS)).round(2)
    real = pl.DataFrame(causes.T).with_columns(y=(causes.sum(axis=0) + 2 * NOISE).round(2))
    faults = judged(real, real.with_columns(c("y").shuffle(0)), k=20).faults
    assert len(faults) >= 12
    for fault in faults:
        assert set(parse_formula(fault.keep, load(real).table.columns).names) >= {*fault.columns}


def test_a_lost_curve_is_to_be_kept_as_a_square():
    curved = REAL.with_columns(depth=(((c("age") - 53) / 30) ** 2 + NOISE).round(2))
    straight = curved.with_columns(c("depth").shuffle(0))
    (fault,) = (f for f in judged(curved, straight).faults if f.columns == ("depth", "age"))
    assert "curve" in fault.text
    assert "age + I(age^2)" in fault.keep


def test_the_remedy_for_a_tie_is_a_rule_that_the_schema_takes():
    (fault,) = judged(REAL, REAL.with_columns((c("relapse") - 3).clip(0))).faults
    (rule,) = find_rules(load(REAL).table, (fault.remedy.split('"')[1],))
    assert "often equals" in rule.text


def test_a_broken_order_sum_or_exclusion_is_named_with_its_rule():
    real, fresh = (t.with_columns(total=c("age") + c("pressure")) for t in (REAL, REAL))
    rules = find_rules(load(real).table, ("total = age + pressure",))
    (fault,) = judged(real, fresh.with_columns(c("total") + NOISE.round()), rules=rules).faults
    assert "total = age + pressure" in fault.text
    later = when(NOISE > 1.5).then(c("followed") + 9).otherwise("relapse")
    (fault,) = judged(REAL, REAL.with_columns(relapse=later)).faults
    assert "relapse <= followed" in fault.remedy
    men = (
        pl.when(c("sex") == "M", pl.int_range(ROWS) % 18 == 0)
        .then(pl.lit("yes"))
        .otherwise("pregnant")
    )
    faults = judged(REAL, REAL.with_columns(pregnant=men)).faults
    assert any("sex limits pregnant" in fault.remedy for fault in faults)


def test_labels_that_go_together_are_compared_too():
    def paired(seed, strength):
        rng = np.random.default_rng(seed)
        a, b = rng.integers(4, size=(2, ROWS))
        b = np.where(rng.random(ROWS) < strength, a, b)
        return pl.DataFrame({"a": np.array([*"wxyz"])[a], "b": np.array([*"wxyz"])[b]})

    assert judged(paired(0, 0.5), paired(1, 0.5)).verdict == "good"
    assert judged(paired(0, 0.5), paired(1, 0)).faults[0].columns == ("a", "b")


def linked(seed, strength):
    """Two labels, a date and a missing value, none of which a regression would take as outcome."""
    rng = np.random.default_rng(seed)
    a, b, day, sex = rng.integers([[4], [4], [900], [2]], size=(4, ROWS))
    return pl.DataFrame(
        {
            "a": np.array([*"wxyz"])[a],
            "b": np.array([*"wxyz"])[np.where(rng.random(ROWS) < 0.25 * strength, a, b)],
            "day": np.datetime64("2020-01-01") + day,
            "ward": np.where(
                rng.random(ROWS) < 0.3 + strength * (day - 450) / 2000,
                "new",
                rng.choice(["old", "day"], ROWS),
            ),
            "sex": sex,
            "pay": np.where(
                rng.random(ROWS) < 0.2 + strength * (sex - 0.5) / 4, np.nan, NOISE.round(2)
            ),
        }
    ).fill_nan(None)


def test_links_among_labels_dates_and_missing_values_are_compared():
    assert judged(linked(0, 1), linked(1, 1)).verdict == "good"
    faults = {frozenset(f.columns): f for f in judged(linked(0, 1), linked(1, 0)).faults}
    assert set(faults) == set(map(frozenset, [("a", "b"), ("day", "ward"), ("sex", "pay")]))
    assert "'sex' and whether 'pay' is missing" in faults[frozenset(("sex", "pay"))].text
    assert not any(fault.keep for fault in faults.values())


def test_a_small_trials_weakened_effect_is_a_fault_or_in_doubt():
    arm = np.arange(200) % 2
    noise = NOISE[:200] - np.array([NOISE[:200:2].mean(), NOISE[1:200:2].mean()])[arm]

    def trial(errors):
        effect = errors * 2 * noise.std() / 200**0.5
        return people(200, 0).with_columns(arm=arm, pain=(noise + effect * arm).round(2))

    assert not judged(trial(6), trial(5)).doubts
    assert set(judged(trial(6), trial(0.5)).columns) == {"arm", "pain"}
    found = judged(trial(6), trial(2.4))
    (doubt,) = found.doubts
    assert found.verdict == "good" and set(doubt.columns) == {"arm", "pain"}
    assert doubt.text in usefulness_summary(found) and doubt.keep in usefulness_summary(found)


@pytest.mark.parametrize(("both", "is_named"), [(9, False), (25, True)])
def test_a_lost_link_is_named_only_if_ten_people_carry_it(both, is_named):
    row = np.arange(ROWS)
    real = pl.DataFrame({"hiv": (row < 30) * 1, "priest": ((row < both) | (row >= 1985)) * 1})
    found = judged(real, real.with_columns(priest=np.roll(real["priest"], 100)))
    assert bool(found.faults + found.doubts) == is_named


def test_a_fault_of_one_column_is_not_blamed_on_its_pairs():
    real = REAL.with_columns(score=(NOISE * 0.8).round(3))
    faults = judged(real, real.with_columns(c("score").round())).faults
    assert faults and all(fault.columns == ("score",) for fault in faults)


def test_values_beyond_the_range_are_to_be_clipped():
    made = REAL.with_columns(drinks=when(NOISE > 2).then(-5).otherwise("drinks"))
    assert "Clip 'drinks'" in judged(REAL, made).faults[0].remedy


@pytest.mark.parametrize(("people", "rows"), [(60, 60), (300, 300), (300, 3000), (2000, 400)])
def test_fresh_people_are_good_nine_times_in_ten(people, rows):
    everybody, rng = load(patients(30_000, 0)).table, np.random.default_rng(0)
    draws = (np.split(rng.permutation(30_000)[: people + rows], [people]) for _ in range(40))
    verdicts = [judge_usefulness(*map(everybody.take, draw)).verdict for draw in draws]
    assert verdicts.count("good") >= 36


def test_halves_of_real_tables_are_good_nine_times_in_ten(reference):
    verdicts, rng = [], np.random.default_rng(0)
    for path in sorted((reference / "corpus").glob("*.csv")):
        table = load(path).table
        for order in (rng.permutation(table.rows) for _ in range(3)):
            real, fresh = table.take(order[::2]), table.take(order[1::2])
            verdicts.append(judge_usefulness(real, fresh).verdict)
    assert verdicts.count("good") >= 0.9 * len(verdicts) > 0


def test_what_must_be_hidden_is_no_fault():
    row = np.arange(ROWS)
    real = REAL.with_columns(
        job=when(row < 200).then(pl.lit("rare") + (row // 5).astype(str)).otherwise("job"),
        grade=np.where(row < 12, 2, row % 2),
        height=when(row >= 12).then("height"),
    )
    made = REAL.with_columns(
        c("income").clip(*REAL["income"].sort()[[12, -13]]),
        job=when(row < 200).then(pl.lit("(other)")).otherwise("job"),
        grade=row % 2,
    )
    assert judged(real, made).verdict == "good"


@pytest.mark.parametrize(("rest", "word"), [(0, "constant"), (None, "empty")])
def test_a_column_that_became_constant_or_empty_is_a_fault(rest, word):
    def faults(holders, **options):
        real = REAL.with_columns(rare=when(np.arange(ROWS) < holders).then(1).otherwise(rest))
        made = real.with_columns(rare=pl.lit(rest, pl.Int32))
        return [(f.kind, f.verdict, f.text) for f in judged(real, made, **options).faults]

    assert faults(9) == faults(2, k=20) == [("column_lost", "check", f"'rare' has become {word}.")]
    # A fresh sample may well lack what two people have.
    assert not faults(2)


@pytest.mark.parametrize("count", [300, 800])
def test_long_codes_may_not_give_way_to_invented_ones(count):
    rng = np.random.default_rng(0)
    codes = rng.choice(np.arange(1000, 10_000), count, replace=False)
    real, fresh = (REAL.with_columns(trade=rng.choice(codes, ROWS)) for _ in range(2))
    assert "trade" not in judged(real, fresh).columns
    (fault,) = judged(real, real.with_columns(trade=rng.integers(1000, 10_000, ROWS))).faults
    assert (fault.kind, fault.verdict) == ("values_invented", "poor")


@pytest.mark.parametrize(("count", "verdict"), [(300, "poor"), (800, "check")])
def test_codes_that_taper_as_amounts_do_may_not_give_way_either(count, verdict):
    rng = np.random.default_rng(0)
    codes = rng.normal(50_000, 10_000, count).astype(int)
    real, fresh = (REAL.with_columns(trade=rng.choice(codes, ROWS)) for _ in range(2))
    assert "trade" not in judged(real, fresh).columns
    drawn = real["trade"].shuffle(0) + rng.integers(-50, 50, ROWS)
    (fault,) = judged(real, real.with_columns(trade=drawn)).faults
    assert (fault.kind, fault.verdict) == ("values_invented", verdict)
    assert 'kind = "label"' in fault.remedy


@pytest.mark.parametrize(("each", "verdict"), [(11, "good"), (14, "good"), (40, "poor")])
def test_rare_levels_at_the_end_of_a_scale_may_join_the_next(each, verdict):
    row = np.arange(ROWS)
    years = np.where(row < 2 * each, row // each, 2 + row % 5) * 1.5
    real, made = (REAL.with_columns(years=x) for x in (years, years.clip(3)))
    assert judged(real, made).verdict == verdict


def test_a_column_that_is_mostly_pooled_is_named():
    towns = [f"town{i // 6}" if i % 5 else "Paris" for i in range(ROWS)]
    made = REAL.with_columns(town=np.where(NOISE > 0.85, "Paris", "(other)"))
    (fault,) = judged(REAL.with_columns(town=pl.Series(towns)), made).faults
    assert (fault.kind, fault.columns, fault.verdict) == ("mostly_pooled", ("town",), "check")


def test_a_long_table_forgives_trifles_but_not_a_lost_event():
    row = np.arange(50_000)
    real = people(50_000, 0).with_columns(died=(row < 19) * 1)
    made = real.with_columns(
        c("income") * 1.02 // 10 * 10,
        smoker=when(row < 900).then(pl.lit("no")).otherwise("smoker"),
        pressure=when(row < 2500).then(c("pressure").shuffle(0)).otherwise("pressure"),
        died=0,
    )
    found = judged(real, made)
    assert (found.verdict, found.columns) == ("poor", ("died",))


def test_no_text_shows_a_lost_label_or_an_extreme():
    made = REAL.with_columns(c("job").replace("nurse", "clerk"), c("income").clip(None, 60_000))
    found = judged(REAL, made)
    assert set(found.columns) == {"job", "income"}
    assert "nurse" not in repr(found)
    assert f"{REAL['income'].max():.0f}" not in repr(found).replace(",", "")


def test_a_few_rows_cannot_be_called_good():
    assert judged(REAL, REAL[-10:]).verdict == "check"


def test_the_phrase_quotes_the_error_and_the_columns():
    whole, broken = judged(REAL, REAL), judged(REAL, REAL.with_columns(shuffled("treated")))
    assert str(whole).startswith("good (effects off by")
    assert "'depth'" in str(broken)
