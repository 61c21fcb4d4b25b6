"""Find what came out wrong in single columns: lost or invented values, cut tails, moved shares.

Each statistic compares a column's real and synthetic frequencies, and yields its `Gap`s. One table,
`SEARCHES`, gives the size at which a gap matters and the sentence for it.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from sosie.arrays import Floats
from sosie.disclosure.families import spelt_as_codes
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.rounding import to_tens
from sosie.fidelity.display_bins import is_unticked, spell
from sosie.fidelity.faults import Damage, Fault, Grade, critical, grade, portion, rise, too_many
from sosie.fidelity.frequencies import Frequencies, frequencies
from sosie.notes import Advice, Change
from sosie.table.columns.schema import DAY, Kind, Table

LOST = 1 / 5
"""A value is lost when its share falls under so much of the real one. From fifteen people that
leaves under three, which chance alone seldom does."""


class Gap(NamedTuple):
    """A difference of `z` standard errors, found `among` so many comparisons in its column.

    Its `size` is held against the limits. The rest fills in the sentence.
    """

    z: float | Floats
    among: float
    size: float
    what: str = ""
    real: float = 0
    made: float = 0


def _missing(t: Frequencies) -> Iterator[Gap]:
    true, made = t.people - t.n, t.rows - t.m
    if (true >= FLOORS.keep or made) and (t.n >= FLOORS.keep or t.m):
        low, high = sorted((true / t.people, made / t.rows))
        # A share that all but vanishes, or appears, matters sooner than one that drifts.
        sudden = low < LOST * high or 1 - high < LOST * (1 - low)
        size = np.interp(high - low, [0, 0.01, 0.1], [0, 0.03, 0.15]) if sudden else high - low
        yield Gap(abs(rise(true, t.people, made, t.rows)), 2, float(size), "", true, made)


def _invented(t: Frequencies) -> Iterator[Gap]:
    """Fresh people bring new values about as often as a real one is held alone (Good-Turing), and
    the labels of few people must be pooled under a new one. A new average invents no value."""
    if t.column.is_average:
        return
    alone = np.sum(t.real == 1)
    few = FLOORS.keep if t.column.is_label else 3 if alone < 0.025 * t.n else FLOORS.show
    rare, new = t.real[t.real < few].sum(), t.made[t.real == 0].sum()
    if t.column.is_label:
        # A family or a word may stand for rare codes, but a code that nobody has may not.
        labels = pl.Series(t.column.labels, dtype=pl.String).gather(t.levels.astype(np.int64))
        codes = t.made[(t.real == 0) & spelt_as_codes(labels).to_numpy()].sum()
        yield Gap(rise(alone, t.n, codes, t.m), 1, codes / t.m - alone / t.n, made=codes)
    is_sure = t.column.is_label or rare < t.n / 4
    if is_sure or (_may_be_codes(t) and not t.column.is_survey_weight):
        # Rare codes must be hidden too, but that excuses no column of codes that nobody has.
        rare = rare if is_sure else min(rare, alone + t.n // 4)
        # Numbers between codes mean nothing, while those between measurements do little harm.
        most = 1 if t.column.is_label or (is_sure and _may_be_codes(t)) else 0.1
        yield Gap(rise(rare, t.n, new, t.m), 1, min(new / t.m - rare / t.n, most), made=new)


def _beyond(t: Frequencies) -> Iterator[Gap]:
    for end, step in (("highest", -1), ("lowest", 1)):
        new = t.made[::step] @ (t.real[::step].cumsum() == 0)
        yield Gap(rise(0, t.n, new, t.m), 2, new / t.m, end, made=new)


def _pooled(t: Frequencies) -> Iterator[Gap]:
    if t.real[t.real < FLOORS.keep].sum() >= t.n / 3:
        pooled = t.made[t.real == 0].max(initial=0)
        yield Gap(np.inf, 1, pooled / t.m, made=pooled)


def _lost(t: Frequencies) -> Iterator[Gap]:
    common = t.real >= FLOORS.keep
    lost = common & (t.made * t.n < LOST * t.real * t.m)
    if count := lost.sum():
        # Chance can take a value away only where few rows are expected to hold it.
        fragile = np.sum(common & (t.real * min(t.m / t.n, 1) < 3 * FLOORS.keep))
        people = t.real[lost].sum()
        # Without one of its two or three levels a column means nothing, however rare the level.
        size = people if common.sum() > 3 else t.n
        size = max(t.real[lost].max(), people / 10) if t.holds == "value" else size
        what = f"a {t.holds}" if count == 1 else f"{count} {t.holds}s"
        for end, place in (("lowest", 0), ("highest", -1)):
            what = f"its {end} value" if what == "a level" and lost[common][place] else what
        what = "all but " * int(t.made[lost].any()) + f"lost {what}"
        z = -rise(t.real[lost], t.n, t.made[lost], t.m).min()
        yield Gap(z, int(fragile), size / t.n, f"{what}, held by about {to_tens(people):,} people")


def _shares(t: Frequencies) -> Iterator[Gap]:
    common, true, made = t.real >= FLOORS.keep, t.real / t.n, t.made / t.m
    # The holders of rare values may have been given any common one.
    change, low = np.maximum(true - made, made - true - true[~common].sum()), np.minimum(made, true)
    by_ratio = change >= (low / 2 if common.sum() <= FLOORS.show else np.maximum(low, 0.005))
    z = np.abs(rise(t.real, t.n, t.made, t.m))
    wrong = np.flatnonzero(common & ((change >= 0.03) | by_ratio))
    # Each value counts together with those that are more surely off.
    wrong = wrong[np.argsort(-z[wrong])]
    for i, moved in zip(wrong, change[wrong].cumsum() / 2, strict=True):
        size = 1 if common.sum() == 2 and change[i] >= 2 * low[i] else max(change[i], moved)
        what = repr(spell(t.column, t.levels[i])) if t.made[i] else "one value"
        yield Gap(z[i], 2 * common.sum(), size, what, t.real[i], t.made[i])


def _tails(t: Frequencies) -> Iterator[Gap]:
    """Only tails of fifteen people or more count: the most extreme few must be hidden.

    Among a few levels no other value can stand in for theirs, so fifteen are needed besides them.
    """
    for end, step in (("upper", -1), ("lower", 1)):
        true, made = t.real[::step].cumsum(), t.made[::step].cumsum()
        hidden = true[true < FLOORS.keep].max(initial=0) * (t.holds == "level")
        tail = (true >= max(FLOORS.keep + hidden, 0.005 * t.n)) & (true <= 0.3 * t.n)
        if (short := tail * (true / t.n - 4 * made / t.m)).max() > 0:
            i = short.argmax()
            # Nested tails move together, so at each end they count as a few comparisons.
            yield Gap(-rise(true[i], t.n, made[i], t.m), 8, true[i] / t.n, end, true[i], made[i])


def _heaping(t: Frequencies) -> Iterator[Gap]:
    """On the values where answers tend to pile up, but for digits too fine to matter."""
    column, levels = t.column, t.levels
    if column.kind is Kind.DATE:
        days = (levels // DAY).astype(np.int64).astype("datetime64[D]")
        heaps = {"weekdays": np.is_busday(days), "firsts of a month": days == days.astype("M8[M]")}
        heaps |= {"quarters of an hour": levels % 900 == 0} if column.step < 900 else {}
    else:
        finest = np.ptp(levels[np.searchsorted(t.real.cumsum(), [t.n / 4, 3 * t.n / 4])]) / 500
        heaps = {
            f"multiples of {spell(column, unit)}": (levels != 0)
            & (np.abs(levels / unit - np.round(levels / unit)) < 1e-6)
            for unit in np.outer(10.0 ** np.arange(-min(column.decimals, 3), 7), [1, 5]).flat
            if max(column.step, finest) < unit <= np.ptp(levels) / 2
        }
    for name, on in heaps.items():
        true, made = t.real @ on, t.made @ on
        yield Gap(
            -rise(true, t.n, made, t.m), len(heaps), true / t.n - made / t.m, name, true, made
        )


def _location(t: Frequencies) -> Iterator[Gap]:
    """The difference of mean ranks is the AUC less a half; .05 is about a fifth of an SD."""
    true, made, z = _means(t, t.ranks)
    ways = ("earlier", "later") if t.column.kind is Kind.DATE else ("lower", "higher")
    yield Gap(z, 2, abs(made - true), ways[made > true])


def _spread(t: Frequencies) -> Iterator[Gap]:
    """By the mean distance from the median, which the most extreme few cannot sway."""
    both, few = (t.real + t.made).cumsum(), min(FLOORS.keep / t.n, 0.25)
    low, middle, high = t.levels[np.searchsorted(both, np.array([few, 0.5, 1 - few]) * both[-1])]
    true, made, z = _means(t, np.abs(t.levels.clip(low, high) - middle))
    yield Gap(z, 2, abs(made - true) / (max(true, made) or 1), ("less", "more")[made > true])


def _shape(t: Frequencies) -> Iterator[Gap]:
    """Kolmogorov and Smirnov's tail, exp(-2 x^2), is that of a z of 2 x."""
    distance = np.abs(t.real.cumsum() / t.n - t.made.cumsum() / t.m).max()
    yield Gap(2 * distance / np.sqrt(1 / t.n + 1 / t.m), 16, distance)


