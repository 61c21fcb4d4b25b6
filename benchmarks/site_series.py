"""What does a series of requests that spends the whole budget tell about one person's diagnosis?

The attacker weighs all that a result shows in the best linear way: its figures, and which of them
are left out. One who `knows` every other value repeats the request in new words, and one who does
not puts new people around the target. Flags follow from the stand-in, and so tell nothing.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from sosie.disclosure.noise import Noise
from sosie.site.analysis import Asked, analyse, parse_request, read_thresholds
from sosie.site.analysis.accounts import by_column
from sosie.table import Column, Kind, Table

RUNS, LIMITS = 300, read_thresholds({})
COLUMNS = tuple(Column(name, Kind.WHOLE) for name in ("ill", "pay", "days", "left", "age"))
ILL = {"where": [{"column": "ill", "op": "==", "value": 1}]}
SUMMARY = {"analysis": "summary", "of": "pay", "by": ["ill"]}
LINEAR = {"analysis": "linear", "outcome": "pay", "predictors": ["ill", "age"]}
LOGISTIC = {"analysis": "logistic", "outcome": "ill", "predictors": ["pay"]}
COX = {"analysis": "survival", "outcome": "days", "event": "left", "predictors": ["ill", "pay"]}
CASES = {
    "Counts of the ill and the well": ({"analysis": "table", "by": ["ill"]}, 200, [0]),
    "A count of the ill that may be suppressed": ({"analysis": "table"} | ILL, 32, [0]),
    "The share of the ill": ({"analysis": "summary", "of": "ill"}, 40, [0]),
    "Pay by diagnosis": (SUMMARY, 40, [0]),
    "The same, with the target 4 spreads out": (SUMMARY, 40, [4]),
    "The same, 7 spreads out": (SUMMARY, 40, [7]),
    "The same, beside two ill people as far out": (SUMMARY, 40, [4, 4, 4]),
    "The same with quartiles, 4 spreads out": (SUMMARY, 200, [4]),
    "The same in a large group": (SUMMARY, 2000, [4]),
    "The same in 200 people, far out in four numbers": (SUMMARY, 200, [4], 4),
    "The pay of the ill, 4 spreads out": (SUMMARY | {"by": []} | ILL, 200, [4]),
    "A linear model of pay, 4 spreads out": (LINEAR, 200, [4]),
    "A logistic model on pay, 4 spreads out": (LOGISTIC, 200, [4]),
    "A Cox model on both, 4 spreads out": (COX, 200, [4]),
}


def made_up(people: int, rng: np.random.Generator) -> np.ndarray:
    pay, days = rng.normal(40_000, 10_000, people), rng.exponential(1000, people)
    left, age = rng.random(people) < 0.7, rng.uniform(20, 65, people)
    return np.array([np.arange(people) % 2, pay, days, left, age]).round()


def shown(result: dict) -> dict:
    rows = result.get("cells") or result.get("coefficients", {}).values()
    numbers = {(i, key): x for i, row in enumerate(rows) for key, x in row.items()}
    return {k: x for k, x in numbers.items() if type(x) in (int, float)} | {
        0: result.get("people", 0)
    }


def attack(
    keys: dict, people: int, far: list[int], numbers: int = 1, *, knows: bool
) -> tuple[int, float]:
    rng, request = np.random.default_rng(0), parse_request({"table": "t", **keys})
    asked = Asked.on_standin(request, Table(COLUMNS, made_up(people, rng)), LIMITS)
    real, seen = made_up(people, rng), []
    for run in range(2 * RUNS):
        if not knows and run % 2 == 0:
            real = np.r_[[rng.integers(2, size=people)], made_up(people, rng)[1:]]
        real[0, : len(far)], real[1, : len(far)] = 1, 40_000 + 10_000 * np.array(far)
        # Each pair of runs has the same draws, which shows their difference more exactly.
        real[0, 0], noise = run % 2, Noise(str(run // 2).encode())
        found = analyse(replace(asked, table=Table(COLUMNS, real.copy()), noise=noise))
        seen.append(shown(found.result))
    names = list(dict.fromkeys(name for each in seen for name in each))
    figures = np.array([[each.get(name, np.nan) for name in names] for each in seen], float)
    figures = np.c_[np.nan_to_num(figures - np.nanmean(figures, axis=0)), np.isnan(figures)]
    figures /= np.maximum(figures.std(axis=0), 1e-12)
    moves, inverse = figures[1::2] - figures[::2], np.linalg.pinv(np.cov(figures[::2].T), 1e-3)
    # Two halves, so that chance does not pass for a difference.
    squared = max(moves[::2].mean(axis=0) @ inverse @ moves[1::2].mean(axis=0), 0)
    # A series takes the numbers in turn, each of which is like pay.
    costs = {
        f"{name} {i}": cost / numbers
        for name, cost in found.costs.items()
        if "through" in name
        for i in range(numbers)
    }
    length = int(LIMITS.budget / by_column(costs | {"ill": found.costs["ill"]})["ill"])
    return length, ndtr(np.sqrt(length * squared) / 2)


def main() -> None:
    print("| Request | People | Results | Knowing nobody else's values | Knowing them all |")
    print("|---|--:|--:|--:|--:|")
    for name, case in CASES.items():
        (length, blind), (_, knowing) = (attack(*case, knows=knows) for knows in (False, True))
        print(f"| {name} | {case[1]:,} | {length} | {blind:.0%} | {knowing:.0%} |")


if __name__ == "__main__":
    main()
