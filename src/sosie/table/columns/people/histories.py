"""Recognise from the values that rows belong together, with or without a key.

Groups of rows count as one person each if they share rare values far beyond chance, whether they
are a person, a home or an account. They stay different people only if that is plain: they differ
in sex or age, or are a case and its controls.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.table.columns.identifiers.fillers import without_fillers
from sosie.table.columns.people.different_people import are_plainly_different
from sosie.table.columns.people.groupings import (
    MAX_GROUPING,
    Grouping,
    are_many,
    by_order,
    by_values,
    choose_anchors,
    without_commonest,
)
from sosie.table.columns.people.panels import find_panel
from sosie.table.columns.people.patterns import by_pattern
from sosie.table.columns.people.score import ENOUGH, GROUP_HEADINGS, points, shared_bits
from sosie.table.columns.people.traits import Traits

NAMED = MAX_GROUPING
"""A message names as many columns as can make a grouping."""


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
    others = chain(by_order(traits, anchors), by_pattern(traits)) if anchor is None else ()
    groupings = chain(*(by_values(traits, j) for j in anchors), others)
    found = (g for g in groupings if points(g) >= ENOUGH and not are_plainly_different(g))
    yield from map(_histories, sorted(found, key=lambda g: (not g.has_key, -shared_bits(g))))
    if panel := find_panel(traits):
        yield Histories(panel[0], None, tuple(names[j] for j in panel[1]))


def _histories(groups: Grouping) -> Histories:
    """The people of the whole table, of which the groups may be a sample."""
    traits, anchor = groups.traits, groups.traits.readings[groups.by[0]]
    every = {*groups.by, *np.flatnonzero(groups.steady).tolist()}
    key = anchor.column.name if groups.has_key else None
    if groups.in_order is not None:
        first = first_rows([groups.in_order], len(anchor.values))
    elif key:
        first = first_rows([without_fillers(anchor.column, anchor.values)], len(anchor.values))
    else:
        first = _by_profile(groups, sorted(every))
    # That a household is no person says nothing about the people who repeat within it.
    own = {j for j in every if not traits.is_named(j, *GROUP_HEADINGS)} or every
    finest = sorted(own, key=lambda j: traits.strangers.equal[j])
    return Histories(first, key, tuple(traits.readings[j].column.name for j in finest))


def _by_profile(groups: Grouping, columns: list[int]) -> Ints:
    """Rows with the same values in these columns are one person, despite gaps and typing errors.

    Each such profile joins the commonest one with its value in a column, if the two differ in at
    most one column and agree in more than two strangers among all the people would.
    """
    traits = groups.traits
    cells = traits.cells[columns]
    profile = pl.DataFrame(cells, orient="col").select(pl.struct(pl.all()).rank("dense"))
    own = profile.to_series().to_numpy().astype(np.int64)
    # Where most rows lack the anchor, they are not gaps in the histories of the others.
    lacking = np.isnan(without_commonest(traits.readings[groups.by[0]].values))
    if lacking.mean() > 0.5 and len(groups.fine) < 2:
        own = np.where(lacking, -1 - np.arange(len(own)), own)
    _, rows, own, sizes = np.unique(own, return_index=True, return_inverse=True, return_counts=True)
    cells, order = cells[:, rows], np.argsort(-sizes, kind="stable")
    place = np.argsort(order)
    bits = (traits.rarity + traits.sparsity)[columns]
    # Two people of one home differ in little more than their age.
    exact = {*traits.sexes, *traits.ages, *groups.by[1:]}.difference(traits.births)
    slips = np.array([2 if j in exact else 1 for j in columns])
    people, links = len(groups.sizes) * len(own) / len(groups.rows), []
    for values in cells:
        values = without_commonest(values)
        _, at, value = np.unique(values[order], return_index=True, return_inverse=True)
        commonest = order[at][value][place]
        steps = np.abs(cells - cells[:, commonest])
        joins = (bits @ (steps == 0) >= np.log2(people) + 3) & (slips @ (steps > 0) <= 1)
        links.append(np.where(joins & ~np.isnan(values), commonest, np.nan))
    return first_rows([first_rows(links, len(rows))[own]], len(own))


def first_rows(keys: Iterable[Floats | Ints], rows: int) -> Ints:
    """For each row, the first row of its person. Sharing any one key makes two rows one person."""
    groups = [np.unique(key, return_inverse=True, equal_nan=False)[1] for key in keys]
    first = np.arange(rows)
    while True:
        before = first
        for group in groups:
            least = np.full(rows, rows)
            np.minimum.at(least, group, first)
            first = least[group]
        first = first[first]
        if np.array_equal(first, before):
            return first
