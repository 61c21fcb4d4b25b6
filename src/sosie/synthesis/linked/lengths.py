"""Give each new person a number of rows that fits their follow-up.

A leaf of k people spans a wide range of follow-up in a small study. Where visits are regular, the
numbers that the flat method draws would leave some histories far short of their end.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats
from sosie.rules import Derivation, Rule
from sosie.synthesis.linked.leaves import (
    Additive,
    Inputs,
    Leaves,
    Singles,
    fit_additive,
    fit_leaves,
)
from sosie.synthesis.linked.signals import Signal, fit_context
from sosie.table.columns.schema import Table
from sosie.table.linked.profiles import with_counts
from sosie.table.linked.study import Study

CLOSE = 0.6
"""The correlation of the number of rows with the end of follow-up, from which this is needed."""


@dataclass(frozen=True, repr=False)
class Lengths:
    """A person's rows are in the ratio to their predicted number that a donor's are."""

    end: int
    signals: tuple[Signal, ...]
    line: Floats
    additive: Additive
    leaves: Leaves
    ratios: Floats

    def dealt_again(self, people: Table, rng: np.random.Generator) -> Table:
        """The same people and the same numbers, which are the last column, paired anew."""
        features = _features(self.signals, people)
        predicted = self.additive(features)
        leaves = self.leaves.find(features, predicted)
        turns = self.leaves.turns(leaves, rng.random((2, self.leaves.count)), rng)[0]
        ratios = predicted[0] + self.ratios[self.leaves.donors(leaves, turns)]
        values = people.values.copy()
        wanted = ratios * _usual(self.line, values[self.end])
        values[-1, np.argsort(wanted)] = np.sort(values[-1])
        return Table(people.columns, values)


def fit_lengths(study: Study, rules: Sequence[Rule], k: int) -> Lengths | None:
    """For people with one table of rows, whose number no rule computes or reads."""
    clock, people = study.levels[-1].clock, with_counts(study, 0)
    if len(study.levels) != 2 or not clock or not clock.ends:
        return None
    end, counts = clock.ends[0].column, people.values[-1]
    ends, last = people.values[end], len(people.columns) - 1
    if any(isinstance(rule, Derivation) and last in rule.columns for rule in rules):
        return None
    if np.isnan(ends).any() or not counts.min() or not np.ptp(counts) or not np.ptp(ends):
        return None
    if np.corrcoef(ends, counts)[0, 1] < CLOSE:
        return None
    line, signals = np.polyfit(ends, counts, 1), fit_context(people.select(range(last)))
    features, ratios = _features(signals, people), counts / _usual(line, ends)
    coded = np.array([s.is_coded and not d for s in signals for d in range(s.width)])
    inputs = Inputs(features, np.arange(people.rows), coded | True, coded, coded & False)
    additive = fit_additive(inputs, ratios[None], np.ones(people.rows, bool), k)
    left = ratios - (predicted := additive(features))[0]
    leaves = fit_leaves(inputs, predicted, np.array([left, np.abs(left)]), left, k)
    return Lengths(end, signals, line, additive, leaves, left)


def _usual(line: Floats, ends: Floats) -> Floats:
    return np.asarray(np.maximum(np.polyval(line, ends), 1))


def _features(signals: Sequence[Signal], people: Table) -> Singles:
    return np.vstack([signal(row) for signal, row in zip(signals, people.values, strict=False)])
