"""Draw one synthetic table for a value of k, and gather the evidence on its privacy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from sosie.attacks.counts import Count
from sosie.attacks.evidence import Evidence, population_of, search_release, without_controls
from sosie.attacks.findings import Judgement, Verdict
from sosie.attacks.game import Population
from sosie.attacks.searches.rare_labels import rare_labels_shown
from sosie.attacks.verdict import gravest, judge
from sosie.disclosure.floors import FLOORS
from sosie.fidelity.usefulness import Usefulness
from sosie.options import Context, Progress
from sosie.release.cross_validation import CrossValidation, is_enough
from sosie.release.shares import enriched
from sosie.synthesis.blocks import fit_whole
from sosie.synthesis.method import Method, Synthetic
from sosie.table import Table


def narrowing(context: Context) -> list[Context]:
    """These recipients, and then ever more trusted ones."""
    return list(Context)[list(Context).index(context) :]


@dataclass(repr=False)
class Auditor:
    """Draws one table for each k of a method, and never a second, which might pass by luck.

    `context` says when the evidence is clear enough.
    """

    population: Population
    rows: int
    context: Context
    usefulness: Callable[[Table, Table, Method], Usefulness]
    for_table: np.random.Generator
    for_audit: np.random.Generator
    progress: Progress
    _drawn: dict[int, "Attempt"] = field(default_factory=dict)

    @property
    def attempts(self) -> list["Attempt"]:
        """Those that were attacked, in the order of their k."""
        return [own for _, own in sorted(self._drawn.items()) if own.evidence]

    def drawn(self, method: Method) -> "Attempt":
        if method.k not in self._drawn:
            real, rng = self.population.people, self.for_table
            made = fit_whole(method, real, rng, self.progress).sample(self.rows, rng)
            self._drawn[method.k] = Attempt(self, method, made)
        return self._drawn[method.k]

    def attempt(self, method: Method, *, only_to_pass: bool = False) -> "Attempt":
        """With `only_to_pass`, the trials stop once a pass is out of sight. Otherwise they go on
        until the verdict is sure, and also a pass for narrower recipients if one is in sight."""
        attempt = self.drawn(method)
        folds, searches = attempt.prepared
        # No trial can clear a table in which the searches have found somebody.
        contexts = [
            context
            for context in ([self.context] if only_to_pass else narrowing(self.context))
            if judge(searches[0], context, 0).verdict is not Verdict.FAIL
        ]
        needed = None if only_to_pass else self.context
        found = zip(folds.evidence(partial(is_enough, contexts, needed)), searches, strict=True)
        attempt.evidence, *parts = ((own, *more) for own, more in found)
        attempt.of_groups = {g.text: own for (g, _), own in zip(folds.alone, parts, strict=True)}
        return attempt


@dataclass(repr=False, eq=False)
class Attempt:
    """A synthetic table, with the `evidence` so far from its method's trials and from searches of
    its rows. `of_groups` has the same on each enriched group alone, by its condition."""

    auditor: Auditor
    method: Method
    synthetic: Synthetic
    evidence: tuple[Evidence, ...] = ()
    of_groups: Mapping[str, tuple[Evidence, ...]] = field(default_factory=dict)

    @property
    def real(self) -> Table:
        return self.auditor.population.people

    @property
    def k(self) -> int:
        return self.method.k

    @property
    def trials(self) -> int:
        return self.prepared[0].trials

    @cached_property
    def usefulness(self) -> Usefulness:
        return self.auditor.usefulness(self.real, self.synthetic.table, self.method)

    @property
    def privacy(self) -> Judgement:
        return self.judged(self.auditor.context)

    @property
    def verdict(self) -> Verdict:
        return self.privacy.verdict

    def judged(self, context: Context) -> Judgement:
        assert self.evidence
        shown, proof = self._rare_labels
        found = judge([*self.evidence, proof], context, shown)
        for text, evidence in self.of_groups.items():
            own = judge(evidence, context, shown)
            if gravest([found.verdict, own.verdict]) is not found.verdict:
                said = f"These figures are of the people for whom {text}, attacked on their own."
                found = _with_reason(own, said)
        if self.of_groups and found.verdict is Verdict.PASS:
            return _with_reason(found, "Each enriched group passed on its own too.")
        return found

    @cached_property
    def _rare_labels(self) -> tuple[int, Evidence]:
        """How many are shown, and the evidence against those that k does not allow."""
        shown = rare_labels_shown(self.real, self.synthetic.table, FLOORS.show)
        too_rare = rare_labels_shown(self.real, self.synthetic.table, FLOORS.at(self.k).show)
        # The guards promise that there are none, so chance is no excuse.
        proof = [Count.proof(sum(too_rare.values()), tuple(too_rare))] if too_rare else []
        return sum(shown.values()), Evidence({}, {"rare_labels": proof})

    @cached_property
    def prepared(self) -> tuple[CrossValidation, list[tuple[Evidence, Evidence]]]:
        """The trials to come, and the searches of the table itself and of each enriched group."""
        auditor, real, made = self.auditor, self.real, self.synthetic.table
        people, rng, progress = auditor.population, auditor.for_audit, auditor.progress
        progress("Searching for copies", 0, 1)
        alone = [
            (group, population_of(real.take(group.holds(real)), rng, people.assumption))
            for group in enriched(self.method.groups, real.rows)
        ]
        tables = [(people, made), *((own, made.take(group.holds(made))) for group, own in alone)]
        searches = [
            (without_controls(own, table, rng), search_release(own.people, table, rng))
            for own, table in tables
        ]
        return CrossValidation(people, alone, self.method, auditor.rows, rng, progress), searches


def _with_reason(found: Judgement, said: str) -> Judgement:
    reasons = (*found.reasons, said)
    return replace(found, reasons=reasons, public=replace(found.public, reasons=reasons))
