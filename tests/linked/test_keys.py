"""Row numbers, links that may be empty, references, sequence numbers and totals."""

import numpy as np
import polars as pl
import pytest
from hospital import dates, hospital, visits
from polars import col as c

import sosie

ROW = pl.int_range(1, pl.len() + 1)


def made(tables, **options):
    return sosie.synthesize(tables, audit=False, seed=0, **options).table


def parents(tables):
    """The tables from which each one's rows hang."""
    members = sosie.inspect(tables, schema={"rules": []}).source.members
    return {m.name: [link.parent for link in m.links[: len(m.parts)]] for m in members}


def garage(count=150, seed=0):
    """Customers, their bookings, the jobs of a booking, and charges for any of the three."""
    rng = np.random.default_rng(seed)
    owner = np.arange(count).repeat(rng.integers(1, 4, count))
    day = 19_000 + rng.integers(0, 900, len(owner))
    booking = np.arange(len(owner)).repeat(rng.integers(1, 3, len(owner)))
    job = np.arange(len(booking)).repeat(rng.integers(1, 4, len(booking)))
    depth = rng.choice(3, len(job), p=[0.2, 0.3, 0.5])
    charges = {
        "customer_id": 1 + owner[booking][job],
        "booking_id": pl.Series(1 + booking[job]).set(pl.Series(depth < 1), None),
        "job_id": pl.Series(1 + job).set(pl.Series(depth < 2), None),
        "charged": dates(day[booking][job] + rng.integers(0, 5, len(job))),
        "kind": np.where(depth == 0, "fee", rng.choice(["parts", "labour"], len(job))),
        "price": rng.lognormal(4, 0.5, len(job)).round(2),
    }
    customers = {"customer_id": 1 + np.arange(count), "age": rng.integers(20, 80, count)}
    bookings = {"booking_id": 1 + np.arange(len(owner)), "customer_id": 1 + owner}
    jobs = {"job_id": 1 + np.arange(len(booking)), "booking_id": 1 + booking}
    return {
        "charges": pl.DataFrame(charges),
        "jobs": pl.DataFrame(jobs | {"hours": rng.gamma(2, 1, len(booking)).round(1)}),
        "bookings": pl.DataFrame(bookings | {"booked": dates(day)}),
        "customers": pl.DataFrame(customers),
    }


GARAGE = {
    "customers": [],
    "bookings": ["customers"],
    "jobs": ["bookings"],
    "charges": ["jobs", "bookings", "customers"],
}


@pytest.mark.parametrize("name", ["rec_id", "index", "id"])
@pytest.mark.parametrize("apart", [0, 40, 100_000])
def test_a_row_number_in_each_table_is_no_link(name, apart):
    tables = garage()
    tables["extras"] = tables["customers"].reverse().select("customer_id", height=150 + ROW % 41)
    tables["surveys"] = tables["bookings"].reverse().select("booking_id", stars=ROW % 5)
    tables = {
        title: table.select((ROW + n * apart).alias(name), pl.all())
        for n, (title, table) in enumerate(tables.items())
    }
    assert parents(tables) == GARAGE | {"extras": ["customers"], "surveys": ["bookings"]}


def test_nor_is_it_between_tables_whose_people_have_none():
    seen = visits(80)
    one, other = seen.select("patient_id", "day", "weight"), seen.reverse()["patient_id", "marker"]
    tables = {"one": one.with_columns(row_id=ROW), "other": other.with_columns(row_id=ROW)}
    assert parents(tables) == {"one": [], "other": []}


def test_the_table_that_has_everybody_is_on_top_wherever_it_is_given():
    patients, stays, _ = hospital(100).values()
    treated = patients.head(95).select("patient_id", dose=ROW % 3)
    tables = {"treated": treated, "stays": stays, "all": patients}
    assert parents(tables) == {"all": [], "treated": ["all"], "stays": ["all"]}


@pytest.fixture(scope="module")
def billed():
    tables = garage()
    charges = tables["charges"].with_columns(line=c("price").rank("ordinal").over("customer_id"))
    spent = charges.group_by("customer_id").agg(spent=c("price").sum().round(2))
    fees = charges.group_by("customer_id").agg(fees=(c("kind") == "fee").sum())
    counts = charges.drop_nulls("booking_id").group_by("booking_id").agg(items=pl.len())
    customers = tables["customers"].join(spent, "customer_id").join(fees, "customer_id")
    bookings = tables["bookings"].join(counts, "booking_id", how="left", maintain_order="left")
    real = tables | {"charges": charges, "customers": customers, "bookings": bookings}
    return real, made(real)


