"""How close synthetic rows lie to real ones, in the figures that the avatar literature reports.

They describe a release, and play no part in its verdict.
"""

import numpy as np

from sosie.arrays import Ints
from sosie.attacks.findings import Closeness
from sosie.attacks.matching.space import fit_space
from sosie.disclosure.small_counts import public_share
from sosie.stats.projection import fit_projection
from sosie.table.columns.schema import Table

SAMPLE = 2_500
"""A sample this large gives the hidden rate, a share, with a standard error of 0.01 at most."""


def measure_closeness(
    real: Table, synthetic: Table, sources: Ints | None, rng: np.random.Generator
) -> Closeness:
    """`sources`, if known, holds the real row behind each synthetic one."""
    space = fit_space(real)
    true, made = space.place(real), space.place(synthetic)
    rows = rng.permutation(synthetic.rows)[:SAMPLE]
    figures = []
    for two in (
        space.nearest(made[:, rows], true, 2)[0],
        space.nearest(true[:, rng.permutation(real.rows)[:SAMPLE]], true, 3)[0][:, 1:],
    ):
        ratios = np.divide(two[:, 0], two[:, 1], out=np.ones(len(two)), where=two[:, 1] > 0)
        figures += [round(float(np.median(x)), 2) for x in (two[:, 0], ratios)]
    hidden = cloaking = None
    if sources is not None:
        nearer = _nearer_than_own(real, synthetic, sources[rows], rows)
        hidden = public_share(float(np.mean(nearer > 0)), len(rows))
        cloaking = float(np.median(nearer))
    return Closeness(figures[0], figures[1], figures[2], figures[3], hidden, cloaking)


def _nearer_than_own(real: Table, synthetic: Table, people: Ints, avatars: Ints) -> Ints:
    """How many synthetic rows lie nearer to each person, in the projection, than their avatar."""
    projection = fit_projection(real)
    true, made = projection(real.take(people)), projection(synthetic)
    lengths, doubled = (made**2).sum(axis=1), np.ascontiguousarray(-2 * made.T)

    # Squared distances, less the person's own squared length, which all of them share.
    distances = (point @ doubled + lengths for point in true)
    each = zip(distances, avatars, strict=True)
    return np.array([np.count_nonzero(apart < apart[own] - 1e-9) for apart, own in each])
