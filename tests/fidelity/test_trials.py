import numpy as np
import polars as pl
import pytest
from rates import most_false_alarms
from scipy.stats import expon

import sosie
from sosie.fidelity.arms import compare_arms
from sosie.fidelity.usefulness import judge_usefulness
from sosie.release.alignment import load_beside
from sosie.stats.formulas import parse_formula
from sosie.stats.trial import find_trial
from sosie.table import ReadOptions, load

START = np.datetime64("2015-01-01")


def trial(ratio, rows=200, seed=None):
    """Without a seed, each arm's times are the quantiles of its distribution."""
    rng, row = np.random.default_rng(seed or 0), np.arange(rows)
    shares = rng.random(rows) if seed else (row // 2 * 37 % (rows // 2) + 0.5) / (rows // 2)
    days = np.ceil(expon.ppf(shares) * 1000 / np.where(row % 2, ratio, 1))
    days, followed = days + row // 2 % 3, 900 + row // 2 * 61 % 200
    return pl.DataFrame(
        {
            "treatment": np.where(row % 2, "drug", "placebo"),
            "age": rng.integers(40, 80, rows),
            "days": np.minimum(days, followed),
            "died": (days <= followed) * 1,
        }
    )


def as_dates(frame):
    """Each event is one of three kinds, none of which shows the effect by itself."""
    row = np.arange(len(frame))
    entered = START + row * 53 % 700
    event = pl.Series(entered + frame["days"].to_numpy().astype(int))
    kinds = {
        name: pl.when(pl.col("died") == 1, pl.Series(row // 2 % 3 == i)).then(event)
        for i, name in enumerate("xyz")
    }
    return frame.select("treatment", "age", a=entered, b=entered + 1100 + row % 50, **kinds)


def tables(real, made):
    source = load(real)
    return source.table, load_beside(source, source.table.columns, made, "t", ReadOptions()).table


@pytest.mark.parametrize("written", [lambda frame: frame, as_dates])
def test_a_lost_effect_on_survival_is_a_fault(written):
    def judged(ratio):
        return judge_usefulness(*tables(written(trial(0.45)), written(trial(ratio))))

    assert judged(0.55).verdict == "good"
    (fault,) = judged(0.85).faults
    assert "The effect of 'treatment' on the time to" in fault.text
    assert fault.keep == (None if written is as_dates else "Surv(days, died) ~ treatment")


def test_fresh_trials_are_good_nine_times_in_ten_where_that_is_hardest():
    everybody, rng = load(trial(0.55, 20_000, seed=1)).table, np.random.default_rng(0)
    draws = (rng.choice(20_000, (2, 200), replace=False) for _ in range(300))
    verdicts = [judge_usefulness(*map(everybody.take, draw)).verdict for draw in draws]
    assert 300 - verdicts.count("good") <= most_false_alarms(300, 0.1)


def test_a_model_says_what_the_columns_are_and_a_name_alone_does_not():
    frame = trial(0.5).rename({"treatment": "p", "days": "q", "died": "r"})
    real = load(frame.with_columns(treatment=pl.col("age") / 2, died=pl.col("age") % 5)).table
    assert not find_trial(real).endpoints
    found = find_trial(real, [parse_formula("Surv(q, r) ~ p + age", real.columns)])
    assert (found.arm, found.endpoints[0].names) == ("p", ("r", "q"))


def test_a_word_that_only_ends_in_time_names_no_follow_up():
    frame = trial(0.5).rename({"days": "followup_time"}).with_columns(overtime=pl.col("age") / 2)
    assert find_trial(load(frame).table).endpoints[0].names == ("died", "followup_time")


def test_a_few_rows_that_leave_before_they_enter_are_a_fault():
    real = as_dates(trial(0.5))

    def faults(turned, **options):
        left = pl.when(pl.Series(np.arange(200) >= 200 - turned)).then(
            pl.col("a") - pl.duration(days=3)
        )
        found = judge_usefulness(*tables(real, real.with_columns(b=left.otherwise("b"))), **options)
        return [fault.text for fault in found.faults if fault.columns == ("a", "b")]

    assert faults(8) == faults(1, k=20)
    assert faults(8)[0].startswith("'a' is after 'b' in a few of the rows")
    assert not faults(1)


def test_the_curves_are_right_and_show_no_single_step():
    frame = trial(0.5, 400)
    real, made = tables(frame, trial(1, 400))
    for arm in compare_arms(real, made, find_trial(real)):
        times, true, other = np.array(arm.curves[0]).T
        own = frame.filter(treatment=arm.name)
        events = own.filter(died=1)["days"].sort().to_numpy()
        assert len(times) > 4 and np.diff(np.searchsorted(events, times), prepend=0).min() >= 10
        assert (own["days"] >= times[-1]).sum() >= 10
        rate = 0.5 if arm.name == "drug" else 1
        assert true == pytest.approx(np.exp(-rate * times / 1000), abs=0.04)
        assert other == pytest.approx(np.exp(-times / 1000), abs=0.04)


def test_nine_people_make_no_curve_and_no_line_of_table_1():
    row = pl.int_range(200)
    nine = (row % 2 == 1) & (row < 18)
    frame = trial(0.5).with_columns(
        died=(nine | (row % 2 == 0)).cast(int),
        ward=pl.when(nine | (row % 4 == 0)).then(pl.lit("east")).otherwise(pl.lit("west")),
    )
    real, made = tables(frame, frame)
    arms = {arm.name: arm for arm in compare_arms(real, made, find_trial(real))}
    assert not arms["drug"].curves[0] and "east" not in repr(arms["drug"])
    assert arms["placebo"].curves[0] and "east" in repr(arms["placebo"])


def test_the_report_shows_the_trial():
    page = sosie.audit(trial(0.5, seed=1), trial(0.5, seed=2)).to_html()
    section = page.partition('id="trial"')[2].partition("</section>")[0]
    assert section.count("<polyline") == 4 and "treatment = placebo" in section
