"""One synthesis with given settings, and all the evidence on it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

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
from sosie.release.cross_validation import CrossValidation, cannot_pass, is_sure
from sosie.release.shares import enriched
from sosie.synthesis.blocks import fit_whole
from sosie.synthesis.method import Method, Synthetic
from sosie.table import Table

Judge = Callable[[Table, Table, Method], Usefulness]
Searches = tuple[Evidence, Evidence]


def narrowing(context: Context) -> list[Context]:
    """These recipients, and then ever more trusted ones."""
    return list(Context)[list(Context).index(context) :]


@dataclass(frozen=True, repr=False)
class Draw:
    """What a method made of the real people."""

    method: Method
    real: Table
    synthetic: Synthetic
    judge: Judge

    @cached_property
    def usefulness(self) -> Usefulness:
        return self.judge(self.real, self.synthetic.table, self.method)


@dataclass(frozen=True, repr=False)
class Attempt:
    """A synthetic table, with so many `trials` of its method and the searches of its rows.

    `of_groups` has the same evidence on each enriched group alone, by its condition.
    """

    draw: Draw
    trials: int
    evidence: tuple[Evidence, ...]
    context: Context
    of_groups: Mapping[str, tuple[Evidence, ...]]

    @property
    def method(self) -> Method:
        return self.draw.method

    @property
    def k(self) -> int:
        return self.draw.method.k

    @property
    def usefulness(self) -> Usefulness:
        return self.draw.usefulness

    @property
    def verdict(self) -> Verdict:
        return self.privacy.verdict

    @cached_property
    def privacy(self) -> Judgement:
        return self.judged(self.context)

    def judged(self, context: Context) -> Judgement:
        real, made = self.draw.real, self.draw.synthetic.table
        shown = sum(rare_labels_shown(real, made, FLOORS.show).values())
        too_rare = rare_labels_shown(real, made, FLOORS.at(self.k).show)
        # The guards promise that there are none, so chance is no excuse.
        proof = [Count.proof(sum(too_rare.values()), tuple(too_rare))] if too_rare else []
        found = judge([*self.evidence, Evidence({}, {"rare_labels": proof})], context, shown)
        for text, evidence in self.of_groups.items():
            own = judge(evidence, context, shown)
            if gravest([found.verdict, own.verdict]) is not found.verdict:
                said = f"These figures are of the people for whom {text}, attacked on their own."
                found = _with_reason(own, said)
        if self.of_groups and found.verdict is Verdict.PASS:
            return _with_reason(found, "Each enriched group passed on its own too.")
        return found


def _with_reason(found: Judgement, said: str) -> Judgement:
    reasons = (*found.reasons, said)
    return replace(found, reasons=reasons, public=replace(found.public, reasons=reasons))


@dataclass(repr=False)
class Auditor:
    """Draws and attacks one table for each k of a method, and never a second.

    `context` says when the evidence is clear enough. `attempts` has all that is known on each k.
    """

    population: Population
    rows: int
    context: Context
    usefulness: Judge
    for_table: np.random.Generator
    for_audit: np.random.Generator
    progress: Progress
    attempts: dict[int, Attempt] = field(default_factory=dict)
    _draws: dict[int, Draw] = field(default_factory=dict)
    _trials: dict[int, tuple[CrossValidation, list[Searches]]] = field(default_factory=dict)

    def drawn(self, method: Method) -> Draw:
        if method.k not in self._draws:
            real, rng = self.population.people, self.for_table
            made = fit_whole(method, real, rng, self.progress).sample(self.rows, rng)
            self._draws[method.k] = Draw(method, real, made, self.usefulness)
        return self._draws[method.k]

    def attempt(self, method: Method, *, only_to_pass: bool = False) -> Attempt:
        """With `only_to_pass`, the trials stop once a pass is out of sight. Otherwise they go on
        until the verdict is sure, and also a pass for narrower recipients if one is in sight."""
        draw = self.drawn(method)
        if method.k not in self._trials:
            self._trials[method.k] = self._searched(draw)
        folds, searches = self._trials[method.k]
        # No trial can clear a table in which the searches have found somebody.
        contexts = [
            context
            for context in ([self.context] if only_to_pass else narrowing(self.context))
            if judge(searches[0], context, 0).verdict is not Verdict.FAIL
        ]

        def is_enough(evidence: Evidence, done: float) -> bool:
            for context in contexts:
                privacy = judge([evidence], context, 0)
                if privacy.verdict is Verdict.PASS and evidence.assumption:
                    # The table must also hold for colleagues against one who knows every column.
                    whole = judge([replace(evidence, assumption=None)], Context.INTERNAL, 0)
                    return is_sure(privacy) and is_sure(whole)
                if privacy.verdict is Verdict.PASS:
                    return is_sure(privacy)
                is_optional = only_to_pass or context is not self.context
                if not (is_sure(privacy) or (is_optional and cannot_pass(privacy, done))):
                    return False
            return True

        evidence = zip(folds.evidence(is_enough), searches, strict=True)
        whole, *parts = ((own, *more) for own, more in evidence)
        of_groups = {group.text: own for (group, _), own in zip(folds.alone, parts, strict=True)}
        self.attempts[method.k] = Attempt(draw, folds.trials, whole, self.context, of_groups)
        return self.attempts[method.k]

    def _searched(self, draw: Draw) -> tuple[CrossValidation, list[Searches]]:
        """The trials to come, and the searches of the table itself and of each enriched group."""
        self.progress("Searching for copies", 0, 1)
        people, made, rng = self.population, draw.synthetic.table, self.for_audit
        alone = [
            (group, population_of(draw.real.take(group.holds(draw.real)), rng, people.assumption))
            for group in enriched(draw.method.groups, draw.real.rows)
        ]
        tables = [(people, made), *((own, made.take(group.holds(made))) for group, own in alone)]
        searches = [
            (without_controls(own, table, rng), search_release(own.people, table, rng))
            for own, table in tables
        ]
        return CrossValidation(people, alone, draw.method, self.rows, rng, self.progress), searches
