"""Find each column's bins from noisy counts: first its common values, then ranges for the rest."""

import datetime
import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from itertools import compress, pairwise

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.synthesis.private.bins import MOST_TICKS, Bins, Margin
from sosie.synthesis.private.budget import sigma_for
from sosie.synthesis.private.codes import as_codes, with_families
from sosie.synthesis.private.curator import Curator
from sosie.synthesis.private.election import Common, Election, currency_of, floor
from sosie.table.columns.choices import Bound, Choice
from sosie.table.columns.composite.periods import Periods
from sosie.table.columns.composite.shapes import Plain, Shape, Units
from sosie.table.columns.notations import CLOCK, NUMBER, Notation
from sosie.table.columns.schema import DAY, POOLED, Kind

VALUES_SHARE = Fraction(20, 100)
RANGES_SHARE = Fraction(12, 100)
"""For three passes over every column that needs ranges. There are eight at most."""
FAMILIES_SHARE = Fraction(12, 100)
"""At most, for all columns of codes together."""
MOST_SPLITS = 4
MOST_PARTS = 32
FINEST = 64
"""Ranges are cut no finer than one in so many of the people, except at the ends."""
LONGEST_RUN = 8
SMALL_CODES = 20
MOST_SHARED = 20
_CODES = tuple(map(str, range(SMALL_CODES)))
_YEAR = 365.2425 * DAY


def find_margins(curator: Curator, people: int, people_sigma: float, rho: Fraction) -> list[Margin]:
    names = curator.header.kept
    cost = VALUES_SHARE * rho / len(names)
    found, seen = [], Counter[str]()
    for name in names:
        # A word that several columns have shown, such as N for no answer, is likely in the next.
        shared = [word for word, columns in seen.most_common(MOST_SHARED) if columns > 1]
        if (choice := curator.header.columns[name]).labels is not None:
            found.append(_declared(curator, name, choice, cost, "values"))
            continue
        counts, sigma = _common_values(curator, name, ["", *shared], cost)
        seen.update(text for text in counts if text and text not in _CODES)
        doubt = math.sqrt(people_sigma**2 + len(counts) * sigma**2)
        is_whole = bool(counts) and people - sum(counts.values()) < 2.5 * doubt
        found.append(Common(name, choice, counts, sigma, is_whole))
    unfinished = sum(not common.is_whole for common in found)
    each_pass = min(cost, RANGES_SHARE * rho / (3 * max(unfinished, 1)))
    least = curator.threshold(cost)
    margins = [m for common in found for m in _margins(curator, common, each_pass, people)]
    margins = with_families(curator, margins, least, FAMILIES_SHARE * rho, cost)
    return [replace(m, least=least, details=curator.details.get(m.name, "")) for m in margins]


def _declared(curator: Curator, name: str, choice: Choice, cost: Fraction, step: str) -> Common:
    labels = choice.labels or ()
    words, sigma = tuple(dict.fromkeys([*labels, ""])), sigma_for(cost)
    noisy = curator.count_bins(name, Bins(words, are_declared=True), cost, step)
    counts = dict(zip(words, noisy, strict=True))
    if "" not in labels and counts[""] < floor(4, sigma):
        del counts[""]
    return Common(name, choice, counts, sigma, True)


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
    sure = [text for text, n in noisy.items() if text not in proposed or n >= floor(4, sigma)]
    codes = [int(text) for text in sure if text in small]
    near = _CODES[max(min(codes) - 1, 0) : max(codes) + 4] if codes else ()
    doubts = [(text, 1.5) for text in near] + [(word, 2.5) for word in words]
    if any(floor(least, sigma) <= noisy[text] < 4 * sigma for text, least in doubts):
        texts = tuple(dict.fromkeys([*sure, *near, *words]))
        again = curator.count_bins(name, Bins(texts), cost, "values")
        noisy = {text: (noisy[text] + n) / 2 for text, n in zip(texts, again, strict=True)}
        sigma /= math.sqrt(2)
    sure += compress(near, _likely_codes(np.array([noisy[text] for text in near]), sigma))
    sure += [word for word in words if noisy[word] >= floor(4, sigma)]
    return {text: noisy[text] for text in sure}, sigma


