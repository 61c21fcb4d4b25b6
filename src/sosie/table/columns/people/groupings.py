"""Put rows into groups that may each be one person, and measure what a group's rows have alike.

Rows are grouped by their value in one column, the anchor, or by their order in the file. Chance is
measured on near misses: a row and one of the next group. A column that follows from the grouping
ones, such as a square or an age band, is as alike there, and so shows nothing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.table.columns import headings
from sosie.table.columns.identifiers.signs import CODE, mostly, sample_labels
from sosie.table.columns.people.traits import MAX_PAIRS, Comparison, Likeness, Pairs, Traits
from sosie.table.columns.schema import Kind
from sosie.table.columns.thresholds import CERTAIN, LEAST_COUNT, LONGEST_SCALE, NEARLY_ALL

SAMPLE_ROWS = 4 * MAX_PAIRS
"""A longer table is searched on about so many rows: all those of some values of the anchor."""
SAMPLE_VALUES = 48
"""A sample has so many of the anchor's values, if they fit in ten times its rows. A judgement:
with fewer, two large groups that agree by chance would weigh too much."""
MAX_ANCHORS = 24
"""A judgement. Each anchor takes time, and a person's traits are among the finest columns."""
MAX_GROUPING = 4
"""The most columns that make a grouping. A judgement: with more, any rows can be made to agree."""
LEAST_GROUPS = 4
"""A judgement. Fewer groups cannot be told from the arms of a trial; `frequent` looks at those."""


def are_many(repeats: int, rows: int) -> bool:
    """Whether so many rows are not a person's first that they cannot just be dropped."""
    return 10 * repeats >= rows


