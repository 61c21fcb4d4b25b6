"""Cut a level's columns into series, in the order of drawing, and find the anchors of each.

A series is one column, or a column in the rows of one kind, such as the results of one test.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.synthesis.generator.visit_order import drawing_order
from sosie.synthesis.linked import anchors
from sosie.synthesis.linked.anchors import Anchor, RowStates, on_grid, tie
from sosie.synthesis.linked.timeline import Timeline, fit_timeline
from sosie.table.columns.schema import Column, Kind, Table
from sosie.table.linked.profiles import common_labels, with_counts
from sosie.table.linked.study import Level, Study, count_people

MOST_KINDS = 60
"""Each costs a model for each of its numbers. A hospital's common tests are about so many."""


@dataclass(frozen=True, repr=False)
class Series:
    """Series s is column j, `only` in the rows where another column has one of some labels. It is
    missing wherever the column that it `needs` is, as all tests of one sample are.

    It `has_choice` if it has several `anchors` or gaps, and never falls if it `rises`. Its value is
    channel s, and its further channels begin at `extra`.
    """

    s: int
    j: int
    column: Column
    only: tuple[int, Floats] | None
    needs: int | None
    timeline: Timeline | None = None
    anchors: Sequence[Anchor] = ()
    has_choice: bool = False
    rises: bool = False
    extra: int = 0

    def applies(self, values: Floats) -> Bools:
        found = np.ones(values.shape[1], bool)
        if self.needs is not None:
            found &= ~np.isnan(values[self.needs])
        if self.only:
            own, codes = values[self.only[0]], self.only[1]
            found &= np.isin(own, codes) | (np.isnan(own) & np.isnan(codes).any())
        return found

    def measure(self, rows: RowStates, chosen: Floats) -> list[Floats]:
        """The further channels: the anchor, the offset from each, and how far the time has come."""
        own, found = rows.values[self.j], [chosen] * self.has_choice
        found += [np.round(own - a.read(rows), 9) for a in self.anchors[1:] if not a.is_tie]
        if self.timeline and not self.s:
            spare = self.timeline.bounds(rows.above)[1] - own
            found += [own - rows.first[self.j], spare, spare / (rows.left + 0.5)]
        return found


def plan_series(
    study: Study, i: int, k: int, rng: np.random.Generator
) -> tuple[list[Series], list[Floats], RowStates, Table]:
    """Level i's series; for each, the anchor of every real row; those rows; and their channels."""
    level, table, person = study.levels[i], with_counts(study, i), study.above(i)
    above, timeline = study.joined(level.parent), fit_timeline(study, i, k, rng)
    series = [Series(s, *own) for s, own in enumerate(_cut(table, level, person, rng))]
    now = np.array([np.where(s.applies(table.values), table.values[s.j], np.nan) for s in series])
    real = RowStates.of(above.values[:, level.owner], table.values, now, level)
    columns, channels, choices = [own.column for own in series], list(now), []
    for s, own in enumerate(series):
        own = replace(
            own, rises=not own.column.is_label and anchors.rises(now[s], real.last[s], person)
        )
        possible = [*_possible_anchors(own, series[:s], above.columns, level, real)]
        used, chosen = anchors.choose(possible, real, s, now[s], own.column.step, person, k)
        line = timeline if timeline and own.j in timeline.clock.columns else None
        # Whether a number is missing is drawn first, so that its slopes are those of known values.
        applies = own.applies(table.values)
        has_gaps = not own.column.is_label and any(np.isnan(chosen[applies]))
        own = replace(own, timeline=line, anchors=used, has_choice=len(used) > 1 or has_gaps)
        series[s] = replace(own, extra=len(channels))
        for values in series[s].measure(real, chosen):
            columns.append(Column("", Kind.LABEL if values is chosen else Kind.NUMBER))
            channels.append(np.where(applies, values, np.nan))
        choices.append(chosen)
    return series, choices, real, Table(tuple(columns), np.array(channels))


def _cut(
    table: Table, level: Level, person: Ints, rng: np.random.Generator
) -> Iterator[tuple[int, Column, tuple[int, Floats] | None, int | None]]:
    """The time comes first, a cell's main part before its others, and a kind before its numbers."""
    timed, missing = level.clock.columns if level.clock else (), np.isnan(table.values)
    order = [j for j in drawing_order(table, rng) if j not in timed]
    order.sort(key=lambda j: (j in level.scaled_by, bool(table.columns[j].part_of)))
    for place, j in enumerate(order := [*timed, *order]):
        column, needs = table.columns[j], _needed(missing, j, order[:place], person)
        if j in timed or (by := level.scaled_by.get(j)) is None:
            yield j, column, None, needs
            continue
        kinds, common = table.values[by], common_labels(table.values[by], person, MOST_KINDS)
        groups = [*common[:, None], np.unique(kinds[~np.isin(kinds, common)])]
        yield from ((j, column, (by, codes), needs) for codes in groups if len(codes))


def _needed(missing: Bools, j: int, earlier: list[int], person: Ints) -> int | None:
    """The column, of those drawn before, without which too few people have column j."""
    if not missing[j].any() or missing[j].all():
        return None
    for other in sorted(earlier, key=lambda other: -np.count_nonzero(missing[other])):
        both = count_people(person, missing[other] & missing[j])
        alone = count_people(person, missing[other] & ~missing[j])
        if alone < FLOORS.show <= both and 4 * alone <= both:
            return other
    return None


def _possible_anchors(
    own: Series,
    earlier: Sequence[Series],
    above: Sequence[Column],
    level: Level,
    real: RowStates,
) -> Iterator[Anchor]:
    """A time may be counted from any other. A measure is tied at most, since steps that are drawn
    one after another would wander from its real values; unless it only grows."""
    s, column, values = own.s, own.column, real.values[own.j]
    timed, is_date = level.clock.columns if level.clock else (), column.kind is Kind.DATE

    def is_alike(other: Column) -> bool:
        return not other.is_label and (other.kind is Kind.DATE) == is_date

    higher = [place for place, other in enumerate(above) if is_alike(other)]
    if column.is_label:
        yield from (tie("last", s), tie("before", s))
    elif is_date or own.j in timed:
        yield on_grid("last", len(timed) - 1 if own.j in timed else s, column)
        yield from (on_grid("values", o.j, column) for o in earlier if is_alike(o.column))
        yield from (on_grid("above", place, column) for place in higher)
    else:
        if timed and not own.only:
            yield from anchors.on_time(real, own.j, timed[0], column, is_alike(earlier[0].column))
        if own.rises:
            yield on_grid("last", s, column)
        else:
            yield tie("last", s)
            # A baseline in the person's row, which most first rows repeat.
            repeated = (values == real.above[higher])[:, level.position == 0].mean(axis=1) > 0.5
            yield from (tie("above", higher[n]) for n in np.flatnonzero(repeated))
