import hospital
import numpy as np
import polars as pl
import pytest
from made_up import people, visits

import sosie
from sosie.table import ReadOptions, load
from sosie.table.columns.choices import Choices, read_choices
from sosie.table.source import load_every_row, load_synthetic

c = pl.col


def read(table):
    return load_every_row(table, ReadOptions(), Choices())


def denying(*names):
    return read_choices({"columns": {name: {"person": False} for name in names}})


def same_people(first, who):
    """The share of rows whose first row is really their person's."""
    who = np.asarray(who)
    _, firsts, person = np.unique(who, return_index=True, return_inverse=True)
    return np.mean(first == firsts[person])


@pytest.mark.parametrize(("count", "each"), [(400, 2), (100, 3), (100, 5), (100, 24), (9000, 3)])
def test_visits_are_found_without_a_key(count, each):
    table = visits(count, each, seed=each)
    source = read(table.drop("who"))
    assert same_people(source.first, table["who"]) > 0.98
    assert source.histories.key is None
    assert {"height", "income"} <= set(source.histories.columns)


def test_visits_are_found_under_names_that_say_nothing():
    table = visits(200, 4).drop("who")
    assert read(table.rename({name: f"v{j}" for j, name in enumerate(table.columns)})).histories


def test_columns_that_tell_people_apart_only_together():
    table = visits(1500, 4).select("who", "age", "sex", "height", "job", "pressure", "pulse")
    assert same_people(read(table.drop("who")).first, table["who"]) > 0.9


def panel(count=60, waves=5, seed=0):
    """No sex, no age, and nothing that stays the same."""
    rng, who = np.random.default_rng(seed), np.arange(count).repeat(waves)
    score = rng.normal(50, 10, count)[who] + rng.normal(0, 4, len(who))
    codes = rng.choice(9000, count, replace=False) + 13
    return pl.DataFrame(
        {"score": score.round(2), "nr": codes[who], "year": np.tile(np.arange(waves) + 1980, count)}
    )


@pytest.mark.parametrize("wave", ["year", "x"])
@pytest.mark.parametrize("key", [c("nr"), "K" + c("nr").cast(str)])
def test_a_key_under_any_name_is_unique_together_with_a_wave(key, wave):
    table = panel().with_columns(nr=key).rename({"year": wave}).sample(300, shuffle=True, seed=0)
    source = read(table)
    assert (source.histories.key, source.persons) == ("nr", ("nr",))
    assert same_people(source.first, table["nr"]) == 1
    assert "nr" not in source.table.names


def test_a_sorted_panel_shows_its_people_by_the_wave_starting_again():
    assert same_people(read(panel().drop("nr")).first, panel()["nr"]) == 1


def test_a_child_who_grows_is_one_person():
    table = panel().select("score", code_id=c("nr"), age=c("year") - 1975)
    assert read(table).repeated == ("code_id",)


@pytest.mark.parametrize("table", [visits(100, 4).drop("who"), panel(), panel().drop("nr")])
def test_every_command_counts_people_or_refuses_and_the_way_out_works(table):
    made = sosie.synthesize(table, audit=False, seed=0)
    assert made.settings["people"] == len(set(read(table).first))
    assert made.table.columns == table.columns
    with pytest.raises(sosie.InputError, match=r"People repeat.*person = false"):
        sosie.risk(table, population=10**6, known=table.columns[:1])
    shown = sosie.inspect(table)
    named = [column.name for column in shown.columns if column.repeats]
    for names in (named, named[:1]):
        assert load(table, choices=denying(*names)).table.rows == len(table)
    assert load_synthetic(table).table.rows == len(table)


