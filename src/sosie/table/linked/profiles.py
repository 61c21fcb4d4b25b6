"""Sum up each person of a study in one row: their columns, counts of rows, and first, mean and last
values. Every attack and verdict that is made for a flat table can then take the study."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from sosie.arrays import Bools, Floats, Ints, differs
from sosie.disclosure.floors import FLOORS
from sosie.table.columns.schema import Column, Kind, Table
from sosie.table.columns.thresholds import FEW_LEVELS, MOST_LABELS
from sosie.table.linked.study import Place, Study, holders_of, side_by_side
from sosie.table.linked.totals import with_totals

MOST_MEASURES = 100
"""The audit's time grows with the columns of a profile, and its power in each one falls."""
MOST_WITH_ENDS = 20
"""Of more measures than this, only the means are taken, for the same reason."""


class Summary(StrEnum):
    FIRST = "first"
    MEAN = "mean"
    LAST = "last"
    SHARE = "share"


class Derived(str):
    """The name of a column that is none of the user's. Where a message quotes it, it says in words
    what it is: a `summary` of `what` in a person's rows. `column` is the user's column behind it.

    >>> name = Derived.of("weight (mean)", "a person's mean", "'weight'", "weight")
    >>> f"{name}: {name!r}"
    "weight (mean): a person's mean 'weight'"
    """

    summary: str
    what: str
    column: str | None

    @classmethod
    def of(cls, name: str, summary: str, what: str, column: str | None) -> "Derived":
        own = cls(name)
        own.summary, own.what, own.column = summary, what, column
        return own

    def __repr__(self) -> str:
        return f"{self.summary} {self.what}"


@dataclass(frozen=True)
class Measure:
    """A number in the rows of a level: a column, or whether it has the label `code`.

    With `only`, a column and a label of it, the number counts in those rows alone.
    """

    name: str
    place: Place
    summaries: tuple[Summary, ...]
    code: float | None = None
    only: tuple[int, float] | None = None
    is_coarse: bool = False

    def values(self, study: Study) -> Floats:
        table = study.levels[self.place.level].table.values
        own = table[self.place.column]
        if self.code is not None:
            return np.where(np.isnan(own), np.nan, own == self.code)
        return np.where(table[self.only[0]] == self.only[1], own, np.nan) if self.only else own

    def summarize(self, study: Study, summary: Summary, ancestor: int = 0) -> Floats:
        """One value for each row of a level higher up; by default, for each person."""
        values, size = self.values(study), len(study.levels[ancestor].owner)
        known = ~np.isnan(values)
        values, owner = values[known], study.above(self.place.level, ancestor)[known]
        counts = np.bincount(owner, minlength=size)
        found, held = np.full(size, np.nan), counts > 0
        if summary in (Summary.MEAN, Summary.SHARE):
            found[held] = np.bincount(owner, values, size)[held] / counts[held]
        else:
            back = counts if summary is Summary.FIRST else 1
            found[held] = values[(np.cumsum(counts) - back)[held]]
        return found

    def mean_change(self, study: Study) -> Floats:
        """For each person, how far a value lies from the last known one, on average."""
        level, values = self.place.level, self.values(study)
        known = np.flatnonzero(~np.isnan(values))
        is_later = np.diff(study.levels[level].owner[known]) == 0
        person, changes = study.above(level)[known[1:]], np.abs(np.diff(values[known]))
        sums, counts = (np.bincount(person, is_later * own, study.people) for own in (changes, 1))
        return sums / np.where(counts > 0, counts, np.nan)

    def describe(self, study: Study, summary: Summary) -> Column:
        level, own = study.levels[self.place.level], study.column(self.place)
        plain = own.name.removeprefix(f"{level.name}: ")
        what, how = repr(plain) + _within(study, level.name), f"a person's {summary}"
        if self.code is not None:
            how = f"a person's share of {own.labels[int(self.code)]!r} in"
        elif self.only:
            what += f" for {level.table.columns[self.only[0]].labels[int(self.only[1])]!r}"
        name = Derived.of(f"{self.name} ({summary})", how, what, own.owner)
        is_average = summary in (Summary.MEAN, Summary.SHARE)
        if self.is_coarse and is_average:
            return Column(name, Kind.NUMBER, True, 0.01, 2, is_average=True)
        return Column(name, own.kind, True, own.step, own.decimals, is_average=is_average)


