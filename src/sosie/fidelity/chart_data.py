"""All that the report draws about the data, made safe to send along with the table."""

from dataclasses import dataclass

import numpy as np

from sosie.disclosure.floors import FLOORS
from sosie.fidelity.associations import Associations, associate
from sosie.fidelity.contours import Contours, trace_contours
from sosie.fidelity.display_bins import Binned, bin_for_display, unticked
from sosie.fidelity.distributions import Distribution, describe
from sosie.stats.levels import is_categorical
from sosie.stats.parallel import single_threaded_algebra
from sosie.table.columns.schema import Table


@dataclass(frozen=True)
class ChartData:
    """The last two are None where there are too few people or columns to draw them."""

    distributions: tuple[Distribution, ...]
    associations: Associations | None
    contours: Contours | None


def make_chart_data(real: Table, synthetic: Table, rng: np.random.Generator) -> ChartData:
    hidden = unticked(synthetic)
    shown = [j for j, name in enumerate(real.names) if name not in hidden]
    real, synthetic = real.select(shown), synthetic.select(shown)
    columns = list(zip(real.columns, real.values, synthetic.values, strict=True))
    cells = [bin_for_display(*column) for column in columns]
    with single_threaded_algebra():
        contours = trace_contours(*_without_outliers(real, synthetic, cells), rng)
    return ChartData(
        tuple(
            describe(column, sorted_, true, made)
            for (column, true, made), sorted_ in zip(columns, cells, strict=True)
        ),
        associate(real.names, cells),
        contours,
    )


def _without_outliers(real: Table, synthetic: Table, cells: list[Binned]) -> tuple[Table, Table]:
    """Without rare values and extremes, each of which could turn the projection's axes."""
    both = np.hstack([real.values, synthetic.values])
    for j, values in enumerate(both):
        known = np.sort(real.values[j][~np.isnan(real.values[j])])
        if is_categorical(real, j) or len(known) < 3 * FLOORS.show:
            values[:] = np.append(cells[j].real, cells[j].synthetic)
            continue
        values[:] = values.clip(known[FLOORS.show - 1], known[-FLOORS.show])
        if real.rows - len(known) < FLOORS.show:
            values[np.isnan(values)] = np.median(known)
    true, made = np.hsplit(both, [real.rows])
    return Table(real.columns, true), Table(real.columns, made)
