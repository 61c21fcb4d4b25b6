"""The usefulness verdict on profiles, whose summaries are no columns of the user's."""

from dataclasses import replace

from sosie.fidelity.faults import Damage, Fault, lower_k
from sosie.table.linked.profiles import Profiles, with_counts


def about_histories(faults: list[Fault], real: Profiles, k: int | None) -> list[Fault]:
    """No rule and no `--keep` can name a summary, and none ties two summaries of one column.

    An analysis can name a count of rows, but no user can round, clip or correct one.
    """
    own, kept = set(with_counts(real.study, 0).names), []
    for fault in faults:
        if own.issuperset(fault.columns) and (fault.keep or all(map(real.behind, fault.columns))):
            kept.append(fault)
        elif (
            fault.kind is not Damage.RELATION_BROKEN
            or len(set(map(real.behind, fault.columns))) > 1
        ):
            kept.append(replace(fault, remedy=lower_k(k), keep=None))
    return kept
