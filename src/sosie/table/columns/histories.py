"""Recognise from the values that rows belong together, with or without a key.

Groups of rows count as one person each if they share rare values far beyond chance, whether they
are a person, a home or an account. They stay different people only if that is plain: they differ
in sex or age, or are a case and its controls.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.table.columns.balance import find_panel
from sosie.table.columns.evidence import SHARED, belong_together, shared_bits
from sosie.table.columns.fillers import without_fillers
from sosie.table.columns.groupings import (
    Grouping,
    are_many,
    by_order,
    by_values,
    choose_anchors,
    without_commonest,
)
from sosie.table.columns.traits import Traits

NAMED = 4


@dataclass(frozen=True, eq=False)
class Histories:
    """Which rows are one person. `first` gives, for each row, the first row of its person.

    `key` names the column that numbers the people, if there is one. `columns` are those that
    tell people apart, the finest first.
    """

    first: Ints = field(repr=False)
    key: str | None
    columns: tuple[str, ...]

    @property
    def shown_by(self) -> tuple[str, ...]:
        """The few columns to name in a message."""
        return (self.key,) if self.key else self.columns[:NAMED]


def too_many_repeats(first: Ints) -> bool:
    return are_many(int(np.count_nonzero(first != np.arange(len(first)))), len(first))


def find_histories(
    traits: Traits, not_persons: Collection[str], anchor: str | None = None
) -> Histories | None:
    """None unless a tenth of the rows repeat somebody, or if the user said that they do not.

    With an `anchor`, the rows are a sample that holds all or none of the rows of each value.
    """
    for found in _candidates(traits, anchor):
        is_denied = any(name in not_persons for name in (*found.shown_by, *found.columns[:NAMED]))
        if too_many_repeats(found.first) and not is_denied:
            return found
    return None


def _candidates(traits: Traits, anchor: str | None) -> Iterator[Histories]:
    """Groups with a key come first, and then those that share the most."""
    names = [reading.column.name for reading in traits.readings]
    anchors = choose_anchors(traits, repeating=True) if anchor is None else [names.index(anchor)]
    in_order = by_order(traits, anchors) if anchor is None else ()
    found = filter(belong_together, chain(*(by_values(traits, j) for j in anchors), in_order))
    yield from map(_histories, sorted(found, key=lambda g: (not g.has_key, -shared_bits(g))))
    if panel := find_panel(traits):
        yield Histories(panel.first, None, tuple(names[j] for j in panel.steady))


def _histories(groups: Grouping) -> Histories:
    """The people of the whole table, of which the groups may be a sample."""
    traits, anchor = groups.traits, groups.traits.readings[groups.by[0]]
    every = {*groups.by, *np.flatnonzero(groups.steady).tolist()}
    key = anchor.column.name if groups.has_key else None
    if groups.in_order is not None:
        keys = [groups.in_order.astype(np.float64)]
    elif key:
        keys = [without_fillers(anchor.column, anchor.values)]
    else:
        # A value that is recorded at the first visit alone must not split a person.
        whole = groups.within.known >= 0.98 * len(groups.pairs[0])
        always = (traits.readings[j].values for j in every if whole[j] or j in groups.by)
        keys = [without_commonest(anchor.values), *(np.nan_to_num(x, nan=np.inf) for x in always)]
    # That a household is no person says nothing about the people who repeat within it.
    own = {j for j in every if not traits.is_named(j, *SHARED)} or every
    finest = sorted(own, key=lambda j: traits.strangers.equal[j])
    return Histories(
        _first_of_equals(keys), key, tuple(traits.readings[j].column.name for j in finest)
    )


def _first_of_equals(keys: Sequence[Floats]) -> Ints:
    """For each row, the first that equals it in every key. A missing value equals nothing."""
    order = np.lexsort(keys)
    starts = np.r_[True, np.any([key[order[1:]] != key[order[:-1]] for key in keys], axis=0)]
    first = np.empty_like(order)
    first[order] = order[starts][np.cumsum(starts) - 1]
    return first
