"""A few exposed people fail a release whose averages are perfect."""

import hashlib

import numpy as np
import polars as pl
import pytest
from made_up import people, synthetic
from rates import most_false_alarms

import sosie
from sosie.attacks.evidence import search_release, with_holdout
from sosie.attacks.matching import linkage
from sosie.attacks.searches.rare_values import lone_values
from sosie.attacks.verdict import judge
from sosie.options import Context
from sosie.table import load

ROWS = 1200
NUMBERS = ["age", "height", "weight", "income", "pressure"]


def residents(seed):
    rng = np.random.default_rng(100 + seed)
    return people(ROWS, seed).with_columns(
        born=rng.integers(25_000, size=ROWS),
        district=rng.choice([f"d{i}" for i in range(20)], ROWS),
        savings=rng.lognormal(8, 1, ROWS).round(),
    )


REAL, HOLDOUT, FRESH = map(residents, range(3))
any_holdout = pytest.mark.parametrize("holdout", [HOLDOUT, HOLDOUT.head(100), None])


def judged(release, real=REAL, holdout=HOLDOUT, shuffle=True):
    """The attacks alone, which spares the time of measuring usefulness."""
    release = release.sample(fraction=1, shuffle=shuffle, seed=0) if shuffle else release
    frames = [real, release] if holdout is None else [real, release, holdout]
    table, rng = load(pl.concat(frames, how="vertical_relaxed")).table, np.random.default_rng(0)
    true, made, unused = map(
        table.take, np.split(np.arange(table.rows), np.cumsum([len(real), len(release)]))
    )
    found = [with_holdout(true, unused, made, rng)] if unused.rows else []
    found.append(search_release(true, made, rng, unused if unused.rows else None))
    return judge(found, Context.OPEN, 0)


def failed(privacy):
    found = privacy.attacks | privacy.checks
    return {name for name, each in found.items() if each and each.verdict == "fail"}


def planted(rows):
    return pl.concat([rows, FRESH[len(rows) :]], how="vertical_relaxed")


@any_holdout
def test_fresh_people_are_cleared(holdout):
    assert not failed(judged(FRESH, holdout=holdout))


@any_holdout
def test_real_rows_in_other_units(holdout):
    release = REAL.with_columns(pl.col(*NUMBERS, "born", "savings") * 2.2 + 400)
    assert "exposed" in failed(judged(release, holdout=holdout))


@pytest.mark.parametrize(
    "change", [lambda x: -x + 1e6, lambda x: (x + 1.0) ** -1, lambda x: x / 1e7]
)
def test_real_rows_on_reversed_or_tiny_scales_with_other_labels(change):
    def disguised(table):
        labels = pl.col("sex", "job", "district", "smoker") + "!"
        return table.with_columns(change(pl.col(*NUMBERS, "born", "savings")), labels)

    def audited(table):
        release = disguised(table).sample(fraction=1, shuffle=True, seed=0)
        return sosie.audit(REAL, release, seed=0).privacy

    assert audited(REAL).checks["exposed"].found > ROWS / 2
    assert not failed(audited(FRESH))


def test_a_few_people_who_keep_a_few_real_values():
    rows = FRESH.head(60).with_columns(*REAL.head(60)["born", "sex", "district"])
    privacy = judged(planted(rows), holdout=None)
    assert privacy.checks["exposed"].columns == ("born", "district")


@pytest.mark.parametrize("holdout", [HOLDOUT, None])
@pytest.mark.parametrize("extra", [0, 30])
def test_a_few_telling_columns_among_fresh_ones(holdout, extra):
    rng = np.random.default_rng(0)

    def widened(table):
        return table.with_columns(**{f"x{i}": rng.normal(size=ROWS).round(2) for i in range(extra)})

    release = FRESH.with_columns(REAL["born"] + rng.integers(1, 4, ROWS), *REAL["sex", "district"])
    tables = widened(release), widened(REAL), None if holdout is None else widened(holdout)
    privacy = judged(*tables)
    assert "exposed" in failed(privacy)
    assert {"born", "district"} <= set(privacy.columns)


