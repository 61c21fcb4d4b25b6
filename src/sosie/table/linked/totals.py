"""Find the totals: columns that add up or count the rows below them, such as a patient's costs.

In a synthetic study they are computed last, from the new rows, so that they still add up.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats, among_equals
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.outliers import clip_outliers
from sosie.table.columns.schema import Kind, Table
from sosie.table.columns.thresholds import MOST_LABELS
from sosie.table.linked.members import Member
from sosie.table.linked.study import FIRST_LOOK, Place, Study, are_slips, count_people


class Addend(NamedTuple):
    """What each row of a `level` adds: its number at `place`, or 1 if it has the `label` there.
    Without a place, each row adds 1."""

    level: int
    place: Place | None = None
    label: str | None = None

    def amounts(self, study: Study) -> Floats:
        if self.place is None:
            return np.where(study.blanks(self.level), 0.0, 1.0)
        values, labels = study.values(self.place, self.level), study.column(self.place).labels
        if self.label is None:
            return np.nan_to_num(values)
        return 1.0 * (values == (labels.index(self.label) if self.label in labels else -1))


@dataclass(frozen=True, repr=False)
class Total:
    """The `column` of a level is the sum of `addends`, and the guards would cut it at `most`.

    It is `of_nothing` where there is nothing to add, and missing elsewhere only if it `has_gaps`.
    """

    column: int
    addends: tuple[Addend, ...]
    most: float
    of_nothing: float
    has_gaps: bool


def find_totals(members: Sequence[Member], study: Study) -> Study:
    """The study with the `totals` of each level."""
    for i, level in enumerate(study.levels):
        table, person, found = level.table, study.above(i), dict[int, Total]()
        is_number = np.array([c.kind in (Kind.NUMBER, Kind.WHOLE) for c in table.columns], bool)
        # A total may be rounded more coarsely than its addends.
        slack = np.array([[column.step / 2 + 1e-6] for column in table.columns]).reshape(-1, 1)
        for addends in _candidates(members, study, i) if is_number.any() else ():
            sums = _sum(addends, study, i)
            is_off = np.abs(table.values[:, :FIRST_LOOK] - sums[:FIRST_LOOK]) > slack
            for j in np.flatnonzero(is_number & (is_off.mean(axis=1) < 0.5)).tolist():
                values, added = table.values[j], _sum(addends, study, i, count=True)
                shows = (np.abs(values) > 0) & (added > 1)
                wrong = count_people(person, np.abs(values - sums) > slack[j])
                people = count_people(person, shows)
                if people >= FLOORS.show and are_slips(wrong, people) and np.nanstd(values):
                    found.setdefault(j, _total(study, i, j, addends, added == 0))
        study = study.with_level(i, replace(level, totals=tuple(found.values())))
    return study


def with_totals(study: Study) -> Study:
    """With each total computed. Where one would be extreme, the last of its rows are left out."""
    totals = [(i, total) for i, level in enumerate(study.levels) for total in level.totals][::-1]
    for i, total in totals:
        study = _computed(_shortened(study, i, total), i, total)
    # The rows that one total lost may have counted in another.
    for i, total in totals:
        study = _computed(study, i, total)
    return study


def _candidates(members: Sequence[Member], study: Study, i: int) -> Iterator[tuple[Addend, ...]]:
    for member in members:
        if parts := [part for part in member.parts if i in study.lineage(part.level)[:-1]]:
            yield tuple(Addend(part.level) for part in parts)
            for j, column in enumerate(member.source.table.columns):
                if column.kind is not Kind.DATE and len(column.labels) <= MOST_LABELS:
                    for label in column.labels if column.is_label else [None]:
                        yield tuple(Addend(part.level, part.places[j], label) for part in parts)


def _sum(addends: Sequence[Addend], study: Study, i: int, *, count: bool = False) -> Floats:
    """For each row of level i, the sum or else the `count` of the rows that add something."""
    found = np.zeros(len(study.levels[i].owner))
    for addend in addends:
        amounts = addend.amounts(study)
        np.add.at(found, study.above(addend.level, i), amounts != 0 if count else amounts)
    return found


def _total(study: Study, i: int, j: int, addends: tuple[Addend, ...], is_empty: Bools) -> Total:
    values, person = study.levels[i].table.values[j], study.above(i)
    highest = np.full(study.people, np.nan)
    np.fmax.at(highest, person, values)
    most, is_missing = clip_outliers(highest[~np.isnan(highest)]).max(), np.isnan(values)
    of_nothing = np.nan if 2 * is_missing[is_empty].sum() > is_empty.sum() else 0.0
    return Total(j, addends, most, of_nothing, bool(is_missing[~is_empty].any()))


def _shortened(study: Study, i: int, total: Total) -> Study:
    so_far = np.zeros(len(study.levels[i].owner))
    is_extreme = _sum(total.addends, study, i) > total.most + 1e-6
    for addend in total.addends if is_extreme.any() else ():
        owner = study.above(addend.level, i)
        rows = pl.DataFrame({"owner": owner, "amount": addend.amounts(study)})
        peak = rows.select(pl.col("amount").cum_sum().cum_max().over("owner"))[:, 0].to_numpy()
        is_over = is_extreme[owner] & (so_far[owner] + peak > total.most)
        study = study.take(~is_over | (among_equals(owner) == 0), addend.level)
        so_far += _sum([addend], study, i)
    return study


def _computed(study: Study, i: int, total: Total) -> Study:
    table = study.levels[i].table
    values, column = table.values.copy(), table.columns[total.column]
    sums = column.snap(_sum(total.addends, study, i))
    sums[total.has_gaps & np.isnan(values[total.column])] = np.nan
    sums[_sum(total.addends, study, i, count=True) == 0] = total.of_nothing
    values[total.column] = sums
    return study.with_level(i, replace(study.levels[i], table=Table(table.columns, values)))
