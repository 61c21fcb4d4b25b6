"""Measure the false alarms of the verdict on usefulness, and the coverage of widened intervals."""

import argparse

import numpy as np
import pandas as pd
from kept_models import fit
from timing import reference_table

import sosie
from sosie.fidelity.contents import widening
from sosie.fidelity.usefulness import judge_usefulness
from sosie.stats.intervals import Z95
from sosie.table import load

SIZES = (100, 300, 1_000)
PEOPLE = 1_000
ROWS = (200, 1_000, 10_000)
COLUMNS = ["age", "sex", "education_num", "marital_status", "race", "hours_per_week", "income"]
MODELS = (
    "hours_per_week ~ age + sex + education_num + married",
    "rich ~ age + sex + education_num + hours_per_week + married",
)


def false_alarms(samples: int, rng: np.random.Generator) -> None:
    print(f"Fresh people called `good`, in {2 * samples} draws:\n")
    print(f"| Table | {' | '.join(f'{size:,} people' for size in SIZES)} |\n|---|--:|--:|--:|")
    for name in ("actg175.csv", "adult.csv"):
        table, shares = load(reference_table(name)).table, []
        for size in SIZES:
            draws = (rng.choice(table.rows, (2, size), replace=False) for _ in range(2 * samples))
            verdicts = [judge_usefulness(*map(table.take, draw)).verdict for draw in draws]
            shares.append(f"{np.mean(np.array(verdicts) == 'good'):.0%}")
        print(f"| {name} | {' | '.join(shares)} |", flush=True)


def slopes(table: pd.DataFrame) -> np.ndarray:
    """Those of all the models, then their standard errors."""
    table = table.assign(
        married=table["marital_status"].str.startswith("Married-civ").astype(int),
        rich=table["income"].str.startswith(">").astype(int),
    )
    return np.hstack([fit(model, table)[:, 1:] for model in MODELS])


def coverage(samples: int) -> None:
    everybody = pd.read_csv(reference_table("adult.csv"), sep=None, engine="python")[COLUMNS]
    truth = slopes(everybody)[0]
    print(f"\nCoverage of 95% intervals, over {samples} samples of {PEOPLE:,} people:\n")
    print("| Synthetic rows | Factor | As printed | Widened | Widened, worst slope |")
    print("|--:|--:|--:|--:|--:|")
    for rows in ROWS:
        misses, factor = [], widening(rows, PEOPLE)
        for seed in range(samples):
            real = everybody.sample(PEOPLE, random_state=seed)
            made, errors = slopes(sosie.synthesize(real, rows=rows, seed=seed, audit=False).table)
            misses.append(np.abs(made - truth) / errors / Z95)
        plain, wide = np.array(misses) < 1, np.array(misses) < factor
        shares = (plain.mean(), wide.mean(), wide.mean(axis=0).min())
        print(f"| {rows:,} | {factor} | {' | '.join(f'{s:.0%}' for s in shares)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=50, help="real samples for each figure")
    samples = parser.parse_args().samples
    false_alarms(samples, np.random.default_rng(0))
    coverage(samples)


if __name__ == "__main__":
    main()
