"""Recognise from the values that rows belong to one person, with or without a key.

Rows are grouped by a fine column, and then by further columns as long as these agree within the
groups far beyond chance. The groups are people if other columns stay the same within them or a
wave never does, and their sex and age allow it.

Chance is measured on near misses: a row and one of the next group. A column that follows from
the grouping ones, such as a square or an age band, is as alike there, and so is no evidence.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from re import Pattern

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.table.columns import headings
from sosie.table.columns.balance import find_panel
from sosie.table.columns.fillers import without_fillers
from sosie.table.columns.form import Reading
from sosie.table.columns.identifiers import CODE, mostly, sample_labels
from sosie.table.columns.schema import Kind
from sosie.table.columns.traits import MAX_PAIRS, Comparison, Likeness, Pairs, Traits

SAMPLE_ROWS = 8_000
"""A longer table is searched on about so many rows: all those of some values of the anchor."""
MAX_ANCHORS = 24
MAX_GROUPING = 4
LEAST_GROUPS = 12
_STEADY = 0.9
_BITS = 6.0
"""One person's rows agree 2**6 times as often as near misses do."""
_CERTAIN = 12
"""So many ties expected, and none found, is a chance of 6 in a million."""
_MOST_VISITS = 50
_NAMED = 4


@dataclass(frozen=True, eq=False)
class Histories:
    """Which rows are one person. `first` gives, for each row, the first row of its person.

    `key` names the column that numbers the people, if there is one. `columns` are those that
    tell people apart, the finest first, and `wave` is the one that tells a person's rows apart.
    """

    first: Ints = field(repr=False)
    key: str | None
    columns: tuple[str, ...]
    wave: str | None

    @property
    def shown_by(self) -> tuple[str, ...]:
        """The few columns to name in a message."""
        return (self.key,) if self.key else self.columns[:_NAMED]


def are_many(repeats: int, rows: int) -> bool:
    """Whether so many rows are not a person's first that they cannot just be dropped."""
    return 10 * repeats >= rows


def too_many_repeats(first: Ints) -> bool:
    return are_many(int(np.count_nonzero(first != np.arange(len(first)))), len(first))


def find_histories(
    traits: Traits, not_persons: Collection[str], anchor: str | None = None
) -> Histories | None:
    """None unless a tenth of the rows repeat somebody, or if the user said that they do not.

    With an `anchor`, the rows are a sample that holds all or none of the rows of each value.
    """
    readings = traits.readings
    if anchor is None:
        places = choose_anchors(traits, repeating=True)
        tried = chain(
            *(_groupings(traits, j) for j in places), _runs(traits), _stretches(traits, places)
        )
    else:
        tried = chain(_groupings(traits, [r.column.name for r in readings].index(anchor)))
    for groups in _of_people(tried):
        if too_many_repeats((found := groups.histories()).first):
            return None if groups.are_denied(not_persons) else found
    if panel := find_panel(traits):
        names = tuple(readings[j].column.name for j in (*panel.steady, panel.wave))
        if not any(name in not_persons for name in names):
            return Histories(panel.first, None, names[:-1], names[-1])
    return None


def _of_people(tried: Iterator["_Groups"]) -> Iterator["_Groups"]:
    """The groupings whose groups are people, those with the better evidence first."""
    weaker = []
    for groups in tried:
        if groups.are_people():
            yield groups
        elif groups.share_sex_and_a_level():
            weaker.append(groups)
    yield from weaker


