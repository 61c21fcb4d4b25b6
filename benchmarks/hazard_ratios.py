"""Measure how well synthetic versions of the ACTG 175 trial keep its Cox hazard ratios."""

import argparse

import numpy as np
import polars as pl
from numpy.typing import NDArray
from statsmodels.duration.hazard_regression import PHReg
from timing import reference_table

import sosie

METHODS = ("avatar", "trees")
ARMS = (1, 2, 3)


def log_hazard_ratios(trial: pl.DataFrame) -> NDArray[np.float64]:
    """Fit a Cox model of each arm against arm 0."""
    days, event, arm = trial.select("days", "cens", "arms").cast(pl.Float64).to_numpy().T
    in_arm = np.equal.outer(arm, ARMS).astype(float)
    return PHReg(days, in_arm, status=event, ties="efron").fit().params


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=25, help="synthetic tables for each method")
    seeds = parser.parse_args().seeds
    if seeds < 1:
        parser.error("--seeds must be at least 1")

    path = reference_table("actg175.csv")
    real = log_hazard_ratios(pl.read_csv(path, separator=";", columns=["days", "cens", "arms"]))
    ratios = ", ".join(f"{ratio:.3f}" for ratio in np.exp(real))
    print(f"Real hazard ratios: {ratios}. Errors of their logarithms over {seeds} seeds:\n")
    print("| Method | Mean absolute | " + " | ".join(f"Mean, arm {arm}" for arm in ARMS) + " |")
    print("|---|--:|" + "--:|" * len(ARMS))
    for method in METHODS:
        tables = (
            sosie.synthesize(path, method=method, seed=seed, audit=False).table
            for seed in range(seeds)
        )
        errors = np.array([log_hazard_ratios(table) - real for table in tables])
        by_arm = " | ".join(f"{error:+.3f}" for error in errors.mean(axis=0))
        print(f"| {method} | {np.abs(errors).mean():.3f} | {by_arm} |")


if __name__ == "__main__":
    main()
