"""Count the people behind labels, and draw a floor that belongs to those very people.

Each person has a random key, and the sum of a group's keys sets its floor, as in the cell key
method of census offices. So every group has a floor of its own, and a code and its name, which
the same people hold, show or hide together.
"""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Ints
from sosie.disclosure.floors import FLOORS, SPREAD


def draw_keys(people: int, rng: np.random.Generator) -> Ints:
    return rng.integers(SPREAD, size=people)


@dataclass(frozen=True, repr=False)
class Holders:
    """Entry i says that `person[i]` holds `label[i]`. It stands for so many `people`, whose
    `keys` have this sum. `unit` is what a note calls them."""

    label: Ints
    person: Ints
    people: Ints
    keys: Ints
    unit: str

    @classmethod
    def of_totals(cls, people: Ints, keys: Ints) -> "Holders":
        """From the sums by label, where nobody has two."""
        return cls(np.arange(len(people)), np.arange(len(people)), people, keys, "rows")

    @classmethod
    def of_rows(cls, label: Ints, person: Ints, keys: Ints) -> "Holders":
        """From each row's label and person, and each person's key."""
        label, person = np.divmod(np.unique(label * len(keys) + person), max(len(keys), 1))
        return cls(label, person, np.ones(len(label), np.int64), keys[person], "people")

    def count(self, groups: Ints, k: int) -> tuple[Ints, Bools]:
        """The people in each group, and whether they reach its floor, of 10 to 14.

        `groups` has each label's group, or -1. A k under ten lowers the floors, to start at k.
        """
        entries = np.flatnonzero(groups[self.label] >= 0)
        pairs = groups[self.label[entries]] * (self.person.max(initial=0) + 1)
        entries = entries[np.unique(pairs + self.person[entries], return_index=True)[1]]
        people, keys = (
            np.bincount(groups[self.label[entries]], own[entries], len(groups)).astype(np.int64)
            for own in (self.people, self.keys)
        )
        return people, people >= FLOORS.at(k).show + keys % SPREAD
