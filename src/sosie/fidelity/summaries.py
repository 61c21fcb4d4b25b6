"""The usefulness verdict on profiles, whose summaries are no columns of the user's."""

from dataclasses import replace

from sosie.fidelity.faults import Damage, Fault, lower_k
from sosie.table import Table
from sosie.table.linked.profiles import Derived, with_counts


def about_histories(faults: list[Fault], real: Table, k: int | None) -> list[Fault]:
    """The gravest fault in each of the user's columns, or each set of them.

    No rule and no `--keep` can name a summary, and none ties two summaries of one column.
    An analysis can name a count of rows, but no user can round, clip or correct one.
    """
    own = set(with_counts(real.study, 0).names)
    found: dict[tuple[frozenset[str], bool], Fault] = {}
    for fault in sorted(faults, key=lambda fault: -fault.verdict.rank):
        behind = [*map(real.behind, fault.columns)]
        names = tuple(dict.fromkeys(b or n for b, n in zip(behind, fault.columns, strict=True)))
        said = replace(fault, columns=names, text=fault.text[0].upper() + fault.text[1:])
        if not (own.issuperset(fault.columns) and (fault.keep or all(behind))):
            if fault.kind is Damage.RELATION_BROKEN and len(set(behind)) == 1:
                continue
            said = replace(said, remedy=lower_k(k), keep=None)
        found.setdefault((frozenset(names), fault.kind is Damage.MISSING_CHANGED), said)
    return [*found.values()]


def whether_missing(name: str) -> str:
    """A summary is missing for a person who has no value at all."""
    if isinstance(name, Derived):
        return f"whether a person has any {name.what}"
    return f"whether {name!r} is missing"