def choose_anchors(traits: Traits, *, repeating: bool, most: int = MAX_ANCHORS) -> list[int]:
    """The columns to group by first: codes, and then the others, each from the finest down."""
    rows, found = traits.shuffled[:SAMPLE_ROWS], []
    for j, reading in enumerate(traits.readings):
        if j in traits.weights:
            continue
        values = reading.values[rows]
        counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
        # A sample holds both rows of a pair less often than the table does.
        repeats = (counts.sum() - len(counts)) * len(reading.values) // len(rows)
        if len(counts) >= LEAST_GROUPS and (not repeating or are_many(2 * repeats, len(rows))):
            found.append((-len(counts), j, _is_code(traits, j)))
    codes = [j for _, j, is_code in sorted(found) if is_code][: most // 2]
    return [*codes, *(j for _, j, _ in sorted(found) if j not in codes)][:most]


def sampled_share(rows: int, values: int, wanted: int, most: int) -> float:
    """The share of an anchor's values to take, so as to have enough of them and of their rows."""
    return min(1.0, max(wanted / rows, min(4 * LEAST_GROUPS / values, most / rows)))


def _is_code(traits: Traits, j: int) -> bool:
    column, values = traits.readings[j].column, traits.readings[j].values
    if j in traits.ages:
        return False
    if column.is_label:
        return mostly(sample_labels(column), CODE)
    heading = headings.words(column.name)
    measured = headings.QUANTITY.search(heading) or headings.WAVE.search(heading)
    if column.kind is not Kind.WHOLE or measured:
        return False
    values = values[traits.shuffled[: 10 * SAMPLE_ROWS]]
    held, counts = np.unique(values[values > 0], return_counts=True)
    if len(held) < LEAST_GROUPS:
        return False
    # A measurement has few rows at its ends and many in its middle.
    thirds = [part.mean() for part in np.array_split(counts, 3)]
    packed = 2 * len(held) > held[-1] - held[0] and max(thirds) < 2 * min(thirds)
    one_length = held[0] >= 1000 and len(f"{held[0]:.0f}") == len(f"{held[-1]:.0f}")
    return bool(packed or one_length or j == 0 or np.mean(counts == counts.max()) > 0.5)


def _groupings(traits: Traits, anchor: int) -> Iterator["_Groups"]:
    values = _without_commonest(traits.readings[anchor].values)
    rows = traits.shuffled[~np.isnan(values[traits.shuffled])]
    if len(rows) > SAMPLE_ROWS:
        held = np.unique(values[rows[: 10 * SAMPLE_ROWS]])
        share = sampled_share(len(rows), len(held), SAMPLE_ROWS, 10 * SAMPLE_ROWS)
        mixed = (values[rows] + 0.0).view(np.uint64)
        for _ in range(2):
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        rows = rows[mixed / 2.0**64 < share]
    groups: _Groups | None = _group(traits, rows, (anchor,), 0.0)
    while groups and groups.are_enough():
        yield groups
        groups = groups.refined()


def _without_commonest(values: Floats) -> Floats:
    """A value that far more rows hold than any other, such as an income of 0, is nobody's."""
    held, counts = np.unique(values[:: 1 + len(values) // SAMPLE_ROWS], return_counts=True)
    counts[np.isnan(held)] = 0
    if len(held) < 2 or counts.max() < max(5 * np.sort(counts)[-2], counts.sum() / 20):
        return values
    return np.where(values == held[counts.argmax()], np.nan, values)


def _group(traits: Traits, rows: Ints, by: tuple[int, ...], bits: float) -> "_Groups":
    """Neighbouring groups differ in the anchor, `by[0]`, and if possible in nothing else."""
    keys = np.nan_to_num(np.stack([traits.readings[j].values[rows] for j in by]), nan=np.inf)
    order = np.lexsort(keys)
    starts = np.r_[True, (keys[:, order[1:]] != keys[:, order[:-1]]).any(axis=0)]
    return _Groups(traits, rows[order], np.cumsum(starts[: len(rows)]) - 1, by, bits)


def _runs(traits: Traits) -> Iterator["_Groups"]:
    """In a table sorted by person, a wave or an age counts up and then starts again."""
    for j, reading in enumerate(traits.readings):
        if not reading.column.is_label:
            run = _number_runs(reading, SAMPLE_ROWS)
            groups = _Groups(traits, np.arange(len(run)), run, (), 0.0, j)
            if groups.are_enough() and 3 * len(groups.sizes) <= 2 * len(run):
                yield groups


def _stretches(traits: Traits, anchors: Sequence[int]) -> Iterator["_Groups"]:
    """In a table sorted by person, a fine column stays the same for some rows and then jumps."""
    for j in anchors:
        stretch = _number_stretches(traits.readings[j].values[:SAMPLE_ROWS])
        groups = _Groups(traits, np.arange(len(stretch)), stretch, (j,), 0.0, in_stretches=True)
        if groups.are_enough() and 3 * len(groups.sizes) <= 2 * len(stretch):
            yield groups


def _number_stretches(values: Floats) -> Ints:
    return np.cumsum(np.r_[False, values[1:] != values[:-1]])


def _number_runs(counter: Reading, rows: int | None = None) -> Ints:
    """A wave starts from its least value, and may skip. Any other counter goes up by one."""
    values = counter.values[:rows]
    steps, head = np.diff(values), counter.values[:SAMPLE_ROWS]
    starts = head[np.r_[True, ~(np.diff(head) > 0)]]
    restarts = np.mean(starts == np.fmin.reduce(head)) >= 0.5
    goes_on = steps > 0 if restarts and _is_named(counter, headings.WAVE) else abs(steps - 1) < 1e-4
    return np.cumsum(np.r_[False, ~goes_on])


def _is_named(reading: Reading, *patterns: Pattern[str]) -> bool:
    heading = headings.words(reading.column.name)
    return any(pattern.search(heading) for pattern in patterns)


@dataclass(frozen=True, eq=False, repr=False)
class _Groups:
    """Row `rows[i]` is in `group[i]`, which never falls. The rows of a group agree on the columns
    `by`, with `bits` of surprise; or else they are a run in which column `counter` rises.
    `in_stretches`, they also stand next to each other."""

    traits: Traits
    rows: Ints
    group: Ints
    by: tuple[int, ...]
    bits: float
    counter: int | None = None
    in_stretches: bool = False

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.group)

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
    def near(self) -> Comparison:
        one = self._paired[0]
        following = (self.group[one] + 1) % len(self.sizes)
        other = (np.cumsum(self.sizes) - self.sizes)[following] + one % self.sizes[following]
        return self.traits.compare((self.rows[one], self.rows[other]))

    @cached_property
    def steady(self) -> Bools:
        """The columns that stay the same within groups, although they vary between strangers."""
        unequal = 1 - self.traits.strangers.equal
        telling = self.within.known * unequal >= FEW_PEOPLE
        return np.asarray(telling & (1 - self.within.equal <= (1 - _STEADY) * unequal))

    @cached_property
    def rough(self) -> Bools:
        """The other columns in which near misses differ nearly as strangers do."""
        rough = self.near.apart >= 0.5 * self.traits.strangers.apart
        rough &= self.near.known * (1 - self.near.equal) >= FEW_PEOPLE
        signs = np.nan_to_num(np.sign(self.traits.strangers.steps))
        for j in self.by[1:]:
            rough &= np.abs(signs @ signs[j]) < 0.8 * np.abs(signs) @ np.abs(signs[j])
        rough[[*self.by, *self.traits.weights]] = False
        return np.asarray(rough)

    @cached_property
    def surprise(self) -> float:
        """In bits, how much more often a group's rows agree than near misses."""
        evidence, floor = self.steady & self.rough, 0.5 / np.count_nonzero(self.sizes > 1)
        others = (pairs.agree_on(evidence) for pairs in (self.near, self.traits.strangers))
        chance = max(*others, min(floor, 2**-_BITS))
        return self.bits - float(np.log2(chance))

    @cached_property
    def times(self) -> list[int]:
        """The columns of dates or named like a time, in which a group's rows differ."""
        varying = (self.within.equal <= 0.1) & (self.within.known >= FEW_PEOPLE)
        return [j for j in np.flatnonzero(varying).tolist() if self._is_time(j)]

    def _is_time(self, j: int) -> bool:
        reading = self.traits.readings[j]
        if j in self.traits.ages or reading.column.kind is Kind.DATE:
            return j not in self.traits.ages
        counts = j in self.waves or not _is_named(reading, headings.DURATION)
        return counts and _is_named(reading, headings.WAVE)

    @cached_property
    def waves(self) -> list[int]:
        """The columns in which a group's rows are equal far less often than chance has it."""
        chance = np.minimum(self.traits.strangers.equal, self.near.equal)
        avoided = (self.within.known * chance >= _CERTAIN) & (self.within.equal <= chance / 8)
        return [j for j in np.flatnonzero(avoided).tolist() if j not in self.traits.sexes]

    @cached_property
    def likeness(self) -> Likeness:
        """An age that differs does not count against one person if it keeps pace with time."""
        likeness, steps = self.traits.likeness(self.pairs), self.within.steps
        for age in self.traits.ages if not likeness.allows else ():
            for time in {*self.times, *self.waves}:
                moves = np.sign(steps[age] * steps[time])
                if np.sum(moves > 0) >= max(FEW_PEOPLE, 19 * np.sum(moves < 0)):
                    return replace(likeness, age=None)
        return likeness

    @cached_property
    def has_key(self) -> bool:
        return len(self.by) == 1 and not self.in_stretches and _is_code(self.traits, self.by[0])

    def are_enough(self) -> bool:
        repeats = len(self.rows) - len(self.sizes)
        return are_many(repeats, len(self.rows)) and int(np.sum(self.sizes > 1)) >= LEAST_GROUPS

    def refined(self) -> "_Groups | None":
        """Split by the column that agrees most beyond chance, where people share a group."""
        seen, known = self.within.equal, np.maximum(self.within.known, 1)
        chance = np.maximum(np.maximum(self.near.equal, self.traits.strangers.equal), 1 / known)
        for j in np.flatnonzero(seen > chance).tolist():
            # An age at a fixed date is one less for those who were born a year later.
            steps = self.near.steps[j][~np.isnan(self.near.steps[j])]
            commonest = np.unique(steps, return_counts=True)[1].max(initial=0)
            chance[j] = max(chance[j], commonest / max(len(steps), 1))
        beyond = (seen - chance >= 0.15 * (1 - chance)) | (seen >= 2 * chance)
        beyond &= (seen - chance) * known >= 5 * np.sqrt(known * chance * (1 - chance)) + FEW_PEOPLE
        beyond &= self.rough & ~self.steady
        if len(self.by) == MAX_GROUPING or not beyond.any():
            return None
        bits = np.log2(np.maximum(seen / chance, 1))
        j = int(np.argmax(beyond * seen * bits))
        return _group(self.traits, self.rows, (*self.by, j), self.bits + float(bits[j]))

    def are_people(self) -> bool:
        return self.likeness.allows and self._look_like_people() and not self.are_matched_sets()

    def share_sex_and_a_level(self) -> bool:
        """One fine column and a sex agree beyond chance, and a measure changes little in time."""
        return (
            any(j in self.traits.sexes for j in self.by[1:])
            and bool(self.times)
            and self._are_short()
            and self._keep_a_level()
            and self.likeness.allows
            and not self._follow(*_SHARED, headings.MATCHED)
        )

    def _are_short(self) -> bool:
        return bool(np.median(self.sizes[self.group]) <= _MOST_VISITS)

    def _keep_a_level(self) -> bool:
        """Whether a measure that is seldom the same twice lies far closer within the groups."""
        closer = self.rough & (self.within.apart <= 0.5 * self.near.apart)
        return bool((closer & (self.within.equal <= 0.1)).any())

    def _look_like_people(self) -> bool:
        evidence, timed = int(np.sum(self.steady & self.rough)), set(self.waves) & set(self.times)
        if self.in_stretches:
            # Sex or age must change between stretches, or the table is merely sorted by it.
            is_own = any((self.steady & self.rough)[[*self.traits.sexes, *self.traits.ages]])
            changes = bool(self.times) or self._keep_a_level()
            return (
                is_own
                and changes
                and self._are_short()
                and not self._follow(*_SHARED, headings.MATCHED)
            )
        if self.counter is not None:
            in_waves = self.counter in timed and self._are_alike(0.85)
            return not self._follow(*_SHARED) and (evidence >= 2 or in_waves)
        if self.likeness.confirms and self.likeness.sex is not None:
            keyed = self.has_key and not self._follow(headings.MATCHED)
            return keyed or self.surprise >= (2 if self.waves else _BITS)
        if self._follow(*_PLACES) or (self._follow(*_SHARED, headings.MATCHED) and not timed):
            return False
        if self._counted and (self.has_key or self.surprise >= 2):
            return True
        traits = {*self.traits.sexes, *self.traits.ages}
        personal = any(self.steady[j] and j not in self.by for j in traits)
        size = np.median(self.sizes[self.group])
        if self.has_key and (self.times or personal) and self._are_short():
            return evidence >= 2 or (bool(self.times) and self._are_alike(0.6))
        # With no sign of a person, the columns may describe a place or a price that a few share.
        hinted = self.has_key or self.likeness.confirms
        compact = size <= FEW_PEOPLE and self.steady.mean() >= (0.6 if size > 1 or hinted else 0.9)
        own = (self.times or compact) and (hinted or not self._are_lookups())
        told = personal or timed or own
        return bool(told) and self.surprise >= _BITS and evidence >= 2

    def _are_lookups(self) -> bool:
        """The steady columns merely determine each other, in groups of any size."""
        coarse = set(np.flatnonzero(self.steady & self.rough).tolist()).difference(self._same)
        counts = np.bincount(self.sizes[self.sizes > 1])
        return len(coarse) < 2 and bool(counts.max() < 0.8 * counts.sum())

    def _are_alike(self, ratio: float) -> bool:
        """Whether some column lies closer within groups than between them, by this ratio."""
        closer = self.rough & (self.within.apart <= ratio * self.near.apart)
        return any(j != self.counter for j in np.flatnonzero(closer))

    @cached_property
    def _counted(self) -> bool:
        """Two rows that always differ in a flag may be a couple, or a case and a control."""
        return any(j in self.times or self.traits.strangers.equal[j] < 0.4 for j in self.waves)

    def are_matched_sets(self) -> bool:
        """Each group has one case, and nothing in it counts time."""
        readings, repeated = self.traits.readings, self.sizes > 1
        if self._counted:
            return False
        if any(names_other_rows(readings, j) for j in self._same):
            return True
        named = self._follow(headings.MATCHED)
        flags = (self.traits.strangers.equal >= 0.4) & (self.within.equal < 0.9)
        for j in np.flatnonzero(flags).tolist():
            values = readings[j].values[self.rows]
            held, counts = np.unique(values, return_counts=True)
            cases = np.bincount(self.group, values == held[counts.argmin()])[repeated]
            if len(held) == 2 and np.mean(cases == 1) >= 0.95:
                larger = np.median(self.sizes[repeated]) > 2 and not self.times
                if larger or named or _is_named(readings[j], headings.MATCHED):
                    return True
        return False

    @cached_property
    def _same(self) -> list[int]:
        """The columns that group the rows as these groups do, or nearly."""
        return [
            j
            for j in np.flatnonzero(self.steady).tolist()
            if self.by == (j,)
            or 2 * len(np.unique(self.traits.readings[j].values[self.rows])) > len(self.sizes)
        ]

    def _follow(self, *patterns: Pattern[str]) -> bool:
        return any(_is_named(self.traits.readings[j], *patterns) for j in self._same)

    def are_denied(self, not_persons: Collection[str]) -> bool:
        """That a household is no person says nothing about the people who repeat within it."""
        readings = self.traits.readings
        return any(
            readings[j].column.name in not_persons
            and (j in self._same or j in self._telling or not _is_named(readings[j], *_SHARED))
            for j in {*self._telling, *np.flatnonzero(self.steady).tolist()}
        )

    @cached_property
    def _telling(self) -> list[int]:
        """The grouping columns and the steady ones, the finest first."""
        readings, steady = self.traits.readings, np.flatnonzero(self.steady).tolist()
        every = {*self.by, *steady}
        own = {j for j in every if not _is_named(readings[j], *_SHARED)} or every
        counters = [] if self.counter is None else [self.counter]
        return sorted({*counters, *own}, key=lambda j: self.traits.strangers.equal[j])

    def histories(self) -> Histories:
        """The people of the whole table."""
        readings = self.traits.readings
        names = [reading.column.name for reading in readings]
        if self.counter is not None:
            keys = [_number_runs(readings[self.counter]).astype(np.float64)]
        elif self.in_stretches:
            keys = [_number_stretches(readings[self.by[0]].values).astype(np.float64)]
        elif self.has_key:
            keys = [without_fillers(readings[self.by[0]].column, readings[self.by[0]].values)]
        else:
            # A value that is recorded at the first visit alone must not split a person.
            whole = self.within.known >= 0.98 * len(self._paired[0])
            others = {*self.by, *np.flatnonzero(self.steady & whole).tolist()}
            keys = [_without_commonest(readings[self.by[0]].values)]
            keys += [np.nan_to_num(readings[j].values, nan=np.inf) for j in others]
        counters = [] if self.counter is None else [self.counter]
        waves = [*counters, *(j for j in self.waves if j in self.times), *self.waves, *self.times]
        return Histories(
            _first_of_equals(keys),
            names[self.by[0]] if self.has_key else None,
            tuple(names[j] for j in self._telling),
            names[waves[0]] if waves else None,
        )


_PLACES = (headings.DESCRIPTION, headings.PLACE)
_SHARED = (headings.GROUP, *_PLACES)


def _first_of_equals(keys: Sequence[Floats]) -> Ints:
    """For each row, the first that equals it in every key. A missing value equals nothing."""
    order = np.lexsort(keys)
    starts = np.r_[True, np.any([key[order[1:]] != key[order[:-1]] for key in keys], axis=0)]
    first = np.empty_like(order)
    first[order] = order[starts][np.cumsum(starts) - 1]
    return first


def names_other_rows(readings: Sequence[Reading], j: int) -> bool:
    """Whether the column holds the number of one row of each group, such as the case of a set."""
    own = readings[j]
    if own.column.kind is not Kind.WHOLE:
        return False
    for other in readings:
        if other.column.kind is Kind.WHOLE and other is not own:
            itself = own.values == other.values
            if 0.02 < itself.mean() < 0.9 and len(np.unique(other.values)) == len(other.values):
                # Where the first wave comes first, its rows' numbers are also its people's.
                return bool(np.mean(other.values <= own.values[itself].max()) > 1.5 * itself.mean())
    return False


def are_strangers(traits: Traits, j: int) -> bool:
    """Whether the rows that share a number are a matched set, or the same line of many families."""
    for groups in _groupings(traits, j):
        if groups.are_matched_sets():
            return True
        likeness, readings = groups.likeness, traits.readings
        timed = set(groups.waves) & set(groups.times)
        if not likeness.refutes or np.sum(groups.steady) > 1 or timed:
            return False
        values = np.nan_to_num(readings[j].values)
        # Ages also differ between a person's visits, so they need families finer than the lines.
        least = LEAST_GROUPS if replace(likeness, age=None).refutes else len(groups.sizes)
        return any(
            least < len(np.unique(family.values)) < 0.9 * len(values)
            and not too_many_repeats(_first_of_equals([values, family.values]))
            for f, family in enumerate(readings)
            if f != j and _is_code(traits, f)
        )
    return False