def _means(t: Frequencies, scores: Floats) -> tuple[float, float, float]:
    """The real and the synthetic mean of a score for each level, and the z between them."""
    true, made = float(scores @ t.real / t.n), float(scores @ t.made / t.m)
    both = (t.real + t.made) / (t.n + t.m)
    error = np.sqrt((scores - scores @ both) ** 2 @ both * (1 / t.n + 1 / t.m))
    return true, made, float(abs(made - true) / error) if error else 0.0


class Search(NamedTuple):
    """`limits` has the sizes for `check` and `poor`, by what the columns that it suits hold."""

    kind: Damage
    statistic: Callable[[Frequencies], Iterator[Gap]]
    limits: dict[str, tuple[float, ...]]
    sentence: str


_AGAINST, _CHANGED = "{made} of its values, against {real} really", Damage.DISTRIBUTION_CHANGED
# One damage shows in several searches. The first of the gravest names it best.
# fmt: off
MISSING = Search(Damage.MISSING_CHANGED, _missing, dict.fromkeys(("label", "level", "value"),
                 (0.03, 0.15)), "is missing in {made} of the {unit}, against {real} really")
SEARCHES = (
    Search(Damage.VALUES_INVENTED, _invented,
           {"label": (0.01, 0.15), "level": (0.01, 0.15), "value": (0.03, 0.15)},
           "has invented values: {made} of them occur nowhere in the real table"),
    Search(_CHANGED, _location, {"value": (0.05, 0.14)}, "runs {what} than it really does"),
    Search(Damage.VALUES_INVENTED, _beyond, {"level": (0.005, 0.15), "value": (0.005, 0.15)},
           "goes beyond the {what} real value in {made} of its values"),
    Search(Damage.LEVEL_LOST, _lost, {"label": (0, 0.05), "level": (0, 0.005)}, "has {what}"),
    Search(Damage.MOSTLY_POOLED, _pooled, {"label": (0.5,)},
           "is pooled in {made} of its values: its labels are too rare to show"),
    Search(_CHANGED, _shares, {"label": (0, 0.15), "level": (0, 0.15)}, "is {what} in " + _AGAINST),
    Search(Damage.TAIL_CUT, _tails, {"level": (0, 0.05), "value": (0, 0.05)},
           "has its {what} tail cut: it holds " + _AGAINST),
    Search(Damage.HEAPING_LOST, _heaping, {"value": (0.1,)},
           "has lost its heaping: {what} are " + _AGAINST),
    Search(_CHANGED, _spread, {"value": (0.15, 0.35)}, "varies {what} than it really does"),
    Search(Damage.LEVEL_LOST, _lost, {"value": (0.01, 0.1)}, "has {what}"),
    Search(_CHANGED, _shape, {"value": (0.08, 0.2)}, "has another shape than it really has"),
)
# fmt: on


