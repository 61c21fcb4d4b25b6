"""Made-up tables, and ways to run sosie on them, for all tests."""

import numpy as np
import polars as pl

import sosie


def people(rows, seed=0):
    """A population with dependent numbers and labels, in which nearly every row is unique."""
    rng = np.random.default_rng(seed)
    male = rng.random(rows) < 0.5
    age = rng.integers(18, 90, rows)
    height = rng.normal(163 + 13 * male, 7)
    job = np.array(["clerk", "nurse", "farmer", "driver", "retired"])[
        np.where(age + rng.normal(0, 5, rows) > 64, 4, rng.integers(4, size=rows))
    ]
    return pl.DataFrame(
        {
            "age": age,
            "sex": np.where(male, "M", "F"),
            "height": height.round().astype(int),
            "weight": (rng.normal(25, 3.5, rows) * (height / 100) ** 2).round(1),
            "job": job,
            "income": rng.lognormal(10 + 0.2 * male + 0.005 * age, 0.4).round(-1),
            "pressure": rng.normal(105 + 0.45 * age, 12).round().astype(int),
            "smoker": np.where(rng.random(rows) < 0.2 + 0.1 * male, "yes", "no"),
        }
    )


def visits(count, each, seed=0):
    """So many visits by each of so many people, shuffled. `who` numbers the people."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.arange(count).repeat(each))
    return people(count, seed)[who].with_columns(
        who=who,
        seen=np.datetime64("2023-01-01") + rng.integers(730, size=len(who)),
        pulse=rng.normal(72, 10, len(who)).round(),
    )


def surveyed(rows, seed=0):
    """A weight is the region's, times the adults at home. Those in large homes smoke more."""
    rng = np.random.default_rng(seed)
    region, adults = rng.choice(5, rows, p=[0.4, 0.3, 0.2, 0.06, 0.04]), rng.integers(1, 4, rows)
    return people(rows, seed).with_columns(
        region=np.array(list("ABCDE"))[region],
        smoker=np.where(rng.random(rows) < 0.15 * adults, "yes", "no"),
        w=np.array([910.5, 611.25, 403.0, 52.75, 130.5])[region] * adults,
    )


def synthetic(table, seed=0, **options):
    return sosie.synthesize(table, seed=seed, audit=False, **options).table


def diagnoses(rows, codes, seed=0):
    """Codes with a long tail. Each has its own name, and one of eight chapters that age follows."""
    rng, chances = np.random.default_rng(seed), 1 / np.arange(1, codes + 1)
    held = rng.choice(codes, rows, p=chances / chances.sum())
    letters = str.maketrans("0123456789", "abcdefghij")
    return pl.DataFrame(
        {
            "age": rng.integers(20, 60, rows) + 5 * (held % 8),
            "code": [f"{'ABCDEFGH'[n % 8]}{10 + n // 8}.{n % 7}" for n in held],
            "illness": [f"illness {n}".translate(letters) for n in held],
            "chapter": [f"chapter {'ABCDEFGH'[n % 8]}" for n in held],
        }
    )
