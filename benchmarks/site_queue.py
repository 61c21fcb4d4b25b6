"""How long does a decision take while 300 requests wait? Times are CPU seconds."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import sosie
from sosie.site.service import open_site

CLINIC = Path(__file__).parents[1] / "examples" / "clinic.csv"
EACH = 50


def overlapping() -> list[dict]:
    """Summaries of ranges of age that overlap."""
    summary = {"table": "clinic", "analysis": "summary", "of": "cost", "by": ["sex", "region"]}
    return [
        summary
        | {
            "where": [
                {"column": "age", "op": ">", "value": low},
                {"column": "age", "op": "<", "value": high},
            ]
        }
        for low, high in product(range(20, 50), range(66, 86, 2))
    ]


def seconds(*steps: Callable[[], object]) -> str:
    start = time.process_time()
    for step in steps:
        step()
    return f"{time.process_time() - start:.2f} s"


def measure(folder: str, requests: list[dict]) -> list[str]:
    sosie.create_site(folder)
    steward, site, names = sosie.open_site(folder), open_site(Path(folder)), []
    steward.add("clinic", CLINIC)
    for number, request in enumerate(requests):
        if number % EACH == 0:
            grant = {"tables": "clinic", "until": "2999-01-01", "purpose": "Benchmark"}
            who = site.access.researcher(steward.admit(f"r{number}", **grant))
        names.append(site.submissions.submit(who, request))
    first = seconds(steward.queue)
    decisions = (
        (steward.reject, names[0]),
        (steward.approve, names[1]),
        (steward.approve, names[-1]),
    )
    times = [
        seconds(partial(decide, name, "Benchmark"), steward.queue) for decide, name in decisions
    ]
    return [first, *times]


def main() -> None:
    print("| Computing all, once | Reject the first | Approve the next | Approve the last |")
    print("|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        print(f"| {' | '.join(measure(folder, overlapping()))} |")


if __name__ == "__main__":
    main()
