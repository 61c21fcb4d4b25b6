"""The trusted curator: the one holder of the real rows and of the budget. It gives only noisy
answers, and charges each to the budget.

A person is one row here. Each answer is a set of counts to which a person adds at most 1, in one
place, or choices by scores, of which a person moves those of one choice, within a range of 2.
"""

import math
import random
from collections.abc import Sequence
from fractions import Fraction
from statistics import NormalDist

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.families import fall_back
from sosie.disclosure.floors import FLOORS
from sosie.synthesis.private.bins import NOWHERE, Bins
from sosie.synthesis.private.budget import Budget, sigma_for
from sosie.synthesis.private.contingency import (
    Coarsening,
    Groups,
    Quadrants,
    TwoWayTables,
    burt_table,
    two_way_table,
)
from sosie.synthesis.private.header import read_header
from sosie.synthesis.private.noise import discrete_gaussian, exponential_choice
from sosie.table.columns.cells import MISSING_WORDS
from sosie.table.columns.choices import Choices
from sosie.table.columns.composite.shapes import Shape
from sosie.table.columns.dates import MONTH_NAMES, month_words, spelt_out
from sosie.table.columns.identifiers.details import details_among, details_in
from sosie.table.columns.masks import masks_of
from sosie.table.columns.notations import WORD, Notation, Texts, shortened
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.schema import POOLED, Kind
from sosie.table.files.raw import read_raw

_RATE_STEPS = 2**20
"""The exponential mechanism's rate is rounded down to such a fraction, for exact arithmetic."""
FAMILY_LISTS = tuple(f"families of {length}" for length in (4, 3, 2, 1))
"""Longer beginnings are seldom shared by the hundreds of people that the noise asks for."""
_LISTS = {"values": 0.9, "masks": 0.06} | dict.fromkeys(FAMILY_LISTS, 0.01)
"""The lists of texts that a column may show once each, and their shares of its delta."""


