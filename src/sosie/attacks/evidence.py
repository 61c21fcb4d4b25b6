"""Run every attack and pool the results. No limit is applied here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sosie.attacks import copies, rare_labels
from sosie.attacks.contrast import Contrast, contrast
from sosie.attacks.membership import membership
from sosie.attacks.nearest_rows import inference, linkability, split_columns
from sosie.attacks.singling_out import singling_out
from sosie.attacks.trial import Population, Tally, Trial, gather_population, stage_trial
from sosie.stats.exact import fisher_tail
from sosie.table.columns.schema import Table

TARGETS = 8_000
"""The most members, and the most controls, that are attacked."""
POPULATION_TARGETS = 10_000
"""The most people attacked in a table that has no holdout."""


@dataclass(frozen=True)
class Scores:
    """One trial's tallies by attack, and for the exact tests the chance of doing so well."""

    tallies: dict[str, Tally]
    chances: dict[str, float]


@dataclass(frozen=True)
class Evidence:
    """`found` counts copies and near-copies of members, when there was a single trial."""

    contrasts: dict[str, Contrast | None]
    chances: dict[str, float]
    found: dict[str, int]


def attack(trial: Trial, rng: np.random.Generator) -> Scores:
    tallies = {"membership": membership(trial, rng), "singling_out": singling_out(trial, rng)}
    if len(trial.synthetic.columns) > 1:
        tallies["linkability"] = linkability(trial, split_columns(trial.population.sharing))
        tallies["inference"] = inference(trial)
    tallies["copies"] = exact = copies.copies(trial)
    tallies["near_copies"] = copies.near_copies(trial)
    tallies["rare_labels"] = rare_labels.rare_labels(trial)
    by_chance = fisher_tail([(exact.is_member, exact.scores[0] > 0)])
    chances = {
        "copies": 0.0 if copies.has_blatant_copy(trial) else by_chance,
        "rare_labels": rare_labels.rare_labels_by_chance(trial),
    }
    return Scores(tallies, chances)


def pool(rounds: Sequence[Sequence[Scores]]) -> Evidence:
    """`rounds` holds the trials of each split of one population.

    The exact tests are the first split's, corrected for its number of trials: repeating them
    on the same people would add false alarms and no evidence.
    """
    first = rounds[0][0]
    return Evidence(
        {name: contrast([[s.tallies[name] for s in r] for r in rounds]) for name in first.tallies},
        {name: len(rounds[0]) * min(s.chances[name] for s in rounds[0]) for name in first.chances},
        {name: _on_members(first.tallies[name]) for name in ("copies", "near_copies")},
    )


def with_holdout(real: Table, holdout: Table, release: Table, rng: np.random.Generator) -> Evidence:
    people = Table(real.columns, np.hstack([real.values, holdout.values]))
    targets = np.r_[
        rng.permutation(real.rows)[:TARGETS], real.rows + rng.permutation(holdout.rows)[:TARGETS]
    ]
    is_member = np.arange(people.rows) < real.rows
    return pool(
        [[attack(stage_trial(gather_population(people, targets), is_member, release, rng), rng)]]
    )


def population_of(real: Table, rng: np.random.Generator) -> Population:
    return gather_population(real, rng.permutation(real.rows)[:POPULATION_TARGETS])


def without_controls(population: Population, release: Table, rng: np.random.Generator) -> Evidence:
    """Copies and near-copies only, against how often real rows match each other."""
    trial = stage_trial(population, np.ones(population.people.rows, bool), release, rng)
    exact, near = copies.against_real_rows(trial)
    return Evidence(
        {"copies": contrast([[exact]]), "near_copies": contrast([[near]])},
        {
            "copies": 0.0
            if copies.has_blatant_copy(trial)
            else copies.copies_by_chance(population.people, trial.synthetic)
        },
        {"copies": _on_members(copies.copies(trial)), "near_copies": _on_members(near)},
    )


def _on_members(tally: Tally) -> int:
    return int(tally.scores[0, tally.is_member].sum())
