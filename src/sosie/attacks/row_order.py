"""Look for values that were left in the order of their real rows."""

from dataclasses import replace

import numpy as np

from sosie.arrays import Ints
from sosie.attacks.counts import Count, against, any_of, either
from sosie.stats.levels import coarse_codes, is_categorical
from sosie.table.columns.schema import Table

AROUND = (*range(-8, 0), *range(1, 9))


def row_order(real: Table, release: Table, positions: Ints | None = None) -> list[Count]:
    """By column, how often released row i agrees with real row i, beside the rows around it.

    The same is asked of the best shift of the release, read forwards and backwards.
    `positions` gives the place of each real row in its file, if some rows were dropped.
    """
    positions = np.arange(real.rows) if positions is None else positions
    in_place, moved = [], []
    for j, name in enumerate(real.names):
        true = coarse_codes(real, j, real.values[j])
        # A measurement goes by its own deciles, whatever its units.
        has_own = not is_categorical(real, j) and not np.isnan(release.values[j]).all()
        made = coarse_codes(release if has_own else real, j, release.values[j])
        shares = np.bincount(true) / real.rows
        if np.mean(true[1:] != true[:-1]) <= (1 - shares @ shares) / 3:
            # In long runs, equal totals alone make the two tables change at the same rows.
            continue
        telling = true != shares.argmax()
        codes, places = true[telling], positions[telling]
        in_place.append(replace(_agreement(codes, places, made), columns=(name,)))
        for shown in (made, made[::-1]):
            best, rival = _best_shifts(true, positions, shown)
            count = _agreement(codes, places + best, shown, rival - best)
            chance = min(1.0, count.chance * (positions.max() + release.rows))
            moved.append(replace(count, chance=float(chance), columns=(name,)))
    return either(any_of(in_place), any_of(moved))


def _agreement(true: Ints, places: Ints, made: Ints, rival: int = 1) -> Count:
    """Tables that are merely both sorted agree just as well when one is shifted by a row, and a
    pattern that repeats itself agrees just as well at a `rival` shift."""
    shared = (places >= 0) & (places < len(made))
    true, places = true[shared], places[shared]
    agree = {d: int(np.sum(true == made[(places + d) % len(made)])) for d in {0, rival, *AROUND}}
    usual = max(sum(agree[d] for d in AROUND), *(len(AROUND) * agree[d] for d in (-1, 1, rival)))
    return against(agree[0], usual, 1 / len(AROUND))


def _best_shifts(true: Ints, positions: Ints, made: Ints) -> tuple[int, int]:
    """The two shifts at which the codes agree most, by their cross-correlation."""
    # Imported late: a run without the audit does not load it.
    from scipy.fft import fft, ifft, next_fast_len

    size, levels = next_fast_len(int(positions.max()) + len(made) + 1), true.max() + 1
    turns = np.exp(2j * np.pi * np.arange(levels) / levels).astype(np.complex64)
    one, other = turns[true], turns[made % levels]
    spread = np.zeros(size, np.complex64)
    spread[positions] = one - one.mean()
    fit = ifft(fft(spread).conj() * fft(other - other.mean(), size)).real
    rival, best = (int(d if d < len(made) else d - size) for d in np.argpartition(fit, -2)[-2:])
    return best, rival
