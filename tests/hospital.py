"""A made-up hospital: patients, their stays, each stay's prescriptions, and a list of drugs."""

import numpy as np
import polars as pl

DRUGS = pl.DataFrame({"drug_id": [101, 102, 103], "name": ["aspirin", "insulin", "heparin"]})


def dates(days):
    return pl.Series(np.asarray(days, float)).fill_nan(None).cast(pl.Int32).cast(pl.Date)


def hospital(count=300, seed=0, first_key=5000):
    rng = np.random.default_rng(seed)
    frailty, entry = rng.normal(size=count), 16_500 + rng.integers(0, 900, count)
    stays = rng.poisson(np.exp(0.7 + 0.4 * frailty))
    patient = np.arange(count).repeat(stays)
    length, wait = rng.integers(1, 12, len(patient)), rng.integers(5, 200, len(patient))
    passed = pl.DataFrame({"d": length + wait, "p": patient}).select(
        pl.col("d").cum_sum().over("p")
    )
    left = entry[patient] + passed["d"].to_numpy()
    last = entry.copy()
    np.maximum.at(last, patient, left)
    died = np.where(rng.normal(frailty) > 0.5, last + rng.integers(0, 90, count), np.nan)
    stay = np.arange(len(patient)).repeat(rng.poisson(1.5, len(patient)))
    keys, stay_keys = first_key + 7 * np.arange(count), 20 * first_key + 3 * np.arange(len(patient))
    drug = rng.integers(3, size=len(stay))
    sex = rng.choice(["F", "M"], count)
    return {
        "patients": pl.DataFrame(
            {
                "patient_id": keys,
                "sex": sex,
                "age": (60 + 8 * frailty + rng.normal(0, 8, count)).round().astype(int),
                "entered": dates(entry),
                "died": dates(died),
            }
        ),
        "stays": pl.DataFrame(
            {
                "stay_id": stay_keys,
                "patient_id": keys[patient],
                "sex": sex[patient],
                "admitted": dates(left - length),
                "discharged": dates(left),
                "nights": length,
                "pressure": [
                    f"{high:.0f}/{0.6 * high + rng.normal(0, 5):.0f}"
                    for high in rng.normal(130 + 10 * frailty[patient], 8)
                ],
            }
        ),
        "prescriptions": pl.DataFrame(
            {
                "stay_id": stay_keys[stay],
                "given": dates(left[stay] - rng.integers(0, length[stay] + 1)),
                "drug_id": 101 + drug,
                "dose": (rng.lognormal(0, 0.2, len(stay)) * 10.0 ** (drug + 1)).round(1),
            }
        ),
    }


def visits(count=200, seed=0, first_key=5000):
    """One long table: a level of one's own, a drift, and a death that ends the history."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 9, count)
    who = np.arange(count).repeat(sizes)
    number = np.arange(len(who)) - np.searchsorted(who, who)
    is_last = number == sizes[who] - 1
    return pl.DataFrame(
        {
            "patient_id": first_key + 7 * who,
            "sex": rng.choice(["F", "M"], count)[who],
            "height": rng.normal(170, 9, count).round(1)[who],
            "day": number * 100 + rng.integers(0, 60, len(who)),
            "weight": (rng.normal(75, 12, count)[who] + number + rng.normal(0, 2, len(who))).round(
                1
            ),
            "marker": (rng.lognormal(0, 0.6, count)[who] * rng.lognormal(2, 0.2, len(who))).round(
                2
            ),
            "state": np.where(
                is_last & (rng.random(len(who)) < 0.4),
                "dead",
                rng.choice(["well", "ill"], len(who)),
            ),
        }
    )