def choose_anchors(traits: Traits, *, repeating: bool, most: int = MAX_ANCHORS) -> list[int]:
    """The columns to group by first: codes and measures that tie far too often, then the finest."""
    rows, found = traits.shuffled[:SAMPLE_ROWS], []
    for j, reading in enumerate(traits.readings):
        if j in traits.weights:
            continue
        values = reading.values[rows]
        counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
        # A sample holds both rows of a pair less often than the table does.
        repeats = (counts.sum() - len(counts)) * len(reading.values) // len(rows)
        if len(counts) >= LEAST_GROUPS and (not repeating or are_many(2 * repeats, len(rows))):
            found.append((-len(counts), j, traits.sparsity[j] > 0 or is_code(traits, j)))
    likely = [j for _, j, is_likely in sorted(found) if is_likely][: most // 2]
    return [*likely, *(j for _, j, _ in sorted(found) if j not in likely)][:most]


def sampled_share(rows: int, values: int, wanted: int, most: int) -> float:
    """The share of an anchor's values to take, so as to have enough of them and of their rows."""
    return min(1.0, max(wanted / rows, min(SAMPLE_VALUES / values, most / rows)))


def is_code(traits: Traits, j: int) -> bool:
    """Whether the column's values look handed out, as people's numbers are, and not measured."""
    column, values = traits.readings[j].column, traits.readings[j].values
    values = values[traits.shuffled[: 10 * SAMPLE_ROWS]]
    held, counts = np.unique(values[values >= (0 if column.is_label else 1)], return_counts=True)
    if j in traits.ages or len(held) < LONGEST_SCALE:
        return False
    if column.is_label:
        return mostly(sample_labels(column), CODE)
    if column.kind is not Kind.WHOLE or traits.is_named(j, headings.QUANTITY, headings.WAVE):
        return False
    # A measurement has few rows at its ends and many in its middle.
    thirds = [part.mean() for part in np.array_split(counts, 3)]
    packed = 2 * len(held) > held[-1] - held[0] and max(thirds) < 2 * min(thirds)
    one_length = held[0] >= 1000 and len(f"{held[0]:.0f}") == len(f"{held[-1]:.0f}")
    return bool(packed or one_length or j == 0 or np.mean(counts == counts.max()) > 0.5)


def by_values(traits: Traits, anchor: int) -> Iterator["Grouping"]:
    """The rows that share the anchor's value, then those that also share another's, and so on."""
    values = without_commonest(traits.readings[anchor].values)
    rows = traits.shuffled[~np.isnan(values[traits.shuffled])]
    if len(rows) > SAMPLE_ROWS:
        held = np.unique(values[rows[: 10 * SAMPLE_ROWS]])
        share = sampled_share(len(rows), len(held), SAMPLE_ROWS, 10 * SAMPLE_ROWS)
        # A hash of the value takes all of its rows or none.
        mixed = (values[rows] + 0.0).view(np.uint64)
        for _ in range(2):
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        rows = rows[mixed / 2.0**64 < share]
    groups: Grouping | None = group_by(traits, rows, (anchor,))
    while groups and groups.are_enough():
        yield groups
        groups = groups.refined()


def by_order(traits: Traits, anchors: Sequence[int]) -> Iterator["Grouping"]:
    """In a table sorted by person, a wave counts up and starts again, or a fine column jumps."""
    counters = [j for j, reading in enumerate(traits.readings) if not reading.column.is_label]
    for j, counts_up in (*((j, True) for j in counters), *((j, False) for j in anchors)):
        group = _number_in_order(traits, j, counts_up, SAMPLE_ROWS)
        if LONGEST_SCALE <= group[-1] + 1 <= 2 * len(group) / 3:
            everybody = _number_in_order(traits, j, counts_up, None)
            groups = Grouping(traits, np.arange(len(group)), group, (j,), in_order=everybody)
            if groups.are_enough():
                yield groups


def _number_in_order(traits: Traits, j: int, counts_up: bool, rows: int | None) -> Ints:
    """A wave starts from its least value, and may skip. Any other counter goes up by one."""
    values = traits.readings[j].values[:rows]
    steps, head = np.diff(values), values[:SAMPLE_ROWS]
    restarts = np.mean(head[np.r_[True, ~(np.diff(head) > 0)]] == np.fmin.reduce(head)) >= 0.5
    if counts_up and restarts and traits.is_named(j, headings.WAVE):
        return np.cumsum(np.r_[False, ~(steps > 0)])
    return np.cumsum(np.r_[False, ~(abs(steps - 1) < 1e-4 if counts_up else steps == 0)])


def without_commonest(values: Floats) -> Floats:
    """A value that far more rows hold than any other, such as an income of 0, is nobody's."""
    held, counts = np.unique(values[:: 1 + len(values) // SAMPLE_ROWS], return_counts=True)
    counts[np.isnan(held)] = 0
    if len(held) < 2 or counts.max() < max(5 * np.sort(counts)[-2], counts.sum() / 20):
        return values
    return np.where(values == held[counts.argmax()], np.nan, values)


def group_by(traits: Traits, rows: Ints, by: tuple[int, ...]) -> "Grouping":
    """Neighbouring groups differ in the anchor, `by[0]`, and if possible in nothing else."""
    columns = (traits.readings[j].values[rows] for j in by)
    # Ranks in a narrow type sort several times faster than floats, and make missing values equal.
    keys = np.array([np.searchsorted(np.unique(own), own) for own in columns])
    keys = keys.astype(np.min_scalar_type(keys.max(initial=0)))
    order = np.lexsort(keys)
    starts = np.r_[True, (keys[:, order[1:]] != keys[:, order[:-1]]).any(axis=0)]
    return Grouping(traits, rows[order], np.cumsum(starts[: len(rows)]) - 1, by)


@dataclass(frozen=True, eq=False, repr=False)
class Grouping:
    """Row `rows[i]` is in `group[i]`, which never falls.

    The groups were made from the columns `by`. If they were split from coarser groups, the
    splitting columns agreed 2**`bits` times as often as chance has it, and the `inherited` ones
    were steady or waves already. If the order of the rows made them, `in_order` has every row's.
    """

    traits: Traits
    rows: Ints
    group: Ints
    by: tuple[int, ...]
    bits: float = 0.0
    inherited: tuple[int, ...] = ()
    in_order: Ints | None = None

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.group)

    def are_enough(self) -> bool:
        repeats = len(self.rows) - len(self.sizes)
        return are_many(repeats, len(self.rows)) and int(np.sum(self.sizes > 1)) >= LEAST_GROUPS

    @cached_property
    def _paired(self) -> tuple[Ints, Ints]:
        """Places in `rows`. A small table needs more than each row's next to show a wave."""
        lags = range(1, 2 if len(self.rows) > MAX_PAIRS else 5)
        ones = [np.flatnonzero(self.group[lag:] == self.group[:-lag]) for lag in lags]
        one, other = np.concatenate(ones), np.concatenate(list(map(np.add, ones, lags)))
        every = 1 + len(one) // MAX_PAIRS
        return one[::every], other[::every]

    @property
    def pairs(self) -> Pairs:
        return self.rows[self._paired[0]], self.rows[self._paired[1]]

    @cached_property
    def within(self) -> Comparison:
        return self.traits.compare(self.pairs)

    @cached_property
    def evenly(self) -> Comparison:
        """As `within`, but with ten pairs from each group, whatever its size."""
        chosen = np.flatnonzero(self.sizes > 1)
        chosen = chosen[:: 1 + LEAST_COUNT * len(chosen) // MAX_PAIRS, None]
        starts = (np.cumsum(self.sizes) - self.sizes)[chosen]
        one = (starts + np.arange(LEAST_COUNT) % (self.sizes[chosen] - 1)).ravel()
        return self.traits.compare((self.rows[one], self.rows[one + 1]))

    @cached_property
    def near(self) -> Comparison:
        one = self._paired[0]
        following = (self.group[one] + 1) % len(self.sizes)
        other = (np.cumsum(self.sizes) - self.sizes)[following] + one % self.sizes[following]
        return self.traits.compare((self.rows[one], self.rows[other]))

    @cached_property
    def steady(self) -> Bools:
        """The columns that differ within groups a tenth as often as between strangers, at most."""
        unequal = 1 - self.traits.strangers.equal
        telling = self.within.known * unequal >= LEAST_COUNT
        return np.asarray(telling & (1 - self.within.equal <= (1 - NEARLY_ALL) * unequal))

    @cached_property
    def free(self) -> Bools:
        """The columns that do not follow from the grouping ones: near misses differ in them
        nearly as strangers do, nor do they rise and fall with one."""
        free = self.near.apart >= 0.5 * self.traits.strangers.apart
        free &= self.near.known * (1 - self.near.equal) >= LEAST_COUNT
        for j in self.by:
            free &= ~self.traits.moves_with(j)
        free[[*self.by, *self.inherited, *self.traits.weights]] = False
        return np.asarray(free)

    @cached_property
    def waves(self) -> list[int]:
        """The columns in which a group's rows are equal far less often than chance has it."""
        chance = np.minimum(self.traits.strangers.equal, self.near.equal)
        avoided = (self.within.known * chance >= CERTAIN) & (self.within.equal <= chance / 8)
        avoided[[*self.traits.sexes, *self.inherited]] = False
        return np.flatnonzero(avoided).tolist()

    @cached_property
    def times(self) -> list[int]:
        """The columns of dates or named like a time, in which a group's rows differ."""
        varying = (self.within.equal <= 0.1) & (self.within.known >= LEAST_COUNT)
        return [j for j in np.flatnonzero(varying).tolist() if self._is_time(j)]

    def _is_time(self, j: int) -> bool:
        """A heading such as `days` names a duration, unless the column counts up within groups."""
        is_duration = self.traits.is_named(j, headings.DURATION) and j not in self.waves
        is_date = self.traits.readings[j].column.kind is Kind.DATE
        return self.traits.is_time(j) and (is_date or not is_duration)

    @cached_property
    def has_key(self) -> bool:
        return len(self.by) == 1 and self.in_order is None and is_code(self.traits, self.by[0])

    @cached_property
    def has_wave(self) -> bool:
        """Two rows that always differ in a flag may be a couple, or a case and a control."""
        return any(j in self.times or self.traits.strangers.equal[j] < 0.4 for j in self.waves)

    @cached_property
    def likeness(self) -> Likeness:
        """An age that differs does not count against one person if it keeps pace with time."""
        likeness, steps = self.traits.likeness(self.pairs, self.by), self.within.steps
        for age in self.traits.ages if not likeness.allows else ():
            for time in {*self.times, *self.waves}:
                moves = np.sign(steps[age] * steps[time])
                if np.sum(moves > 0) >= max(LEAST_COUNT, 19 * np.sum(moves < 0)):
                    return replace(likeness, age=None)
        return likeness

    @cached_property
    def values_per_group(self) -> Floats:
        """By steady column, its different values for each group: 1 if it names the groups."""
        found = np.zeros(len(self.steady))
        for j in np.flatnonzero(self.steady).tolist():
            found[j] = len(np.unique(self.traits.readings[j].values[self.rows])) / len(self.sizes)
        return found

    @cached_property
    def fine(self) -> list[int]:
        """The steady columns that tell most of the groups apart, each by itself."""
        return np.flatnonzero(self.values_per_group > 0.5).tolist()

    def refined(self) -> "Grouping | None":
        """Split by the column that agrees most beyond chance, where people share a group."""
        seen, known = self.within.equal, np.maximum(self.within.known, 1)
        chance = np.max([self.near.equal, self.traits.strangers.equal, 1 / known], axis=0)
        beyond = self.free & ~self.steady & (seen > chance)
        chance[beyond] = np.maximum(chance[beyond], [*map(self.near.shifted, *beyond.nonzero())])
        # The excess must be large, and five standard errors at least.
        excess, error = (seen - chance) * known, np.sqrt(known * chance * (1 - chance))
        beyond &= (seen - chance >= 0.15 * (1 - chance)) | (seen >= 2 * chance)
        beyond &= excess >= 5 * error + LEAST_COUNT
        if len(self.by) == MAX_GROUPING or not beyond.any():
            return None
        bits = np.log2(np.maximum(seen / chance, 1))
        j = int(np.argmax(beyond * seen * bits))
        finer = group_by(self.traits, self.rows, (*self.by, j))
        inherited = (*np.flatnonzero(self.steady).tolist(), *self.waves)
        return replace(finer, bits=self.bits + float(bits[j]), inherited=inherited)
