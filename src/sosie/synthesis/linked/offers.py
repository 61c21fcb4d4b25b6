"""Draw several histories for each new person, and keep those that together are most like all.

A few hundred histories stray from their model by chance, as far again as the real ones did from
their population. The choice takes much of that out. It looks at no real row, and only a `Hazard`
gives it an aim beyond the offers themselves.
"""

from collections.abc import Sequence

import numpy as np

from sosie.arrays import Bools, Floats, Ints, mid_ranks
from sosie.synthesis.avatar import FULL_STEERING_K
from sosie.synthesis.linked.hazard import Hazard
from sosie.table.linked.profiles import Measure, Summary
from sosie.table.linked.study import Study

OFFERS = 4
"""So many more histories are drawn for each person, up to `MOST_OFFERS` in all."""
MOST_OFFERS = 20_000
MOST_ROWS = 100_000
"""Of all offers together, unless a hazard needs them. Chance matters little in a larger study."""
PASSES = 2


def plan_offers(study: Study, k: int, *, is_steered: bool) -> Ints:
    """Whose each further history is: the first people's, in whole rounds.

    Noise also hides who is in the model, so a higher k leaves more of it.
    """
    people = min(study.people, MOST_OFFERS)
    rounds = min(OFFERS, max(OFFERS * FULL_STEERING_K // k, int(is_steered)), MOST_OFFERS // people)
    if not is_steered:
        rounds = min(rounds, MOST_ROWS // study.rows)
    return np.tile(np.arange(people), rounds)


def choose_offers(
    study: Study, whose: Ints, is_sound: Bools, measures: Sequence[Measure], hazard: Hazard | None
) -> Ints:
    """For each person, the history to keep. The study has everybody's first, then the offers.

    Whoever's first history is unsound keeps it, so that faults stay as common as they were drawn.
    """
    people, offered = study.people - len(whose), int(whose[-1]) + 1
    options = np.r_[:offered, people : study.people].reshape(-1, offered).T
    options = options[is_sound[:offered]]
    allowed, chosen = is_sound[options], np.arange(people)
    if not len(options):
        return chosen
    traits = _traits(study.take(options.ravel()), measures).T.reshape(*options.shape, -1)
    traits -= np.mean(traits, axis=1, keepdims=True, where=allowed[:, :, None])
    error = traits[:, 0].sum(axis=0)
    if hazard:
        # A standard error of the hazard then counts as much as one of a trait.
        pulls = np.sqrt(people) * hazard.pulls(study)
        error = np.r_[error, hazard.budget * pulls[:people].sum(axis=0)]
        traits = np.concatenate([traits, pulls[options]], axis=2)
    costs, best = np.where(allowed, (traits**2).sum(axis=2) / 2, np.inf), 0 * options[:, 0]
    for i in np.tile(np.arange(len(options)), PASSES):
        error -= traits[i, best[i]]
        best[i] = np.argmin(traits[i] @ error + costs[i])
        error += traits[i, best[i]]
    chosen[options[:, 0]] = options[np.arange(len(options)), best]
    return chosen


def _traits(study: Study, measures: Sequence[Measure]) -> Floats:
    """How each history starts, ends, lies and moves, in ranks; and their squares, or the tamest
    histories would be chosen."""
    summaries = (Summary.FIRST, Summary.MEAN, Summary.LAST)
    found = [measure.summarize(study, summary) for measure in measures for summary in summaries]
    found += [_mean_change(study, measure) for measure in measures]
    ranks = np.array([_ranks(values) for values in found]).reshape(-1, study.people)
    return np.vstack([ranks, 0.7 * ranks**2])


def _mean_change(study: Study, measure: Measure) -> Floats:
    values, person = measure.values(study), study.above(measure.place.level)
    values, person = values[~np.isnan(values)], person[~np.isnan(values)]
    follows = person[1:] == person[:-1]
    whose, changes = person[1:][follows], np.abs(np.diff(values))[follows]
    counts = np.bincount(whose, minlength=study.people)
    return np.bincount(whose, changes, study.people) / np.where(counts, counts, np.nan)


def _ranks(values: Floats) -> Floats:
    """With unit variance, and 0 where the value is missing."""
    ranks, known = np.zeros(len(values)), ~np.isnan(values)
    _, level, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    if len(counts) > 1:
        own = mid_ranks(counts)[level]
        ranks[known] = (own - own.mean()) / own.std()
    return ranks
