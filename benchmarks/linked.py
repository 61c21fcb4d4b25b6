"""Quality on three real studies, and time and memory on made-up ones of two sizes."""

import importlib
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import reference_table, time_once

import sosie

SIZES = (10_000, 100_000)
VISITS = 20
SHOWN = {
    "tvd2": "Error in pairs",
    "lag": "Error in lag-1 correlations",
    "model": "Error of models",
    "detect": "Detection",
    "member": "Membership",
}


def quality() -> None:
    sys.path.insert(0, str(reference_table("adult.csv").parents[1] / "tools"))
    scorer, errors = importlib.import_module("score_linked"), []

    def synthesize(study, tables, seed):
        made = sosie.synthesize(tables, seed=seed, audit=False).table
        real, own = study.model(tables), study.model(made)
        if "cox bili" in real.index:
            errors.append(((own["estimate"] - real["estimate"]) / real["error"])["cox bili"])
        return made

    print(f"| Study | {' | '.join(SHOWN.values())} |\n|---|{'--:|' * len(SHOWN)}")
    for name, study in scorer.studies().items():
        figures = scorer.score(study, synthesize)
        print(f"| {name} | {' | '.join(f'{figures[key]:.3f}' for key in SHOWN)} |", flush=True)
    print(
        f"\nIn `pbc`, the Cox coefficient of log bilirubin is off by {np.mean(errors):.1f} "
        "standard errors on average."
    )


def visits(people: int) -> pl.DataFrame:
    rng, who = np.random.default_rng(0), np.arange(people).repeat(VISITS)
    level, number = rng.normal(size=people)[who], np.tile(np.arange(VISITS), people)
    return pl.DataFrame(
        {
            "patient_id": who + 1,
            "age": rng.integers(20, 90, people)[who],
            "sex": rng.choice(["F", "M"], people)[who],
            "day": 90 * number + rng.integers(0, 60, len(who)),
            "pressure": rng.normal(130 + 10 * level + number / 4, 8).round().astype(int),
            "weight": (rng.normal(75, 12, people)[who] + rng.normal(0, 2, len(who))).round(1),
            "marker": rng.lognormal(level / 2, 0.3).round(2),
            "state": np.array(["well", "ill", "frail"])[np.digitize(rng.normal(level), [0.5, 2])],
        }
    )


def speed() -> None:
    def timed(name: str, *words: str | Path) -> None:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        timing = time_once([sys.executable, "-m", "sosie", "synthesize", *words])
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
        print(f"| {name} | {seconds:.0f} s | {timing.peak_mib / 1024:.1f} GiB |", flush=True)

    print("| Study | CPU time | Peak memory |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        files = [reference_table(f"linked/nafld/{n}.csv") for n in ("patients", "labs", "events")]
        timed("nafld", *files, "-o", Path(folder, "nafld"))
        for people in SIZES:
            visits(people).write_csv(source := Path(folder, "visits.csv"))
            name = f"{people:,} people, {people * VISITS:,} rows"
            timed(name, source, "-o", Path(folder, "out.csv"), "--person", "patient_id")


SECTIONS = {"quality": quality, "speed": speed}

if __name__ == "__main__":
    SECTIONS[sys.argv[1]]()
