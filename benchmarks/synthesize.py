"""Time the whole of `sosie synthesize` on adult.csv, beside synthpop-py."""

import argparse
import os
import platform
import statistics
import sys
import tempfile
from pathlib import Path

from timing import Command, compare, peer_python, reference_table, time_once

PEER, PEER_VERSION = "synthpop-py", "0.1.3"
# The calls of the peer's quick start, with its defaults: as many rows out as in.
PEER_PROGRAM = """
import sys

import pandas as pd
from synthpop import Synthesiser

Synthesiser().fit(pd.read_csv(sys.argv[1])).generate().to_csv(sys.argv[2], index=False)
"""
COPY_PROGRAM = "import sys, polars; polars.read_csv(sys.argv[1]).write_csv(sys.argv[2])"
COPY = "Reading and writing it with polars"


def first_run(command: Command) -> tuple[float, float]:
    """Seconds with no compiled code, as after installing, and seconds of the next run."""
    # With one seed, both runs do the same work.
    seeded = [*command, "--seed", "0"]
    with tempfile.TemporaryDirectory() as empty:
        first, second = (time_once(seeded, NUMBA_CACHE_DIR=empty).seconds for _ in range(2))
    return first, second


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each command")
    repeats = parser.parse_args().repeats
    if repeats < 1:
        parser.error("--repeats must be at least 1")

    table = reference_table("adult.csv")
    program = Path(sys.executable).with_name("sosie")
    python = peer_python(PEER, PEER_VERSION)
    peer = f"{PEER} {PEER_VERSION}"
    startup = compare({"help": [program, "--help"]}, repeats)["help"]
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "synthetic.csv"
        synthesize = [program, "synthesize", table, "-o", output]
        commands = {
            "`sosie synthesize --no-audit`": [*synthesize, "--no-audit"],
            "`sosie synthesize`": synthesize,
            peer: [python, "-c", PEER_PROGRAM, table, output],
            COPY: [sys.executable, "-c", COPY_PROGRAM, table, output],
        }
        timings = compare(commands, repeats)
        ours = [name for name, command in commands.items() if command[0] == program]
        firsts = {name: [first_run(commands[name]) for _ in range(repeats)] for name in ours}

    print(
        f"{table.name}, median of {repeats} after a warm-up; "
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n"
    )
    print(f"| Command | Wall time | Speed against {PEER} | Peak memory |")
    print("|---|--:|--:|--:|")
    for name, timing in timings.items():
        ratio = timings[peer].seconds / timing.seconds
        print(f"| {name} | {timing.seconds:.2f} s | {ratio:.1f}× | {timing.peak_mib:.0f} MiB |")
    print(f"| `sosie --help` | {startup.seconds:.2f} s | | {startup.peak_mib:.0f} MiB |")
    print("\n| Command | First run after installing | Next run | Longer by |\n|---|--:|--:|--:|")
    for name, runs in firsts.items():
        first, second = map(statistics.median, zip(*runs, strict=True))
        print(f"| {name} | {first:.1f} s | {second:.1f} s | {first - second:.1f} s |")


if __name__ == "__main__":
    main()
