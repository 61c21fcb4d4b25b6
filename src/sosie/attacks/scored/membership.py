"""The membership attack: tell whether a known person was in the table.

Each variant gives every target a suspicion. Its AUC is how often a member's exceeds a control's.
"""

from dataclasses import replace

import numpy as np

from sosie.arrays import Floats
from sosie.attacks.game import SAMPLE, Game, Tally
from sosie.attacks.matching.linkage import Links
from sosie.attacks.scored.correlations import lean
from sosie.attacks.scored.density import density_ratios
from sosie.attacks.scored.single_rows import suspect_by_rows
from sosie.stats.folds import deal
from sosie.stats.intervals import placements
from sosie.stats.levels import level_of

DISTANCE = "distance"
REPEATS, SMALL = 3, 2_000
"""Among fewer targets, half of the variance of the classifier's AUC is its own luck. It is then
trained so often, and the mean AUC counts."""


def suspect(game: Game, linked: dict[str, Links], rng: np.random.Generator) -> Tally:
    """How strongly each variant suspects each target of being a member.

    Each variant that draws a reference sample has a generator of its own, so that games with
    the same seed have the same samples, whatever else they draw.
    """
    population, release = game.population, game.synthetic
    repeats = REPEATS if len(population.targets) < SMALL else 1
    for_rows, for_moments, *for_classifiers = rng.spawn(2 + repeats)
    sample, targets = release.head(SAMPLE), population.people.take(population.targets)
    splits = ((deal(targets.rows, 2, own), own) for own in for_classifiers)
    against = np.log((population.spacing[:, 0] + 0.01) / (game.distances + 0.01))
    found = [
        (DISTANCE, -game.distances),
        ("distance against a reference", against),
        ("rare values", _rare_values(game)),
        *(("density ratio", scores) for scores in density_ratios(targets, sample, splits)),
        ("correlations", lean(population.whitened, population.whiten(sample), for_moments)),
        *((name, links.lead[population.targets]) for name, links in linked.items()),
    ]
    everybody = population.people.study
    found += suspect_by_rows(everybody, population.targets, release.study, for_rows).items()
    names, scores = zip(*found, strict=True)
    return Tally(names, population.targets, game.is_member[population.targets], np.array(scores))


def membership(suspicions: Tally) -> Tally:
    """Each target's place among the other group, averaged over a variant's repeats."""
    scores: dict[str, Floats] = {}
    for name, suspicion in zip(suspicions.variants, suspicions.scores, strict=True):
        # In ascending order, each search starts where the last one ended.
        order, placed = suspicion.argsort(), np.empty(len(suspicion))
        is_member = suspicions.is_member[order]
        members, controls = order[is_member], order[~is_member]
        for own, others in ((members, controls), (controls, members)):
            placed[own] = placements(suspicion[own], suspicion[others])
        scores[name] = scores.get(name, 0) + placed / suspicions.variants.count(name)
    # A release that avoids its members gives them away just as well.
    scores |= {f"{name}, reversed": 1 - placed for name, placed in scores.items()}
    return replace(
        suspicions, variants=tuple(scores), scores=np.array([*scores.values()]), is_auc=True
    )


def _rare_values(game: Game) -> Floats:
    """How many of the values that a target alone holds are in the release, less the usual."""
    population = game.population
    evidence = np.zeros(len(population.targets))
    for own, sharing, released in zip(
        population.people.values, population.sharing, game.synthetic.values, strict=True
    ):
        alone = np.flatnonzero(sharing[population.targets] == 1)
        if len(alone):
            shown = level_of(np.sort(released), own[population.targets[alone]]) >= 0
            evidence[alone] += shown - shown.mean()
    return evidence