def test_a_link_may_be_empty_where_the_row_has_its_person(billed):
    real, out = billed
    assert {n: t.columns for n, t in out.items()} == {n: t.columns for n, t in real.items()}
    charges, empty = out["charges"], c("booking_id", "job_id").is_null().mean()
    assert charges.select(empty).row(0) == pytest.approx((0.2, 0.5), abs=0.07)
    assert (charges["booking_id"].is_null() == (charges["kind"] == "fee")).all()
    for parent, keys in (
        ("customers", ["customer_id"]),
        ("bookings", ["customer_id", "booking_id"]),
        ("jobs", ["booking_id", "job_id"]),
    ):
        assert charges.drop_nulls(keys).join(out[parent], keys, how="anti").is_empty()
    assert charges.equals(charges.sort("customer_id", "charged", maintain_order=True))


def test_rows_may_hang_from_a_table_whose_own_link_may_be_empty():
    tables = garage()
    charges = tables["charges"].drop("job_id").with_columns(charge_id=ROW)
    refunds = pl.concat([charges] * 2).sample(500, seed=0).select("charge_id", "kind", back=ROW % 9)
    real = {n: tables[n] for n in ("customers", "bookings")} | {"charges": charges}
    out = made(real | {"refunds": refunds})
    assert out["charges"]["charge_id"].is_unique().all()
    both = out["refunds"].join(out["charges"], ["charge_id", "kind"])
    assert len(both) == len(out["refunds"]) and 40 < both["booking_id"].null_count() < 200


def test_the_people_need_no_table_for_that():
    tables = garage()
    out = made({"bookings": tables["bookings"], "charges": tables["charges"].drop("job_id")})
    charges, bookings = out["charges"], out["bookings"]
    assert charges["booking_id"].is_null().mean() == pytest.approx(0.2, abs=0.07)
    assert set(charges["customer_id"]) <= set(bookings["customer_id"])
    assert charges.drop_nulls().join(bookings, ["customer_id", "booking_id"], how="anti").is_empty()


def test_a_row_without_any_link_or_with_two_people_is_refused():
    tables = garage()
    charges = tables["charges"]
    with pytest.raises(sosie.InputError, match="'booking_id' is empty or not in 'bookings'"):
        parents(tables | {"charges": charges.drop("customer_id")})
    with pytest.raises(sosie.InputError, match="point to different people"):
        parents(tables | {"charges": charges.with_columns(c("customer_id").reverse())})


def test_totals_and_counts_are_those_of_the_new_rows(billed):
    _, out = billed
    sums = out["charges"].group_by("customer_id").agg(c("price").sum(), (c("kind") == "fee").sum())
    both = out["customers"].join(sums, "customer_id")
    assert both["spent"].to_list() == pytest.approx(both["price"].to_list())
    assert (both["fees"] == both["kind"]).all()
    counts = out["charges"].group_by("booking_id").len()
    both = out["bookings"].join(counts, "booking_id", how="left")
    assert both["items"].eq_missing(both["len"]).all()


def test_a_total_on_each_row_shows_no_extreme():
    real = visits(200).select("patient_id", "day", cost=c("marker"))
    real = real.with_columns(c("cost") * pl.when(c("patient_id") < 5010).then(50).otherwise(1))
    real = real.with_columns(c("cost").round(2), in_all=c("cost").sum().over("patient_id").round(2))
    out = made(real, rows=1000)
    assert out.select((c("cost").sum().over("patient_id") - c("in_all")).abs().max()).item() < 0.01
    assert out["in_all"].max() <= real["in_all"].unique().sort()[-3]


def test_rows_that_are_numbered_in_another_order_are_numbered_anew(billed):
    real, out = billed
    assert out["charges"].select((c("line") == ROW.over("customer_id")).all()).item()
    charges = sosie.inspect(real, schema={"rules": []}).source.members[-1]
    assert "line" not in charges.source.table.names


