"""The statistics of histories, beyond those of each person's summaries: what their rows hold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
from scipy.sparse import csc_array

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.synthesis.calibration.cells import Cut, cut_column
from sosie.synthesis.calibration.measuring import People, Products, Statistic
from sosie.synthesis.calibration.statistics import ASKED
from sosie.synthesis.calibration.terms import MAIN, SECOND
from sosie.table.linked.profiles import Measure, Profiles
from sosie.table.linked.study import Place, Study

BANDS, LEAST_BANDS = 10, 3
"""Deciles, by which histories are usually compared, and in a small study at least thirds."""
PEOPLE_PER_CELL = 30
"""In a small study, columns are paired in fewer bands, so that two can expect so many people."""
MOST_ENTRIES = 10_000_000
"""Rows times pairs of columns. Beyond it, the first columns are left unpaired, to bound memory."""

RowCells = tuple[Ints, int]
"""Each row's cell, and how many cells there are."""


def row_statistics(study: Study, measures: Sequence[Measure]) -> Iterator[Statistic]:
    """For each level of rows: the share of a person's rows in each band of a column, in each pair
    of bands, and in each move from one band to the next; which bands they ever visit, and how many;
    and how much each of the fine `measures` changes from row to row."""
    for i, level in enumerate(study.levels):
        if not (i and level.table.values.size):
            continue
        bands = np.sqrt(np.unique(study.above(i)).size / PEOPLE_PER_CELL).clip(LEAST_BANDS, BANDS)
        fine = [
            (place, _cut(study, place, i, BANDS)) for place in study.places(i) if place.level == i
        ]
        coarse = [(place, _cut(study, place, i, int(bands))) for place in study.places(i)[::-1]]
        pairs = [pair for pair in combinations(range(len(coarse)), 2) if pair[0] < len(fine)]
        pairs = pairs[: MOST_ENTRIES // study.rows]
        yield Statistic("histories", partial(_number_of_rows, i), copied=True, worth=ASKED)
        yield _statistic(partial(_in_bands, i, fine), study, MAIN)
        yield _statistic(partial(_in_moves, i, coarse[: len(fine)]), study, MAIN)
        yield _statistic(partial(_in_pairs, i, coarse, pairs), study, SECOND)
        yield _statistic(partial(_visited, i, fine), study, SECOND)
        yield _statistic(partial(_variety, i, fine), study, SECOND)
        if own := [m for m in measures if m.place.level == i and not m.is_coarse]:
            yield _changes(own, study, int(bands))


def _changes(measures: Sequence[Measure], study: Study, bands: int) -> Statistic:
    """The share of people in each band of their mean change, from the calm to the restless.

    A generator makes people too alike in this, in every column, so the gaps are one family.
    """

    def cut(changes: Floats) -> Cut:
        size = max(np.count_nonzero(~np.isnan(changes)) / bands, FLOORS.keep)
        return cut_column(changes, size, size)

    def in_bands(study: Study) -> csc_array:
        kinds = [(own(measure.mean_change(study)), len(own.is_value)) for measure, own in cuts]
        return _shares(kinds, np.arange(study.people), study.people)

    cuts = [(measure, cut(measure.mean_change(study))) for measure in measures]
    statistic = _statistic(in_bands, study, MAIN)
    return replace(statistic, family=np.zeros(np.shape(statistic.used), np.int64))


def _number_of_rows(i: int, people: People) -> Products:
    """Its real mean is met in full, since the checks throw more long histories away than short."""
    assert isinstance(people.table, Profiles)
    study = people.table.study
    return Products(np.bincount(study.above(i), None, study.people)[None].astype(np.float32))


def _statistic(measure: Callable[[Study], csc_array], study: Study, worth: float) -> Statistic:
    def of_people(people: People) -> Products:
        assert isinstance(people.table, Profiles)
        return Products(measure(people.table.study))

    real = measure(study)
    used = np.bincount(real.indices, minlength=real.shape[0]) >= FLOORS.keep
    return Statistic("histories", of_people, used[:, None], real=Products(real), worth=worth)


def _cut(study: Study, place: Place, i: int, bands: int) -> Cut:
    values = study.values(place, i)
    size = max(np.count_nonzero(~np.isnan(values)) / bands, 1)
    return cut_column(values, size / (BANDS if study.column(place).is_label else 1), size)


def _kinds(study: Study, i: int, cuts: Sequence[tuple[Place, Cut]]) -> list[RowCells]:
    return [
        (cut(study.values(place, i)).astype(np.int32), len(cut.is_value)) for place, cut in cuts
    ]


def _both(one: RowCells, other: RowCells) -> RowCells:
    return one[0] * other[1] + other[0], one[1] * other[1]


def _in_bands(i: int, cuts: Sequence[tuple[Place, Cut]], study: Study) -> csc_array:
    return _shares(_kinds(study, i, cuts), study.above(i), study.people)


def _visited(i: int, cuts: Sequence[tuple[Place, Cut]], study: Study) -> csc_array:
    return _in_bands(i, cuts, study).sign()


def _variety(i: int, cuts: Sequence[tuple[Place, Cut]], study: Study) -> csc_array:
    person, kinds = study.above(i), []
    for cells, count in _kinds(study, i, cuts):
        visited = np.zeros((study.people, count), bool)
        visited[person, cells] = True
        kinds.append((visited.sum(axis=1), count + 1))
    return _shares(kinds, np.arange(study.people), study.people)


def _in_pairs(
    i: int, cuts: Sequence[tuple[Place, Cut]], pairs: Sequence[tuple[int, ...]], study: Study
) -> csc_array:
    kinds = _kinds(study, i, cuts)
    return _shares([_both(kinds[a], kinds[b]) for a, b in pairs], study.above(i), study.people)


def _in_moves(i: int, cuts: Sequence[tuple[Place, Cut]], study: Study) -> csc_array:
    later = np.flatnonzero(study.levels[i].position)
    kinds = _kinds(study, i, cuts)
    moves = [_both((cells[later - 1], count), (cells[later], count)) for cells, count in kinds]
    return _shares(moves, study.above(i)[later], study.people)


def _shares(kinds: Sequence[RowCells], person: Ints, people: int) -> csc_array:
    """For each cell and person, the share of that person's rows that are in it."""
    starts = np.cumsum([0, *(count for _, count in kinds)])
    entries = np.empty((len(person), len(kinds)), np.int32)
    for place, (cells, _) in enumerate(kinds):
        entries[:, place] = cells + starts[place]
    counts = np.bincount(person, minlength=people)
    ends = (np.r_[0, np.cumsum(counts)] * len(kinds)).astype(np.int32)
    parts = np.repeat((1 / counts[person]).astype(np.float32), len(kinds))
    shares = csc_array((parts, entries.ravel(), ends), (starts[-1], people))
    shares.sum_duplicates()
    return shares
