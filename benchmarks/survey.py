"""Randomise and estimate a million choice answers, beside multi-freq-ldpy's subset selection.

Each contender runs in its own process, and is timed after its imports and a warm-up.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from timing import peer_python

PEOPLE, EPSILON, LABELS = 1_000_000, 2.0, (15, 42)
PEER, VERSION = "multi-freq-ldpy", "0.2.5"

Job = Callable[[], list[float]]


def peer(truths: np.ndarray, labels: int) -> Job:
    from multi_freq_ldpy.pure_frequency_oracles.SS import SS_Aggregator_MI, SS_Client

    answers = truths.tolist()
    return lambda: SS_Aggregator_MI(
        [SS_Client(answer, labels, EPSILON) for answer in answers], labels, EPSILON
    )


def arrays(truths: np.ndarray, labels: int) -> Job:
    from sosie.survey.definition import build_survey
    from sosie.survey.estimates import estimate_survey
    from sosie.survey.questions import Answers, randomise

    survey, rng = build_survey(definition(labels)), np.random.default_rng(1)

    def job() -> list[float]:
        found = estimate_survey(survey, randomise(survey, Answers({"q": truths}), rng), rng)
        return [share.value for share in found.questions["q"].shares.values()]

    return job


def tables(truths: np.ndarray, labels: int, *, spelt: bool = False) -> Job:
    import polars as pl

    import sosie

    survey = sosie.read_survey(definition(labels))
    table = pl.DataFrame({"q": pl.Series(survey.survey.questions[0].answers).gather(truths)})

    def job() -> list[float]:
        reports = survey.randomise(table, seed=1)
        found = survey.estimate(reports.table if spelt else reports).findings
        return [share.value for share in found.questions["q"].shares.values()]

    return job


CONTENDERS = {
    f"{PEER} {VERSION}, integers": peer,
    "sosie, integers": arrays,
    "sosie, public API from a table of text": tables,
    "the same, with the reports spelt out and read back": partial(tables, spelt=True),
}


def definition(labels: int) -> dict[str, object]:
    choices = [f"choice {i}" for i in range(labels)]
    question = {"name": "q", "text": "Which?", "kind": "choice", "choices": choices}
    return {"title": "Benchmark", "question": [question | {"epsilon": EPSILON}]}


def measure(name: str, labels: int) -> tuple[float, float]:
    """Seconds, and the total variation between the estimate and the truth."""
    shares = 1 / np.arange(1, labels + 1)
    truths = np.random.default_rng(0).choice(labels, PEOPLE, p=shares / shares.sum())
    CONTENDERS[name](truths[:1000], labels)()
    job = CONTENDERS[name](truths, labels)
    start = time.perf_counter()
    found = job()
    seconds = time.perf_counter() - start
    return seconds, float(np.abs(np.bincount(truths) / PEOPLE - found).sum() / 2)


def main() -> None:
    print("| Choices | Contender | Seconds | Times faster | Error |\n|--:|---|--:|--:|--:|")
    for labels in LABELS:
        times = {}
        for name, contender in CONTENDERS.items():
            python = peer_python(PEER, VERSION) if contender is peer else sys.executable
            command = [python, Path(__file__), name, str(labels)]
            times[contender], error = json.loads(subprocess.check_output(command))
            ratio = times[peer] / times[contender]
            print(f"| {labels} | {name} | {times[contender]:.2f} | {ratio:.1f} | {error:.4f} |")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(measure(sys.argv[1], int(sys.argv[2]))))
    else:
        main()