@any_holdout
def test_a_dozen_unusual_people_with_small_changes(holdout):
    rows = REAL.top_k(12, by="weight").with_columns(
        pl.col("smoker").replace({"no": "yes", "yes": "no"}), pl.col("savings") + 1
    )
    assert "blatant_copies" in failed(judged(planted(rows), holdout=holdout))


def test_a_copy_is_judged_by_its_own_neighbourhood_whatever_twins_there_are():
    real = pl.concat([REAL, REAL.tail(20)])
    assert failed(judged(planted(REAL.head(4)), real)) == {"blatant_copies"}
    assert not failed(judged(FRESH, real))


def test_copies_that_fail_are_not_also_put_down_to_chance():
    result = sosie.audit(REAL, planted(REAL.head(3)).reverse(), holdout=HOLDOUT, seed=0)
    assert (result.verdict, result.privacy.checks["copies"].verdict) == ("fail", "pass")
    assert "as by chance" not in result.summary()
    assert "within the limit for chance" not in result.to_html()


def test_members_among_the_highest_scores_fail_under_a_passing_average():
    rng = np.random.default_rng(0)
    blur = (pl.col(n) + rng.normal(0, 0.05 * REAL[n].std(), 50).round() for n in NUMBERS)
    privacy = judged(planted(REAL.head(50).with_columns(blur)))
    assert "exposed" in failed(privacy)
    assert privacy.attacks["membership"].estimate.value < 0.56


def test_a_release_that_avoids_its_unique_members():
    rng = np.random.default_rng(0)
    real, holdout, fresh = (
        pl.DataFrame(rng.choice(list("abcd"), (ROWS, 7), p=[0.55, 0.3, 0.1, 0.05]).T.tolist())
        for _ in range(3)
    )
    holes = fresh.join(real.unique(keep="none"), on=real.columns, how="anti")
    assert "avoided" in failed(judged(holes, real, holdout))
    assert not failed(judged(fresh, real, holdout))


@any_holdout
def test_the_largest_real_values_in_fresh_rows(holdout):
    top = FRESH["savings"].arg_sort(descending=True).head(10)
    release = FRESH.with_columns(FRESH["savings"].clone().scatter(top, REAL["savings"].top_k(10)))
    privacy = judged(release, holdout=holdout)
    assert "rare_values" in failed(privacy)
    assert privacy.checks["rare_values"].columns == ("savings",)


def test_evenly_spread_numbers_do_not_seem_copied():
    """Such a release has few twins of its own, which must not make chance look smaller."""
    failures = suspects = 0
    for seed in range(40):
        made = synthetic(real := people(300, seed), seed)
        failures += bool(failed(judged(made, real, None)))
        true, shown = map(load(pl.concat([real, made])).table.take, np.arange(600).reshape(2, -1))
        suspects += any(count.chance < 0.1 for count in lone_values(true, shown, of_labels=False))
    assert failures <= most_false_alarms(40)
    # Failures are too rare to show a p-value that is ten times too small.
    assert suspects <= most_false_alarms(40, rate=0.1)


@pytest.mark.parametrize(
    "move",
    [
        lambda x: x,
        lambda x: x.reverse(),
        lambda x: x.shift(1, fill_value="no"),
        lambda x: x.shift(-300, fill_value="no"),
        lambda x: x.replace({"no": "yes", "yes": "no"}),
    ],
)
def test_a_column_left_in_its_real_order(move):
    privacy = judged(FRESH.with_columns(move(REAL["smoker"])), holdout=None, shuffle=False)
    assert (failed(privacy), privacy.columns) == ({"row_order"}, ("smoker",))


@pytest.mark.parametrize("keys", [["born"], ["district", "sex", "age"], ["job", "income"]])
def test_tables_that_are_merely_both_sorted(keys):
    release = FRESH.with_columns(REAL[keys[0]].shuffle(0)) if keys[0] != "born" else FRESH
    assert not failed(judged(release.sort(keys), REAL.sort(keys), None, shuffle=False))


