"""Find each column's bins from noisy counts: first its common values, then ranges for the rest."""

import datetime
import math
import re
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import compress

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.synthesis.private.bins import MOST_STEPS, Bins, Margin
from sosie.synthesis.private.budget import sigma_for
from sosie.synthesis.private.codes import as_codes, with_families
from sosie.synthesis.private.curator import Curator
from sosie.synthesis.private.ranges import SMALL_CODES, with_ranges
from sosie.synthesis.private.votes import CommonValues, NotationVotes, currency_of, detectable
from sosie.table.columns.choices import Bound, Choice
from sosie.table.columns.composite.periods import Periods
from sosie.table.columns.composite.shapes import Plain, Shape, Units
from sosie.table.columns.notations import NUMBER, Notation
from sosie.table.columns.schema import DAY, POOLED, Kind

VALUES_SHARE = Fraction(20, 100)
"""Of rho, for all columns' common values. The shares here are judgements, and docs/private.md shows
that they leave some for the pairs."""
RANGES_SHARE = Fraction(12, 100)
"""For three passes over every column that needs ranges. There are eight at most."""
FAMILIES_SHARE = Fraction(12, 100)
"""At most, for all columns of codes together."""
_CODES = tuple(map(str, range(SMALL_CODES)))


def find_margins(curator: Curator, people: int, people_sigma: float, rho: Fraction) -> list[Margin]:
    """One for each column, or piece of a column. `people` is a noisy count."""
    names = curator.header.kept
    cost = VALUES_SHARE * rho / len(names)
    found, seen = [], Counter[str]()
    for name in names:
        # A word that several columns have shown, such as N for no answer, is likely in the next.
        shared = [word for word, columns in seen.most_common(len(_CODES)) if columns > 1]
        if (choice := curator.header.columns[name]).labels is not None:
            found.append(_declared(curator, name, choice, cost, "values"))
            continue
        counts, sigma = _common_values(curator, name, ["", *shared], cost)
        seen.update(text for text in counts if text and text not in _CODES)
        doubt = math.sqrt(people_sigma**2 + len(counts) * sigma**2)
        covers_everybody = bool(counts) and people - sum(counts.values()) < 2.5 * doubt
        found.append(CommonValues(name, choice, counts, sigma, covers_everybody))
    unfinished = sum(not common.covers_everybody for common in found)
    each_pass = min(cost, RANGES_SHARE * rho / (3 * max(unfinished, 1)))
    least = curator.threshold(cost)
    margins = [m for common in found for m in _margins(curator, common, each_pass, people)]
    margins = with_families(curator, margins, least, FAMILIES_SHARE * rho, cost)
    return [replace(m, least=least, details=curator.details.get(m.name, "")) for m in margins]


def _declared(
    curator: Curator, name: str, choice: Choice, cost: Fraction, step: str
) -> CommonValues:
    labels = choice.labels or ()
    words, sigma = tuple(dict.fromkeys([*labels, ""])), sigma_for(cost)
    noisy = curator.count_bins(name, Bins(words, are_declared=True), cost, step)
    counts = dict(zip(words, noisy, strict=True))
    if "" not in labels and counts[""] < detectable(4, sigma):
        del counts[""]
    return CommonValues(name, choice, counts, sigma, True)


def _common_values(
    curator: Curator, name: str, words: list[str], cost: Fraction
) -> tuple[dict[str, float], float]:
    """The values that survive, and the noise on their counts.

    The small codes and these `words` are public, so they need less evidence than other values,
    and a second count if they are in doubt. Noise can then show one that nobody holds, so no code
    is proposed in a column of labels.
    """
    small = _CODES
    if curator.header.columns[name].kind is Kind.LABEL:
        words, small = [word for word in words if not re.search("[0-9]", word)], ()
    proposed, sigma = (*words, *small), sigma_for(cost)
    noisy = curator.common_values(name, proposed, cost)
    sure = [text for text, n in noisy.items() if text not in proposed or n >= detectable(4, sigma)]
    codes = [int(text) for text in sure if text in small]
    near = _CODES[max(min(codes) - 1, 0) : max(codes) + 4] if codes else ()
    doubts = [(text, 1.5) for text in near] + [(word, 2.5) for word in words]
    if any(detectable(least, sigma) <= noisy[text] < 4 * sigma for text, least in doubts):
        texts = tuple(dict.fromkeys([*sure, *near, *words]))
        again = curator.count_bins(name, Bins(texts), cost, "values")
        noisy = {text: (noisy[text] + n) / 2 for text, n in zip(texts, again, strict=True)}
        sigma /= math.sqrt(2)
    sure += compress(near, _likely_codes(np.array([noisy[text] for text in near]), sigma))
    sure += [word for word in words if noisy[word] >= detectable(4, sigma)]
    return {text: noisy[text] for text in sure}, sigma


