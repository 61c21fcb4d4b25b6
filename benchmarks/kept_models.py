"""Measure how well synthetic tables keep a model's coefficients, with and without `keep`.

The models are fitted by statsmodels, on the real table as it is, extremes included.
"""

import argparse
import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from statsmodels.formula.api import logit, ols, phreg
from timing import reference_table

import sosie

MODELS = {
    "actg175.csv": (
        "Surv(days, cens) ~ C(arms)",
        "Surv(days, cens) ~ C(arms) + age + karnof + cd40",
        "cens ~ age + wtkg + gender*symptom",
    ),
    "adult.csv": (
        "hours_per_week ~ age + sex + education_num + C(race)",
        "capital_gain ~ age + sex + education_num + hours_per_week",
    ),
}


def fit(formula: str, table: pd.DataFrame) -> NDArray[np.float64]:
    """The coefficients, then their standard errors."""
    outcome, terms = formula.split(" ~ ")
    if survival := re.fullmatch(r"Surv\((\w+), (\w+)\)", outcome):
        time, event = survival.groups()
        result = phreg(f"{time} ~ {terms}", table, status=table[event], ties="efron").fit()
    elif table[outcome].nunique() == 2:
        result = logit(formula, table).fit(disp=False)
    else:
        result = ols(formula, table).fit()
    return np.array([result.params, result.bse])


def summarise(formula: str, real: pd.DataFrame, tables: list[pd.DataFrame]) -> str:
    coefficients, errors = fit(formula, real)
    gaps = np.abs([fit(formula, table)[0] - coefficients for table in tables])
    logs = f" ({gaps.mean():.3f})" if formula.startswith("Surv") else ""
    return f"{(gaps / errors).mean():.2f}{logs}"


def synthesize(real: pd.DataFrame, keep: list[str], seeds: int) -> list[pd.DataFrame]:
    return [
        sosie.synthesize(real, keep=keep, seed=seed, audit=False).table for seed in range(seeds)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="synthetic tables for each figure")
    parser.add_argument("--table", choices=MODELS, help="measure this table only")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")

    print(f"Mean absolute error over {options.seeds} seeds, in real standard errors")
    print("(in brackets, of the log hazard ratios):\n")
    print("| Table | Model | Not kept | Kept |\n|---|---|--:|--:|")
    for name in [options.table] if options.table else MODELS:
        real = pd.read_csv(reference_table(name), sep=None, engine="python")
        plain = synthesize(real, [], options.seeds)
        for formula in MODELS[name]:
            kept = synthesize(real, [formula], options.seeds)
            figures = " | ".join(summarise(formula, real, tables) for tables in (plain, kept))
            print(f"| {name} | `{formula}` | {figures} |", flush=True)


if __name__ == "__main__":
    main()
