"""Time and memory in blocks at two sizes, and cost and quality beside those in memory."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from timing import Command

import sosie

SIZES = (500_000, 5_000_000)
TIMED = 1_000_000
COMPARED = 160_000
IN_MEMORY = "import sys, sosie; sosie.synthesize(sys.argv[1], audit=False).save(sys.argv[2])"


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


def watch(command: Command) -> tuple[float, float, float]:
    """Seconds, then the CPU seconds and the peak resident GiB of all its processes together."""
    start, before, peak = time.perf_counter(), os.times(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.2)
    if process.returncode:
        raise SystemExit(f"sosie exited with {process.returncode}")
    after = os.times()
    used = after.children_user + after.children_system
    used -= before.children_user + before.children_system
    return time.perf_counter() - start, used, peak / 2**30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shrink", type=int, default=1, help="divide all numbers of rows by this")
    shrink = parser.parse_args().shrink
    timed, compared = TIMED // shrink, COMPARED // shrink
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.parquet"), Path(folder, "out.parquet")
        # A scratch folder asks for blocks, whatever the size.
        in_blocks = [sys.executable, "-m", "sosie", "synthesize", source, "-o", output]
        in_blocks += ["--scratch", folder]
        print("| Rows | Wall time, with the audit | Peak memory, all processes |\n|--:|--:|--:|")
        for rows in SIZES:
            population(rows // shrink, 0).write_parquet(source)
            seconds, _, peak = watch(in_blocks)
            print(f"| {rows // shrink:,} | {seconds:.0f} s | {peak:.1f} GiB |", flush=True)

        population(timed, 0).write_parquet(source)
        print(f"\n| {timed:,} rows, without the audit | Wall time | CPU time | Peak memory |")
        print("|---|--:|--:|--:|")
        for name, command in {
            "In memory": [sys.executable, "-c", IN_MEMORY, source, output],
            "In blocks": [*in_blocks, "--no-audit"],
        }.items():
            seconds, used, peak = watch(command)
            print(f"| {name} | {seconds:.0f} s | {used:.0f} s | {peak:.1f} GiB |", flush=True)

        real, holdout = population(compared, 0), population(compared // 4, 1)
        made = {"In memory": sosie.synthesize(real, seed=0, audit=False).table}
        half = real.height * real.width // 2
        for name, table in {
            "In blocks": real,
            "In blocks, sorted by age": real.sort("age"),
        }.items():
            table.write_parquet(source)
            sosie.synthesize_file(source, output, seed=0, audit=False, block_cells=half)
            made[name] = pl.read_parquet(output)
    print(f"\n| {compared:,} rows | Error in pairs | Membership AUC |\n|---|--:|--:|")
    for name, table in made.items():
        audit = sosie.audit(real, table, holdout=holdout, seed=0)
        membership = audit.privacy.attacks["membership"].estimate
        print(f"| {name} | {audit.utility.pairs:.3f} | {membership} |")


if __name__ == "__main__":
    main()