def column_faults(real: Table, made: Table, is_ours: bool) -> list[Fault]:
    """For each column, any change in its missing values, and the gravest in its other values."""
    faults, counted = [], [frequencies(real, made, j) for j in range(len(real.columns))]
    # What few people have, a fresh sample may lack by chance; sosie's own table hides it for sure.
    differing = [t.n + t.m - (t.real + t.made).max() if t.m else t.n for t in counted]
    is_sure = too_many(differing, real.rows / (real.rows + made.rows)) | is_ours
    for t, values, sure in zip(counted, made.values, is_sure, strict=True):
        name = f"{t.column.owner}: (an option)" if is_unticked(t.column, values) else t.column.name
        found = _judge((MISSING,), t, name, real)
        found += _judge(SEARCHES, t, name, real) if min(t.n, t.m) >= FLOORS.keep else []
        is_flat = np.sum(t.made > 0) < min(int(np.sum(t.real > 0)), 2, t.rows)
        if is_flat and sure and not (found or t.column.part_of) and real.behind(name) == name:
            text = f"{name!r} has become {'constant' if t.m else 'empty'}."
            remedy = "What so few people have must be hidden. Tell the recipient not to use it."
            found = [Fault(Damage.COLUMN_LOST, (name,), Grade.CHECK, text, remedy)]
        faults += found
    return faults


