"""The report's picture of the population: density contours on its first two principal axes.

Unlike a scatter plot, they show crowds and never a person.
"""

from dataclasses import dataclass

import numpy as np
from contourpy import contour_generator

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.fidelity.display_bins import LEAST_DRAWN
from sosie.fidelity.samples import affordable, sample
from sosie.stats.levels import holders, row_keys
from sosie.stats.projection import fit_projection
from sosie.table.columns.schema import Table

GRID = 64
"""The points along each axis, which lie closer together than the narrowest blur is wide."""
ENCLOSED = (0.9, 0.7, 0.5, 0.3, 0.1)
"""The share of the people within each contour, in even steps that five shades can tell apart."""

Ring = tuple[tuple[float, float], ...]
Level = tuple[Ring, ...]


@dataclass(frozen=True)
class Contours:
    """Levels from the outermost in, as closed rings in a square from 0 to 100."""

    real: tuple[Level, ...]
    synthetic: tuple[Level, ...]


def trace_contours(real: Table, synthetic: Table, rng: np.random.Generator) -> Contours | None:
    if real.rows < LEAST_DRAWN:
        return None
    most = affordable(len(real.columns))
    real, synthetic = sample(real, most, rng), sample(synthetic, most, rng)
    project = fit_projection(real)
    true, made = project(real)[:, :2], project(synthetic)[:, :2]
    tail = max(FLOORS.show, real.rows // 100)
    low, high = np.sort(true, axis=0)[[tail - 1, -tail]]
    if true.shape[1] < 2 or np.min(high - low) < 1e-6:
        return None
    # Scott's rule for two dimensions, in the units of the picture.
    blur = 0.17 * real.rows ** (-1 / 6)
    true, made = (0.2 + 0.6 * (points - low) / (high - low) for points in (true, made))
    levels = _levels(_density(true, np.ones(real.rows), blur))
    if not levels:
        return None
    return Contours(levels, _levels(_density(made, _weights(real, synthetic), blur)))


def _weights(real: Table, synthetic: Table) -> Floats:
    """Repeats of a row count once together, unless many real people share that row."""
    true, made = row_keys(real.values), row_keys(synthetic.values)
    return np.where(np.isin(made, true[holders(true) >= FLOORS.show]), 1.0, 1 / holders(made))


def _density(points: Floats, weights: Floats, blur: float) -> Floats:
    """A density to which nobody adds more than 1, so that a height of ten takes ten people."""
    ticks = np.linspace(0, 1, GRID)[:, None]
    across, up = (np.exp(-0.5 * ((ticks - axis) / blur) ** 2) for axis in points.T)
    population = (up * weights) @ across.T
    # An empty border closes every ring.
    return np.pad(population[1:-1, 1:-1], 1)


def _levels(population: Floats) -> tuple[Level, ...]:
    heights = np.sort(population, axis=None)[::-1]
    cuts = heights[np.searchsorted(heights.cumsum(), np.array(ENCLOSED) * heights.sum())]
    tracer = contour_generator(z=population, line_type="Separate")
    levels = (
        tuple(_ring(np.asarray(line)) for line in tracer.lines(cut))
        for cut in np.unique(np.maximum(cuts, FLOORS.show))
    )
    return tuple(level for level in levels if level)


def _ring(line: Floats) -> Ring:
    return tuple((x, y) for x, y in (line * 100 / (GRID - 1)).round(1).tolist())
