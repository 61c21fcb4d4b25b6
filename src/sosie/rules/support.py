"""How much statistical evidence makes a rule, and in how many rows rules are sought."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Singles
from sosie.disclosure.floors import FLOORS

MIN_SUPPORT = 20
"""About so many rows must obey a rule that would be expected to break it, were it no rule. Chance
does that once in 500 million tries, which allows for the many rules that are tried."""
ERROR_SHARE = 0.04
"""The share of rows that may break a rule. It allows 1% of typos in each of four columns."""
MOST_ERRORS = 2 * ERROR_SHARE
"""The same with chance allowed for. It is under the tenth at which a declared rule is refused, so
that each rule can be read back."""
SURPRISE = 6
"""In nats, beyond the search itself: chance passes it in about one table of 400."""

SAMPLE = 20_000
"""Rules are judged in so many rows. Exceptions are then counted in all."""
SEARCH_ROWS = 2_000
"""Candidates are fitted and ranked in so many rows, where 1% of them still make `MIN_SUPPORT`."""
SCREEN_ROWS = 1_000
"""All pairs of columns are compared in so many rows, since that work grows with the columns
squared."""
PROBE_ROWS = 200
"""A guess among very many is first tried on so few rows, and dropped unless most of them fit."""
MAX_FOUND = 60
"""The most pairs of columns, or groups of rows, with a rule of one kind. Each costs time in every
draw, and the best supported come first."""

Counts = float | Floats | Singles


@dataclass(frozen=True)
class Evidence:
    """The thresholds of one decision on a rule. They are drawn, so that no one person makes or
    undoes a rule for certain.

    The `jitter`, from -2 to 2, moves the statistical ones. The `floor` is for privacy: the fewest
    people behind a value, or a group of exceptions, that the rule may speak of.
    """

    floor: int
    jitter: int

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Evidence":
        return cls(FLOORS.draw_one(rng), int(rng.integers(-2, 3)))

    @property
    def support(self) -> int:
        return MIN_SUPPORT + self.jitter

    @property
    def slips(self) -> int:
        """How many exceptions never undo a rule.

        >>> [Evidence(10, jitter).slips for jitter in range(-2, 3)]
        [1, 1, 2, 2, 3]
        """
        return 2 + self.jitter // 2

    def surprise(self, tries: float) -> float:
        """The log-likelihood ratio that the best of so many tries must exceed (Bonferroni)."""
        return float(SURPRISE + np.log1p(tries) + self.jitter / 2)

    def tolerated(self, rows: Counts) -> Floats:
        """The most errors among so many rows: the usual share, three standard deviations more, and
        the slips."""
        usual = ERROR_SHARE * rows
        return np.asarray(usual + 3 * np.sqrt(usual) + self.slips - 1)

    def supports(self, errors: Counts, rows: Counts, expected: Counts) -> Bools:
        """Whether so few `errors`, where no rule would give `expected`, make a rule."""
        is_rare = (errors <= self.tolerated(rows)) & (errors <= MOST_ERRORS * rows)
        is_telling = (expected >= self.support) & (errors <= expected / 10 + self.slips - 1)
        return np.asarray(is_rare & is_telling)
