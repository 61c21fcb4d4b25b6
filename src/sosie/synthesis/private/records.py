"""Fit made-up records to all the noisy tables at once, by simulated annealing on single cells."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.stats.parallel import compiled
from sosie.synthesis.private.contingency import Coarsening, Groups, two_way_table


@dataclass(frozen=True, eq=False)
class Target:
    """The counts to aim at in the table of two coarsenings, and the weight of each."""

    first: Coarsening
    second: Coarsening
    counts: Floats
    weights: Floats


class Records:
    """Row i of `groups` is a record, which stands for `scale` people.

    They start with independent columns that have these `shares` of each group.
    """

    def __init__(
        self, shares: Mapping[str, Floats], size: int, people: int, rng: np.random.Generator
    ) -> None:
        self.targets: list[Target] = []
        self.scale = people / size
        self._people, self._rng = people, rng
        self._places = {name: j for j, name in enumerate(shares)}
        spots = (np.arange(size) + rng.random()) / size
        columns = (np.cumsum(s)[:-1].searchsorted(spots) for s in shares.values())
        self._proposals = np.stack([rng.permutation(c) for c in columns]).astype(np.uint8)
        self.groups = self._proposals.T.copy()

    def grow(self, size: int) -> None:
        self.groups = self.groups[np.arange(size) % len(self.groups)]
        self.scale = self._people / size

    def columns(self, names: tuple[str, ...]) -> Groups:
        return self.groups[:, [self._places[name] for name in names]]

    def table(self, first: Coarsening, second: Coarsening) -> Floats:
        one, other = (
            self.groups[:, self._places[coarsening.name]] for coarsening in (first, second)
        )
        return self.scale * two_way_table(first, one, second, other).astype(np.float64)

    def fit(self, temperatures: Floats) -> None:
        """One sweep at each temperature, which is about the error in people that is let stand."""
        errors = np.concatenate([self.table(t.first, t.second) - t.counts for t in self.targets])
        cells: list[int] = []
        links, start = [], 0
        for target in self.targets:
            first, second = target.first, target.second
            a, b = self._places[first.name], self._places[second.name]
            at = len(cells)
            cells += [*(start + first.parts * second.size).tolist(), *second.parts.tolist()]
            links.append((a, at, b, at + len(first.parts)))
            if second.size > 1:
                links.append((b, at + len(first.parts), a, at))
            start += len(target.counts)
        ordered = np.array(sorted(links))
        _anneal(
            self.groups,
            self._proposals,
            ordered[:, 0].searchsorted(np.arange(len(self._places) + 1)),
            ordered.astype(np.uint32),
            np.array(cells, np.uint32),
            errors,
            np.concatenate([target.weights for target in self.targets]),
            self.scale,
            temperatures,
            self._rng.integers(2**63, dtype=np.uint64),
        )


@compiled(fastmath=True)
def _anneal(
    groups: Groups,
    proposals: Groups,
    starts: Ints,
    links: Ints,
    cells: Ints,
    errors: Floats,
    weights: Floats,
    scale: float,
    temperatures: Floats,
    state: np.uint64,
) -> None:
    """Metropolis steps on half the weighted squared error.

    Links `starts[j]` to `starts[j + 1]` are the tables with column j. Each names where `cells`
    lists what j's groups add to a cell's number, then the other column, then the same for it.
    """
    size = np.uint64(proposals.shape[1])
    for temperature in temperatures:
        for i in range(groups.shape[0]):
            record = groups[i]
            for j in range(groups.shape[1]):
                # This only shuffles made-up records, so a quick congruential generator will do.
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                old = record[j]
                new = proposals[j, ((state >> np.uint64(32)) * size) >> np.uint64(32)]
                if new == old:
                    continue
                change = 0.0
                for k in range(starts[j], starts[j + 1]):
                    rest = cells[links[k, 3] + record[links[k, 2]]]
                    was, now = cells[links[k, 1] + old] + rest, cells[links[k, 1] + new] + rest
                    gained = weights[now] * (errors[now] + scale / 2)
                    change += (was != now) * (gained - weights[was] * (errors[was] - scale / 2))
                if change > 0:
                    if change > 12 * temperature:
                        continue
                    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                    if (state >> np.uint64(32)) >= 2.0**32 * np.exp(-change / temperature):
                        continue
                for k in range(starts[j], starts[j + 1]):
                    rest = cells[links[k, 3] + record[links[k, 2]]]
                    errors[cells[links[k, 1] + old] + rest] -= scale
                    errors[cells[links[k, 1] + new] + rest] += scale
                record[j] = new
