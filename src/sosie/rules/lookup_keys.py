"""What a lookup may read: a column, a part of a date, or comparisons between columns."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sosie.arrays import Floats
from sosie.rules.conditions import Condition, parse_condition
from sosie.rules.expressions import DATE_PARTS, date_columns
from sosie.rules.rule import spell
from sosie.rules.support import PROBE_ROWS, SCREEN_ROWS, Evidence
from sosie.rules.ties import compare_columns
from sosie.stats.levels import count_values
from sosie.table.columns.date_spelling import MONTH, month_starts
from sosie.table.columns.schema import DAY, Table
from sosie.table.columns.thresholds import FEW_LEVELS

MAX_PAIRS = 500
"""The most pairs of columns compared for a flag, which bounds the work in a wide table."""
_COMPARE = {"<": np.less, ">": np.greater, "<=": np.less_equal, ">=": np.greater_equal}


class Key(NamedTuple):
    """`text` stands in the rule and `words` in its sentence. A number may be cut into bands."""

    text: str
    words: str
    columns: tuple[int, ...]
    of: Callable[[Floats], Floats]
    is_number: bool = False


def column_key(table: Table, j: int) -> Key:
    column = table.columns[j]
    return Key(spell(column.name), column.name, (j,), lambda v: v[j], not column.is_label)


def part_key(table: Table, j: int, part: str) -> Key:
    name, is_month = table.names[j], table.columns[j].step == MONTH

    def of(values: Floats) -> Floats:
        return DATE_PARTS[part]((month_starts(values[j]) if is_month else values[j]) / DAY)

    return Key(f"{part}({spell(name)})", f"The {part} of {name}", (j,), of)


def comparison_key(conditions: Sequence[Condition]) -> Key:
    """One value for each way in which the conditions can be true, false or unknown."""
    texts, digits = [c.text for c in conditions], 3.0 ** np.arange(len(conditions))
    columns = tuple(dict.fromkeys(j for condition in conditions for j in condition.columns))
    text, words = ", ".join(texts), f"Whether {' or '.join(texts)}"
    return Key(text, words, columns, lambda v: digits @ [c.truth(v) for c in conditions])


def keys_of(table: Table, evidence: Evidence) -> Iterator[Key]:
    few = table.head(SCREEN_ROWS)
    yield from (column_key(table, j) for j in range(len(table.columns)))
    for j in date_columns(table):
        keys = (part_key(table, j, part) for part in DATE_PARTS)
        yield from (key for key in keys if len(count_values(key.of(few.values)).values) > 1)
    for texts in dict.fromkeys(_comparisons(few, evidence)):
        yield comparison_key([parse_condition(table, text) for text in texts])


def _comparisons(table: Table, evidence: Evidence) -> Iterator[tuple[str, ...]]:
    """For each flag, the comparison whose rows agree on it most, alone and with a second."""
    levels, names = [count_values(own).values for own in table.values], [*map(spell, table.names)]
    above, sizes = compare_columns(table.head(PROBE_ROWS), 2)[0], np.array([*map(len, levels)])
    # A value has more levels than its limits, and the columns of a row come after its parent's.
    tried = np.argwhere((above > 0) & (above.T > 0) & (sizes[:, None] > sizes.clip(FEW_LEVELS)))
    pairs = [(a, sign, b) for a, b in tried[-MAX_PAIRS:].tolist() for sign in _COMPARE]
    met = np.array([_COMPARE[sign](*table.values[[a, b]]) for a, sign, b in pairs], np.float32)
    for j in (j for j, own in enumerate(levels) if pairs and 1 < len(own) <= FEW_LEVELS):
        flags, chosen = table.values[j, :, None] == levels[j], []
        # The first and the last comparison of each pair share out the rows that have both.
        known = (met @ flags.astype(np.float32)).reshape(-1, 4, len(levels[j]))[:, ::3].sum(axis=1)
        worth = np.repeat(np.log((known.sum(axis=1, keepdims=True) + 1) / (known + 1)), 4, axis=0)
        for _ in range(2):
            agreed = met @ flags.astype(np.float32)
            # A row that disagrees counts as five that agree.
            fit = (worth * (6 * agreed - 5 * agreed.sum(axis=1, keepdims=True))).max(axis=1)
            if fit.max() < evidence.surprise(len(pairs)):
                break
            chosen.append(pairs[fit.argmax()])
            flags &= met[fit.argmax(), :, None] == 0
            yield tuple(f"{names[a]} {sign} {names[b]}" for a, sign, b in chosen)
