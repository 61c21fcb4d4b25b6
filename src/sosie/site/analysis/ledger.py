"""Flag a result that, set beside earlier ones, would tell about a few people."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product

import numpy as np
from scipy import sparse

from sosie.disclosure.differencing import Grouping, follows_but_for_few, isolating_sums, remainders
from sosie.site.analysis.subjects import Subjects

MAX_FINDINGS = 5
_ADVICE = "Reject it, or ask for groups that differ by more people."

Earlier = Mapping[str, Subjects]


@dataclass(frozen=True)
class Finding:
    """What could be worked out together with the earlier `requests`, and what to do."""

    requests: list[str]
    text: str


Search = Callable[[Subjects, Earlier], list[Finding]]


def compare_pairs(new: Subjects, earlier: Earlier) -> list[Finding]:
    """The quick part of `consult_ledger`."""
    return list(islice(_differences(*_among_everyone(new, earlier)), MAX_FINDINGS))


def consult_ledger(new: Subjects, earlier: Earlier) -> list[Finding]:
    """The first kind of fault that is found, with up to five cases of it."""
    new, earlier = _among_everyone(new, earlier)
    for found in _searches(new, earlier):
        if findings := list(islice(found, MAX_FINDINGS)):
            return findings
    return []


def _searches(new: Subjects, earlier: Earlier) -> Iterator[Iterator[Finding]]:
    yield _differences(new, earlier)
    yield _related_columns(new, earlier)
    yield _combinations(new, earlier)
    # A shared filter, such as one for the ill, may empty a difference of one person. It is flagged
    # all the same, or the flag would tell whether that person is ill.
    for column in sorted(new.passes.keys() | new.splits):
        sharing = {n: old.without(column) for n, old in earlier.items() if _share(new, old, column)}
        aside = f", once {column} is set aside"
        yield _differences(new.without(column), sharing, aside)
        yield _combinations(new.without(column), sharing, aside)


def _share(new: Subjects, old: Subjects, column: str) -> bool:
    """Whether both have the same filter on the column, or one has a filter and the other splits."""
    if column in new.passes and column in old.passes:
        differs = (old.passes[column] != new.passes[column]) & (old.groupings[0].cell >= 0)
        return not np.any(differs & (new.groupings[0].cell >= 0))
    return any(column in a.passes and column in b.splits for a, b in ((new, old), (old, new)))


def _among_everyone(new: Subjects, earlier: Earlier) -> tuple[Subjects, Earlier]:
    tables = {id(each.keys): each.keys for each in (new, *earlier.values())}
    if len(tables) == 1:
        return new, earlier
    everyone = np.unique(np.concatenate(list(tables.values())))
    places = {table: np.searchsorted(everyone, keys) for table, keys in tables.items()}
    placed = {name: old.placed(places[id(old.keys)], everyone) for name, old in earlier.items()}
    return new.placed(places[id(new.keys)], everyone), placed


def _differences(new: Subjects, earlier: Earlier, aside: str = "") -> Iterator[Finding]:
    for name, old in earlier.items():
        if how := next(_close_groups(new, old), None):
            shared = new.summed if new.summed == old.summed else ""
            what = f"the {shared} of those people" if shared else "which groups those people are in"
            text = f"{how}{aside}. Subtracting one from the other would estimate {what}. {_ADVICE}"
            yield Finding([name], text)


def _close_groups(new: Subjects, old: Subjects) -> Iterator[str]:
    for ours, theirs, besides in _comparable(new, old):
        for one, other in ((ours, theirs), (theirs, ours)):
            left = remainders(one, other)
            close = left.matched & (left.people > 0) & ((left.people < new.floor) | left.suppressed)
            if not close.any():
                continue
            group = int(np.flatnonzero(close)[left.people[close].argmin()])
            owner, here, there = (
                (new, "this", "the other") if one is ours else (old, "the other", "this one")
            )
            by = "one or two people" if left.people[group] <= 2 else "a few people"
            by = "a suppressed cell" if left.suppressed[group] else by
            named = _name(owner, one, group)
            yield (
                f"In {here} result, {named} differs by {by}{besides} from a group, or a sum of "
                f"groups, in {there}"
            )


def _comparable(new: Subjects, old: Subjects) -> Iterator[tuple[Grouping, Grouping, str]]:
    for ours, theirs in product(new.counted, old.counted):
        yield ours, theirs, ""
    if new.summed and new.summed == old.summed:
        for usual, ours, theirs in product(sorted(new.usual & old.usual), new.cells, old.cells):
            besides = f" (besides those whose {new.summed} is {usual:g})"
            yield ours.among(new.values != usual), theirs.among(old.values != usual), besides


def _name(owner: Subjects, grouping: Grouping, group: int) -> str:
    if group == len(grouping.shown):
        return "the whole group"
    return owner.names[group] if len(owner.names) == len(grouping.shown) else "a category"


def _related_columns(new: Subjects, earlier: Earlier) -> Iterator[Finding]:
    """Another version of a column counts as another column."""
    if not new.summed:
        return
    others = {
        name: old
        for name, old in earlier.items()
        if old.summed and not np.array_equal(old.values, new.values, equal_nan=True)
    }
    for cells in new.cells:
        # For each group, one request for each column whose total over that group is known.
        known: dict[int, dict[int, str]] = {}
        for name, old in others.items():
            column = hash(old.values.tobytes())
            for group in _covered_groups(cells, old, new.floor):
                known.setdefault(group, {}).setdefault(column, name)
        for group, by_column in known.items():
            every = list(by_column.values())
            for names in [[name] for name in every] + [every] * (len(every) > 1):
                columns = np.array([others[name].values for name in names])
                if follows_but_for_few(new.values, columns, cells.members(group), new.floor - 1):
                    yield _related(new, _name(new, cells, group), names, earlier)
                    return


def _covered_groups(cells: Grouping, old: Subjects, floor: int) -> Iterator[int]:
    """The groups that are a sum of the old ones, or a part of such a sum."""
    for theirs in old.cells:
        left = remainders(cells, theirs)
        yield from np.flatnonzero(left.matched & (left.people < floor)).tolist()
        back = remainders(theirs, cells)
        for wider in np.flatnonzero(back.matched & (back.people < floor)).tolist():
            parts = np.unique(cells.cell[theirs.members(wider)]).tolist()
            yield from (part for part in parts if part >= 0 and cells.shown[part])


def _related(new: Subjects, group: str, names: list[str], earlier: Earlier) -> Finding:
    columns = (earlier[name].summed for name in names)
    sources = " and ".join("its other version" if c == new.summed else c for c in columns)
    return Finding(
        names,
        f"For {group}, {new.summed} follows from {sources}, but for a few people at most. "
        "Subtracting the results would estimate what sets those few apart, such as a bonus or a "
        "correction. Reject it, or ask for a group in which more people differ.",
    )


def _combinations(new: Subjects, earlier: Earlier, aside: str = "") -> Iterator[Finding]:
    for ours, theirs, what in _spans(new, earlier):
        used = isolating_sums(ours, sparse.vstack([*theirs.values()], format="csr"), new.floor - 1)
        if len(used):
            owners = np.repeat(list(theirs), [sums.shape[0] for sums in theirs.values()])
            yield Finding(
                list(dict.fromkeys(owners[np.sort(used)].tolist())),
                "Adding and subtracting the figures of these results leaves only a few people"
                f"{aside}, and would estimate {what}. {_ADVICE}",
            )
            return


def _spans(
    new: Subjects, earlier: Earlier
) -> Iterator[tuple[sparse.csr_array, dict[str, sparse.csr_array], str]]:
    """The new and the earlier sums of one thing: of the same column, and then of people."""
    if same := {n: old.totals for n, old in earlier.items() if old.summed == new.summed != ""}:
        what = f"their {new.summed}"
        yield new.totals, same, what
        for usual in sorted(new.usual):
            hiding = sparse.diags_array(1.0 * (new.values != usual), format="csr")
            yield new.totals @ hiding, {n: sums @ hiding for n, sums in same.items()}, what
    if earlier:
        yield new.counts, {n: old.counts for n, old in earlier.items()}, "which groups they are in"
