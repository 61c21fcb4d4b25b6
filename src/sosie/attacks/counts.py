"""What a search finds: a number of people, the number that chance explains, and a p-value.

This also has the exact tests that most searches use, and the corrections for multiple testing.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.stats.exact import binomial_tail, fisher_tail

HANDFUL = 5
"""The fewest hits that a search takes for evidence, as in the usual rule of five for a cell.
A comparison of two groups takes twice as many: ten against none has a p-value of 0.001."""
LEVEL = 0.003
"""Each search's share of the false alarms: under 3 in 100 for the nine together."""
CLEAR = 3
"""The standard errors on which a search takes its next step. Chance gives them once in 700."""
PROMISING = 3.5
"""Of hundreds of candidates, the best is tested only if it leads by so many standard errors.
Chance does that once in 4,000, and each test that runs takes a part of its search's level."""
MOST_NAMED = 5
"""The most columns named for a finding, which one sentence can still hold."""


@dataclass(frozen=True)
class Count:
    """`chance` is the p-value, and `columns` are those to blame, where the test knows them.

    `is_proof` marks what chance cannot produce at all, so that no p-value is quoted for it.
    `share` is the part of all people that was found beyond chance, where a test may fail on that.
    `odds` is what each of the people who stand for chance adds to `expected`.
    """

    found: float
    expected: float
    chance: float
    columns: tuple[str, ...] = ()
    is_proof: bool = False
    share: float = 0.0
    odds: float = 1.0

    @staticmethod
    def proof(found: int, columns: tuple[str, ...] = ()) -> "Count":
        return Count(found, 0, 0, columns, is_proof=True)

    def one_of(self, tries: float) -> "Count":
        """With a chance that allows for taking the most striking of so many counts."""
        return self if self.chance == 1 else replace(self, chance=min(1.0, self.chance * tries))

    @property
    def ratio(self) -> float:
        return self.found / self.expected if self.expected else np.inf if self.found else 0.0


def any_of(counts: Iterable[Count]) -> list[Count]:
    """The same counts, with chances that allow for taking the most striking (Bonferroni)."""
    counts = list(counts)
    return [count.one_of(len(counts)) for count in counts]


def either(*tests: Sequence[Count]) -> list[Count]:
    """The counts of several tests, which share one level equally."""
    run = [test for test in tests if test]
    return [count.one_of(len(run)) for test in run for count in test]


def against(found: int, others: int, odds: float, tables: int = 1) -> Count:
    """So many hits in one group and in another, where chance deals them at these odds.

    >>> 1 / against(10, 0, 1.0).chance
    1024.0
    """
    chance = binomial_tail(found, found + others, odds / (1 + odds))
    return Count(found / tables, others * odds / tables, chance, odds=odds)


def favoured(group: Bools, is_hit: Bools, strata: Ints | None = None) -> Count:
    """Fisher's test that the group has more than its share of the hits, within the strata."""
    strata = np.zeros(len(group), np.int64) if strata is None else strata
    chance = fisher_tail((group[strata == n], is_hit[strata == n]) for n in np.unique(strata))
    odds = float(group.sum() / max((~group).sum(), 1))
    return Count(int(is_hit[group].sum()), odds * int(is_hit[~group].sum()), chance, odds=odds)


def at_the_top(
    scores: Floats, group: Bools, odds: float, least: float, most: float, tables: int = 1
) -> list[Count]:
    """How many of the highest scores are the group's, at cut-offs from `least` to `most` scores."""
    order = np.argsort(-scores)
    falling, inside = -scores[order], np.cumsum(group[order])
    sizes = (least * 1.5 ** np.arange(30)).astype(np.int64)
    sizes = sizes[(sizes > 0) & (sizes <= min(max(most, least), len(scores)))]
    # Equal scores stand or fall together.
    ends = np.unique(np.searchsorted(falling, falling[sizes - 1], side="right"))
    return [against(int(inside[n - 1]), int(n - inside[n - 1]), odds, tables) for n in ends]


def most_to_blame(names: Sequence[str], blame: Floats) -> tuple[str, ...]:
    """The few columns with at least a third of the greatest blame.

    >>> most_to_blame("abc", np.array([2.0, 0.1, 3.0]))
    ('c', 'a')
    """
    first, *rest = np.argsort(-blame, kind="stable")[:MOST_NAMED]
    return names[first], *(names[j] for j in rest if 3 * blame[j] > abs(blame[first]))
