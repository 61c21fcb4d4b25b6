"""What do series of ordinary requests learn about one person before the budget stops them?

python benchmarks/site_series.py [--targets N]

The researcher can pick any group of the 2,000 people, by their dates of birth. Flagged results are
not released. The ledger is left out, so the budget alone ends each series.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from sosie.disclosure.noise import Noise
from sosie.site.analysis import Asked, analyse, parse_request, read_thresholds
from sosie.table import Column, Kind, Table

PEOPLE, GROUP, MEAN, SPREAD = 2000, 40, 40_000, 10_000
COLUMNS = tuple(Column(name, Kind.WHOLE) for name in ("born", "ill", "pay"))
LIMITS = read_thresholds({})
ILL = {"column": "ill", "op": "==", "value": 1}


class OverdrawnError(Exception):
    pass


class Site:
    """Half of the people are ill. The target is the first, and their pay is `far` spreads out."""

    def __init__(self, rng: np.random.Generator, far: float | None) -> None:
        self.rng, self.noise = rng, Noise(rng.bytes(32))
        self.ill, self.pay = rng.integers(2, size=PEOPLE), rng.normal(MEAN, SPREAD, PEOPLE).round()
        if far:
            self.pay[0] = MEAN + far * SPREAD
        self.table = Table(COLUMNS, np.array([np.arange(PEOPLE), self.ill, self.pay], float))
        self.spent: dict[str, float] = defaultdict(float)

    def others(self) -> np.ndarray:
        return self.rng.choice(np.arange(1, PEOPLE), GROUP - 1, replace=False)

    def ask(self, group: np.ndarray, *more: dict, **keys: str) -> dict | None:
        where = [{"column": "born", "op": "in", "value": [0, *group.tolist()]}, *more]
        request = parse_request({"table": "t", "analysis": "summary", "where": where} | keys)
        people = np.arange(PEOPLE, dtype=np.uint64)
        found = analyse(Asked(request, self.table, people, LIMITS, self.noise))
        if found.flags:
            return None
        for name, cost in found.costs.items():
            self.spent[name] += cost
        if max(self.spent.values()) > LIMITS.budget:
            raise OverdrawnError
        return found.result["cells"][0]


Clue = tuple[float, float] | None
"""An estimate of the target's value, in spreads from the mean or from 0 to 1, and its variance."""


def pay_total(site: Site, knows: bool) -> Clue:
    if not (cell := site.ask(others := site.others(), of="pay")):
        return None
    rest = site.pay[others].sum() if knows else MEAN * len(others)
    variance = (GROUP * cell["noise"] / SPREAD) ** 2 + (not knows) * len(others)
    return (GROUP * cell["mean"] - rest - MEAN) / SPREAD, variance


def count_of_ill(site: Site, knows: bool) -> Clue:
    if not (cell := site.ask(others := site.others(), ILL, analysis="table")):
        return None
    return cell["people"] - (site.ill[others].sum() if knows else len(others) * site.ill.mean()), 1


def share_of_ill(site: Site, knows: bool) -> Clue:
    if not (cell := site.ask(others := site.others(), of="ill")):
        return None
    rest = site.ill[others].sum() if knows else len(others) * site.ill.mean()
    return GROUP * cell["mean"] - rest, 1


def pay_of_ill(site: Site, knows: bool) -> Clue:
    if not (cell := site.ask(others := site.others(), ILL, of="pay")):
        return None
    ill = site.pay[others][site.ill[others] == 1]
    rest = (ill - MEAN).sum() if knows else 0
    people = len(ill) + 0.5 if knows else cell["people"]
    return (people * (cell["mean"] - MEAN) - rest) / (site.pay[0] - MEAN), 1


def spread_of_ill(site: Site, knows: bool) -> Clue:
    if not (cell := site.ask(others := site.others(), ILL, of="pay")):
        return None
    ill = site.pay[others][site.ill[others] == 1]
    rest, people = (ill.var(ddof=1), len(ill)) if knows else (SPREAD**2, cell["people"])
    return people * (cell["sd"] ** 2 - rest) / ((site.pay[0] - MEAN) ** 2 - rest), 1


SERIES: dict[str, tuple[Callable[[Site, bool], Clue], float | None]] = {
    "Pay, from its means in groups of 40": (pay_total, None),
    "A diagnosis, from counts of the ill in such groups": (count_of_ill, None),
    "A diagnosis, from its share in such groups": (share_of_ill, None),
    "That of somebody paid 4 spreads out, from the mean pay of the ill": (pay_of_ill, 4),
    "The same, from the SD of that pay": (spread_of_ill, 4),
}


def clues(site: Site, step: Callable[[Site, bool], Clue], knows: bool) -> np.ndarray:
    found = []
    try:
        while True:
            found += filter(None, [step(site, knows)])
    except OverdrawnError:
        return np.array(found).T


def outcome(name: str, knows: bool, targets: int) -> tuple[float, str]:
    (step, far), rng, lengths, scores = SERIES[name], np.random.default_rng(0), [], []
    for _ in range(targets):
        values, variances = clues(site := Site(rng, far), step, knows)
        lengths.append(len(values))
        if step is pay_total:
            guess = np.sum(values / variances) / (1 + np.sum(1 / variances))
            scores.append((guess - (site.pay[0] - MEAN) / SPREAD) ** 2)
        else:
            scores.append((values.mean() > 0.5) == site.ill[0])
    score = np.mean(scores)
    said = f"off by {score**0.5:.2f} spreads" if step is pay_total else f"{score:.0%} right"
    return float(np.median(lengths)), said


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", type=int, default=200)
    targets = parser.parse_args().targets
    print(
        "| What is sought | Requests released | Knowing nobody else's value | Knowing all others |"
    )
    print("|---|--:|--:|--:|")
    for name in SERIES:
        (length, blind), (_, knowing) = (outcome(name, knows, targets) for knows in (False, True))
        print(f"| {name} | {length:.0f} | {blind} | {knowing} |")


if __name__ == "__main__":
    main()