def _judge(searches: tuple[Search, ...], t: Frequencies, name: str, real: Table) -> list[Fault]:
    """The gravest gap that is beyond chance, and in its search the largest; or none."""
    found = [
        (grade(gap.size, *search.limits[t.holds]), search, gap)
        for search in searches
        if t.holds in search.limits
        for gap in sorted(search.statistic(t), key=lambda gap: -gap.size)
        if gap.z > critical(len(real.columns) * max(gap.among, 1))
    ]
    if not found or (gravest := max(found, key=lambda f: f[0].rank))[0] is Grade.GOOD:
        return []
    verdict, search, gap = gravest
    n, m = (t.people, t.rows) if search is MISSING else (t.n, t.m)
    shares = {"real": portion(gap.real, n), "made": portion(gap.made, m)}
    text = f"{name!r} {search.sentence.format(what=gap.what, unit=real.unit, **shares)}."
    return [Fault(search.kind, (name,), verdict, text, _remedy(search.kind, t, name))]


def _may_be_codes(t: Frequencies) -> bool:
    return t.column.kind is Kind.WHOLE or (t.column.kind is Kind.NUMBER and t.holds == "level")


def _remedy(kind: Damage, t: Frequencies, name: str) -> str:
    if kind is Damage.MOSTLY_POOLED:
        return f"Group the labels of {name!r} into wider ones first, or drop the column."
    is_invented = kind is Damage.VALUES_INVENTED and not t.column.is_label
    if is_invented and 2 * sum(gap.made for gap in _beyond(t)) > t.made @ (t.real == 0):
        return f"Clip {name!r} to its possible range. With epsilon, declare its min and max."
    is_lost = kind is Damage.LEVEL_LOST and t.holds == "level"
    if (is_invented or is_lost) and _may_be_codes(t) and not t.column.part_of:
        text = f"If {name!r} holds codes, "
        change = Change(f"{text}read it as labels.", columns={name: {"kind": "label"}})
        return Advice(f'{text}give it kind = "label" in the schema.', change)
    if kind is Damage.HEAPING_LOST or (is_invented and t.holds == "value"):
        return f"If its exact values matter, round {name!r} or cut it into bands first."
    return ""