def test_a_sequence_with_gaps_is_known_by_its_name_and_its_schema_is_taken_back(tmp_path):
    real = visits(100).with_columns(obs_seq=c("weight").rank("ordinal").over("patient_id") * 7)
    sosie.inspect(real).save(schema := tmp_path / "schema.toml")
    out = made(real, schema=schema)
    assert out.select((c("obs_seq") == ROW.over("patient_id")).all()).item()


def test_each_form_of_a_person_counts_its_own_rows():
    form = pl.when(c("day") % 3 == 0).then(pl.lit("diary")).otherwise(pl.lit("exam"))
    number = ROW.over("patient_id", "form")
    real = visits(150).with_columns(form=form).with_columns(instance=number)
    assert made(real).select((c("instance") == number).all()).item()


def test_the_numbers_of_items_treatments_and_visits_with_gaps_are_values():
    rng, who = np.random.default_rng(0), np.arange(100).repeat(6)
    item = rng.permuted(np.tile(np.arange(1, 7), (100, 1)), axis=1).ravel()
    tests = pl.DataFrame({"person_id": who, "time": np.arange(600) % 6 * 20, "item": item})
    missed = visits(200).with_columns(wave=ROW.over("patient_id")).filter(ROW % 17 > 0)
    dropouts = tests.filter((c("person_id") % 4 > 0) | (c("time") < 50))
    for table in (tests, dropouts, missed):
        assert not sosie.inspect(table, schema={"rules": []}).source.members[0].sequences


def test_references_downwards_and_sideways_are_left_out():
    patients, stays, given = hospital(120).values()
    first = stays.group_by("patient_id").agg(c("stay_id").min())
    orders = given.select("stay_id", order_id=800_000 + 3 * ROW, urgent=ROW % 2)
    packs = given.select("stay_id", pack_id=900_000 + 3 * ROW, size=ROW % 3)
    real = {
        "patients": patients.join(first, "patient_id", how="left"),
        "stays": stays.with_columns(before=c("stay_id").shift().over("patient_id")),
        "orders": orders,
        "packs": packs,
        "given": pl.concat([given.with_columns(orders["order_id"], packs["pack_id"])] * 2),
    }
    kept = {m.name: m.source.table.names for m in sosie.inspect(real).source.members}
    assert "stay_id" not in kept["patients"] and "before" not in kept["stays"]
    assert not {"order_id", "pack_id"} & set(kept["given"])


def test_the_key_of_a_table_that_was_not_given_is_left_out():
    patients, stays, _ = hospital(100).values()
    charted = pl.concat([stays.select("patient_id", "stay_id")] * 15).with_columns(pulse=ROW % 47)
    members = sosie.inspect({"patients": patients, "charted": charted}).source.members
    assert members[1].source.table.names == ("pulse",)


@pytest.mark.parametrize(("same_birth", "people"), [(False, 120), (True, 118)])
def test_namesakes_are_one_person_only_if_they_were_born_on_one_day(same_birth, people):
    patients, stays, _ = hospital(120).values()
    twice = (ROW - 1) % 118
    born = (twice if same_birth else ROW) * 7919 % 15_000
    patients = patients.drop("age").with_columns(
        called="Kim" + (twice * 37).cast(str), born=born.cast(pl.Int32).cast(pl.Date)
    )
    assert sosie.inspect({"patients": patients, "stays": stays}).source.table.rows == people


def test_a_schema_that_makes_a_cycle_is_refused():
    patients, stays, _ = hospital(40).values()
    pairs = (("patients", "stays"), ("stays", "patients"))
    schema = {"tables": {name: {"parent": up, "link": "patient_id"} for name, up in pairs}}
    with pytest.raises(sosie.InputError, match="cycle"):
        sosie.inspect({"patients": patients, "stays": stays}, schema=schema)


def test_the_audit_clears_such_a_release_and_catches_a_copy(billed):
    real, out = billed
    assert sosie.audit(real, out, seed=0).verdict != "fail"
    assert sosie.audit(real, real, seed=0).verdict == "fail"
    hidden = out | {"charges": out["charges"].with_columns(c("line") * 123_457)}
    with pytest.raises(sosie.InputError, match="'line'"):
        sosie.audit(real, hidden, seed=0)
