"""The predictors for a person's next row, such as a visit: the parent row, the columns that were
already drawn, and summaries of the earlier rows.

A *channel* is one quantity that each row draws, such as a test's result or the wait for the visit.
The same code walks real histories row by row to learn from them, and new ones to draw them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints, Singles
from sosie.stats.tree_kernels import Codes
from sosie.stats.trees import MAX_BINS, Bins, Features
from sosie.synthesis.generator.responses import tree_target
from sosie.table.columns.schema import Table

REACH = 3.5
"""Scores are normal ones or flags, so their means and their changes stay within ± this."""
USUAL = 0.4
"""A score changes by about so much from row to row."""


@dataclass(frozen=True, repr=False)
class Coding:
    """A channel is something that is measured on each row, such as a value or a wait.

    The features are each channel's bin now; its last known bin; how restless it has been, alone and
    times its last score, since calm people stay nearer to that; the running mean of each of its
    scores; the row's place from both ends; and the `context`.
    Score d is `scores[d, bin]` of the channel `owners[d]`, and `main` has each channel's first.
    """

    channels: Sequence[Bins]
    context: Sequence[Bins]
    nominal: Bools
    scores: Singles
    owners: Ints
    main: Ints

    def features(self, codes: Codes) -> Features:
        own, context = ([bins.width for bins in part] for part in (self.channels, self.context))
        between = [MAX_BINS + 1] * (2 * len(own) + len(self.owners) + 2)
        return Features(codes, np.array([*own, *own, *between, *context]), self.nominal)

    def past_of(self, c: int) -> list[int]:
        """The features of channel c's own past, and of the row's place."""
        width, means = len(self.channels), np.flatnonzero(self.owners == c).tolist()
        after = [*means, len(self.owners), len(self.owners) + 1]
        return [*range(c + width, 4 * width, width), *(4 * width + d for d in after)]

    def walk(self, channels: Floats, context: Floats, counts: Ints) -> Features:
        """The features of real histories of so many rows, which follow each other in `channels`."""
        now = np.array([bins(own) for bins, own in zip(self.channels, channels, strict=True)])
        order, codes = np.argsort(-counts), np.empty((len(self.nominal), counts.sum()), np.uint16)
        past, starts = Past(self, context[:, order]), (np.cumsum(counts) - counts)[order]
        for position, left in enumerate(rows_left(counts[order])):
            own, rows = past.enter(position, left), starts[: len(left)] + position
            own[: len(now)] = now[:, rows]
            codes[:, rows] = own
            past.leave()
        return self.features(codes)


def fit_coding(channels: Table, context: Table, rng: np.random.Generator) -> Coding:
    own, above = (
        [Bins.of(values, c.is_label) for c, values in zip(t.columns, t.values, strict=True)]
        for t in (channels, context)
    )
    scores, widest = [], max(bins.width for bins in own)
    for j, (bins, values) in enumerate(zip(own, channels.values, strict=True)):
        target = tree_target(channels, j, rng)
        scores.append(np.zeros((len(target), widest), np.float32))
        scores[-1][:, bins(values)] = target
    owners = np.repeat(np.arange(len(own)), [len(part) for part in scores])
    labels = [[column.is_label for column in table.columns] for table in (channels, context)]
    nominal = np.array(2 * labels[0] + [False] * (2 * len(own) + len(owners) + 2) + labels[1])
    main = np.searchsorted(owners, np.arange(len(own)))
    return Coding(own, above, nominal, np.vstack(scores), owners, main)


class Past:
    """Histories that are being walked, the longest first."""

    def __init__(self, coding: Coding, context: Floats) -> None:
        self.coding, size, width = coding, context.shape[1], len(coding.channels)
        self.codes = np.zeros((len(coding.nominal), size), np.uint16)
        self.codes[-len(context) :] = [b(v) for b, v in zip(coding.context, context, strict=True)]
        self.known, self.changes = np.zeros((2, width, size), np.float32)
        self.sums = np.zeros((len(coding.owners), size), np.float32)

    def enter(self, position: int, left: Ints) -> Codes:
        """The features of the next rows. The caller fills in the first, the channels' bins."""
        self.position, self.codes = position, self.codes[:, : len(left)]
        self.known, self.changes, self.sums = (
            own[:, : len(left)] for own in (self.known, self.changes, self.sums)
        )
        at = -len(self.coding.context)
        self.codes[at - 2], self.codes[at - 1] = _counted(np.array(position)), _counted(left)
        return self.codes

    def leave(self) -> None:
        """Add the finished rows to the past. A missing value leaves the last known one in place."""
        coding, width = self.coding, len(self.known)
        now, last, changes, pulls, means = np.split(self.codes, width * np.arange(1, 5))
        scores = np.take_along_axis(coding.scores, now[coding.owners], axis=1)
        moved = np.abs(scores[coding.main] - coding.scores[coding.main[:, None], last])
        moved = np.where(coding.nominal[:width, None], now != last, np.log(moved / USUAL + 0.1))
        self.changes += moved * (np.minimum(now, last) > 0)
        self.known += now > 0
        self.sums += scores
        # One more is counted than there are, which shrinks a mean of few rows to everybody's.
        counts = np.full(self.sums.shape, self.position + 2, np.float32)
        numbers = ~coding.nominal[:width]
        counts[coding.main[numbers]] = self.known[numbers] + 1
        means[: len(counts)] = _binned(self.sums / counts)
        np.copyto(last, now, where=now > 0)
        changes[:] = _binned(2 * (restless := self.changes / np.maximum(self.known, 1)))
        pulls[:] = _binned(2 * restless * coding.scores[coding.main[:, None], last])


def rows_left(counts: Ints) -> list[Ints]:
    """At each position, the rows still to come in each history that reaches it, the longest first.

    >>> [left.tolist() for left in rows_left(np.array([3, 1, 0]))]
    [[2, 0], [1], [0]]
    """
    active = np.searchsorted(-counts, -np.arange(counts.max(initial=0)))
    return [counts[:size] - position - 1 for position, size in enumerate(active)]


def _binned(scores: Floats | Singles) -> Floats:
    return np.asarray(1 + (scores.clip(-REACH, REACH) + REACH) * (MAX_BINS - 1) / (2 * REACH))


def _counted(counts: Ints) -> Ints:
    return np.asarray(np.minimum(counts + 1, MAX_BINS))
