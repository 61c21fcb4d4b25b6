"""The usefulness verdict on profiles, whose summaries are no columns of the user's."""

from dataclasses import replace

from sosie.fidelity.faults import Damage, Fault, lower_k
from sosie.table.linked.profiles import Profiles, with_counts


def about_histories(faults: list[Fault], real: Profiles, k: int | None) -> list[Fault]:
    """No rule and no `--keep` can name a summary, and none ties two summaries of one column."""
    own, kept = set(with_counts(real.study, 0).names), []
    for fault in faults:
        if own.issuperset(fault.columns):
            kept.append(fault)
        elif (
            fault.kind is not Damage.RELATION_BROKEN
            or len(set(map(real.behind, fault.columns))) > 1
        ):
            kept.append(replace(fault, remedy=lower_k(k), keep=None))
    return kept
