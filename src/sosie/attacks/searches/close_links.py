"""Look for people who match a released row far better than real people ever match each other.

Record linkage gives each person a *lead*: by how much their best released row matches them better
than any other real person does. A *usual lead* is the same for their best match among the real
people, against the second best, and shows what chance gives. So no controls are needed.
"""

from dataclasses import replace

import numpy as np
from scipy.special import pdtrc

from sosie.arrays import Floats, Ints, differs
from sosie.attacks.counts import HANDFUL, Count, any_of, most_to_blame
from sosie.attacks.matching.linkage import PLAIN, Links, as_records, link, link_every_way
from sosie.attacks.searches.pair_odds import Pairs
from sosie.stats.levels import is_among, row_keys
from sosie.table.columns.schema import Table

APART = 4
"""Chance does not copy a person who differs from everybody else in so many columns. That is a
judgement: with fewer, a coarse table would fail on its chance repeats."""
LEAST_LEAD = 1.5
"""A smaller lead points at nobody: the next best match is under 4.5 times as common."""
SCORE_STEP = 0.7
"""Scores come in steps, so a lead must exceed the usual ones by log 2 to count as larger."""
LARGEST = 40
"""The forty largest usual leads show how quickly larger ones become rare: their mean has
a standard error of a sixth, and many more would no longer be a tail."""


def close_links(
    real: Table,
    release: Table,
    holdout: Table | None,
    rng: np.random.Generator,
    restored: Table | None = None,
) -> tuple[list[Count], list[Count]]:
    """Exposed people and blatant copies, against how closely real people match each other.

    `restored` is the release with its disguises undone, if it seems to have any.
    """
    keys = row_keys(real.values)
    _, first, twins = np.unique(keys, return_index=True, return_counts=True)
    people = real.take(first)
    if people.rows < 2 * HANDFUL:
        return [], []
    linked, size = link_every_way(people, release, rng), release.rows / people.rows
    exposed, blatant = [], []
    ways = [*linked.values(), *(link_every_way(people, restored, rng).values() if restored else ())]
    for links in {id(links): links for links in ways}.values():
        leaders, leads, usual = _linked_people(people, links, twins)
        scores = np.r_[leads - SCORE_STEP, usual]
        pairs = Pairs(np.arange(len(scores)) < len(leads), size)
        counts = pairs.count_strongest(scores, np.sum(scores > LEAST_LEAD))
        exposed += [_blamed(count, people, links, leaders) for count in counts]
        if links is linked[PLAIN]:
            expected = _expected_beyond(leads, usual, size)
            if holdout and len(leads):
                # Strangers who match as well show that such matches are part of the population.
                strangers = _linked_people(
                    people, link(as_records(people, holdout)[0], rng), twins
                )[1]
                beyond = np.searchsorted(-strangers, -0.8 * leads)
                expected = np.maximum(expected, beyond * release.rows / holdout.rows)
            # One copy must be far beyond chance, and each further one a little less.
            tails = enumerate(expected[:HANDFUL].tolist())
            sure = int(np.sum(expected < 1))
            counts = [Count(max(n + 1, sure), x, float(pdtrc(n, x))) for n, x in tails]
            blatant = [_blamed(count, people, links, leaders) for count in counts]
    if proof := _lone_copies(people, twins, release, holdout):
        blatant.append(_blamed(Count.proof(len(proof)), people, linked[PLAIN], np.array(proof)))
    return any_of(exposed), any_of(blatant)


def _expected_beyond(leads: Floats, usual: Floats, size: float) -> Floats:
    """How many people chance would give each of these leads, in a release of this relative size.

    The largest leads between real people fall off exponentially, and their tail is extended.
    """
    top = np.sort(usual)[::-1][: min(LARGEST, len(usual) // 2) + 1]
    count, spread = len(top) - 1, (top - top[-1]).sum()
    # A lead grows by about one for each factor e in rarity, however alike the largest ones are.
    over = np.maximum(leads - top[-1], 0) / max(spread, count)
    seen = len(usual) - np.searchsorted(np.sort(usual), leads)
    return 2 * size * np.maximum(count * (1 + over) ** -count, seen)


def _usual_leads(links: Links) -> Floats:
    """The lead of each pair of real neighbours, counted once."""
    people = np.arange(len(links.usual))
    is_mutual = links.neighbour[links.neighbour] == people
    other = links.usual[links.neighbour]
    is_second = (other > links.usual) | ((other == links.usual) & (links.neighbour < people))
    return links.usual[~(is_mutual & is_second)]


def _linked_people(people: Table, links: Links, twins: Ints) -> tuple[Ints, Floats, Floats]:
    """The people who match a released row clearly better than any other person, strongest first
    and one for each row; their leads; and the usual leads.

    Twins who are unlike everybody else were entered twice, and are one person. Other twins show
    how often chance repeats a row.
    """
    differences = _differences(people.values, people.values[:, links.neighbour])
    by_chance = (twins > 1) & (differences < APART)
    order = np.argsort(-links.lead)
    order = order[(links.lead[order] > LEAST_LEAD) & ~by_chance[order]]
    leaders = order[np.sort(np.unique(links.row[order], return_index=True)[1])]
    return leaders, links.lead[leaders], np.r_[_usual_leads(links), links.copy[by_chance]]


def _lone_copies(people: Table, twins: Ints, release: Table, holdout: Table | None) -> list[int]:
    """Copied people whom nobody resembles, if there are enough to be proof.

    One is, unless the table has twins. None is, if the holdout has such a person's row too.
    """
    keys = row_keys(people.values)

    def copied_by(table: Table) -> list[int]:
        copied = np.flatnonzero(is_among(keys, row_keys(table.values)) & (twins == 1))[:50]
        apart = (_differences(people.values, people.values[:, [p]]) for p in copied)
        return [int(p) for p, d in zip(copied, apart, strict=True) if (d < APART).sum() == 1]

    found = copied_by(release)
    is_proof = len(found) >= (1 if twins.max() == 1 else HANDFUL)
    return found if is_proof and not (holdout and copied_by(holdout)) else []


def _differences(one: Floats, other: Floats) -> Ints:
    return differs(one, other).sum(axis=0)


def _blamed(count: Count, people: Table, links: Links, leaders: Ints) -> Count:
    if not count.found:
        return count
    blame = links.leads_by_column(leaders[: min(int(count.found), 200)])
    return replace(count, columns=most_to_blame(people.names, blame))
