"""The second verdict: whether a synthetic table is as true as a fresh sample of its size."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sosie.fidelity.column_faults import column_faults
from sosie.fidelity.detection import sample
from sosie.fidelity.display_bins import unticked
from sosie.fidelity.effects import Effects, wrong_effects
from sosie.fidelity.faults import Damage, Fault, Grade, lower_k, worst
from sosie.fidelity.frequencies import tally
from sosie.fidelity.kept import KeptModel, as_given, judge_model
from sosie.fidelity.relations import broken_rules, broken_ties, changed_tables
from sosie.fidelity.summaries import about_histories
from sosie.phrases import listed
from sosie.rules import Rule
from sosie.stats.formulas import Formula
from sosie.stats.trial import Trial, find_trial
from sosie.table.columns.schema import Table

LEAST_ROWS = 30
PAIR_ROWS = (1_500, 15_000)
PAIR_CELLS = 300_000
MOST_PAIRED = 400
MOST_PAIR_FAULTS = 50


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
        parts, names = [], self.columns
        if names:
            more = f", and {len(names) - 3} more" if len(names) > 3 else ""
            parts.append(f"faults in {listed(map(repr, names[:3]))}{more}")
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
    faults, trial = column_faults(real, made, k), find_trial(real, (*keep, *check))
    paired = _pair_faults(real, made, faults, k, steers, rules, trial)
    pairs, doubts = list(paired.faults), list(paired.doubts)
    if not real.is_flat:
        faults, pairs, doubts = (about_histories(f, real, k) for f in (faults, pairs, doubts))
    if made.rows < min(LEAST_ROWS, real.rows):
        text = "The table has too few rows to be judged."
        faults.append(Fault(Damage.TOO_FEW_ROWS, (), Grade.CHECK, text, "Ask for more rows."))
    models, named = [], []
    for i, formula in enumerate((*keep, *check)):
        # Another tool steered nothing, whatever `keep` says.
        remedy = None if steers and (i >= len(keep) or k is None) else lower_k(k)
        model, found = judge_model(formula, real, made, remedy, len(keep) + len(check))
        models.append(model)
        named += found
    faults = sorted([*named, *faults, *pairs[:MOST_PAIR_FAULTS]], key=lambda f: -f.verdict.rank)
    kept, checked = as_given(keep, models[: len(keep)]), as_given(check, models[len(keep) :])
    omitted = len(pairs[MOST_PAIR_FAULTS:])
    return Usefulness(
        worst(faults), tuple(faults), paired.error, omitted, kept, checked, tuple(doubts), trial
    )


def _pair_faults(
    real: Table,
    made: Table,
    in_columns: list[Fault],
    k: int | None,
    steers: bool,
    rules: Sequence[Rule],
    trial: Trial | None,
) -> Effects:
    """At most one for each pair. A column that is poor in itself would spoil all of its pairs."""
    spoilt = {name for f in in_columns if f.verdict is Grade.POOR for name in f.columns}
    spoilt |= unticked(made)
    found = [f for f in broken_rules(real, made, rules) if spoilt.isdisjoint(f.columns)]
    sound = [j for j, name in enumerate(real.names) if name not in spoilt][:MOST_PAIRED]
    rows = min(real.rows, made.rows, int(np.clip(PAIR_CELLS // max(len(sound), 1), *PAIR_ROWS)))
    changed: list[Fault] = []
    effects = Effects()
    if len(sound) > 1 and rows >= LEAST_ROWS:
        rng = np.random.default_rng(0)
        real, made = (sample(table, rows, rng).select(sound) for table in (real, made))
        tallies = [tally(real, made, j) for j in range(len(sound))]
        trial = trial.within(real.names) if trial else None
        effects = wrong_effects(real, made, tallies, trial, lower_k(k), steers)
        exclusions, changed = changed_tables(real, tallies, k)
        found += [*broken_ties(real, made, is_ours=k is not None), *exclusions, *effects.faults]
    faults: list[Fault] = []
    explained: set[frozenset[str]] = set()
    for fault in (*sorted(found, key=lambda f: -f.verdict.rank), *changed):
        if frozenset(fault.columns) not in explained:
            faults.append(fault)
            explained |= {frozenset((a, b)) for a in fault.columns for b in fault.columns}
    faults.sort(key=lambda f: -f.verdict.rank)
    doubts = (doubt for doubt in effects.doubts if frozenset(doubt.columns) not in explained)
    return replace(effects, faults=tuple(faults), doubts=tuple(doubts))
