"""Score how strongly the rows of each group look like one person's.

The score is the rarity, in bits, of the values that a group's rows share, plus points for other
signs: a row in each wave, a measure that keeps its level, one sex, one age, a key, different times.
The weights were chosen on public tables and on made-up ones, as `docs/figures.md` describes.
"""

import numpy as np

from sosie.disclosure.floors import FLOORS
from sosie.table.columns import headings
from sosie.table.columns.people.groupings import Grouping
from sosie.table.columns.people.traits import Traits
from sosie.table.columns.schema import Kind

ENOUGH = 7
"""Points. No one sign has so many, unless the groups are large and share rare values."""
RARE = 5.0
"""Bits. Shared values count in full if one near miss in 2**5 would have them too."""
ONE_COLUMN = 4.0
"""The most bits from one column, since a product has its price and a diagnosis its chapter."""
CLOSER = 2 / 3
"""A measure keeps a person's level if it differs this much less within groups than between them.
A group may mix two people, so a half misses many. On 576 public tables, both flag the same ones."""
GROUP_HEADINGS = (headings.GROUP, headings.DESCRIPTION, headings.PLACE, headings.MATCHED)


def points(groups: Grouping) -> float:
    """The bits that a group's rows share, and points for each sign that they are one person's."""
    traits, bits = groups.traits, shared_bits(groups)
    size = np.median(groups.sizes[groups.group])
    # Shared values weigh more where they would pass a floor alone, or are most of a row.
    most = 0.6 if size > 1 else 0.9
    is_weighty = size * bits >= FLOORS.show * RARE or groups.steady.mean() >= most
    own = groups.steady & groups.free
    own[list(groups.by if bits else ())] = True
    keeps_age = groups.likeness.age is not None and groups.free[traits.ages].any()
    sex, age = own[traits.sexes].any(), own[traits.ages].any() or keeps_age
    are_places = any(traits.is_named(j, headings.PLACE, headings.DESCRIPTION) for j in groups.fine)
    # Rows that were grouped as a number counts up cannot share it, so it must also be a time.
    is_counter = groups.in_order is not None and not bits and not groups.times
    wave = groups.has_wave and not are_places and not is_counter
    # A measure that is seldom the same twice stays close. Formulas and schools also do that.
    close = (groups.within.equal <= 0.1) & (groups.within.apart <= CLOSER * groups.near.apart)
    level = (close & groups.free).any() and (sex or age or wave)
    # Any rows of one label may have different dates, so that counts only beside another sign.
    time = groups.times and (sex or age or wave or bits >= RARE)
    key = groups.has_key and not _is_a_name(traits, groups.by[0])
    signs = ((wave, 5), (level, 5), (sex, 2), (age, 2), (key, 2), (time, 2))
    return min(bits, RARE) * (1.5 if is_weighty else 1) + sum(n for seen, n in signs if seen)


def shared_bits(groups: Grouping) -> float:
    """How rare the values are that a group's rows share, beyond the one that grouped them."""
    traits, anchor, shared = groups.traits, groups.by[0], groups.steady & groups.free
    for j in groups.fine:
        # Another name for the same thing, as a code has, is no second value.
        shared[j] &= not (traits.readings[j].column.is_label or _is_a_name(traits, j))
    # Of columns that rise and fall together, only the rarest tells anything.
    telling: list[int] = []
    for j in sorted(np.flatnonzero(shared).tolist(), key=lambda j: -traits.rarity[j]):
        if not traits.moves_with(j)[telling].any():
            telling.append(j)
    sparsity = np.where(groups.values_per_group > 0.5, traits.sparsity, 0)
    chance = max(groups.near.agree_on(shared), traits.strangers.agree_on(shared), 2.0**-52)
    each = np.minimum(traits.rarity + sparsity, ONE_COLUMN)
    bits = min(sparsity[telling].sum() - np.log2(chance), each[telling].sum())
    if telling and len(groups.by) == 1 and not (groups.has_key or _is_a_name(traits, anchor)):
        bits += min(sparsity[anchor], ONE_COLUMN)
    return float(bits + groups.bits)


def _is_a_name(traits: Traits, j: int) -> bool:
    """Whether the heading names a place, a group or a day, which strangers share.

    A figure with decimals names nothing: a latitude may well be that of a home.
    """
    is_measure = j in traits.ages or traits.readings[j].column.kind is Kind.NUMBER
    return not is_measure and traits.is_named(j, *GROUP_HEADINGS, headings.WAVE)
