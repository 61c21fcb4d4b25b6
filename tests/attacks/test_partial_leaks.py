"""Leaks in a few columns of a few people, or in the order of the rows, among fresh values."""

import numpy as np
import polars as pl
import pytest
from made_up import people
from scipy.spatial import KDTree

import sosie
from sosie.attacks.evidence import Evidence
from sosie.attacks.game import gather_population, start_game
from sosie.attacks.searches.copies import isolated_near_copies
from sosie.attacks.searches.extremes import extremes
from sosie.attacks.searches.near_values import near_values
from sosie.attacks.searches.row_order import row_order, shared_stretches
from sosie.attacks.searches.top_scores import in_some_columns
from sosie.attacks.verdict import judge
from sosie.options import Context
from sosie.table.columns.schema import Column, Kind, Table

c = pl.col


def residents(rows, seed):
    rng = np.random.default_rng(100 + seed)
    return people(rows, seed).with_columns(
        born=rng.integers(25_000, size=rows), town=rng.choice([f"t{i}" for i in range(20)], rows)
    )


REAL, HOLDOUT, FRESH = (residents(5000, seed) for seed in range(3))


def tables(*frames):
    whole = pl.concat(frames, how="vertical_relaxed")
    columns = tuple(
        Column(s.name, Kind.LABEL, labels=tuple(s.unique().sort()))
        if s.dtype == pl.String
        else Column(s.name, Kind.NUMBER, step={"weight": 0.1, "income": 10}.get(s.name, 1))
        for s in whole
    )
    values = whole.with_columns(c(pl.String).rank("dense") - 1).cast(float).to_numpy().T
    parts = np.split(values, np.cumsum([len(frame) for frame in frames])[:-1], axis=1)
    return [Table(columns, np.ascontiguousarray(part)) for part in parts]


def blamed(search, counts, context=Context.OPEN):
    """The columns of a search that fails, or none."""
    return set(judge([Evidence({}, {search: counts})], context, 0).checks[search].columns)


def planted(rows):
    return pl.concat([rows, FRESH[len(rows) :]], how="vertical_relaxed")