def _likely_codes(counts: Floats, sigma: float) -> Bools:
    """Codes run on from one another, so each sure neighbour lowers the evidence that one needs."""
    sure = counts >= floor(3, sigma)
    padded = np.pad(sure, 1).astype(np.int64)
    needed = np.array([floor(sigmas, sigma) for sigmas in (3, 2.3, 1)])
    return sure | (counts >= needed[padded[:-2] + padded[2:]])


def _margins(curator: Curator, common: Common, cost: Fraction, people: int) -> list[Margin]:
    """The column's margin or, if its cells have a shape, one for each piece."""
    election = Election(curator, common, cost)
    if (shape := election.shape()) is None:
        margin = _margin(curator, common, election, cost, people)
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
    margin = _margin(curator, main, Election(curator, main, cost, unit), cost, people)
    parts = (_part(curator, main.name + p.ending, shape, cost, people) for p in shape.pieces[1:])
    return [
        replace(margin, shape=None if unit else shape),
        *(replace(part, part_of=main.name) for part in parts),
    ]


def _part(curator: Curator, name: str, shape: Shape, cost: Fraction, people: int) -> Margin:
    """A further piece. It is empty where the main piece is a word."""
    if isinstance(shape, Units):
        common = _declared(curator, name, Choice(Kind.LABEL, labels=shape.names), cost, "ranges")
    else:
        low, high = (1, 53) if isinstance(shape, Periods) else (None, None)
        common = Common(name, Choice(Kind.NUMBER, min=low, max=high), {}, 0, is_whole=False)
    return _margin(curator, common, Election(curator, common, cost), cost, people, rest="")


def _margin(
    curator: Curator,
    common: Common,
    election: Election,
    cost: Fraction,
    people: int,
    rest: str = POOLED,
) -> Margin:
    """`rest` is the word for the rare texts that are no numbers or dates."""
    choice, notation, variance = common.choice, election.notation(), sigma_for(cost) ** 2
    is_bounded = choice.min is not None and choice.max is not None
    margin = _listed(common, notation)
    if election.others:
        margin = margin.with_word(rest, election.others, variance)
    has_ranges = election.has_rest or is_bounded or margin.bins.ranges
    if notation and has_ranges and not common.is_whole:
        margin = _with_ranges(curator, margin, notation, cost, people, is_bounded)
    if not len(margin.bins):
        margin = margin.with_word("", 0, variance)
    fallback, are_declared = int(margin.counts.argmax()), choice.labels is not None
    return replace(margin, bins=replace(margin.bins, fallback=fallback, are_declared=are_declared))


def _listed(common: Common, notation: Notation | None) -> Margin:
    """The common values as bins. Numbers that are spelt in several ways become one."""
    counts, variance = common.people, common.sigma**2
    if notation is None:
        bins = Bins(tuple(common.counts))
        return Margin(common.name, bins, counts, np.full(len(counts), variance))
    bins = Bins(notation=notation, limits=_limits(common.choice, notation))
    values = common.texts.values(notation)
    is_word = np.isnan(values)
    ticks, at = np.unique(bins.ticks(values[~is_word]), return_inverse=True)
    words = tuple(text for text, word in zip(common.counts, is_word, strict=True) if word)
    return Margin(
        common.name,
        replace(bins, words=words, low=ticks, high=ticks),
        np.r_[np.bincount(at, counts[~is_word]), counts[is_word]],
        np.r_[np.bincount(at), np.ones(len(words))] * variance,
    )


def _limits(choice: Choice, notation: Notation) -> tuple[int, int]:
    def steps(bound: Bound | None, default: int) -> float:
        if bound is None:
            return default
        if isinstance(bound, datetime.date):
            bound = (bound - datetime.date(1970, 1, 1)).days * DAY
        return round(min(max(bound / notation.step, -MOST_TICKS), MOST_TICKS), 6)

    low = math.ceil(steps(choice.min, -MOST_TICKS))
    return low, max(math.floor(steps(choice.max, MOST_TICKS)), low)


