"""Give each new person a last row and a number of rows that fit their follow-up.

Where visits are regular, a history that is drawn wait by wait ends far short of its end, or is
crowded against it. How long before a death the last visit was decides every model of survival.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.rules import Derivation, Rule
from sosie.synthesis.linked.draws import Numbers, Past, fit_numbers
from sosie.synthesis.linked.guards import fit_veil
from sosie.synthesis.linked.leaves import Inputs, Singles
from sosie.synthesis.linked.signals import Signal, coded_in, fit_context, fit_signal
from sosie.synthesis.linked.undated import with_stand_ins
from sosie.table.columns.precision import describe_numbers
from sosie.table.columns.schema import Table
from sosie.table.linked.profiles import with_counts
from sosie.table.linked.study import Study

CLOSE = 0.6
"""The correlation of the number of rows with the end of follow-up, from which this is needed."""


@dataclass(frozen=True, repr=False)
class Lengths:
    """The last row leaves `spare` a donor's share of the time from the `earliest` to the end.

    The rows up to it are those that the `rate` gives, and another donor's `surplus`.
    """

    end: int
    signals: tuple[Signal, ...]
    spare: Numbers
    earliest: float
    rate: float
    surplus: Numbers

    def dealt_again(self, people: Table, rng: np.random.Generator) -> tuple[Table, Floats]:
        """The same people and the same numbers, which are the last column, paired anew; and the
        time of each person's last row."""
        features, ends = _features(self.signals, people), people.values[self.end]
        last = ends - _draw(self.spare, features, rng) * np.maximum(ends - self.earliest, 0)
        wanted = self.rate * last + _draw(self.surplus, _with(features, self.rate * last), rng)
        values = people.values.copy()
        values[-1, np.argsort(wanted)] = np.sort(values[-1])
        return Table(people.columns, values), last


def fit_lengths(
    study: Study, rules: Sequence[Rule], k: int, rng: np.random.Generator
) -> Lengths | None:
    """For people with one table of rows, whose number no rule computes or reads."""
    level, people = study.levels[-1], with_counts(study, 0)
    if len(study.levels) != 2 or not level.clock or not level.clock.ends:
        return None
    end, counts = level.clock.ends[0].column, people.values[-1]
    ends, counted = people.values[end], len(people.columns) - 1
    if any(isinstance(rule, Derivation) and counted in rule.columns for rule in rules):
        return None
    if np.isnan(ends).any() or not counts.min() or not np.ptp(counts) or not np.ptp(ends):
        return None
    last = last_times(with_stand_ins(study, 1, k, rng), 1)
    if np.corrcoef(ends, counts)[0, 1] < CLOSE or not np.ptp(last):
        return None
    rate, signals = (
        float(np.polyfit(last, counts, 1)[0]),
        fit_context(people.select(range(counted))),
    )
    features, coded = _features(signals, people), coded_in(signals)
    surplus = np.round(counts - rate * last, 2)
    column = level.table.columns[level.clock.columns[-1]]
    earliest = fit_veil(
        column, level.table.values[level.clock.time], level.owner, k, rng
    ).curve.limits[0]
    spare = ((ends - last) / np.maximum(ends - earliest, 1e-9)).clip(0, 1)
    return Lengths(
        end,
        signals,
        _fit(features, coded, np.round(spare, 4), k, rng),
        earliest,
        rate,
        _fit(_with(features, rate * last), np.r_[coded, False], surplus, k, rng),
    )


def last_times(study: Study, i: int) -> Floats:
    """For each row of the parent level, where its history in level i stops."""
    level = study.levels[i]
    assert level.clock
    last = np.full(len(study.levels[level.parent].owner), np.nan)
    np.fmax.at(last, level.owner, level.table.values[level.clock.columns[-1]])
    return last


def _fit(
    features: Singles, coded: Bools, values: Floats, k: int, rng: np.random.Generator
) -> Numbers:
    person = np.arange(len(values))
    inputs = Inputs(features, person, coded | True, coded, coded & False)
    veil = fit_veil(describe_numbers("", values), values, person, k, rng)
    past, signal = _no_past(len(values)), fit_signal(values, False)
    return fit_numbers(inputs, values, past, signal, veil, k, as_is=True)


def _draw(model: Numbers, features: Singles, rng: np.random.Generator) -> Floats:
    phases = rng.random(model.leaves.count)
    return model.draw(features, _no_past(features.shape[1]), phases, rng)


def _no_past(people: int) -> Past:
    return Past(np.full(people, np.nan), np.zeros(people, np.int64), np.ones(people, bool))


def _features(signals: Sequence[Signal], people: Table) -> Singles:
    return np.vstack([signal(row) for signal, row in zip(signals, people.values, strict=False)])


def _with(features: Singles, more: Floats) -> Singles:
    return np.vstack([features, more.astype(np.float32)])
