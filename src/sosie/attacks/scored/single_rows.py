"""Membership attacks on people with several rows, which score each row and add up by person.

The other attacks see each person's profile. These see what a profile leaves out.
"""

from collections.abc import Iterator

import numpy as np

from sosie.arrays import Floats, Ints, among_equals
from sosie.attacks.game import TARGETS
from sosie.attacks.matching.space import fit_space
from sosie.attacks.scored.density import LEAF, density_ratios
from sosie.stats.folds import deal
from sosie.stats.levels import Keys, holders, is_among, row_keys
from sosie.table.columns.schema import Table
from sosie.table.linked.study import Study

CLASSIFIER, DISTANCE, VALUES = "single rows", "distance of rows", "values at their times"
MOST_ROWS = 30_000
"""The rows of each side that the classifier learns from. Time grows in proportion."""


def suspect_by_rows(
    everybody: Study, targets: Ints, release: Study, rng: np.random.Generator
) -> dict[str, Floats]:
    """Each target's rows are scored and added up, in standard deviations, so that a long history
    tells more. The attacker's reference rows are never those of the person being judged."""
    if len(everybody.levels) == 1:
        return {}
    known, fold = everybody.take(targets), deal(len(targets), 2, rng)
    found: dict[str, list[tuple[Floats, Ints]]] = {CLASSIFIER: [], DISTANCE: [], VALUES: []}
    for i in range(1, len(known.levels)):
        person, real, made = known.above(i), known.joined(i), release.joined(i)
        found[VALUES] += _exact_values(known, release, i)
        if not real.columns or not made.rows or np.bincount(fold[person], minlength=2).min() < LEAF:
            continue
        made = made.take(rng.permutation(made.rows)[:MOST_ROWS])
        rows = _some(person, MOST_ROWS, rng)
        half = fold[person[rows]]
        (scores,) = density_ratios(real.take(rows), made, [(half, rng)])
        scores -= (np.bincount(half, scores) / np.bincount(half))[half]
        found[CLASSIFIER].append((scores, person[rows]))
        rows = _some(person, TARGETS, rng)
        scores = _distance_ratios(real.take(rows), made, fold[person[rows]])
        found[DISTANCE].append((scores, person[rows]))
    return {name: _by_person(parts, len(targets)) for name, parts in found.items()}


def _some(person: Ints, most: int, rng: np.random.Generator) -> Ints:
    """About so many rows, spread over the people as evenly as they allow."""
    order = np.argsort(person + rng.random(len(person)))
    rank = among_equals(person[order])
    return order[
        rank < max(1, int(np.searchsorted(np.cumsum(np.bincount(rank)), most, side="right")))
    ]


def _by_person(parts: list[tuple[Floats, Ints]], people: int) -> Floats:
    total, count = np.zeros(people), np.zeros(people)
    for scores, person in parts:
        if len(scores):
            total += np.bincount(person, scores - scores.mean(), people)
            count += np.bincount(person, minlength=people)
    return total / np.sqrt(np.maximum(count, 1))


def _distance_ratios(real: Table, made: Table, fold: Ints) -> Floats:
    """How much nearer each row is to the release than to the other half of the people."""
    space = fit_space(real)
    points, others = space.place(real), np.empty(real.rows)
    for judged in (fold == 0, fold == 1):
        others[judged] = space.nearest(points[:, judged], points[:, ~judged], 1)[0][:, 0]
    released = space.nearest(points, space.place(made), 1)[0][:, 0]
    return np.log((others + 0.05) / (released + 0.05))


def _exact_values(known: Study, release: Study, i: int) -> Iterator[tuple[Floats, Ints]]:
    """Whether each number that one row alone has, at its time or after the last, is released."""
    level, person = known.levels[i], known.above(i)

    def keys(study: Study, j: int, with_time: bool) -> Keys:
        own = study.levels[i]
        values = level.table.columns[j].snap(own.table.values[j])
        other = np.where(own.position > 0, np.roll(values, 1), np.nan)
        if level.clock and with_time:
            other = own.table.values[level.clock.time]
        return row_keys(np.stack([values, other]))

    for j, column in enumerate(level.table.columns):
        for with_time in () if column.is_label else {False, bool(level.clock)}:
            own = keys(known, j, with_time)
            alone = holders(own) == 1
            yield is_among(own[alone], keys(release, j, with_time)).astype(float), person[alone]
