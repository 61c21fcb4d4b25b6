"""What a private release promises, and how its budget was spent."""

from dataclasses import dataclass
from fractions import Fraction

LARGE_EPSILON = 3
"""Above it, one person can make a result over twenty times as likely."""


@dataclass(frozen=True)
class Guarantee:
    """The unit is all the rows with one value of the column `key`, or else one row.

    `person` is that column if the user named it as each person's key, and None if it was guessed.
    Nothing `holds` if the run had a seed. `spent` gives the cost in rho of each step, and
    `rows_sigma` and `pairs_sigma` the noise on the number of rows and on a count of a pair.
    """

    epsilon: float
    delta: float
    key: str | None
    person: str | None
    holds: bool
    has_schema: bool
    spent: dict[str, Fraction]
    rows_sigma: float
    pairs_sigma: float

    @property
    def unit(self) -> str:
        return "person" if self.person else "key" if self.key else "row"

    @property
    def promises_little(self) -> bool:
        return self.epsilon > LARGE_EPSILON

    @property
    def rho(self) -> Fraction:
        return sum(self.spent.values(), Fraction())