def test_that_a_household_is_no_person_does_not_hide_its_members():
    table = visits(300, 3).with_columns(household=c("who") // 6).drop("who")
    with pytest.raises(sosie.InputError, match="People repeat"):
        load(table, choices=denying("household"))


def test_under_a_tenth_of_repeats_changes_nothing():
    table = pl.concat([people(1000), people(1000).head(80)])
    assert (load(table).table.rows, read(table).repeated) == (1080, ())


def families(seed=0):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 6, 400)
    home = np.arange(400).repeat(sizes)
    return people(len(home), seed).with_columns(
        intnum=home + 1,
        persnum=np.concatenate([np.sort(rng.choice(40, n, replace=False)) * 5 + 1 for n in sizes]),
        income=rng.lognormal(10, 0.6, 400).round()[home],
        wgt=rng.uniform(20, 900, 400).round(2)[home],
        rent=rng.integers(300, 2000, 400)[home],
    )


@pytest.mark.parametrize("without", [(), ("intnum", "persnum"), ("sex",), ("age",)])
def test_relatives_are_not_one_person(without):
    assert load(families().drop(without)).table.rows == len(families())


def matched_sets(size):
    """Matched on sex and age."""
    sets = np.arange(200).repeat(size)
    table = people(len(sets)).with_columns(people(200, 1).select("age", "sex")[sets])
    return table.with_columns(x=sets + 1, ill=np.arange(len(sets)) % size == 0)


@pytest.mark.parametrize(("size", "names"), [(4, {}), (2, {"ill": "case"}), (2, {"x": "pair"})])
def test_matched_sets_are_not_one_person(size, names):
    assert load(matched_sets(size).rename(names)).table.rows == 200 * size


def test_a_set_that_is_named_after_its_case_is_not_one_person():
    numbers = np.random.default_rng(0).permutation(800) + 1
    table = (
        matched_sets(4).drop("x", "ill").with_columns(id=numbers, case_id=numbers[::4].repeat(4))
    )
    assert (load(table).table.rows, load(table).persons) == (800, ("id",))


