"""Screen many features for those that go most with a target, by a one-way analysis of variance."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from sosie.arrays import Floats, Ints
from sosie.stats.terms import indicators
from sosie.stats.trees import Features

GROUPS = 16
"""Sixteen groups of values show any bend in how a feature goes with a column."""


@dataclass(frozen=True)
class Screen:
    """Each of the `groups` marks those of the `people` in a few bins of the feature `owners`."""

    people: Ints
    groups: csc_array
    owners: Ints

    def most_telling(self, use: list[int], target: Floats, most: int) -> list[int]:
        """The features in `use` between whose groups `target` differs most, beyond chance."""
        if len(use) <= most:
            return use
        sample = target[:, self.people] - target[:, self.people].mean(axis=1, keepdims=True)
        sums, sizes = self.groups @ sample.T.astype(np.float32), self.groups.sum(axis=1)
        between = (sums**2).sum(axis=1) / sizes.clip(1) - sample.var(axis=1).sum() * (sizes > 0)
        links = np.bincount(self.owners, between)
        return sorted(use, key=lambda f: -links[f])[:most]


def make_screen(features: Features, people: Ints) -> Screen:
    sizes = np.where(features.nominal, features.widths, np.minimum(features.widths, GROUPS))
    scale = ((sizes - 1) / np.maximum(features.widths - 1, 1)).astype(np.float32)
    cells = np.ceil(features.codes[:, people].T * scale).clip(max=sizes - 1).astype(np.int32)
    cells += np.cumsum(sizes) - sizes
    return Screen(people, indicators(cells, sizes.sum()), np.arange(len(sizes)).repeat(sizes))