def _with_ranges(
    curator: Curator,
    margin: Margin,
    notation: Notation,
    cost: Fraction,
    people: int,
    is_bounded: bool,
) -> Margin:
    """Count on a public grid, drop the empty ends, and split what is crowded or at an end."""
    sigma, heaps = sigma_for(cost), margin.bins.low
    low, high = margin.bins.limits
    is_small = (heaps >= 0) & (heaps < SMALL_CODES)
    are_codes = bool(is_small.all() and margin.counts[: len(heaps)].sum() > people / 4)
    edges = np.unique(np.r_[_grid(notation, are_codes), heaps, heaps + 1].clip(low, high + 1))
    margin = _recounted(curator, margin, edges[:-1], edges[1:] - 1, cost)
    counted = margin
    margin = _trimmed(margin, heaps, *((3, 1.5) if is_bounded else (5, 2.5)))
    if is_bounded and not margin.bins.ranges:
        margin = counted
    for _ in range(MOST_SPLITS):
        if (parts := _split(margin, people, sigma)) is None:
            break
        counted = _recounted(curator, margin, *parts, cost)
        margin = _trimmed(counted, heaps, 4, 1.5 if notation.family == NUMBER else 2.5)
        if not margin.bins.ranges:
            margin = counted
    bins = margin.bins
    # A single value may be a code that does not exist, so it needs more evidence than a range.
    kept = _evidence(margin) > np.where(bins.low == bins.high, 2, 0.5)
    kept |= np.isin(bins.low, heaps)
    return _only(margin, kept) if kept.any() else margin


def _grid(notation: Notation, are_codes: bool) -> Ints:
    if notation.family == CLOCK:
        return np.round(np.arange(0, DAY + 1, 3 * 3_600) / notation.step).astype(np.int64)
    if notation.family != NUMBER:
        years = np.r_[1500:1900:50, 1900:2050:5, 2050:2201:50]
        return np.round((years - 1970) * _YEAR / notation.step).astype(np.int64)
    sizes = np.outer(10 ** np.arange(min(15 + notation.decimals, 18)), [1, 2, 5]).ravel()
    return np.r_[
        1 - sizes, 0, sizes, np.arange(SMALL_CODES if are_codes and notation.step == 1 else 0)
    ]


def _recounted(curator: Curator, old: Margin, low: Ints, high: Ints, cost: Fraction) -> Margin:
    """Count ranges that leave the old ones whole or split them, and pool old and new counts."""
    bins, variance = replace(old.bins, low=low, high=high), sigma_for(cost) ** 2
    counts = curator.count_bins(old.name, bins, cost, "ranges")
    variances = np.full(len(bins), variance)
    starts = np.r_[low.searchsorted(old.bins.low), len(low) + np.arange(len(bins.words))]
    ends = np.r_[high.searchsorted(old.bins.high), starts[old.bins.ranges :]] + 1
    for start, end, count, known in zip(starts, ends, old.counts, old.variances, strict=True):
        gain = variance / (known + (end - start) * variance)
        counts[start:end] += gain * (count - counts[start:end].sum())
        variances[start:end] *= 1 - gain
    return Margin(old.name, bins, counts, variances)


def _evidence(margin: Margin) -> Floats:
    """The count of each range in standard deviations."""
    return (margin.counts / np.sqrt(margin.variances))[: margin.bins.ranges]


