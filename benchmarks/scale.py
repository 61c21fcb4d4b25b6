"""Time and memory in blocks at two sizes, and quality in blocks beside that in memory."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil

import sosie

SIZES = (500_000, 5_000_000)
COMPARED = 160_000


def population(rows: int, seed: int) -> pl.DataFrame:
    """Fifteen dependent columns: seven of numbers and eight of labels."""
    rng = np.random.default_rng(seed)
    age, means, male = rng.integers(18, 90, rows), rng.normal(size=rows), rng.random(rows) < 0.5
    height = rng.normal(163 + 13 * male, 7)
    columns = {
        "age": age,
        "height": height.round(),
        "weight": (rng.normal(25 - means / 2, 3.5) * (height / 100) ** 2).round(1),
        "income": rng.lognormal(10 + 0.3 * means + 0.005 * age, 0.4).round(),
        "gains": (rng.lognormal(7 + means, 1) * (rng.normal(means) > 1.8)).round(),
        "pressure": rng.normal(105 + 0.45 * age, 12).round(),
        "hours": np.where(age > 65, 0, rng.normal(38 + 3 * male, 8).round()),
    }
    for j, levels in enumerate((2, 2, 3, 5, 7, 9, 16, 40)):
        lean = (means, age / 30, male * 1.0)[j % 3]
        codes = (np.abs(rng.normal(lean, 1)) * levels / 3).astype(int) % levels
        columns[f"answer{j}"] = pl.Series([f"label {i}" for i in range(levels)]).gather(codes)
    return pl.DataFrame(columns)


def watch(command: list[str | Path]) -> tuple[float, float]:
    """Seconds, and the peak in GiB of the resident memory of all its processes together."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.2)
    if process.returncode:
        raise SystemExit(f"sosie exited with {process.returncode}")
    return time.perf_counter() - start, peak / 2**30


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.parquet"), Path(folder, "out.parquet")
        print("| Rows | Wall time, with the audit | Peak memory, all processes |\n|--:|--:|--:|")
        for rows in SIZES:
            population(rows, 0).write_parquet(source)
            seconds, peak = watch(
                [sys.executable, "-m", "sosie", "synthesize", source, "-o", output]
            )
            print(f"| {rows:,} | {seconds:.0f} s | {peak:.1f} GiB |", flush=True)

        real, holdout = population(COMPARED, 0), population(COMPARED // 4, 1)
        made = {"In memory": sosie.synthesize(real, seed=0, audit=False).table}
        for name, table in {
            "In blocks": real,
            "In blocks, sorted by age": real.sort("age"),
        }.items():
            table.write_parquet(source)
            sosie.synthesize_file(source, output, seed=0, audit=False)
            made[name] = pl.read_parquet(output)
    print(f"\n| {COMPARED:,} rows | Error in pairs | Membership AUC |\n|---|--:|--:|")
    for name, table in made.items():
        audit = sosie.audit(real, table, holdout=holdout, seed=0)
        membership = audit.privacy.attacks["membership"].estimate
        print(f"| {name} | {audit.utility.pairs:.3f} | {membership} |")


if __name__ == "__main__":
    main()
