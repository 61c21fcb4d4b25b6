"""Twenty researchers at once, behind one slow model: is anything lost, mixed up or held up?

python benchmarks/site_load.py [--slow-rows N]
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

import sosie
from sosie.site.analysis import analyse, parse_request
from sosie.site.drafts import ask
from sosie.site.service import open_site
from sosie.table import Column, Kind, Table

RESEARCHERS, EACH, PREDICTORS, LIMIT_SECONDS = 20, 3, 30, 120
NAMES = [f"x{j}" for j in range(PREDICTORS)]
SLOW = {
    "table": "large",
    "analysis": "survival",
    "outcome": "days",
    "event": "died",
    "predictors": NAMES,
}


def made_up(rows: int, rng: np.random.Generator) -> Table:
    columns = [Column(name, Kind.NUMBER, step=0) for name in (*NAMES, "days")]
    values = [
        *rng.normal(size=(PREDICTORS, rows)),
        rng.exponential(size=rows),
        rng.integers(2, size=rows),
    ]
    return Table((*columns, Column("died", Kind.WHOLE)), np.array(values))


def own_request(researcher: int, turn: int) -> dict:
    return {
        "table": "small",
        "analysis": "linear",
        "outcome": NAMES[researcher],
        "predictors": [NAMES[-1 - turn]],
    }


def measure(path: Path, url: str, tokens: list[str]) -> None:
    slow_one, *researchers = (sosie.connect(url, token) for token in tokens)
    slow_one.requests()
    start, waits = time.perf_counter(), []
    slow = slow_one.submit(SLOW)

    def submit(who: int) -> list[str]:
        names = []
        for turn in range(EACH):
            before = time.perf_counter()
            names.append(researchers[who].submit(own_request(who, turn)))
            waits.append(time.perf_counter() - before)
        return names

    with ThreadPoolExecutor(RESEARCHERS) as pool:
        submitted = list(pool.map(submit, range(RESEARCHERS)))
    computed: dict[str, float] = {}
    while len(computed) < len(waits) + 1:
        if (elapsed := time.perf_counter() - start) > LIMIT_SECONDS:
            raise SystemExit(f"Only {len(computed)} requests were computed in {elapsed:.0f} s.")
        computed = {draft.stem: elapsed for draft in path.glob("drafts/*.json")} | computed
        time.sleep(0.05)
    slow_done = computed.pop(slow)
    median = statistics.median(waits)
    print(f"Acknowledged {len(waits)}: median {median:.3f} s, worst {max(waits):.2f} s")
    print(f"The slow model was computed after {slow_done:.1f} s")
    print(
        f"The others after {min(computed.values()):.1f} to {max(computed.values()):.1f} s, "
        f"{sum(when < slow_done for when in computed.values())} of them before it"
    )

    site, right = open_site(path), 0
    site.review.reject(slow, "Too slow")
    small = site.tables.version("small")
    thresholds = site.folder.thresholds()
    for who, names in enumerate(submitted):
        assert [each["id"] for each in researchers[who].requests()] == names
        for turn, name in enumerate(names):
            certificate = json.loads(site.review.approve(name, "Benchmark").certificate)
            asked = ask(site.tables, small, parse_request(own_request(who, turn)), thresholds)
            expected = analyse(replace(asked, share=certificate["noise_share"]))
            right += researchers[who].fetch(name) == json.loads(json.dumps(expected.result))
    print(f"{right} of {len(waits)} results reached their own researcher unchanged")
    print(f"The log is intact, with {len(sosie.open_site(path).check())} entries")
    if right != len(waits):
        raise SystemExit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slow-rows", type=int, default=300_000)
    rng = np.random.default_rng(0)
    tables = {"small": made_up(3000, rng), "large": made_up(parser.parse_args().slow_rows, rng)}
    with tempfile.TemporaryDirectory() as folder:
        sosie.create_site(path := Path(folder))
        for number, (name, table) in enumerate(tables.items()):
            # Synthesis is measured elsewhere, so the stand-in is simply drawn afresh.
            keys = np.arange(table.rows, dtype=np.uint64) + np.uint64(number << 32)
            open_site(path).tables.add(name, table, keys, made_up(500, rng), b"", None)
        grant = {"tables": list(tables), "until": "2999-01-01", "purpose": "Benchmark"}
        tokens = [sosie.open_site(path).admit(f"r{n}", **grant) for n in range(RESEARCHERS + 1)]
        command = [sys.executable, "-m", "sosie", "site", "serve", folder, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                measure(path, server.stdout.readline().split()[-1], tokens)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
