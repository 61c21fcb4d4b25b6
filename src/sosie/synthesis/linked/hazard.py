"""The statistic of an event that ends histories, such as a death: how its hazard follows the rows.

Each value is drawn given how the history ends, and what every column loses there adds up in a model
of survival. No summary of a person's rows holds that.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.stats.levels import count_values
from sosie.stats.likelihoods import Family, Sample
from sosie.stats.regression import fit_sample
from sosie.synthesis.calibration.measuring import People, Products, Statistic
from sosie.synthesis.calibration.statistics import ASKED
from sosie.synthesis.calibration.terms import score_terms
from sosie.table.linked.profiles import Profiles
from sosie.table.linked.study import Place, Study

FEW_CODES = 5
"""A column that says how a history ends has at most so many values, such as causes of death."""
EVENTS_PER_TERM, MOST_TERMS = 3, 10
"""The model takes a term for so many events, up to so many. Its slopes are never reported, so it
needs fewer events than an analysis would."""
CLEAR = 4
"""In standard deviations: how plainly the histories that end in the event must differ."""
SHORTEST = 1e-4
"""A spell lasts at least this share of the usual follow-up, since its logarithm is taken."""


Readers = list[tuple[Place, Callable[[Floats], Floats]]]


class Spells(NamedTuple):
    """For each row: its terms, the time until the next row or the end, and the event then."""

    terms: Floats
    time: Floats
    event: Bools
    person: Ints


@dataclass(frozen=True, repr=False)
class Ending:
    """The event is the value `code` in the people's `column`. Each term reads one place."""

    column: int
    code: float
    terms: Readers
    unit: float

    def spells(self, study: Study) -> Spells:
        level = (study := _dated(study)).levels[1]
        assert level.clock
        times, is_last = level.table.values[level.clock.time], np.roll(level.position == 0, -1)
        stops = np.where(is_last, study.values(level.clock.ends[0], 1), np.roll(times, -1))
        return Spells(
            np.vstack([np.ones(len(times)), _terms(study, self.terms)]),
            np.nan_to_num(stops - times).clip(0) / self.unit,
            is_last & (study.values(Place(0, self.column), 1) == self.code),
            level.owner,
        )


def hazard(study: Study, k: int) -> Iterator[Statistic]:
    """Each person's score in a Poisson model of the event's rate, on the terms that tell most.

    It needs one table of rows, and a column of the people that says how each history ends.
    """
    if not (ending := _find_ending(study, k)):
        return
    terms, time, event, _ = ending.spells(study)
    apart = np.abs(terms[:, event].mean(axis=1) - terms @ time / time.sum())
    most = min(MOST_TERMS, int(event.sum()) // EVENTS_PER_TERM)
    use = np.r_[0, 1 + np.argsort(-(apart / (terms.std(axis=1) + 1e-9))[1:])[:most]]
    exposure = np.log(np.maximum(time, SHORTEST))
    # The terms are normal scores or flags, so this ridge is a standard normal prior on each slope.
    sample = Sample(Family.POISSON, terms[use].T, event.astype(float), event, exposure)
    fit = fit_sample(sample, ridge=1.0)
    if fit.trouble:
        return
    whiten = np.linalg.cholesky(fit.covariance).T

    def measure(people: People) -> Products:
        assert isinstance(people.table, Profiles)
        terms, time, event, person = ending.spells(people.table.study)
        left = event - time * np.exp(fit.coefficients @ terms[use])
        scores = [np.bincount(person, left * term, people.table.rows) for term in terms[use]]
        return Products((whiten @ scores).astype(np.float32))

    yield Statistic("histories", measure, copied=True, worth=ASKED)


def _find_ending(study: Study, k: int) -> Ending | None:
    """The value of k people or more that goes most plainly with an early end, and with a change
    from the first row to the last."""
    level = (study := _dated(study)).levels[-1]
    if len(study.levels) != 2 or not level.clock or not level.clock.ends or level.scaled_by:
        return None
    ends, firsts = study.values(level.clock.ends[0], 0), np.flatnonzero(level.position == 0)
    places = [place for place in study.places(1) if place != level.clock.ends[0]]
    readers = [
        (p, read)
        for p in places
        for read in score_terms(study.values(p, p.level), study.column(p).is_label)
    ]
    varying = [(p, read) for p, read in readers if p.level and p.column not in level.clock.columns]
    if np.isnan(ends).any() or not varying or not len(firsts):
        return None
    terms = _terms(study, varying)
    lasted = ends[level.owner[firsts]] - level.table.values[level.clock.time, firsts]
    if not np.ptp(lasted) or not lasted.mean() > 0:
        return None
    changes = np.vstack([lasted, terms[:, np.roll(firsts, -1) - 1] - terms[:, firsts]])
    changes = changes[changes.std(axis=1) > 0]
    changes /= changes.std(axis=1, keepdims=True)
    best, found = len(changes) + CLEAR * np.sqrt(2 * len(changes)), None
    for j, values in enumerate(study.levels[0].table.values[:, level.owner[firsts]]):
        codes, people = count_values(values)
        for code in codes[(people >= k) & (len(values) - people >= k) & (len(codes) <= FEW_CODES)]:
            own, others = (changes[:, (values == code) == side].mean(axis=1) for side in (1, 0))
            share = np.mean(values == code)
            plainly = np.sum((own - others) ** 2) * len(values) * share * (1 - share)
            if plainly > best and own[0] < others[0]:
                best, found = plainly, (j, float(code))
    if not found:
        return None
    return Ending(*found, [own for own in readers if own[0] != (0, found[0])], float(lasted.mean()))


def _dated(study: Study) -> Study:
    """Without the rows of the last level that have no time, and so start no spell."""
    level = study.levels[-1]
    lost = np.isnan(level.table.values[level.clock.time]) if level.clock else np.zeros(0, bool)
    return study.take(~lost, len(study.levels) - 1) if lost.any() else study


def _terms(study: Study, readers: Readers) -> Floats:
    return np.nan_to_num([read(study.values(place, 1)) for place, read in readers])
