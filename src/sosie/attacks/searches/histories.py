"""Attack people by their single rows, and search a release for real people's histories.

The attacks on flat tables see each person's profile. These see what a profile leaves out.
"""

from collections.abc import Iterator

import numpy as np

from sosie.arrays import Bools, Floats, Ints, among_equals
from sosie.attacks.counts import Count, any_of
from sosie.attacks.matching.space import fit_space
from sosie.attacks.searches.copies import copies_by_chance
from sosie.attacks.searches.rare_values import lone_values
from sosie.stats.folds import deal
from sosie.stats.levels import Keys, holders, is_among, row_keys
from sosie.stats.trees import bin_features, boost
from sosie.table.columns.schema import Column, Kind, Table
from sosie.table.linked.study import Study, once_per_person

CLASSIFIER, DISTANCE, VALUES = "single rows", "distance of rows", "values at their times"
MOST_ROWS = 30_000
MOST_MEASURED = 5_000
"""The distance to the release is measured for so many real rows, or one for each person."""
ROUNDS = 10
LEAF = 20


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
        made, rows = (
            made.take(rng.permutation(made.rows)[:MOST_ROWS]),
            _some(person, MOST_ROWS, rng),
        )
        found[CLASSIFIER].append(
            (_likeness(real.take(rows), made, fold[person[rows]], rng), person[rows])
        )
        rows = _some(person, MOST_MEASURED, rng)
        found[DISTANCE].append(
            (_closeness(real.take(rows), made, fold[person[rows]]), person[rows])
        )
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


def _likeness(real: Table, made: Table, fold: Ints, rng: np.random.Generator) -> Floats:
    rows = np.hstack([real.values, made.values])
    features = bin_features(list(rows), [column.is_label for column in real.columns])
    folds, scores = np.r_[fold, np.full(made.rows, -1)], np.empty(real.rows)
    for side in (0, 1):
        fitted = boost(features, (folds < 0)[None].astype(float), folds != side, ROUNDS, LEAF, rng)
        own = fitted[0, folds == side]
        scores[fold == side] = own - own.mean()
    return scores


def _closeness(real: Table, made: Table, fold: Ints) -> Floats:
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


def search_histories(real: Study, release: Study) -> dict[str, list[Count]]:
    """The searches that need no controls. A value counts once for each person who holds it."""
    found: dict[str, list[Count]] = {"copies": [], "rare_labels": [], "rare_values": []}
    if len(real.levels) == 1:
        return {}
    for i in range(1, len(real.levels)):
        columns = real.levels[i].table.columns
        true, made = (_histories(study, i, columns) for study in (real, release))
        if true.rows and made.rows:
            found["copies"].append(copies_by_chance(true, made))
        for j, column in enumerate(columns):
            true, made = (_held(study, i, j, column) for study in (real, release))
            if true.rows and made.rows:
                name = "rare_labels" if column.is_label else "rare_values"
                found[name] += lone_values(true, made, of_labels=column.is_label)
    return {name: any_of(counts) for name, counts in found.items()}


def _held(study: Study, i: int, j: int, column: Column) -> Table:
    values = column.snap(study.levels[i].table.values[j])
    return Table((column,), once_per_person(values, study.above(i))[0][None])


def _histories(study: Study, i: int, columns: tuple[Column, ...]) -> Table:
    """One number for all the rows of each person who has several: one row is no history."""
    table, person = study.levels[i].table, study.above(i)
    snapped = [column.snap(values) for column, values in zip(columns, table.values, strict=True)]
    keys = row_keys(np.array([np.zeros(table.rows), *snapped])) >> np.uint64(24)
    several: Bools = np.bincount(person) > 1
    return Table(
        (Column("history", Kind.NUMBER),),
        np.bincount(person, keys + 0.0).astype(float)[several][None],
    )