class Curator:
    """Attributes without an underscore are public. Columns are known by their names.

    `details` says of a column what kind of contact detail was struck from its common values.
    """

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
        self.options, self.has_title = options, raw.has_title
        self.details: dict[str, str] = {}
        self.left = budget.rho
        self.spent: dict[str, Fraction] = {}
        self._delta = budget.rare_value_delta / len(self.header.kept)
        self._random = random.SystemRandom() if seed is None else random.Random(int(seed))
        rows, self._keys = np.ones(len(raw.ragged), bool), 0
        if self.header.key:
            rows, self._keys = self._first_rows(raw.columns[self.header.key])
        self._ragged = raw.ragged[rows]
        filled = sum((column != "").to_numpy().astype(np.int64) for column in raw.columns.values())
        self._wide_rows = np.count_nonzero(rows & (filled > 1))
        self._cells: dict[str, tuple[Texts, Ints]] = {}
        for name in self.header.kept:
            texts, codes = _distinct(raw.columns.pop(name).filter(rows))
            is_date = self.header.columns[name].kind is Kind.DATE
            self._cells[name] = Texts(spelt_out(texts) if is_date else texts), codes
        self._unlisted = {(name, kind) for name in self._cells for kind in _LISTS}
        self._bins: dict[str, tuple[NDArray[np.unsignedinteger], int]] = {}
        self._groups: dict[str, Groups] = {}
        self._sizes: dict[str, int] = {}
        self._counted: tuple[tuple[str, ...], Ints] | None = None

    def count_keys(self, cost: Fraction) -> float:
        """The different values of the key."""
        return float(self._noisy(np.array([self._keys]), cost, "rows")[0])

    def count_wide_rows(self, cost: Fraction) -> float:
        """The rows with more than one filled cell."""
        return float(self._noisy(np.array([self._wide_rows]), cost, "rows")[0])

    def count_rows(self, cost: Fraction) -> Floats:
        """The rows that fit the header, and those that do not."""
        return self._noisy(np.bincount(self._ragged, minlength=2), cost, "rows")

    def threshold(self, cost: Fraction, kind: str = "values") -> int:
        """The noisy count from which a text shows that nobody proposed."""
        sigmas = -NormalDist().inv_cdf(_LISTS[kind] * self._delta)
        return FLOORS.show + 1 + math.ceil(sigmas * sigma_for(cost))

    def common_values(self, name: str, proposed: Sequence[str], cost: Fraction) -> dict[str, float]:
        """The counts of all `proposed` texts, and of any other that passes the threshold.

        A contact detail is struck out, however many share it. Its cells are then like rare ones.
        """
        cells, codes = self._cells[name]
        is_label = self.header.columns[name].kind is Kind.LABEL
        texts = cells.texts if is_label else cells.plain
        noisy = self._list(name, "values", texts, codes, proposed, cost)
        shown = pl.Series([text for text in noisy if text not in proposed], dtype=pl.String)
        people = np.array([noisy[text] for text in shown], np.int64)
        struck: list[str] = []
        for kind, held in details_among(name, shown, people, coded=is_label).items():
            self.details[name] = kind
            struck += shown.filter(held).to_list()
        are_words = ~shown.str.contains("[0-9]") & ~shown.str.to_lowercase().is_in(MISSING_WORDS)
        if struck and are_words.any():
            # Among words a long number is no amount, and its range would show its first digits.
            self._cells[name] = Texts(cells.texts.set(texts.is_in(struck), POOLED)), codes
        return {text: n for text, n in noisy.items() if text not in struck}

    def common_masks(
        self, name: str, proposed: Sequence[str], known: Bins, cost: Fraction
    ) -> dict[str, float]:
        """The same for masks, such as `# kg`, among the cells outside `known`.

        That of an address is struck out, or its street would pass for a unit.
        """
        cells, codes = self._outside(name, known)
        noisy = self._list(name, "masks", masks_of(cells), codes, proposed, cost)
        masks = pl.Series(list(noisy), dtype=pl.String)
        for _, held in details_in(name, masks.str.replace_all("#", "11"), coded=True):
            for mask in masks.filter(held):
                del noisy[mask]
        return noisy

    def common_families(self, name: str, known: Bins, cost: Fraction) -> dict[str, float]:
        """The same for the families of the codes outside `known`, at this cost for each length.

        From now on, a code whose family passed is read as that family.
        """
        (cells, codes), lists = self._cells[name], iter(FAMILY_LISTS)
        noisy: dict[str, float] = {}

        def showable(offered: pl.Series) -> dict[str, float]:
            noisy.update(passed := self._list(name, next(lists), offered, codes, (), cost))
            return passed

        rare = cells.plain.set(pl.Series(known.place(cells) != NOWHERE), None)
        families = fall_back(rare, len(FAMILY_LISTS), showable)
        self._cells[name] = Texts(families.fill_null(cells.texts)), codes
        return noisy

    def count_repeats(self, name: str, notation: Notation, cost: Fraction) -> Floats:
        """The different numbers, then their further holders: round or square ones, and others."""
        cells, codes = self._cells[name]
        values = cells.values(notation)[codes]
        values, people = np.unique(values[~np.isnan(values)], return_counts=True)
        is_round = (values % 5 == 0) | (np.sqrt(np.abs(values)) % 1 == 0)
        sides = is_round, ~is_round
        counts = [held[side].sum() for held in (people > 0, people - 1) for side in sides]
        return self._noisy(np.array(counts), cost, "ranges")

    def count_notations(
        self, name: str, families: Sequence[str], known: Bins, cost: Fraction
    ) -> Floats:
        """The votes for each of `BALLOTS`, `SHAPED` and `WORD`, of the cells outside `known`."""
        cells, codes = self._outside(name, known)
        return self._noisy(_tally(cells.ballots(families)[codes], WORD + 1), cost, "ranges")

    def count_months(self, name: str, known: Bins, cost: Fraction) -> Floats:
        """The cells outside `known` with each of `MONTH_NAMES`."""
        cells, codes = self._outside(name, known)
        places = Bins(MONTH_NAMES).place(Texts(month_words(cells.texts)))
        return self._noisy(_tally(places[codes], len(MONTH_NAMES)), cost, "ranges")

    def cut(self, name: str, shape: Shape) -> None:
        """From now on, each piece of the shape is a column. This tells nothing."""
        cells, codes = self._cells[name]
        for piece, texts in zip(shape.pieces, cells.cut(shape), strict=True):
            self._cells[name + piece.ending] = texts, codes

    def count_bins(self, name: str, bins: Bins, cost: Fraction, step: str) -> Floats:
        cells, codes = self._cells[name]
        return self._noisy(_tally(bins.place(cells)[codes], len(bins)), cost, step)

    def group(self, name: str, bins: Bins, groups: Ints) -> None:
        """From now on, the column is known by each row's bin and its group. This tells nothing."""
        cells, codes = self._cells.pop(name)
        places = (bins.place(cells) % len(bins)).astype(np.min_scalar_type(len(bins)))
        self._bins[name] = places[codes], len(bins)
        self._groups[name] = groups[places].astype(np.uint8)[codes]
        self._sizes[name] = int(groups.max()) + 1

    def count_pair(
        self, first: Coarsening, second: Coarsening, cost: Fraction, step: str
    ) -> Floats:
        """The table of two coarsenings, row after row."""
        one, other = self._groups[first.name], self._groups[second.name]
        return self._noisy(two_way_table(first, one, second, other), cost, step)

    def choose_pair(
        self, tables: TwoWayTables, expected: Ints, penalties: Ints, cost: Fraction
    ) -> int:
        """A table that is far from the `expected` Burt table, after its penalty."""
        scores = tables.distances(self._burt_table(tables.names) - expected) - penalties
        return int(self._choose(scores[None], cost, "pairs")[0])

    def choose_quadrant(self, quadrants: Quadrants, expected: Ints, cost: Fraction) -> int:
        """A quadrant that is `expected` to hold many people, and holds few."""
        scores = expected - 2 * quadrants.counts(self._burt_table(quadrants.names))
        return int(self._choose(scores[None], cost, "corners")[0])

    def choose_lookup(self, source: str, target: str, cost: Fraction) -> Ints:
        """For each bin of `source`, a bin of `target` that many of its people are in."""
        (one, rows), (other, width) = self._bins[source], self._bins[target]
        table = np.bincount(one.astype(np.int64) * width + other, minlength=rows * width)
        return self._choose(2 * table.reshape(rows, width), cost, "pairs")

    def count_exceptions(
        self, source: str, target: str, lookup: Ints, is_plain: Bools, cost: Fraction
    ) -> list[Floats]:
        """The people who contradict the lookup: those in a plain bin of `source` by their group of
        `target`, and the others by their bin."""
        (one, _), (other, _), groups = self._bins[source], self._bins[target], self._sizes[target]
        cells = np.where(
            is_plain[one], self._groups[target], np.cumsum(~is_plain)[one] + groups - 1
        )
        counts = _tally(cells[lookup[one] != other], groups + int(np.sum(~is_plain)))
        return np.split(self._noisy(counts, cost, "pairs"), [groups])

    def _outside(self, name: str, known: Bins) -> tuple[Texts, Ints]:
        cells, codes = self._cells[name]
        return cells, codes[known.place(cells)[codes] == NOWHERE]

    def _list(
        self,
        name: str,
        kind: str,
        texts: pl.Series,
        codes: Ints,
        proposed: Sequence[str],
        cost: Fraction,
    ) -> dict[str, float]:
        self._unlisted.remove((name, kind))  # Delta pays for one such list.
        held = pl.DataFrame({"text": texts, "people": np.bincount(codes, minlength=len(texts))})
        is_proposed = pl.col("text").is_in(pl.Series(proposed, dtype=pl.String).implode())
        held = held.drop_nulls().group_by("text").sum()
        held = held.filter(is_proposed | (pl.col("people") >= FLOORS.show))
        true = dict.fromkeys(proposed, 0) | dict(held.rows())
        listed, least = sorted(true), self.threshold(cost, kind)
        step = "ranges" if kind == "masks" else "values"
        noisy = self._noisy(np.array([true[text] for text in listed]), cost, step)
        return {t: n for t, n in zip(listed, noisy, strict=True) if n >= least or t in proposed}

    def _noisy(self, counts: Ints, cost: Fraction, step: str) -> Floats:
        self._pay(cost, step)
        variance = 1 / (2 * cost)
        noisy = [count + discrete_gaussian(variance, self._random) for count in counts.tolist()]
        return np.array(noisy, np.float64)

    def _choose(self, scores: Ints, cost: Fraction, step: str) -> Ints:
        """A position in each row of scores. One person moves one row, so one cost covers all."""
        self._pay(cost, step)
        rate = Fraction(math.isqrt(math.floor(2 * cost * _RATE_STEPS**2)), _RATE_STEPS)
        return np.array([exponential_choice(row, rate, self._random) for row in scores])

    def _pay(self, cost: Fraction, step: str) -> None:
        if not 0 < cost <= self.left:
            raise ValueError("The privacy budget does not cover this answer.")
        self.left -= cost
        self.spent[step] = self.spent.get(step, Fraction()) + cost

    def _burt_table(self, names: tuple[str, ...]) -> Ints:
        if self._counted is None or self._counted[0] != names:
            groups = np.stack([self._groups[name] for name in names], axis=1)
            self._counted = names, burt_table(groups, [self._sizes[name] for name in names])
        return self._counted[1]

    def _first_rows(self, column: pl.Series) -> tuple[Bools, int]:
        """The first row with each key and every row without one, and the number of keys."""
        keys = Texts(shortened(column)).plain.str.to_lowercase()
        is_missing = keys.is_in(MISSING_WORDS)
        rows = keys.is_first_distinct() | is_missing
        return rows.to_numpy(), keys.filter(~is_missing).n_unique()


def _distinct(column: pl.Series) -> tuple[pl.Series, Ints]:
    """Tidy texts, some of which may be equal, and each row's position among them."""
    texts = column.unique().sort()
    return shortened(texts), column.cast(pl.Enum(texts)).to_physical().to_numpy()


def _tally(places: Ints, size: int) -> Ints:
    return np.bincount(places[places != NOWHERE], minlength=size)
