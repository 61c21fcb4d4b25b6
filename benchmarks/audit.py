"""Time the audit of the Adult split beside anonymeter's three evaluators, on as many targets."""

import argparse
import sys
import tempfile
from pathlib import Path

from timing import peer_python, reference_table, time_once

from sosie.attacks.game import TARGETS

# sosie tries every column as the secret; anonymeter is given a single one.
ANONYMETER = """
import os, signal, sys
signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
signal.alarm(int(sys.argv[5]))
import pandas as pd
from anonymeter.evaluators import InferenceEvaluator, LinkabilityEvaluator, SinglingOutEvaluator

ori, syn, control = map(pd.read_csv, sys.argv[1:4])
tables = {"ori": ori, "syn": syn, "control": control, "n_attacks": int(sys.argv[4])}
*known, secret = ori.columns
SinglingOutEvaluator(**tables).evaluate(mode="multivariate").risk()
LinkabilityEvaluator(**tables, aux_cols=(known[::2], known[1::2])).evaluate(n_jobs=-1).risk()
InferenceEvaluator(**tables, aux_cols=known, secret=secret).evaluate(n_jobs=-1).risk()
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patience", type=int, default=120, help="seconds to wait for anonymeter")
    patience = parser.parse_args().patience
    train, holdout = (reference_table(f"splits/adult_0_{p}.csv") for p in ("train", "holdout"))
    sosie, peer = [sys.executable, "-m", "sosie"], peer_python("anonymeter", "1.1.0")
    with tempfile.TemporaryDirectory() as folder:
        made = Path(folder) / "synthetic.csv"
        time_once([*sosie, "synthesize", train, "-o", made, "--no-audit"])
        audit = [*sosie, "audit", train, made, "--holdout", holdout]
        time_once(audit)
        ours = time_once(audit)
        theirs = time_once(
            [peer, "-c", ANONYMETER, train, made, holdout, str(TARGETS), str(patience)]
        )
    print(f"{TARGETS:,} members and as many controls attacked\n")
    print("| Command | Wall time | Peak memory |\n|---|--:|--:|")
    for name, timing in {"`sosie audit`": ours, "anonymeter 1.1.0": theirs}.items():
        print(f"| {name} | {timing.seconds:.1f} s | {timing.peak_mib:.0f} MiB |")
    bound = " at most, as anonymeter was stopped unfinished" * (theirs.seconds >= patience)
    print(f"\nRatio: {ours.seconds / theirs.seconds:.3f}{bound}")


if __name__ == "__main__":
    main()