class TestNearValues:
    def test_a_tenth_keep_their_town_and_sex_with_a_birth_date_some_days_off(self):
        off = np.random.default_rng(0).choice([-3, -2, -1, 1, 2, 3], 500)
        rows = FRESH[:500].with_columns(REAL["born"][:500] + off, *REAL[:500]["town", "sex"])
        counts = near_values(*tables(REAL, planted(rows)))
        assert {"born", "town"} <= blamed("exposed", counts)
        assert not blamed("exposed", counts, Context.INTERNAL)

    def test_releasing_each_row_twice_hides_nothing(self):
        rows = FRESH[:500].with_columns(REAL["born"][:500] + 2, *REAL[:500]["town", "sex"])
        assert "born" in blamed(
            "exposed", near_values(*tables(REAL, pl.concat([planted(rows)] * 2)))
        )
        assert not blamed("exposed", near_values(*tables(REAL, pl.concat([FRESH] * 2))))

    @pytest.mark.parametrize("rows", [500, 5000, 15_000])
    def test_fresh_people_are_cleared(self, rows):
        assert not blamed("exposed", near_values(*tables(REAL, residents(rows, 7))))

    @pytest.mark.parametrize("days", [1, 7])
    def test_a_release_that_is_spread_evenly_is_cleared(self, days):
        even = FRESH.with_columns(born=np.random.default_rng(0).permutation(5000) * 5)
        both = (table.with_columns(c("born") // days) for table in (REAL, even))
        assert not blamed("exposed", near_values(*tables(*both)))

    def test_real_values_that_are_spread_evenly_do_not_seem_copied(self):
        even = REAL.with_columns(born=np.random.default_rng(0).permutation(5000) * 5)
        assert not blamed("exposed", near_values(*tables(even, FRESH)))


class TestSortedRows:
    @pytest.mark.parametrize(("key", "down"), [("income", False), ("born", True), ("town", False)])
    def test_a_column_in_the_order_of_another(self, key, down):
        ordered = REAL.sort(key, descending=down, maintain_order=True)
        counts = row_order(*tables(REAL, FRESH.with_columns(ordered["smoker"])))
        assert blamed("row_order", counts) == {"smoker"}

    @pytest.mark.parametrize("key", ["age", "town", "weight"])
    def test_a_release_that_is_merely_sorted(self, key):
        assert not blamed("row_order", row_order(*tables(REAL, FRESH.sort(key))))

    def test_a_column_in_its_real_order_less_some_rows(self):
        kept = REAL["smoker"].filter(np.random.default_rng(0).random(5000) > 0.04)
        counts = row_order(*tables(REAL, FRESH[: len(kept)].with_columns(kept)))
        assert blamed("row_order", counts) == {"smoker"}

    def test_a_pattern_that_both_tables_follow_shares_no_stretches(self):
        blocks = np.random.default_rng(0).permuted(np.tile(np.arange(2), (2, 2500, 1)), axis=2)
        assert not shared_stretches(*blocks.reshape(2, -1).astype(np.int32)).found

    @pytest.mark.parametrize("write", [int, "P{}".format])
    def test_a_column_in_the_order_of_the_real_keys(self, write):
        keys = np.random.default_rng(0).permutation(200) + 900
        real = people(200).with_columns(patient_id=pl.Series(map(write, keys.tolist())))
        release = people(200, 1).with_columns(real["job"].gather(np.argsort(keys)))
        assert sosie.audit(real, release, seed=0).privacy.columns == ("job",)

    def test_shuffled_rows_that_keep_their_numbers(self):
        def audited(table):
            release = table.with_row_index("line").sample(fraction=1, shuffle=True, seed=0)
            return sosie.audit(people(200), release, seed=0)

        assert audited(people(200, 1)).verdict == "unclear"
        leaky = audited(people(200, 1).with_columns(people(200)["job"]))
        assert (leaky.verdict, leaky.privacy.columns) == ("fail", ("job",))


class TestExtremes:
    @pytest.mark.parametrize("name", ["weight", "income"])
    @pytest.mark.parametrize("largest", [True, False])
    def test_eight_among_values_that_often_repeat(self, name, largest):
        caught = alarms = 0
        for seed in range(0, 40, 2):
            signed = c(name) * (1 if largest else -1)
            real, fresh = (people(5000, seed + i).select(signed) for i in range(2))
            top = fresh[name].arg_sort(descending=True).head(8)
            release = fresh.with_columns(fresh[name].clone().scatter(top, real[name].top_k(8)))
            caught += blamed("rare_values", extremes(*tables(real, release))) == {name}
            alarms += bool(blamed("rare_values", extremes(*tables(real, fresh))))
        # The smallest weights lie closest together, and are caught about 17 times in 20.
        assert caught >= 13
        assert alarms <= 1

    def test_eight_that_are_a_little_off(self):
        top = FRESH["income"].arg_sort(descending=True).head(8)
        shown = FRESH["income"].clone().scatter(top, REAL["income"].top_k(8) + 10)
        assert blamed("rare_values", extremes(*tables(REAL, FRESH.with_columns(shown))))

    @pytest.mark.parametrize("kind", ["round", "listed", "clumped"])
    def test_values_that_chance_repeats_despite_their_room(self, kind):
        rng, failures = np.random.default_rng(0), 0
        for _ in range(100):
            amounts = rng.lognormal(9, 0.5, (2, 1000))
            if kind == "round":
                amounts = np.where(rng.random(amounts.shape) < 0.9, amounts.round(-3), amounts)
            elif kind == "clumped":
                amounts = rng.choice(rng.uniform(0, 1e7, 250), (2, 1000)) + amounts % 300
            else:
                prices = np.sort(rng.uniform(0, amounts.max(), 60))
                amounts = prices[np.searchsorted(prices[:-1], amounts)]
            frames = (pl.DataFrame({"amount": x.round()}) for x in amounts)
            failures += bool(blamed("rare_values", extremes(*tables(*frames))))
        assert failures <= 1


def staged(real, holdout, release):
    everybody, made = tables(pl.concat([real[:2000], holdout[:2000]]), release[:2000])
    rows, rng = np.arange(4000), np.random.default_rng(0)
    return start_game(gather_population(everybody, rows), rows < 2000, made, rng)


def test_near_copies_of_twenty_outliers_in_a_table_of_three_columns():
    """So few are near the edge of what can be shown: this search finds them two times in three."""
    caught, by_chance = 0, []
    for seed in range(0, 72, 3):
        real, holdout, fresh = (people(2000, seed + i)["age", "weight", "income"] for i in range(3))
        outliers = real.top_k(20, by="income").with_columns(c("weight") + 0.2, c("income") + 100)
        counts = isolated_near_copies(staged(real, holdout, pl.concat([outliers, fresh])))
        caught += any(x.ratio >= 4 and x.chance < 0.0015 for x in counts)
        by_chance.append(min(x.chance for x in isolated_near_copies(staged(real, holdout, fresh))))
    assert caught >= 10
    assert np.median(by_chance) > 0.05


class TestSomeColumns:
    NUMBERS = ("age", "height", "weight", "pressure")

    def searched(self, release):
        trial, rng = staged(REAL, HOLDOUT, release), np.random.default_rng(0)
        return list(map(blamed, ("exposed", "avoided"), in_some_columns(trial, rng)))

    def test_fresh_people_are_cleared(self):
        assert self.searched(FRESH) == [set(), set()]

    def test_a_release_without_the_rows_closest_to_members_in_six_columns(self):
        def points(table):
            numbers = (c(name) / REAL[name].std() for name in self.NUMBERS)
            return table.select(*numbers, c("sex", "job").rank("dense") * 2).to_numpy()

        distances = KDTree(points(REAL[:2000])).query(points(FRESH))[0]
        exposed, avoided = self.searched(FRESH.filter(distances > np.quantile(distances, 0.2)))
        assert not exposed
        assert len(avoided & {*self.NUMBERS, "sex", "job"}) >= 5

    def test_a_fifth_keep_six_columns_with_noise(self):
        rng, real = np.random.default_rng(0), REAL[:400]
        blurred = (real[name] + rng.integers(-1, 2, 400) for name in self.NUMBERS)
        rows = FRESH[:400].with_columns(*blurred, *real["sex", "job"])
        exposed, avoided = self.searched(planted(rows))
        assert exposed >= {"age", "weight"}
        assert not avoided
