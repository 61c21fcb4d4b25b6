"""What a statistic is, how its figures are computed for many people, and how the real ones get
their noise. The statistics themselves are in `statistics`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array

from sosie.arrays import Bools, Floats, Ints, Singles
from sosie.synthesis.calibration.cells import Cells
from sosie.synthesis.calibration.terms import ColumnTerms
from sosie.table.columns.schema import Table

BLUR = 0.25
"""Each real person counts for 1 ± this in every figure, which moves it by so many standard errors.
All figures share the weights, so those that overlap agree, and cannot be averaged."""
OWN_NOISE = 1.5
"""Two totals may differ by one person, so each also has noise of its own, of so many people."""
PART = 4_000
"""The people measured at a time. They stay in the cache between two steps of a sum."""


@dataclass(frozen=True, repr=False, eq=False)
class People:
    """Real or synthetic people, with what several statistics read of them. So many are `wanted`."""

    table: Table
    cells: Cells
    coding: ColumnTerms
    wanted: int

    @cached_property
    def held(self) -> Ints:
        return self.cells.of(self.table)

    @cached_property
    def terms(self) -> Singles:
        return self.coding.of(self.table)


@dataclass(frozen=True, repr=False, eq=False)
class Products:
    """Figure (i, j) is the mean over people of `left[i] * right[j]`, or of `left[i]` alone.

    Both have a column for each person, and `left` may be sparse. The products are never stored.
    """

    left: Singles | csc_array
    right: Singles | None = None

    def take(self, people: Ints) -> "Products":
        right = None if self.right is None else self.right.take(people, axis=1)
        is_dense = isinstance(self.left, np.ndarray)
        return Products(self.left.take(people, axis=1) if is_dense else self.left[:, people], right)

    def each(self, figures: Bools) -> Singles:
        """Each person's products, for these `figures`."""
        i, j = np.nonzero(figures)
        left = self.left[i] if isinstance(self.left, np.ndarray) else self.left[i].toarray()
        return np.asarray(left if self.right is None else left * self.right[j])

    def sums(self, weights: Floats) -> Floats:
        own = weights.astype(np.float32)[None]
        return np.asarray(self.left @ (own if self.right is None else self.right * own).T, float)

    def scores(self, multipliers: Floats) -> Singles:
        """For each person, the sum of their products, each times its multiplier."""
        partial = multipliers.T.astype(np.float32) @ self.left
        own = partial[0] if self.right is None else np.einsum("jp,jp->p", partial, self.right)
        return np.asarray(own)

    def means(self, weights: Floats, power: int | None = None) -> Floats:
        """The figures or, with a `power`, the means of that power of the products' sizes."""
        if power is None:
            return self.sums(weights / weights.sum())
        sums, shares = [], weights / weights.sum()
        for own in np.array_split(np.arange(len(weights)), len(weights) // PART + 1):
            part = self.take(own)
            right = None if part.right is None else abs(part.right) ** power
            sums.append(Products(abs(part.left) ** power, right).sums(shares[own]))
        return np.asarray(sum(sums))


@dataclass(frozen=True, repr=False, eq=False)
class Statistic:
    """Some figures of a table. Each array has an entry for each figure, or one for all.

    Only those in `used` are looked at. The gap to the real figure is closed whole where it is
    `copied`. `worth` is 1 for a main figure: it sets the claim on what is left of the budget, and
    how exactly the figure is met. `effects` says, in standard errors, how plain the real relation
    behind it is. The gaps of one `family`, such as those of all schools, may be clear together
    where none is alone. `real` stands in for `measure` of the real people.
    """

    name: str
    measure: Callable[[People], Products]
    used: Bools | bool = True
    copied: Bools | bool = False
    worth: Floats | float = 1.0
    effects: Floats | float = 0.0
    family: Ints | None = None
    real: Products | None = None


@dataclass(frozen=True, repr=False, eq=False)
class Blurred:
    """A statistic's real figures, blurred, and their standard deviations between real people."""

    statistic: Statistic
    means: Floats
    spreads: Floats


def draw_blur(people: int, rng: np.random.Generator) -> Floats:
    return (1 + BLUR * rng.standard_normal(people)).clip(0.1)


def blur(statistic: Statistic, real: People, weights: Floats, rng: np.random.Generator) -> Blurred:
    """Done once for a fit, or several samples would average the blur away."""
    products = statistic.real or statistic.measure(real)
    means, sizes, squares = (products.means(weights, power) for power in (None, 1, 2))
    # One person's usual part is 1 in a count, and their weight in a weighted one.
    one = squares / np.maximum(sizes, 1e-30) / len(weights)
    noise = OWN_NOISE * one * rng.standard_normal(means.shape)
    return Blurred(statistic, means + noise, np.sqrt(np.maximum(squares - means**2, 0)))
