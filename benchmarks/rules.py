"""Time rule discovery beside the whole synthesis, on a wide table and on a long one."""

import time

import numpy as np
import polars as pl
from timing import reference_table

import sosie
from sosie.rules import find_rules
from sosie.table import load


def main() -> None:
    rng = np.random.default_rng(0)
    wide = rng.normal(50, 8, (3_000, 1)) + rng.normal(0, 8, (3_000, 300))
    adult = pl.read_csv(reference_table("adult.csv")).sample(10**6, with_replacement=True, seed=0)
    tables = {
        "3,000 rows, 300 columns": pl.DataFrame(wide.round()),
        "1,000,000 rows, 15 columns": adult.with_columns(
            pl.col("fnlwgt") + rng.integers(1_000, size=len(adult))
        ),
    }
    sosie.synthesize(adult.head(500), audit=False)
    print("| Table | Discovery | Synthesis without audit | Share |\n|---|--:|--:|--:|")
    for name, frame in tables.items():
        table = load(frame).table
        start = time.perf_counter()
        find_rules(table, None)
        middle = time.perf_counter()
        sosie.synthesize(frame, audit=False)
        rules, whole = middle - start, time.perf_counter() - middle
        print(f"| {name} | {rules:.1f} s | {whole:.1f} s | {rules / whole:.0%} |")


if __name__ == "__main__":
    main()