@dataclass(frozen=True, eq=False)
class Profiles(Table):
    """Each person's own columns, their numbers of rows, and summaries of those rows.

    The rows themselves are in `study`, and go wherever their person goes.
    """

    unit = "people"
    is_flat = False

    study: Study = field()
    measures: tuple[Measure, ...]

    @property
    def effort(self) -> int:
        return 2 * self.study.rows

    def behind(self, name: str) -> str | None:
        own = next((own for own in self.names if own == name), name)
        if isinstance(own, Derived):
            return own.column
        return name if any(name in level.table.names for level in self.study.levels) else None

    def take(self, rows: Ints | Bools) -> "Profiles":
        return replace(self, values=super().take(rows).values, study=self.study.take(rows))

    def followed_by(self, other: Table) -> "Profiles":
        values = super().followed_by(other).values
        return replace(self, values=values, study=self.study.followed_by(other.study))

    def in_terms_of(self, other: Table) -> "Profiles":
        study = self.study if other.is_flat else self.study.in_terms_of(other.study)
        return replace(self, columns=super().in_terms_of(other).columns, study=study)


def with_counts(study: Study, i: int) -> Table:
    """The columns of level i, then how many rows each of its rows has in each level below."""
    table, children = study.levels[i].table, study.children(i)
    if not children:
        return table
    columns = tuple(_count_of(study, c) for c in children)
    counts = np.array([study.counts(c) for c in children], float)
    return side_by_side(table, Table(columns, counts.reshape(len(children), table.rows)))


def _count_of(study: Study, i: int) -> Column:
    name = study.levels[i].name
    rows = "rows" + _within(study, name)
    return Column(Derived.of(f"rows in {name}", "a person's number of", rows, None), Kind.WHOLE)


def _within(study: Study, level: str) -> str:
    return f" in {level!r}" * (len(study.levels) > 2)


def make_profiles(study: Study, measures: tuple[Measure, ...]) -> Profiles:
    """The totals that the levels name are computed first, so that these are what is judged."""
    study = with_totals(study)
    people = with_counts(study, 0)
    columns, values = list(people.columns), list(people.values)
    for i, level in enumerate(study.levels):
        if level.parent:
            columns.append(_count_of(study, i))
            values.append(np.bincount(study.above(i), minlength=study.people).astype(float))
    for measure in measures:
        for summary in measure.summaries:
            columns.append(measure.describe(study, summary))
            values.append(columns[-1].snap(measure.summarize(study, summary)))
    return Profiles(tuple(columns), np.array(values), study, measures)


def choose_measures(study: Study) -> tuple[Measure, ...]:
    """Their names show no label of few people."""
    found = [m for i in range(1, len(study.levels)) for m in _measures(study, i)][:MOST_MEASURES]
    if sum(len(measure.summaries) > 1 for measure in found) > MOST_WITH_ENDS:
        mean = (Summary.MEAN,)
        found = [replace(m, summaries=mean) if Summary.MEAN in m.summaries else m for m in found]
    return tuple(found)


def common_labels(values: Floats, person: Ints, most: int = MOST_LABELS) -> Floats:
    """The commonest of those that enough people hold."""
    codes, people = holders_of(values, person)
    order = np.argsort(-people, kind="stable")[:most]
    return codes[order[people[order] >= FLOORS.keep]]


def _measures(study: Study, i: int) -> list[Measure]:
    level, person, found = study.levels[i], study.above(i), []
    table, times = level.table, level.clock.columns if level.clock else ()
    for j, (column, values) in enumerate(zip(table.columns, table.values, strict=True)):
        name = f"{level.name}: {column.name}" if len(study.levels) > 2 else column.name
        place = Place(i, j)
        if not differs(values, values[:1]).any():
            continue
        if column.is_label:
            codes = common_labels(values, person)[: 1 if len(column.labels) == 2 else None]
            for code in codes:
                named = f"{name} = {column.labels[int(code)]}"
                found.append(Measure(named, place, (Summary.SHARE,), code, is_coarse=True))
            continue
        kinds: list[tuple[str, tuple[int, float] | None]] = [(name, None)]
        if (by := level.scaled_by.get(j)) is not None:
            labels, codes = table.columns[by].labels, common_labels(table.values[by], person)
            kinds = [(f"{name} of {labels[int(code)]}", (by, code)) for code in codes]
        for named, only in kinds:
            measure = Measure(named, place, (Summary.FIRST, Summary.LAST), only=only)
            if j not in times and column.kind is not Kind.DATE:
                is_grade = len(np.unique(measure.values(study))) <= FEW_LEVELS
                own = (Summary.MEAN,) if is_grade else (Summary.FIRST, Summary.MEAN, Summary.LAST)
                measure = replace(measure, summaries=own, is_coarse=is_grade and column.step > 0.01)
            found.append(measure)
    return found
