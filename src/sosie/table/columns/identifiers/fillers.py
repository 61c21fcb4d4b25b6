"""Values that stand in for a missing identifier, such as `unknown`, -1 or 9999."""

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats, Ints
from sosie.table.columns.schema import Column
from sosie.table.columns.thresholds import NEARLY_ALL

_WORDS = (
    r"(?i)^(\W*|n\W?[acdr]\W?|nan|null|nil|none|no|missing|unknown|unk|refused|anon\w*|tbd|x+"
    r"|no\W?(e?mail|reply)|not \w+|inconnue?|aucune?|non \w+|unbekannt|keine?|k\W?a\W?"
    r"|desconocid[oa]|ninguno|sconosciut[oa]|nessuno|desconhecid[oa]|nenhum|onbekend|geen)(@.*)?$"
)
_ROUND = r"^\D*(0[0\W]*|(9\W*){2,}[78]?)$"


def without_fillers(column: Column, values: Floats) -> Floats:
    """The values, with a missing value for each filler."""
    held, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not len(held) or counts.max() == 1:
        return values
    if column.is_label:
        texts = pl.Series(column.labels, dtype=pl.String).gather(held.astype(np.int64))
        filler = texts.str.contains(_WORDS).to_numpy() | _lack(texts, r"\d") | _lack(texts, "@")
    else:
        texts = pl.Series(held).cast(pl.Int64, strict=False).cast(pl.String).fill_null("")
        filler = (held < 0) & ((held < 0).mean() < 0.1 or (held < 0).sum() == 1)
    return np.where(np.isin(values, held[filler | _round(texts, counts, filler)]), np.nan, values)


def _lack(texts: pl.Series, pattern: str) -> Bools:
    """The few texts that lack what nearly all others have."""
    has = texts.str.contains(pattern).to_numpy()
    return ~has & (has.mean() >= NEARLY_ALL)


def _round(texts: pl.Series, counts: Ints, filler: Bools) -> Bools:
    """0 and 999 are also somebody's number, so they are fillers only if they stand out."""
    is_round = texts.str.contains(_ROUND).to_numpy()
    return is_round & (counts > counts[~is_round & ~filler].max(initial=1))
