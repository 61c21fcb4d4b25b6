"""How many studies does a table of 5,000 people serve before the budget flags a request?

python benchmarks/site_budget.py [--runs N]

A study has a cohort, an outcome and an exposure, all drawn at random, and makes 30 requests. Every
request is released, whatever other checks say, until one would overdraw.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import tee

import numpy as np
from scipy.special import ndtr

from sosie.disclosure.sums import FINE_SHARE
from sosie.site.analysis import Asked, analyse, parse_request, read_thresholds
from sosie.site.analysis.accounts import Charge, by_column, spent
from sosie.site.budget import FINE_PART
from sosie.table import Column, Kind, Table

PEOPLE, REQUESTS, MOST_STUDIES = 5000, 30, 40
BUDGETS = 2, 4, 8
GROUPS = {
    "sex": (0.5, 0.5),
    "smoker": (0.75, 0.25),
    "education": (0.2, 0.35, 0.3, 0.15),
    "region": (0.3, 0.25, 0.2, 0.15, 0.1),
    "married": (0.45, 0.55),
    "work": (0.55, 0.25, 0.2),
    "exercise": (0.4, 0.35, 0.25),
    "drinks": (0.3, 0.5, 0.2),
    "urban": (0.35, 0.65),
}
NUMBERS = "systolic", "cholesterol", "bmi", "glucose", "sleep", "wellbeing", "income", "cost"
SKEWED = {"income": 0.5, "cost": 0.8}
DIAGNOSES = {"diabetes": 0.12, "depression": 0.2, "hypertension": 0.35, "pain": 0.3}


def made_up(rng: np.random.Generator) -> Table:
    """A health survey, in which everything goes a little with age and with a hidden frailty."""
    age = rng.integers(18, 86, PEOPLE).astype(float)
    frailty = 0.3 * (age - 52) / 20 + 0.3 * rng.normal(size=PEOPLE)
    columns = {Column("age", Kind.WHOLE): age}
    for name, shares in GROUPS.items():
        labels = tuple("abcde"[: len(shares)])
        columns[Column(name, Kind.LABEL, labels=labels)] = rng.choice(len(shares), PEOPLE, p=shares)
    for name in NUMBERS:
        score = frailty + 0.9 * rng.normal(size=PEOPLE)
        values = np.exp(SKEWED[name] * score) if name in SKEWED else 100 + 15 * score
        columns[Column(name, Kind.NUMBER, step=0)] = values
    for name, share in DIAGNOSES.items():
        score = frailty + rng.normal(size=PEOPLE)
        columns[Column(name, Kind.WHOLE)] = score > np.quantile(score, 1 - share)
    return Table(tuple(columns), np.array([*columns.values()], float))


def study(rng: np.random.Generator) -> list[dict]:
    """Ten tables, twelve summaries and eight models, as for one paper."""
    exposure, *groups = map(str, rng.permutation([*GROUPS]))
    outcome = str(rng.choice([*NUMBERS, *DIAGNOSES]))
    numbers = [str(name) for name in rng.permutation(NUMBERS) if name != outcome]
    cohorts = (
        [],
        [{"column": "age", "op": ">=", "value": int(rng.choice([30, 40, 50]))}],
        [{"column": "age", "op": "<", "value": int(rng.choice([60, 65, 70]))}],
        [{"column": groups.pop(), "op": "==", "value": str(rng.choice(["a", "b"]))}],
    )
    bands = {"by": ["age"], "cuts": {"age": [55]}}
    tables = [{"by": [exposure]}, bands, *({"by": [exposure, name]} for name in groups[:4])]
    tables += [{"by": [exposure, name]} for name in DIAGNOSES]
    summaries = [{"of": name, "by": [exposure]} for name in ("age", outcome, *numbers[:4])]
    summaries += [{"of": outcome} | keys for keys in ({}, bands)]
    summaries += [{"of": outcome, "by": [name]} for name in groups[:4]]
    adjusted = ["age", groups[0], numbers[0], groups[1], groups[2]]
    terms = [[exposure, *adjusted[:size]] for size in range(6)]
    terms += [[f"{exposure}*{groups[0]}", "age"], [exposure, "age", numbers[1]]]
    model = {
        "analysis": "logistic" if outcome in DIAGNOSES else "linear",
        "outcome": f"log({outcome})" if outcome in SKEWED else outcome,
    }
    requests = [{"analysis": "table"} | keys for keys in tables]
    requests += [{"analysis": "summary"} | keys for keys in summaries]
    requests += [model | {"predictors": predictors} for predictors in terms]
    assert len(requests) == REQUESTS
    cohort = cohorts[rng.integers(len(cohorts))]
    return [{"table": "t", "where": cohort} | keys for keys in requests]


def priced(rng: np.random.Generator) -> Iterator[tuple[int, Asked, Mapping[str, float]]]:
    """Each new request with its study and usual costs, which follow from the stand-in alone."""
    standin, seen = made_up(rng), set()
    for done in range(MOST_STUDIES):
        for request in map(parse_request, study(rng)):
            if (text := request.describe()) not in seen:
                seen.add(text)
                asked = Asked.on_standin(request, standin, read_thresholds({}))
                yield done, asked, analyse(asked).costs


def served(requests: Iterator, budget: float) -> tuple[int, str]:
    """The whole studies before the first overdraft, and its column."""
    charges: dict[str, list[Charge]] = defaultdict(list)
    for done, asked, costs in requests:
        where, columns = asked.request.where, by_column(costs)
        own = [name for name in charges if name.split()[0] in columns]
        before = {n: spent(charges[n], n.split()[0], where, asked.standin.columns) for n in own}
        totals = by_column(Counter(before) + Counter(costs))
        if totals and max(totals.values()) <= FINE_PART * budget:
            fine = analyse(replace(asked, share=FINE_SHARE)).costs
            if max(by_column(Counter(before) + Counter(fine)).values()) <= FINE_PART * budget:
                costs = fine
        if over := [name for name, total in totals.items() if total > budget]:
            return done, over[0]
        for name, cost in costs.items():
            charges[name].append(Charge(cost, where))
    return MOST_STUDIES, "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    runs = []
    for run in range(parser.parse_args().runs):
        copies = tee(priced(np.random.default_rng(run)), len(BUDGETS))
        runs.append({b: served(each, b) for b, each in zip(BUDGETS, copies, strict=True)})
    print("| `budget` | Best guess at a yes or no | Studies: median | Range | Most often drained |")
    print("|--:|--:|--:|--:|---|")
    for budget in BUDGETS:
        studies, columns = zip(*(run[budget] for run in runs), strict=True)
        print(
            f"| {budget} | {ndtr(budget**0.5 / 2):.0%} | {np.median(studies):g} "
            f"| {min(studies)} to {max(studies)} | {Counter(columns).most_common(1)[0][0]} |"
        )


if __name__ == "__main__":
    main()
