"""Time `sosie synthesize --epsilon 1` on adult.csv, beside an implementation of AIM."""

import argparse
import resource
import sys
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Command, peer_python, reference_table, time_once

PEER, PEER_VERSION = "dpmm", "0.1.9"
COLUMNS = 8
"""The first so many, since AIM takes far longer on the whole table."""
# The peer is told every label and bound, and its epsilon for binning comes on top of the 1.
# Between rounds it goes on from its last fit, for a tenth of its default iterations. The final
# fit, which makes the table, has them all.
PEER_PROGRAM = """
import os
import signal
import sys

import dpmm.models.aim
import pandas as pd
from dpmm.pipelines import AIMPipeline

inference = dpmm.models.aim.FactoredInference
dpmm.models.aim.FactoredInference = lambda domain, iters, **rest: inference(
    domain, iters=iters // 10, **rest
)
signal.signal(signal.SIGPROF, lambda *_: os._exit(0))
signal.setitimer(signal.ITIMER_PROF, int(sys.argv[3]))
real = pd.read_csv(sys.argv[1], keep_default_na=False)
domain = {}
for name, column in real.items():
    if column.dtype.kind == "i":
        domain[name] = {"lower": column.min(), "upper": column.max()}
    else:
        domain[name] = {"categories": sorted(set(column))}
aim = AIMPipeline(epsilon=1, delta=1e-5, n_jobs=1)
aim.fit(real, domain)
aim.generate(n_records=len(real)).to_csv(sys.argv[2], index=False)
"""
RUNS = 3


def cpu_seconds(command: Command) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    time_once(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def pair_error(real_file: Path, made_file: Path) -> float:
    """Mean total variation over pairs of columns. Numbers with over ten values are in deciles."""
    real, made = (pd.read_csv(file, keep_default_na=False) for file in (real_file, made_file))
    both = pd.concat([real, made], ignore_index=True)
    for name, column in real.items():
        if column.dtype.kind == "i" and column.nunique() > 10:
            deciles = np.unique(column.quantile(np.arange(1, 10) / 10))
            both[name] = np.searchsorted(deciles, both[name])
    weights = pd.Series(
        np.r_[np.full(len(real), 1 / len(real)), np.full(len(made), -1 / len(made))]
    )
    pairs = combinations(real.columns, 2)
    return float(
        np.mean([weights.groupby([both[a], both[b]]).sum().abs().sum() / 2 for a, b in pairs])
    )


def synthesize(table: Path, output: Path) -> Command:
    options = ["-o", output, "--epsilon", "1", "--delta", "1e-5"]
    return [sys.executable, "-m", "sosie", "synthesize", table, *options]


def run_peer(table: Path, output: Path, limit: int) -> tuple[float, float]:
    """Its CPU seconds and its error."""
    python = peer_python(PEER, PEER_VERSION)
    seconds = cpu_seconds([python, "-c", PEER_PROGRAM, table, output, str(limit)])
    if not output.exists():
        raise SystemExit(f"AIM did not end within {limit} CPU seconds. Raise --limit.")
    return seconds, pair_error(table, output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, default=420, help="CPU seconds that AIM may take")
    limit = parser.parse_args().limit
    adult = reference_table("adult.csv")
    with tempfile.TemporaryDirectory() as folder:
        table, output = Path(folder, "real.csv"), Path(folder, "synthetic.csv")
        pd.read_csv(adult, keep_default_na=False).iloc[:, :COLUMNS].to_csv(table, index=False)
        peer_seconds, peer_error = run_peer(table, output, limit)
        time_once(synthesize(table, output))
        runs = [
            (cpu_seconds(synthesize(table, output)), pair_error(table, output)) for _ in range(RUNS)
        ]
        seconds, error = np.mean(runs, axis=0)
        print("| Output of | CPU time | Speed against AIM | Error in pairs |\n|---|--:|--:|--:|")
        print(f"| sosie | {seconds:.1f} s | {peer_seconds / seconds:.0f}× | {error:.3f} |")
        print(f"| AIM of {PEER} {PEER_VERSION} | {peer_seconds:.0f} s | 1× | {peer_error:.3f} |")
        print("\n| Rows, with all columns | CPU time |\n|--:|--:|")
        header, *lines = adult.read_text().splitlines(keepends=True)
        for copies in (1, 4, 16):
            table.write_text("".join([header, *lines * copies]))
            print(f"| {len(lines) * copies:,} | {cpu_seconds(synthesize(table, output)):.1f} s |")


if __name__ == "__main__":
    main()
