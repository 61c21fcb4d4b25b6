"""Time `sosie risk` on 10 known columns, one of them with 1,000 labels."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import time_once


def sample(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    age, kind = rng.integers(18, 90, rows), rng.integers(10, size=rows)
    columns = {"age": age, "town": [f"t{t}" for t in 100 * kind + rng.integers(100, size=rows)]}
    for j, levels in enumerate((2, 2, 3, 4, 5, 7, 12, 20)):
        codes = (rng.geometric(0.5, rows) + (kind if j % 2 else age // 20)) % levels
        columns[f"answer{j}"] = [f"a{code}" for code in codes]
    return pl.DataFrame(columns)


def main() -> None:
    print("| Rows | Wall time | Peak memory |\n|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for rows in (10_000, 100_000):
            path, frame = Path(folder) / "sample.csv", sample(rows)
            frame.write_csv(path)
            options = ["--known", ",".join(frame.columns), "--population", str(20 * rows)]
            options += ["--report", Path(folder) / "risk.html"]
            timing = time_once([sys.executable, "-m", "sosie", "risk", path, *options])
            print(f"| {rows:,} | {timing.seconds:.1f} s | {timing.peak_mib:.0f} MiB |")


if __name__ == "__main__":
    main()
