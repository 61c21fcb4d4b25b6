"""One date or number is never above another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.rules.expressions import date_columns
from sosie.rules.regions import MIN_SCALE
from sosie.rules.residuals import CLOSE_NUMBERS, as_offset, is_close, looseness
from sosie.rules.rule import Phrase, Recoding, Rule, pairs_in, spell
from sosie.rules.support import MAX_FOUND, MOST_ERRORS, SCREEN_ROWS, Evidence
from sosie.rules.ties import are_tied, compare_columns
from sosie.table.columns.date_spelling import MONTH, month_starts, months_of
from sosie.table.columns.schema import Kind, Table


@dataclass(frozen=True, repr=False, eq=False)
class Order(Rule):
    """`start` gives the earlier column as it is compared with the later."""

    strict: bool
    start: Callable[[Floats], Floats]

    def broken(self, values: Floats) -> Bools:
        start, later = self.start(values), values[self.columns[1]]
        return start >= later if self.strict else start > later

    def is_reached(self, table: Table) -> bool:
        """Whether people come close to its edge. If not, a bound may lie before it."""
        room = table.values[self.columns[1]] - self.start(table.values)
        near, usual = np.nanquantile(room, [0.05, 0.5])
        return bool(near <= usual / 4 or table.columns[self.columns[0]].kind is Kind.DATE)

    def recode(self, table: Table, floor: int, rng: np.random.Generator) -> Recoding | None:
        earlier, later = self.columns
        column, own, start = table.columns[later], table.values[later], self.start(table.values)
        pair = np.stack([own, start])
        if is_close(column, own, start) or are_tied(pair, column.step, Evidence.draw(rng)):
            return as_offset(table, later, earlier, self.start, self.strict * column.step)
        return None


def make_order(table: Table, earlier: int, later: int, strict: bool = False) -> Order:
    first, last = table.columns[earlier], table.columns[later]
    is_date = first.kind is Kind.DATE
    words = ("never after", "always before") if is_date else ("never above", "always below")

    def start(values: Floats) -> Floats:
        """A time is compared by its day. Months lie on an even grid, so they go by the calendar."""
        if is_date and (first.step == MONTH) != (last.step == MONTH):
            return (months_of if last.step == MONTH else month_starts)(values[earlier])
        own, is_finer = values[earlier], is_date and last.step > first.step
        return np.asarray(np.floor(own / last.step) * last.step if is_finer else own)

    text = f"{spell(first.name)} {'<' if strict else '<='} {spell(last.name)}"
    phrase = Phrase(f"{{}} is {words[strict]} {{}}", first.name, last.name)
    return Order(text, phrase, (earlier, later), strict, start)


def discover_orders(table: Table, rng: np.random.Generator) -> list[Order]:
    """The best supported, less those that two others imply."""
    found: dict[tuple[int, ...], tuple[float, Order]] = {}
    above, _, both = compare_columns(few := table.head(SCREEN_ROWS), MIN_SCALE)
    is_likely = (both > 0) & (above <= MOST_ERRORS * few.rows + MIN_SCALE)
    for pair in map(tuple, np.argwhere(is_likely).tolist()):
        if pair[::-1] not in found and (
            judged := _judge(table, pair[0], pair[1], Evidence.draw(rng))
        ):
            found[pair] = judged
    whole = [j for j, values in enumerate(table.values) if not np.isnan(values).any()]
    # Two days in order with the month between them may still be in either order.
    steps = [column.step * (column.kind is Kind.DATE) for column in table.columns]

    def is_direct(a: int, b: int) -> bool:
        between = (j for j in whole if (a, j) in found and (j, b) in found)
        return all(steps[j] > max(steps[a], steps[b]) for j in between)

    direct = [judged for pair, judged in found.items() if is_direct(*pair)]
    return [rule for _, rule in sorted(direct, key=lambda judged: -judged[0])[:MAX_FOUND]]


def date_offsets(table: Table, rules: Sequence[Rule]) -> Iterator[Recoding]:
    """Each date from each one to its left that it lies close to, though no rule orders them."""
    ordered = pairs_in(rule for rule in rules if isinstance(rule, Order))
    pairs = combinations(date_columns(table), 2)
    for source, j in (pair for pair in pairs if frozenset(pair) not in ordered):
        start = make_order(table, source, j).start
        if looseness(table.values[j], start(table.values)) < CLOSE_NUMBERS:
            yield as_offset(table, j, source, start)


def unlisted_orders(table: Table, rng: np.random.Generator) -> Iterator[Order]:
    """Every order of two dates that hardly anybody breaks, however few people have both.

    They have no text, since the evidence for one may be those few. One person who breaks an order
    never undoes it, so where one or two have both dates, neither date may come first.
    """
    dates = [j for j, column in enumerate(table.columns) if column.kind is Kind.DATE]
    for earlier, later in permutations(dates, 2):
        order = make_order(table, earlier, later)
        if order.broken(table.values).sum() <= Evidence.draw(rng).slips:
            yield replace(order, text="", phrase=Phrase())


def _judge(
    table: Table, earlier: int, later: int, evidence: Evidence
) -> tuple[float, Order] | None:
    """The rule and its support: the rows that would break it if the columns were independent."""
    rule = make_order(table, earlier, later)
    start, end = rule.start(table.values), table.values[later]
    both = ~np.isnan(start + end)
    start, end = start[both], end[both]
    if not len(end):
        return None
    expected = float(np.searchsorted(np.sort(end), start).mean())
    room = end - start
    errors = int(np.sum(room < 0))
    is_date = table.columns[later].kind is Kind.DATE
    # Many exceptions keep their share, so to take them for such does little harm.
    hoped = expected * (2 if errors >= evidence.floor else 1)
    # Dates are more often in order than not, so fewer rows will do.
    few = min(evidence.slips, expected / 5, MOST_ERRORS * len(room))
    is_plain = is_date and errors <= few and expected >= 0.35 * evidence.support
    if not (is_plain or evidence.supports(errors, len(room), hoped)):
        return None
    is_alike = is_date or table.columns[earlier].step == table.columns[later].step
    if _fades(room, evidence.slips) or (errors >= evidence.floor and not is_alike):
        return None
    step = max(table.columns[j].step for j in rule.columns)
    ties, next_to = np.sum(room == 0), np.sum((room > 0) & (room < 1.5 * step))
    is_alike &= table.columns[earlier].step == step
    strict = (
        is_alike and ties <= evidence.slips and next_to >= 0.6 * evidence.support * max(ties, 1)
    )
    return expected, make_order(table, earlier, later, bool(strict))


def _fades(room: Floats, few: int) -> bool:
    """Errors lie far beyond a rule's edge; the tail of a mere correlation fades across it."""
    errors = room[room < 0]
    if len(errors) <= few:
        return False
    return bool(np.sum((room >= 0) & (room <= -np.median(errors))) < 5 * len(errors))
