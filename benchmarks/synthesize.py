"""Time the whole of `sosie synthesize` on adult.csv, beside synthpop-py."""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

from timing import compare, peer_python, reference_table

PEER, PEER_VERSION = "synthpop-py", "0.1.3"
# The calls of the peer's quick start, with its defaults: as many rows out as in.
PEER_PROGRAM = """
import sys

import pandas as pd
from synthpop import Synthesiser

Synthesiser().fit(pd.read_csv(sys.argv[1])).generate().to_csv(sys.argv[2], index=False)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each command")
    repeats = parser.parse_args().repeats
    if repeats < 1:
        parser.error("--repeats must be at least 1")

    table = reference_table("adult.csv")
    sosie = Path(sys.executable).with_name("sosie")
    python = peer_python(PEER, PEER_VERSION)
    peer = f"{PEER} {PEER_VERSION}"
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "synthetic.csv"
        synthesize = [sosie, "synthesize", table, "-o", output]
        commands = {
            "`sosie synthesize --no-audit`": [*synthesize, "--no-audit"],
            "`sosie synthesize`": synthesize,
            peer: [python, "-c", PEER_PROGRAM, table, output],
        }
        timings = compare(commands, repeats)
    startup = compare({"help": [sosie, "--help"]}, repeats)["help"]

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


if __name__ == "__main__":
    main()
