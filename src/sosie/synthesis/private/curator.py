"""The one holder of the real rows and of the budget. Nothing leaves it but paid, noisy answers.

A person is one row here. Each answer is a set of counts to which a person adds at most 1, in one
place, or a choice by scores that a person moves within a range of 2.
"""

import math
import random
from collections.abc import Sequence
from fractions import Fraction
from statistics import NormalDist

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.synthesis.private.bins import NOWHERE, Bins
from sosie.synthesis.private.budget import Budget, sigma_for
from sosie.synthesis.private.cells import WORD, Cells, Conventions, tidy
from sosie.synthesis.private.crossing import Corners, Groups, Tables, View, cross_all, cross_two
from sosie.synthesis.private.header import read_header
from sosie.synthesis.private.noise import discrete_gaussian, exponential_choice
from sosie.table.columns.cells import MISSING_WORDS
from sosie.table.columns.choices import Choices
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.schema import Kind
from sosie.table.files.raw import read_raw

_RATE_STEPS = 2**20


class Curator:
    """`header`, `conventions`, `left` and `spent` are public. Columns are known by their names."""

    def __init__(
        self,
        table: object,
        options: ReadOptions,
        choices: Choices,
        budget: Budget,
        seed: int | None,
    ) -> None:
        raw = read_raw(table, options, choices.columns)
        self.header = read_header(
            list(raw.columns), choices, options.kinds, raw.separator, raw.library
        )
        self.conventions = Conventions(options.decimal, options.date_order, raw.separator)
        self.left = budget.rho
        self.spent: dict[str, Fraction] = {}
        self._delta = budget.rare_value_delta / len(self.header.kept)
        self._random = random.SystemRandom() if seed is None else random.Random(int(seed))
        rows, self._keys = np.ones(len(raw.ragged), bool), 0
        if self.header.key:
            rows, self._keys = self._first_rows(raw.columns[self.header.key])
        self._ragged = raw.ragged[rows]
        self._cells: dict[str, tuple[Cells, Ints]] = {}
        for name in self.header.kept:
            texts, codes = _distinct(raw.columns.pop(name).filter(rows))
            self._cells[name] = Cells(texts, self.conventions), codes
        self._unlisted = set(self._cells)
        self._groups: dict[str, Groups] = {}
        self._sizes: dict[str, int] = {}
        self._crossed: tuple[tuple[str, ...], Ints] | None = None

    def count_keys(self, cost: Fraction) -> float:
        """The different values of the key."""
        return float(self._noisy(np.array([self._keys]), cost, "rows")[0])

    def count_rows(self, cost: Fraction) -> Floats:
        """The rows that fit the header, and those that do not."""
        return self._noisy(np.bincount(self._ragged, minlength=2), cost, "rows")

    def threshold(self, cost: Fraction) -> int:
        """The noisy count from which `common_values` shows a value that nobody proposed."""
        return FEW_PEOPLE + 1 + math.ceil(-NormalDist().inv_cdf(self._delta) * sigma_for(cost))

    def common_values(self, name: str, proposed: Sequence[str], cost: Fraction) -> dict[str, float]:
        """The counts of all `proposed` texts, and of any other that passes the threshold."""
        self._unlisted.remove(name)  # Delta pays for one such list for each column.
        cells, codes = self._cells[name]
        is_label = self.header.columns[name].kind is Kind.LABEL
        held = pl.DataFrame(
            {
                "text": cells.texts if is_label else cells.plain,
                "people": np.bincount(codes, minlength=len(cells.texts)),
            }
        )
        is_proposed = pl.col("text").is_in(pl.Series(proposed, dtype=pl.String).implode())
        held = held.group_by("text").sum().filter(is_proposed | (pl.col("people") >= FEW_PEOPLE))
        true = dict.fromkeys(proposed, 0) | dict(held.rows())
        texts, least = sorted(true), self.threshold(cost)
        noisy = self._noisy(np.array([true[text] for text in texts]), cost, "values")
        return {t: n for t, n in zip(texts, noisy, strict=True) if n >= least or t in proposed}

    def count_notations(
        self, name: str, families: Sequence[str], known: Bins, cost: Fraction
    ) -> Floats:
        """The votes for each of `NOTATIONS`, and for words, of the cells outside `known`."""
        cells, codes = self._cells[name]
        votes = np.where(known.place(cells) == NOWHERE, cells.notations(families), NOWHERE)
        return self._noisy(_tally(votes[codes], WORD + 1), cost, "ranges")

    def count_bins(self, name: str, bins: Bins, cost: Fraction, step: str) -> Floats:
        cells, codes = self._cells[name]
        return self._noisy(_tally(bins.place(cells)[codes], len(bins)), cost, step)

    def settle(self, name: str, bins: Bins, groups: Ints) -> None:
        """From now on, the column is known by the group of each row's bin. This tells nothing."""
        cells, codes = self._cells.pop(name)
        self._groups[name] = groups[bins.place(cells)].astype(np.uint8)[codes]
        self._sizes[name] = int(groups.max()) + 1

    def count_pair(self, first: View, second: View, cost: Fraction, step: str) -> Floats:
        """The table of two views, row after row."""
        one, other = self._groups[first.name], self._groups[second.name]
        return self._noisy(cross_two(first, one, second, other), cost, step)

    def choose_pair(self, tables: Tables, expected: Ints, handicaps: Ints, cost: Fraction) -> int:
        """A table that is far from the `expected` crossing, after its handicap."""
        scores = tables.distances(self._crossing(tables.names) - expected) - handicaps
        return self._choose(scores, cost, "pairs")

    def choose_corner(self, corners: Corners, expected: Ints, cost: Fraction) -> int:
        """A corner that is `expected` to hold many people, and holds few."""
        scores = expected - 2 * corners.counts(self._crossing(corners.names))
        return self._choose(scores, cost, "corners")

    def _noisy(self, counts: Ints, cost: Fraction, step: str) -> Floats:
        self._pay(cost, step)
        variance = 1 / (2 * cost)
        noisy = [count + discrete_gaussian(variance, self._random) for count in counts.tolist()]
        return np.array(noisy, np.float64)

    def _choose(self, scores: Ints, cost: Fraction, step: str) -> int:
        self._pay(cost, step)
        rate = Fraction(math.isqrt(math.floor(2 * cost * _RATE_STEPS**2)), _RATE_STEPS)
        return exponential_choice(scores, rate, self._random)

    def _pay(self, cost: Fraction, step: str) -> None:
        if not 0 < cost <= self.left:
            raise ValueError("The privacy budget does not cover this answer.")
        self.left -= cost
        self.spent[step] = self.spent.get(step, Fraction()) + cost

    def _crossing(self, names: tuple[str, ...]) -> Ints:
        if self._crossed is None or self._crossed[0] != names:
            groups = np.stack([self._groups[name] for name in names], axis=1)
            self._crossed = names, cross_all(groups, [self._sizes[name] for name in names])
        return self._crossed[1]

    def _first_rows(self, column: pl.Series) -> tuple[Bools, int]:
        """The first row with each key and every row without one, and the number of keys."""
        keys = Cells(tidy(column), self.conventions).plain.str.to_lowercase()
        is_missing = keys.is_in(MISSING_WORDS)
        rows = keys.is_first_distinct() | is_missing
        return rows.to_numpy(), keys.filter(~is_missing).n_unique()


def _distinct(column: pl.Series) -> tuple[pl.Series, Ints]:
    """Tidy texts, some of which may be equal, and each row's position among them."""
    texts = column.unique().sort()
    return tidy(texts), column.cast(pl.Enum(texts)).to_physical().to_numpy()


def _tally(places: Ints, size: int) -> Ints:
    return np.bincount(places[places != NOWHERE], minlength=size)
