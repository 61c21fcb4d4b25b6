"""A clinical trial's Table 1 and survival curves by arm, real beside synthetic, safe to show."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.rounding import round_step, to_half_error, to_tens
from sosie.fidelity.display_bins import MOST_LISTED, bin_for_display, spaced, spell, unticked
from sosie.fidelity.distributions import Distribution, describe
from sosie.stats.levels import count_values
from sosie.stats.trial import Endpoint, Trial, survival
from sosie.table.columns.schema import Table

MOST_CURVES = 4
"""The endpoints that are drawn, the primary one first. More would bury it."""
MOST_POINTS = 24
"""The times on a curve: enough to look smooth, and few enough for ten events between two."""

Curve = list[tuple[float, float | None, float | None]]
"""Round times, with the real and the synthetic share that has had no event before each."""


@dataclass(frozen=True)
class Arm:
    """Its real and synthetic `people`, to the nearest ten, and a curve for each endpoint."""

    name: str
    people: tuple[int, ...]
    columns: tuple[Distribution, ...]
    curves: tuple[Curve, ...]


def compare_arms(real: Table, made: Table, trial: Trial) -> list[Arm]:
    j, hidden, arms = real.names.index(trial.arm), {trial.arm, *unticked(made)}, []
    shown = [i for i, n in enumerate(real.names) if n not in hidden and real.behind(n) == n]
    for level, people in zip(*count_values(real.values[j]), strict=True):
        one, other = (table.take(table.values[j] == level) for table in (real, made))
        if people >= FLOORS.keep and other.rows:
            cases = [(real.columns[i], one.values[i], other.values[i]) for i in shown[:MOST_LISTED]]
            columns = tuple(describe(c, bin_for_display(c, a, b), a, b) for c, a, b in cases)
            curves = tuple(_curve(e, one, other) for e in trial.endpoints[:MOST_CURVES])
            sizes = to_tens(one.rows), to_tens(other.rows)
            arms.append(Arm(spell(real.columns[j], level), sizes, columns, curves))
    return arms


def _curve(endpoint: Endpoint, real: Table, made: Table) -> Curve:
    """Ten real events lie between two points, and ten real people are at risk at each."""
    (times, events), other = endpoint.read(real), endpoint.read(made)
    followed = np.sort(times[times > 0])
    if len(followed) < FLOORS.keep:
        return []
    step = round_step(followed[-FLOORS.keep] / MOST_POINTS)
    grid = spaced(
        np.linspace(step, step * MOST_POINTS, MOST_POINTS), np.sort(times[events]), followed
    )
    return [(at, _share(times, events, at), _share(*other, at)) for at in grid]


def _share(times: Floats, events: Bools, at: float) -> float | None:
    """Rounded more coarsely than any one person moves it."""
    if (left := np.sum(times >= at)) < 2:
        return None
    share = survival(times, events, at)
    return min(to_half_error(share, max(len(times) ** -0.5 / 2, 2 * share / left)), 1.0)