@pytest.mark.parametrize("seed", range(10))
def test_lookups_and_computed_columns_are_no_sign(seed):
    rng, rows = np.random.default_rng(seed), 150 * (seed + 1)
    area = rng.integers(rows // 5, size=rows)
    table = people(rows, seed).with_columns(
        x=area,
        density=rng.lognormal(5, 1, rows).round(1)[area],
        rent=rng.integers(300, 2000, rows)[area],
        square=c("age") ** 2,
        bmi=(c("weight") / c("height") ** 2 * 1e4).round(1),
        logged=c("income").log(),
    )
    assert not read(table).repeated
    assert not read(table.drop("age", "sex", "square")).repeated


@pytest.mark.parametrize("places", [15, 60])
def test_coordinates_are_a_homes_unless_the_people_there_differ(places):
    rng = np.random.default_rng(places)
    place, (north, east) = rng.integers(places, size=900), rng.uniform(14, 54, (2, places)).round(4)
    table = people(900).with_columns(lat=north[place], lon=east[place])
    assert not read(table).repeated
    assert same_people(read(table.select("lat", "lon", "income")).first, place) == 1


def payments(count, each, columns, seed=0):
    """Shuffled rows with neither a key nor a time, under headings that say nothing."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.arange(count).repeat(rng.integers(each, 2 * each, count)))
    owners = people(count, seed).with_columns(
        born=np.datetime64("1950-01-01") + rng.integers(18_000, size=count),
        balance=rng.lognormal(7, 1, count).round(2),
        postcode=np.array([f"LS{n} 4AB" for n in range(count)]),
    )
    table = owners.select(columns)[who].with_columns(
        amount=rng.lognormal(3, 1, len(who)).round(2), how=rng.choice(["card", "cash"], len(who))
    )
    return table.rename(dict(zip(columns, "abcd", strict=False))), who


@pytest.mark.parametrize(("count", "each"), [(6, 100), (25, 20), (70, 25), (400, 8)])
@pytest.mark.parametrize(
    "columns",
    [["born", "balance"], ["born", "job", "income", "weight"], ["postcode", "born", "balance"]],
)
def test_rows_that_share_rare_values_count_as_one_whatever_they_are(count, each, columns):
    tables = [payments(count, each, columns, seed) for seed in range(6)]
    assert np.mean([same_people(read(table).first, who) for table, who in tables]) > 0.98


def test_people_who_repeat_without_a_key_are_not_released_whole():
    table, _ = payments(70, 25, ["born", "job", "income", "weight"])
    made = sosie.synthesize(table, audit=False, seed=0).table
    # A column that passes for the people's key comes back as made-up text.
    assert made.cast(pl.String).join(table.cast(pl.String), on=list("abcd"), how="semi").is_empty()


OWN = ["born", "job", "balance"]


@pytest.mark.parametrize(
    ("name", "labels"), [("genre", ["a", "b", "c", "d", "e", "f"]), ("priority", ["H", "M", "L"])]
)
def test_a_column_that_only_sounds_like_a_sex_shows_no_strangers(name, labels):
    table, who = payments(70, 25, OWN)
    column = pl.Series(name, np.random.default_rng(0).choice(labels, len(who)))
    assert same_people(read(table.with_columns(column)).first, who) > 0.98


def test_one_date_of_birth_outweighs_the_sex_of_somebody_else():
    table, who = payments(70, 25, OWN)
    table = table.rename({"a": "birth_date"}).with_columns(people(len(who))["sex"])
    assert same_people(read(table).first, who) > 0.98


def test_one_sex_outweighs_the_age_of_somebody_else():
    table, who = payments(70, 25, ["born", "balance", "sex"])
    assert same_people(read(table.with_columns(people(len(who))["age"])).first, who) > 0.98


def test_people_are_found_above_a_key_of_their_orders():
    table, who = payments(70, 15, OWN)
    lines = np.arange(len(who)).repeat(3)
    table = table[lines].with_columns(order_id=lines + 70_000, amount=np.arange(len(lines)) % 97)
    assert same_people(read(table).first, who[lines]) > 0.98


def test_people_are_found_among_many_finer_columns():
    table, who = payments(70, 25, OWN)
    noise = np.random.default_rng(0).normal(50, 10, (len(who), 30)).round(1)
    assert same_people(read(table.hstack(pl.DataFrame(noise))).first, who) > 0.98


@pytest.mark.parametrize(("share", "wrong"), [(0.3, None), (0.04, c("c") + pl.int_range(pl.len()))])
def test_gaps_and_slips_do_not_make_many_people_of_one(share, wrong):
    table, who = payments(40, 60, OWN)
    hit = pl.Series(np.random.default_rng(0).random(len(who)) < share)
    table = table.with_columns(c=pl.when(hit).then(wrong).otherwise("c"))
    table = table.with_columns(a=pl.when(hit.reverse()).then(None).otherwise("a"))
    first = read(table).first
    assert max(len(set(first[who == person])) for person in range(40)) < 5
    assert len(set(first)) >= 40


def answers(rows, seed=0):
    """Twelve items of four levels, which go together as those of one scale do."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(rows, 1)) * 0.5 + rng.normal(size=(rows, 12))
    return pl.DataFrame(np.digitize(scores, [-0.7, 0, 0.7]))


@pytest.mark.parametrize("count", [120, 600])
def test_people_are_found_by_a_pattern_of_many_coarse_answers(count):
    table, who = payments(count, 10, ["smoker"])
    assert same_people(read(answers(count)[who].hstack(table)).first, who) > 0.9
    assert not read(answers(len(who)).hstack(table)).repeated


def test_a_pay_scale_is_no_person():
    rng = np.random.default_rng(0)
    grade, step, pay = rng.integers(12, size=2000), rng.integers(7, size=2000), rng.random((12, 7))
    table = pl.DataFrame({"a": grade, "b": step, "c": (pay[grade, step] * 5000).round(2)})
    assert not read(table.with_columns(d=rng.normal(size=2000))).repeated


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("count", "more"), [(3, ["income"]), (6, ["income", "weight"])])
def test_a_handful_of_people_with_many_rows_are_refused(count, more, seed):
    with pytest.raises(sosie.InputError, match=rf"has {count} people.*person = false"):
        sosie.synthesize(payments(count, 100, ["born", "balance", *more], seed)[0], audit=False)


