"""How far does a site's noise move an estimate, and do its intervals still cover the truth?

The stand-in is another sample of the same population, and so knows nothing of the table's own.
"""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from sosie.disclosure.noise import Noise
from sosie.disclosure.sums import FINE_SHARE, USUAL_SHARE
from sosie.site.analysis import Asked, analyse, parse_request, read_thresholds
from sosie.site.analysis.models import prepare
from sosie.site.analysis.results import has_figures
from sosie.stats.regression import fit_sample
from sosie.table import Column, Kind, Table

RUNS, SLOPE = 400, 0.5
SIZES = (100, USUAL_SHARE), (5000, USUAL_SHARE), (5000, FINE_SHARE)
NAMES = ("x", "other", "normal", "skewed", "long", "yes", "time", "event")
TERMS = {"predictors": ["x", "other"]}
ESTIMATES = {
    "Mean, normal": ({"analysis": "summary", "of": "normal"}, 0),
    "Mean, lognormal with σ = 1.5": ({"analysis": "summary", "of": "long"}, np.exp(1.5**2 / 2)),
    "Mean, lognormal with σ = 0.7": ({"analysis": "summary", "of": "skewed"}, np.exp(0.7**2 / 2)),
    "Linear slope": ({"analysis": "linear", "outcome": "normal", **TERMS}, SLOPE),
    "Logistic slope": ({"analysis": "logistic", "outcome": "yes", **TERMS}, SLOPE),
    "Cox slope": ({"analysis": "survival", "outcome": "time", "event": "event", **TERMS}, SLOPE),
}


def made_up(people: int, rng: np.random.Generator) -> Table:
    x, other, error = rng.normal(size=(3, people))
    yes, time = SLOPE * x + rng.logistic(size=people) > 0, rng.exponential(np.exp(-SLOPE * x))
    values = (
        x,
        other,
        SLOPE * x + error,
        *np.exp(np.outer((0.7, 1.5), error)),
        yes,
        time,
        rng.random(people) < 0.7,
    )
    return Table(tuple(Column(name, Kind.NUMBER, step=0) for name in NAMES), np.array(values))


def estimate(result: dict) -> dict:
    if "coefficients" in result:
        return result["coefficients"]["x"]
    (cell,) = result["cells"]
    return {"value": cell["mean"], "se": (cell["sd"] or 0) / cell["people"] ** 0.5} | cell


def without_noise(asked: Asked) -> dict:
    if asked.request.is_model:
        model = prepare(asked)
        fit, place = fit_sample(model.sample), model.coding.names.index("x")
        return {"value": fit.coefficients[place], "se": fit.errors[place]}
    values = asked.table.values[NAMES.index(asked.request.of)]
    return {"value": values.mean(), "se": values.std(ddof=1) / len(values) ** 0.5}


def main() -> None:
    rng = np.random.default_rng(0)
    print("| Estimate | People | Noise | Shift | Coverage | Without noise |")
    print("|---|--:|---|--:|--:|--:|")
    for name, (keys, truth) in ESTIMATES.items():
        request = parse_request({"table": "t", **keys})
        for people, share in SIZES:
            shifts, covered, plain = [], [], []
            for _ in range(RUNS):
                asked = Asked.on_standin(request, made_up(people, rng), read_thresholds({}))
                asked = replace(asked, table=made_up(people, rng), noise=Noise(rng.bytes(32)))
                result = analyse(replace(asked, share=share)).result
                if not has_figures(result):
                    continue
                noisy, exact = estimate(result), without_noise(asked)
                shifts.append(abs(noisy["value"] - exact["value"]) / exact["se"])
                covered.append(noisy["low"] <= truth <= noisy["high"])
                plain.append(abs(exact["value"] - truth) <= stdtrit(people, 0.975) * exact["se"])
            typical = np.sqrt(np.mean(np.square(shifts)))
            shares = " | ".join(f"{x:.1%}" for x in (np.mean(covered), np.mean(plain)))
            kind = "fine" if share == FINE_SHARE else "usual"
            print(f"| {name} | {people:,} | {kind} | {typical:.2f} | {shares} |")


if __name__ == "__main__":
    main()