def _trimmed(margin: Margin, heaps: Ints, sure: float, likely: float) -> Margin:
    """Keep the sure ranges, the likely ones that adjoin them, and narrow stretches between them.

    A wide stretch goes, such as that between the ages and a code 999 for no answer.
    """
    low, high, counts = margin.bins.low, margin.bins.high, margin.counts[: margin.bins.ranges]
    evidence, is_heap = np.where(counts < FLOORS.show, 0, _evidence(margin)), np.isin(low, heaps)
    kept = (evidence > sure) | is_heap
    if not kept.any() and len(kept) >= 3:
        # The people may be spread so that no range is sure alone.
        people, variance = (
            np.convolve(x[: len(kept)], np.ones(3), "valid") for x in (counts, margin.variances)
        )
        best = int(people.argmax())
        if people[best] > floor(sure - 0.5, variance[best] ** 0.5):
            kept[best : best + 3] = evidence[best : best + 3] > 1.5
    for order in (np.arange(len(kept)), np.arange(len(kept))[::-1]):
        for i in range(1, len(order)):
            if kept[order[i - 1]] and not kept[order[i]]:
                # Thin ranges count too if the next few are sure when taken together.
                run = order[i : i + LONGEST_RUN]
                run = run[np.cumsum(kept[run]) == 0]
                people, noise = np.cumsum(counts[run]), np.cumsum(margin.variances[run]) ** 0.5
                together = (people > np.maximum(4 * noise, FLOORS.show)).any()
                kept[order[i]] = evidence[order[i]] > likely or together
    held = np.flatnonzero(kept)
    for before, after in pairwise(held):
        kept[before:after] |= low[after] - high[before] < (high[held[-1]] - low[held[0]]) / 4
    return _only(margin, kept)


def _only(margin: Margin, ranges: Bools) -> Margin:
    bins, kept = margin.bins, np.r_[ranges, np.ones(len(margin.bins.words), bool)]
    bins = replace(bins, low=bins.low[ranges], high=bins.high[ranges])
    return Margin(margin.name, bins, margin.counts[kept], margin.variances[kept])


def _split(margin: Margin, people: int, sigma: float) -> tuple[Ints, Ints] | None:
    """The ranges, cut at round steps, or None if none is coarse enough to pay for a pass."""
    low, high, counts = margin.bins.low, margin.bins.high, margin.counts[: margin.bins.ranges]
    wide, least = np.flatnonzero(high > low), floor(5, sigma)
    if not len(wide):
        return None
    is_end = np.isin(np.arange(len(low)), wide[[0, -1]])
    # Numbers tail off, but dates start and stop at once, anywhere within their outermost ranges.
    at_end, in_part = max(min(people / 8, 8 * least), 2 * least), least
    if margin.bins.notation.family != NUMBER:
        at_end, in_part = least, least / 2
    crowd = np.where(is_end, at_end, max(people / 8, 2 * least))
    parts = counts / np.where(is_end, in_part, max(least, people / FINEST))
    cuts: dict[int, Iterable[int]] = {}
    for i in wide[parts[wide] >= 2].tolist():
        step = _round_width((high[i] - low[i] + 1) / min(parts[i], MOST_PARTS))
        cuts[i] = range((low[i] // step + 1) * step, high[i] + 1, step)
    overhangs = _overhangs(low, high, counts, wide[-1]) | {
        len(low) - 1 - i: [1 - cut for cut in mirrored]
        for i, mirrored in _overhangs(
            -high[::-1], -low[::-1], counts[::-1], len(low) - 1 - wide[0]
        ).items()
    }
    if not (overhangs or (counts > crowd)[wide].any()):
        return None
    inner = np.array([cut for some in (cuts | overhangs).values() for cut in some], np.int64)
    return (np.sort(np.r_[low, inner]), np.sort(np.r_[high, inner - 1])) if len(inner) else None


def _overhangs(low: Ints, high: Ints, counts: Floats, last: int) -> dict[int, list[int]]:
    """Cuts that widen outwards, if the last range is wider than all below it together.

    Years from 1995 to 2003 would otherwise end in a range from 2000 to 4999.
    """
    below = np.cumsum(counts[:last].clip(min=0))
    if not last or below[-1] < counts[last]:
        return {}
    span = int(low[last] - low[below.searchsorted(below[-1] / 10)])
    step = _round_width(span / 2)
    cuts = [cut for i in range(4) if (cut := int(low[last]) + step * 4**i) <= high[last]]
    return {int(last): cuts} if high[last] - low[last] > span and cuts else {}


def _round_width(width: float) -> int:
    """The nearest of 1, 2, 5, 10, 20 and so on."""
    power = 10 ** max(math.floor(math.log10(width)), 0)
    return min((power * m for m in (1, 2, 5, 10)), key=lambda w: abs(math.log(w / width)))