def test_the_two_people_of_a_home_are_told_apart():
    rng = np.random.default_rng(0)
    who = rng.permutation(np.arange(120).repeat(15))
    homes = people(60, 1).select("income", "weight")[np.arange(120) // 2]
    table = people(120).select("age", "sex").with_columns(homes)[who]
    assert same_people(read(table.with_columns(x=rng.normal(size=1800))).first, who) > 0.9


def pupils(seed=0):
    """A third of the schools take only girls, and a third only boys."""
    rng = np.random.default_rng(seed)
    school = rng.integers(60, size=3000)
    mean, fee = rng.normal(0, 0.4, 60).round(5), rng.integers(2000, 9000, 60)
    return pl.DataFrame(
        {
            "school": school + 1,
            "mean": mean[school],
            "fee": fee[school],
            "sex": np.where(rng.random(3000) < school % 3 / 2, "F", "M"),
            "race": rng.choice(["a", "b", "c"], 3000),
            "score": rng.normal(mean[school]).round(2),
        }
    )


@pytest.mark.parametrize("without", [("school", "race"), ("school", "sex"), ("sex", "race")])
def test_pupils_who_share_their_schools_figures_stay_people(without):
    assert not read(pupils().drop(without)).repeated


def test_a_product_and_its_price_are_no_person():
    rng = np.random.default_rng(0)
    item, prices = rng.integers(60, size=3000), rng.lognormal(3, 1, 60).round(2)
    names = np.array([a + b for a in "abcdef" for b in "klmnopqrst"])
    table = pl.DataFrame({"a": names[item], "b": prices[item], "c": rng.normal(size=3000)})
    assert not read(table).repeated


def test_codes_that_meet_by_chance_are_no_people_but_serial_numbers_are():
    rng = np.random.default_rng(0)
    for numbers, repeated in ((rng.integers(1500, size=400), ()), (np.arange(400) % 320, ("x",))):
        assert read(pl.DataFrame({"x": [f"{n:04}" for n in numbers], "k": 1})).repeated == repeated


def test_a_site_takes_no_table_whose_people_repeat_without_a_key(tmp_path):
    sosie.create_site(tmp_path / "site")
    with pytest.raises(sosie.InputError, match="People repeat"):
        sosie.open_site(tmp_path / "site").add("t", visits(100, 4).drop("who"), context="internal")
    assert not list((tmp_path / "site").rglob("*.csv"))


@pytest.mark.parametrize("name", ["adult.csv", "actg175.csv"])
def test_reference_tables_have_one_row_per_person(reference, name):
    assert not read(reference / name).repeated


@pytest.mark.parametrize(("dropped", "shuffled"), [((), False), (("day",), False), ((), True)])
@pytest.mark.parametrize("seed", range(4))
def test_one_fine_column_and_a_sex_show_people_whose_measures_keep_a_level(dropped, shuffled, seed):
    table = hospital.visits(250, seed).drop(dropped).sample(fraction=1, shuffle=shuffled, seed=0)
    first = read(table.drop("patient_id")).first
    assert same_people(first, table["patient_id"]) > (0.75 if shuffled else 0.99)


def test_a_table_expanded_from_counts_is_not_taken_for_visits():
    rng = np.random.default_rng(0)
    kinds = pl.DataFrame({"stay": rng.integers(1, 40, 600), "sex": rng.choice(["F", "M"], 600)})
    table = kinds[np.arange(600).repeat(rng.integers(1, 6, 600))]
    assert (
        read(table.with_columns(cost=rng.lognormal(8, 1, table.height).round())).histories is None
    )


def test_a_key_that_thins_out_at_both_ends_is_left_out():
    table = visits(300, 4, 0)
    keys = np.random.default_rng(0).normal(500_000, 60_000, 300).round()[table["who"]]
    source = read(table.select(pl.Series("x", keys), pl.exclude("who")))
    assert "x" not in source.table.names
