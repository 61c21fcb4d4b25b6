"""The second verdict: whether a synthetic table is as true as a fresh sample of its size."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sosie.fidelity.column_faults import column_faults
from sosie.fidelity.display_bins import unticked
from sosie.fidelity.effects import Effects, wrong_effects
from sosie.fidelity.faults import Damage, Fault, Grade, lower_k, worst
from sosie.fidelity.frequencies import frequencies
from sosie.fidelity.kept import KeptModel, as_given, judge_model
from sosie.fidelity.relations import broken_rules, broken_ties, changed_tables
from sosie.fidelity.samples import LEAST_ROWS, affordable, sample
from sosie.phrases import quoted
from sosie.rules import Rule
from sosie.stats.formulas import Formula
from sosie.stats.trial import Trial, find_trial
from sosie.table.columns.schema import Table
from sosie.table.linked.profiles import with_counts

MOST_PAIRED = 400
"""The columns that are compared in pairs, whose time grows with the square of this."""
MOST_PAIR_FAULTS = 50
"""The faults of pairs that are listed. Nobody would read more, so the rest are counted."""


@dataclass(frozen=True)
class Usefulness:
    """The verdict is that of the worst of the `faults`, which come worst first.

    `error` is the mean difference between real and synthetic effects of one column on another,
    in real standard errors; a fresh sample gives about 1.1. It is None without clear effects.
    `omitted` counts the further pairs of columns with a fault. `kept` and `checked` are the models
    that the user named. `doubts` are effects that are far off, but not beyond chance in a search
    through so many; they do not bear on the verdict. `trial` names the arm and the endpoints.
    """

    verdict: Grade
    faults: tuple[Fault, ...]
    error: float | None
    omitted: int = 0
    kept: tuple[KeptModel, ...] = ()
    checked: tuple[KeptModel, ...] = ()
    doubts: tuple[Fault, ...] = ()
    trial: Trial | None = field(default=None, repr=False, compare=False)

    @property
    def columns(self) -> tuple[str, ...]:
        """Those with a fault."""
        return tuple(dict.fromkeys(name for fault in self.faults for name in fault.columns))

    def __str__(self) -> str:
        """A phrase for a sentence, such as "check (faults in 'age'; effects off by ...)"."""
        parts = [f"faults in {quoted(self.columns, most=3)}"] if self.columns else []
        if self.error is not None:
            parts.append(f"effects off by {self.error:.1f} standard errors")
        return f"{self.verdict} ({'; '.join(parts)})" if parts else str(self.verdict)


def judge_usefulness(
    real: Table,
    made: Table,
    *,
    k: int | None = None,
    steers: bool = True,
    rules: Sequence[Rule] = (),
    keep: Sequence[Formula] = (),
    check: Sequence[Formula] = (),
) -> Usefulness:
    """The same tables always get the same verdict.

    `k` and `steers` say which remedies the method offers. `rules` are those that it may have
    broken. It was steered towards the models in `keep`, and not towards those in `check`.
    """
    real = real.in_terms_of(made)
    faults, trial = column_faults(real, made, k is not None), find_trial(real, (*keep, *check))
    paired = _pair_faults(real, made, faults, k is not None, steers, rules, trial)
    pairs, doubts = list(paired.faults), list(paired.doubts)
    if not real.is_flat:
        faults, pairs, doubts = (_about_histories(f, real) for f in (faults, pairs, doubts))
    if made.rows < min(LEAST_ROWS, real.rows):
        text = "The table has too few rows to be judged."
        faults.append(Fault(Damage.TOO_FEW_ROWS, (), Grade.CHECK, text, "Ask for more rows."))
    models, named = [], []
    for i, formula in enumerate((*keep, *check)):
        model, found = judge_model(formula, real, made, len(keep) + len(check))
        models.append(model)
        # Another tool steered nothing, whatever `keep` says.
        could_be_kept = steers and (i >= len(keep) or k is None)
        named += found if could_be_kept else [replace(f, remedy="", keep=None) for f in found]
    faults = sorted([*named, *faults, *pairs[:MOST_PAIR_FAULTS]], key=lambda f: -f.verdict.rank)
    kept, checked = as_given(keep, models[: len(keep)]), as_given(check, models[len(keep) :])
    advised, doubted = (tuple(_advised(f, k) for f in each) for each in (faults, doubts))
    omitted = len(pairs[MOST_PAIR_FAULTS:])
    return Usefulness(worst(faults), advised, paired.error, omitted, kept, checked, doubted, trial)


def _advised(fault: Fault, k: int | None) -> Fault:
    """With the general remedy, if it has none or the table is another tool's, without `--keep`."""
    if fault.keep and k is None:
        return replace(fault, remedy=f"{lower_k(k)} With sosie's default method: {fault.remedy}")
    return replace(fault, remedy=fault.remedy or lower_k(k))


def _pair_faults(
    real: Table,
    made: Table,
    in_columns: list[Fault],
    is_ours: bool,
    steers: bool,
    rules: Sequence[Rule],
    trial: Trial | None,
) -> Effects:
    """At most one for each pair. A column that is poor in itself would spoil all of its pairs."""
    spoilt = {name for f in in_columns if f.verdict is Grade.POOR for name in f.columns}
    spoilt |= unticked(made)
    found = [f for f in broken_rules(real, made, rules) if spoilt.isdisjoint(f.columns)]
    sound = [j for j, name in enumerate(real.names) if name not in spoilt][:MOST_PAIRED]
    rows = min(real.rows, made.rows, affordable(len(sound)))
    changed: list[Fault] = []
    effects = Effects()
    if len(sound) > 1 and rows >= LEAST_ROWS:
        rng = np.random.default_rng(0)
        real, made = (sample(table, rows, rng).select(sound) for table in (real, made))
        counted = [frequencies(real, made, j) for j in range(len(sound))]
        trial = trial.within(real.names) if trial else None
        effects = wrong_effects(real, made, counted, trial, steers)
        # A cross-table without a remedy names a fault worst, so it comes after all the others.
        changed = [*changed_tables(real, counted)]
        found += [*broken_ties(real, made, is_ours), *(f for f in changed if f.remedy)]
        found += effects.faults
    faults: list[Fault] = []
    explained: set[frozenset[str]] = set()
    for fault in (*sorted(found, key=lambda f: -f.verdict.rank), *changed):
        if frozenset(fault.columns) not in explained:
            faults.append(fault)
            explained |= {frozenset((a, b)) for a in fault.columns for b in fault.columns}
    faults.sort(key=lambda f: -f.verdict.rank)
    doubts = (doubt for doubt in effects.doubts if frozenset(doubt.columns) not in explained)
    return replace(effects, faults=tuple(faults), doubts=tuple(doubts))


def _about_histories(faults: list[Fault], real: Table) -> list[Fault]:
    """In profiles: the gravest fault in each of the user's columns, or set of them.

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
            said = replace(said, remedy="", keep=None)
        found.setdefault((frozenset(names), fault.kind is Damage.MISSING_CHANGED), said)
    return [*found.values()]
