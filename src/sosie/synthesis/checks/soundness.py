"""Which people of a pool may be released, and whether the checks have left enough of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.stats.levels import Keys, is_among, row_keys
from sosie.synthesis.calibration.cells import Cells
from sosie.table import Table

CHOICE = 1.2
"""A cell has enough to choose from with so many people for each one wanted."""
THINNED = 0.5
"""A cell that the checks leave more of is as full as the generator makes it."""
SCARCE = 0.15
"""With a smaller part of the people wanted, a few more draws would not fill a cell."""
EMPTIED = 0.8
"""Rules give way in a cell that they leave with less than this part of the people wanted."""


@dataclass(frozen=True, repr=False)
class Drawn:
    """New people. `broken[r]` marks those who break the generator's rule r, which may give way.
    Those who are `barred` fail a guard, which never does."""

    people: Table
    broken: Bools
    barred: Bools

    @property
    def is_sound(self) -> Bools:
        return np.asarray(~self.barred & ~self.broken.any(axis=0))

    def take(self, people: Ints) -> "Drawn":
        return Drawn(self.people.take(people), self.broken[:, people], self.barred[people])

    def followed_by(self, other: "Drawn") -> "Drawn":
        broken, barred = np.hstack([self.broken, other.broken]), np.r_[self.barred, other.barred]
        return Drawn(self.people.followed_by(other.people), broken, barred)

    def barring(self, forbidden: Sequence[tuple[int, Keys]]) -> "Drawn":
        """With everybody barred whose first so many columns have one of these keys."""
        copies = [is_among(row_keys(self.people.values[:width]), keys) for width, keys in forbidden]
        return replace(self, barred=np.any([self.barred, *copies], axis=0))


def shortfall(
    pool: Drawn, cells: Cells, held: Ints, shares: Floats, rows: int, is_needed: Bools
) -> tuple[Floats, Bools]:
    """For each cell, how many more pools would fill it, if the checks thin it or the whole, or it
    `is_needed`; and the needed ones that have fewer sound people than wanted, beyond chance."""
    wanted, drawn, is_sound = shares * rows, cells.count(held), pool.is_sound
    sound, least = cells.count(held[:, is_sound]), (wanted - 2 * np.sqrt(wanted)) * is_needed
    is_thinned = cells.is_common & (sound < THINNED * drawn) & (drawn >= wanted)
    needed = np.where(is_thinned, CHOICE * wanted, least * (sound > SCARCE * wanted))
    in_all = min(CHOICE * rows, (rows + pool.people.rows) / 2) / (is_sound.sum() + 0.1)
    return np.maximum(needed / (sound + 0.1), in_all) - 1, sound < least


def admitted(pool: Drawn, cells: Cells, held: Ints, shares: Floats, rows: int) -> Bools:
    """The sound people. Where rules would empty a cell, also those in it who break the fewest."""
    found, wanted = pool.is_sound, shares * rows
    excusable = np.flatnonzero(~pool.barred & ~found)
    excusable = excusable[np.argsort(pool.broken[:, excusable].sum(axis=0), kind="stable")]
    sound, allowed = cells.count(held[:, found]), cells.count(held[:, ~pool.barred])
    is_emptied = cells.is_common & (sound < EMPTIED * wanted) & (allowed >= wanted)
    for cell in np.flatnonzero(is_emptied).tolist():
        inside = held[cells.owners[cell]] == cell
        missing = round(wanted[cell]) - np.count_nonzero(inside & found)
        found[excusable[(inside & ~found)[excusable]][: max(missing, 0)]] = True
    return found
