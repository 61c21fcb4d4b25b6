"""Fit and draw one series of a history, such as the visits' dates or one test's results.

A value is drawn as an *anchor* plus an *offset*. The anchor is a value that is already known, such
as the date of the visit before, or zero. The offset is the difference, such as the wait. A *tie* is
an anchor whose offset is always zero: the value repeats it. A value that is not possible, such as a
visit after death, is drawn again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.stats.tree_kernels import Codes
from sosie.stats.trees import Bins
from sosie.synthesis.linked.anchors import RowStates
from sosie.synthesis.linked.donors import ChannelModel, Learner
from sosie.synthesis.linked.marginals import fit_row_curve
from sosie.synthesis.linked.series import Series
from sosie.synthesis.linked.transitions import MOST_CLASSES, Transitions, fit_transitions
from sosie.table.columns.precision import describe_numbers
from sosie.table.columns.thresholds import FEW_LEVELS
from sosie.table.linked.study import count_people

TRIES = 10
"""The most draws of an impossible value, or of a row that breaks a rule. One bad row spoils its
whole history, so there are more than in a flat table."""
FEW_STATES = 4
"""A parent's column may rule a class out if it has up to 4 bins. With more, chance often would."""


@dataclass(frozen=True, repr=False)
class SeriesModel:
    """The `chooser` draws one of the series' anchors, or none for a missing value. Each anchor but
    a tie has its `offsets`. A sum of both must stay within the `limits` of what a column shows."""

    series: Series
    bins: Sequence[Bins]
    chooser: ChannelModel | None
    offsets: Sequence[ChannelModel | None]
    limits: tuple[float, float]
    transitions: Transitions | None

    def draw(self, rows: RowStates, codes: Codes, rng: np.random.Generator) -> Bools:
        """Fill in the value and its channels. Returns the rows for which nothing was possible."""
        series, line = self.series, self.series.timeline
        room = line.room(rows, series.j) if line else np.outer(self.limits, np.ones(len(rows.left)))
        values, chosen, failed = self._search(rows, codes, room, rng)
        if line:
            values, failed = line.settle(values, failed, room, rows.left, rng)
        elif len(self.offsets) > 1 and not series.column.is_label:
            values = series.column.snap(values)
        rows.values[series.j], codes[series.s] = values, self.bins[series.s](values)
        for c, own in enumerate(series.measure(rows, chosen), series.extra):
            codes[c] = self.bins[c](own)
        return failed

    def _search(
        self, rows: RowStates, codes: Codes, room: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Bools]:
        """Each row's value and anchor, and whether the last try was still no possible one."""
        s, anchors, line = self.series.s, self.series.anchors, self.series.timeline
        starts, is_later = np.array([a.read(rows) for a in anchors]), ~np.isnan(rows.last[s])
        values, chosen = np.zeros((2, len(is_later)))
        is_final = rows.left == 0
        is_wrong, is_tie = np.ones(len(is_later), bool), [anchor.is_tie for anchor in anchors]
        for attempt in range(TRIES):
            if not len(todo := np.flatnonzero(is_wrong)):
                break
            # The anchor is kept for a while, or those that fit most easily would be too common.
            if self.chooser and (not attempt or 3 * attempt > 2 * TRIES):
                chosen[todo] = self.chooser.draw(codes, todo, is_later, rng)
            values[todo], is_wrong[todo] = np.nan, False
            for a, channel in enumerate(self.offsets):
                if not len(at := todo[chosen[todo] == a]):
                    continue
                offsets = channel.draw(codes, at, is_later, rng) if channel else 0
                values[at] = starts[a, at] + offsets
                # A value that is no tie must not repeat one by chance.
                repeats = (starts[:, at][is_tie] == values[at]).any(axis=0) & (not is_tie[a])
                is_wrong[at] = np.isnan(starts[a, at]) | (repeats & (attempt < TRIES - 1))
            new = values[todo]
            ticks = line.ticks(new) if line else new
            # A value that the row already shows elsewhere needs no limit.
            is_shown = (starts[1:, todo] == new).any(axis=0) & (not line)
            is_wrong[todo] |= ((ticks < room[0, todo]) | (ticks > room[1, todo])) & ~is_shown
            is_wrong[todo] |= (new < rows.last[s, todo]) & self.series.rises
            if self.transitions:
                now = self.bins[s](new)
                is_wrong[todo] |= ~self.transitions.allow(now, todo, codes, is_final, rows.had[s])
        return values, chosen, is_wrong


def fit_series(
    series: Series,
    chosen: Floats,
    real: RowStates,
    owner: Ints,
    learner: Learner,
    rng: np.random.Generator,
) -> SeriesModel:
    """Learn which anchor a row takes, each anchor's offsets, and which values are impossible.
    `chosen` has each real row's anchor, and `owner` its parent row."""
    s, column, person, k = series.s, series.column, learner.person, learner.k
    known, channels = [*range(s), *range(len(real.last), series.extra)], learner.table.values
    applies, is_later = series.applies(real.values), ~np.isnan(real.last[s])
    has_choice, lending = series.has_choice, applies

    def offsets_of(c: int, rows: Bools) -> ChannelModel:
        values, curve = np.where(rows, channels[c], np.nan), None
        if not column.is_label:
            grid = describe_numbers(column.owner, values) if c != s or series.only else column
            curve = fit_row_curve(grid, values, person, k, rng)
        return learner.channel(c, known, rows, is_later, curve)

    plain = applies & ((chosen == 0) | (not has_choice))
    if len(series.anchors) > 1 and count_people(person, plain) < FLOORS.at(k).group:
        lending, plain = applies & ~plain, ~np.isnan(channels[s])
    counted = [a for a, anchor in enumerate(series.anchors) if a and not anchor.is_tie]
    offsets: list[ChannelModel | None] = [offsets_of(s, plain)]
    offsets += [offsets_of(series.extra + a, chosen == a) for a in counted]
    offsets += [None] * (len(series.anchors) - len(offsets))
    chooser = learner.channel(series.extra, known, lending, is_later, None) if has_choice else None
    limits = -np.inf, np.inf
    if counted and not series.timeline:
        limits = fit_row_curve(column, channels[s], person, k, rng).curve.limits
    transitions = _transitions(series, applies, real.left, owner, learner, rng)
    return SeriesModel(series, learner.coding.channels, chooser, offsets, limits, transitions)


def _transitions(
    series: Series, rows: Bools, left: Ints, owner: Ints, learner: Learner, rng: np.random.Generator
) -> Transitions | None:
    """For a series of labels or codes in these `rows`, given its last and the parent's."""
    s, codes, widths = series.s, learner.features.codes, learner.features.widths
    classes = MOST_CLASSES if series.column.is_label else FEW_LEVELS + 1
    if widths[s] > classes or series.timeline or not rows.any():
        return None
    above = range(len(codes))[-len(learner.coding.context) :]
    given = [len(learner.table.columns) + s, *(f for f in above if widths[f] <= FEW_STATES)]
    now, *states = codes[[s, *given]][:, rows].astype(np.int64)
    before, person = dict(zip(given, states, strict=True)), learner.person[rows]
    return fit_transitions(now, before, left[rows], owner[rows], person, FLOORS.at(learner.k), rng)