def _likely_codes(counts: Floats, sigma: float) -> Bools:
    """Codes run on from one another, so each sure neighbour lowers the evidence that one needs."""
    sure = counts >= detectable(3, sigma)
    padded = np.pad(sure, 1).astype(np.int64)
    needed = np.array([detectable(sigmas, sigma) for sigmas in (3, 2.3, 1)])
    return sure | (counts >= needed[padded[:-2] + padded[2:]])


def _margins(curator: Curator, common: CommonValues, cost: Fraction, people: int) -> list[Margin]:
    """The column's margin or, if its cells have a shape, one for each piece."""
    votes = NotationVotes(curator, common, cost)
    if (shape := votes.shape()) is None:
        margin = _margin(curator, common, votes, cost, people)
        return [as_codes(curator, common, margin, cost) or margin]
    unit = currency_of(shape)
    shape = Plain(Kind.NUMBER) if unit else shape
    curator.cut(common.name, shape)
    cost /= len(shape.pieces)
    kind = common.choice.kind or Kind.NUMBER
    main = replace(common, choice=replace(common.choice, kind=kind), shape=shape)
    if len(shape.pieces) > 1:
        # The people with 120/80 are not all those with 120, so the pieces are counted afresh.
        are_words = np.isnan(main.texts.values(Notation(NUMBER)))
        main = replace(main, counts=dict(compress(main.counts.items(), are_words)))
    margin = _margin(curator, main, NotationVotes(curator, main, cost, unit), cost, people)
    found = [replace(margin, shape=None if unit else shape)]
    for piece in shape.pieces[1:]:
        part = _part(curator, main.name + piece.ending, shape, cost, people)
        found.append(replace(part, part_of=main.name))
    return found


def _part(curator: Curator, name: str, shape: Shape, cost: Fraction, people: int) -> Margin:
    """A further piece. It is empty where the main piece is a word."""
    if isinstance(shape, Units):
        common = _declared(curator, name, Choice(Kind.LABEL, labels=shape.names), cost, "ranges")
    else:
        low, high = (1, 53) if isinstance(shape, Periods) else (None, None)
        common = CommonValues(
            name, Choice(Kind.NUMBER, min=low, max=high), {}, 0, covers_everybody=False
        )
    return _margin(curator, common, NotationVotes(curator, common, cost), cost, people, rest="")


def _margin(
    curator: Curator,
    common: CommonValues,
    votes: NotationVotes,
    cost: Fraction,
    people: int,
    rest: str = POOLED,
) -> Margin:
    """`rest` is the word for the rare texts that are no numbers or dates."""
    choice, notation, variance = common.choice, votes.notation(), sigma_for(cost) ** 2
    is_bounded = choice.min is not None and choice.max is not None
    margin = _listed(common, notation)
    if votes.others:
        margin = margin.with_word(rest, votes.others, variance)
    has_ranges = votes.has_rest or is_bounded or margin.bins.ranges
    if notation and has_ranges and not common.covers_everybody:
        margin = with_ranges(curator, margin, notation, cost, people, is_bounded)
    if not len(margin.bins):
        margin = margin.with_word("", 0, variance)
    fallback, are_declared = int(margin.counts.argmax()), choice.labels is not None
    return replace(margin, bins=replace(margin.bins, fallback=fallback, are_declared=are_declared))


def _listed(common: CommonValues, notation: Notation | None) -> Margin:
    """The common values as bins. Numbers that are spelt in several ways become one."""
    counts, variance = common.people, common.sigma**2
    if notation is None:
        bins = Bins(tuple(common.counts))
        return Margin(common.name, bins, counts, np.full(len(counts), variance))
    bins = Bins(notation=notation, limits=_limits(common.choice, notation))
    values = common.texts.values(notation)
    is_word = np.isnan(values)
    steps, at = np.unique(bins.in_steps(values[~is_word]), return_inverse=True)
    words = tuple(text for text, word in zip(common.counts, is_word, strict=True) if word)
    return Margin(
        common.name,
        replace(bins, words=words, low=steps, high=steps),
        np.r_[np.bincount(at, counts[~is_word]), counts[is_word]],
        np.r_[np.bincount(at), np.ones(len(words))] * variance,
    )


def _limits(choice: Choice, notation: Notation) -> tuple[int, int]:
    def in_steps(bound: Bound | None, default: int) -> float:
        if bound is None:
            return default
        if isinstance(bound, datetime.date):
            bound = (bound - datetime.date(1970, 1, 1)).days * DAY
        return round(min(max(bound / notation.step, -MOST_STEPS), MOST_STEPS), 6)

    low = math.ceil(in_steps(choice.min, -MOST_STEPS))
    return low, max(math.floor(in_steps(choice.max, MOST_STEPS)), low)
