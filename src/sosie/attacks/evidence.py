"""Run every attack and search, and pool the results over games. No limit is applied here.

`attack` lists what needs controls, and `search_release` what does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sosie.arrays import Floats
from sosie.attacks.contrast import ExactContrast, contrast
from sosie.attacks.counts import HANDFUL, Count, against, any_of, either, favoured, most_to_blame
from sosie.attacks.findings import Assumption
from sosie.attacks.game import (
    SAMPLE,
    TARGETS,
    Game,
    Population,
    Tally,
    gather_population,
    start_game,
)
from sosie.attacks.matching.disguises import rounded, undisguised
from sosie.attacks.matching.linkage import Links, link_every_way
from sosie.attacks.scored.membership import membership, suspect
from sosie.attacks.scored.nearest_rows import inference, inference_from, linkability
from sosie.attacks.scored.singling_out import singling_out
from sosie.attacks.searches import copies
from sosie.attacks.searches.close_links import close_links
from sosie.attacks.searches.extremes import extremes
from sosie.attacks.searches.histories import search_histories
from sosie.attacks.searches.near_values import near_values
from sosie.attacks.searches.rare_labels import rare_labels
from sosie.attacks.searches.rare_values import lone_pairs, lone_values
from sosie.attacks.searches.row_order import AS_GIVEN, Orders, row_order
from sosie.attacks.searches.top_scores import AVOIDED_SHARE, among_controls, in_some_columns
from sosie.stats.parallel import side_by_side
from sosie.table.columns.schema import Table

POOLED = ("near_copies", "exposed", "avoided")
"""The searches that count over all the games of a cross-validation."""

Contrasts = dict[str, ExactContrast | None]


@dataclass(frozen=True)
class GameScores:
    """One game's tallies by attack, its exact tests, and each column's part in the links.

    `assumed` holds the tallies of the attacker of the `assumption`, if there is one.
    """

    tallies: dict[str, Tally]
    suspicions: Tally
    tests: dict[str, Count]
    blame: dict[str, float]
    assumption: Assumption | None = None
    assumed: dict[str, Tally] = field(default_factory=dict)


@dataclass(frozen=True)
class Evidence:
    """`tests` holds each exact test's counts, with chances that allow for their number.

    `found` counts copies and near-copies of members in the first game. `columns` are those on
    which the release is closest to its members, and `people` counts the real people if all were
    searched. `contrasts` are of an attacker who knows every column, and `assumed` of the attacker
    of the `assumption`.
    """

    contrasts: Contrasts
    tests: dict[str, list[Count]]
    found: dict[str, int] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    people: int = 0
    assumption: Assumption | None = None
    assumed: Contrasts = field(default_factory=dict)


def attack(game: Game, rng: np.random.Generator) -> GameScores:
    """Every attack that compares members with controls, on one game."""
    population, (tallies, suspicions, linked) = game.population, _recognise(game, rng)
    if len(game.synthetic.columns) > 1:
        tallies["inference"] = inference(game)
    tallies["copies"] = exact = copies.copies(game)
    tallies["near_copies"] = copies.near_copies(game)
    tallies["beyond_lean"] = copies.near_copies_beyond_lean(game)
    tallies["rare_labels"], by_chance = rare_labels(game)
    tests = {"copies": favoured(exact.is_member, exact.scores[0] > 0), "rare_labels": by_chance}
    blame = dict(zip(game.synthetic.names, _blame(linked, suspicions).tolist(), strict=True))
    assumed = {}
    if population.assumption and population.as_assumed:
        known = population.assumption.places(population.people.names)
        seen = start_game(population.as_assumed, game.is_member, game.synthetic.select(known), rng)
        assumed = _recognise(seen, rng)[0] | {"inference": inference_from(game, np.array(known))}
    return GameScores(tallies, suspicions, tests, blame, population.assumption, assumed)


def _recognise(game: Game, rng: np.random.Generator) -> tuple[dict[str, Tally], Tally, list[Links]]:
    """The tallies of the attacks that need no hidden column, and what membership rests on."""
    linked = link_every_way(game.population.people, game.synthetic, rng)
    suspicions = suspect(game, linked, rng)
    tallies = {"membership": membership(suspicions), "singling_out": singling_out(game, rng)}
    if len(game.synthetic.columns) > 1:
        tallies["linkability"] = linkability(game)
    return tallies, suspicions, [*linked.values()]


def pool(rounds: Sequence[Sequence[GameScores]]) -> Evidence:
    """`rounds` holds the games of each split of one population.

    Copies and rare labels fail on any excess, so they are tested on one split: repeating them
    on the same people would find the faintest lean.
    """
    games, first = [game for split in rounds for game in split], rounds[0][0]
    tests = {name: any_of(game.tests[name] for game in rounds[0]) for name in first.tests}
    tests["near_copies"] = _pooled([t.tallies["near_copies"] for t in games], True, 0)
    tests["exposed"], avoided = among_controls([game.suspicions for game in games])
    unmatched = _pooled([t.tallies["copies"] for t in games], False, AVOIDED_SHARE)
    tests["avoided"] = either(avoided, unmatched)
    blame = np.mean([list(game.blame.values()) for game in games], axis=0)
    return Evidence(
        {n: contrast([[s.tallies[n] for s in r] for r in rounds]) for n in first.tallies},
        tests,
        {name: _on_members(first.tallies[name]) for name in ("copies", "near_copies")},
        most_to_blame(list(first.blame), blame),
        assumption=first.assumption,
        assumed={n: contrast([[s.assumed[n] for s in r] for r in rounds]) for n in first.assumed},
    )


def with_holdout(
    real: Table,
    holdout: Table,
    release: Table,
    rng: np.random.Generator,
    assumption: Assumption | None = None,
) -> Evidence:
    people = real.followed_by(holdout)
    targets = np.r_[
        rng.permutation(real.rows)[:TARGETS], real.rows + rng.permutation(holdout.rows)[:TARGETS]
    ]
    is_member = np.arange(people.rows) < real.rows
    game = start_game(gather_population(people, targets, assumption), is_member, release, rng)
    found = pool([[attack(game, rng)]])
    exposed, avoided = in_some_columns(game, rng)
    more = {
        "exposed": exposed,
        "avoided": avoided,
        "near_copies": copies.isolated_near_copies(game),
    }
    tests = {name: either(counts, more.get(name, [])) for name, counts in found.tests.items()}
    return replace(found, tests=tests)


def population_of(
    real: Table, rng: np.random.Generator, assumption: Assumption | None = None
) -> Population:
    return gather_population(real, rng.permutation(real.rows)[:SAMPLE], assumption)


def without_controls(population: Population, release: Table, rng: np.random.Generator) -> Evidence:
    """Copies and near-copies, against how often real rows match each other."""
    game = start_game(population, np.ones(population.people.rows, bool), release, rng)
    exact, near = copies.against_real_rows(game)
    return Evidence(
        {"copies": contrast([[exact]]), "near_copies": contrast([[near]])},
        {"copies": [copies.copies_by_chance(population.people, game.synthetic)]},
        {"copies": _on_members(copies.copies(game)), "near_copies": _on_members(near)},
        assumption=population.assumption,
    )


def search_release(
    real: Table,
    release: Table,
    rng: np.random.Generator,
    holdout: Table | None = None,
    orders: Orders = AS_GIVEN,
) -> Evidence:
    """The searches that need no controls, and cover every real person."""
    snapped = rounded(release, real)
    restored = undisguised(real, snapped)
    linked, in_order = side_by_side(
        lambda: close_links(real, snapped, holdout, rng, restored),
        lambda: [row_order(real, table, orders) for table in (release, restored) if table],
    )
    exposed, blatant = linked
    near = either(*(near_values(real, table) for table in (snapped, restored) if table))
    tests = {
        "exposed": either(exposed, lone_pairs(real, snapped), near),
        "blatant_copies": blatant,
        "rare_labels": lone_values(real, snapped, of_labels=True),
        "rare_values": either(lone_values(real, snapped, of_labels=False), extremes(real, snapped)),
        "row_order": either(*in_order),
    }
    for name, counts in search_histories(real.study, release.study).items():
        tests[name] = either(tests.get(name, []), counts)
    closest = min(exposed, key=lambda count: count.chance).columns if exposed else ()
    return Evidence({}, tests, columns=closest, people=real.rows)


def _blame(linked: list[Links], suspicions: Tally) -> Floats:
    """By column, how much better members are linked than controls, in the variant where most."""
    groups = [suspicions.people[g] for g in (suspicions.is_member, ~suspicions.is_member)]
    distinct = {id(links): links for links in linked}.values()
    gaps = (np.subtract(*map(links.leads_by_column, groups)) for links in distinct)
    return max(gaps, key=np.sum)


def _pooled(tallies: list[Tally], on_members: bool, least_share: float) -> list[Count]:
    """The hits of one group against the other's, if each game has a handful and this share."""
    group = np.concatenate([tally.is_member for tally in tallies]) == on_members
    hit = np.concatenate([tally.scores[0] for tally in tallies]) > 0
    found = int(hit[group].sum())
    if group.all() or found < max(HANDFUL * len(tallies), least_share * group.sum()):
        return []
    return [against(found, int(hit[~group].sum()), group.sum() / (~group).sum(), len(tallies))]


def _on_members(tally: Tally) -> int:
    return int(tally.scores[0, tally.is_member].sum())