def test_correlations_that_are_matched_exactly_show_the_members():
    def centred(rows):
        return rows - rows.mean(axis=0)

    real, holdout, fresh = map(centred, np.random.default_rng(0).normal(size=(3, 600, 30)))
    root, own = (np.linalg.cholesky(np.cov(rows.T)) for rows in (real, fresh))
    steered = np.linalg.solve(own, fresh.T).T @ root.T
    real, holdout, fresh, steered = (
        pl.DataFrame(x.round(3)) for x in (real, holdout, fresh, steered)
    )
    found = judged(steered, real, holdout).attacks["membership"]
    assert (found.verdict, found.strongest) == ("fail", "correlations")
    assert not failed(judged(fresh, real, holdout))


def test_links_are_scored_as_the_plain_sum_over_columns():
    table = load(pl.concat([REAL, FRESH])).table
    records = linkage.as_records(*map(table.take, np.split(np.arange(2 * ROWS), 2)))[0]
    links, everyone = linkage.link(records, np.random.default_rng(0)), np.arange(ROWS)
    row, neighbour = (records.agreement(everyone, o) for o in (ROWS + links.row, links.neighbour))
    assert np.allclose(links.lead, (row - neighbour).sum(axis=1), atol=0.06 * len(table.columns))


class TestIdentifiers:
    real, fresh = REAL.head(300), FRESH.head(300)

    def audited(self, real_ids, shown, name="email"):
        tables = self.real.with_columns(email=real_ids), self.fresh.with_columns(shown.alias(name))
        return sosie.audit(*tables, schema={"columns": {"email": {"role": "invent"}}}, seed=0)

    def check_cleared(self, real_ids, shown, name):
        """Under another heading, a column in which nothing is found is refused."""
        if name == "email":
            assert self.audited(real_ids, shown).verdict == "unclear"
            return
        with pytest.raises(sosie.InputError, match="is not in the original"):
            self.audited(real_ids, shown, name)

    @pytest.mark.parametrize("name", ["email", "contact"])
    def test_one_real_address_fails_under_any_heading(self, name):
        real, made = (pl.Series([f"{tag}{i}@example.org" for i in range(5, 305)]) for tag in "ab")
        self.check_cleared(real, made, name)
        result = self.audited(real, made.scatter(7, real[40].upper()), name)
        assert (result.verdict, result.privacy.columns) == ("fail", ("email",))

    @pytest.mark.parametrize(
        "write",
        [
            lambda code: code.replace("-", " ").lower(),
            lambda code: f"Seen as {code}, twice.",
            lambda code: hashlib.sha256(code.encode()).hexdigest(),
        ],
    )
    def test_real_codes_written_otherwise(self, write):
        codes = [f"AB-{n}" for n in np.random.default_rng(0).choice(10**8, 600, replace=False)]
        real, shown = pl.Series(codes[:300]), pl.Series(map(write, codes))
        assert self.audited(real, shown[300:]).verdict == "unclear"
        assert self.audited(real, shown[290:590]).privacy.checks["identifiers"].found == 10

    def test_thinly_spread_numbers_under_another_heading(self):
        numbers = pl.Series(np.random.default_rng(0).choice(10**8, 600, replace=False))
        self.check_cleared(numbers[:300], numbers[300:], "ref")
        assert self.audited(numbers[:300], numbers[290:590], "ref").verdict == "fail"

    @pytest.mark.parametrize("prefix", ["", "P-"])
    def test_made_up_numbers_may_hit_real_ones_by_chance(self, prefix):
        rng = np.random.default_rng(0)
        real, made = (pl.Series(5000 + rng.choice(3000, 300, replace=False)) for _ in range(2))
        real, made = (prefix + x.cast(str) if prefix else x for x in (real, made))
        assert made.is_in(real.implode()).any()
        assert self.audited(real, made).verdict == "unclear"
        assert self.audited(real, pl.concat([real[:60], made[60:]])).verdict == "fail"
