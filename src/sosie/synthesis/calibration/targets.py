"""The calibration as a whole: measure the real figures once, with noise, and then for any pool
set targets within the budget and choose its people."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.stats.parallel import in_threads
from sosie.synthesis.calibration import statistics
from sosie.synthesis.calibration.budget import Gaps, shares_to_close
from sosie.synthesis.calibration.cells import Cells, cut_table, rake
from sosie.synthesis.calibration.choosing import Aim, tilt
from sosie.synthesis.calibration.landing import Choice
from sosie.synthesis.calibration.measuring import Blurred, People, Statistic, blur, draw_blur
from sosie.synthesis.calibration.terms import MAIN, ColumnTerms, fit_terms
from sosie.synthesis.method import Spending
from sosie.table.columns.schema import Table


@dataclass(frozen=True, repr=False, eq=False)
class Calibration:
    """`figures` are those of so many real `people`, the cells' shares first."""

    cells: Cells
    terms: ColumnTerms
    figures: Sequence[Blurred]
    people: int
    allowed: float

    @property
    def needed(self) -> Bools:
        """The cells that are worth drawing more people for: the common values of the table's own
        columns, and not those of a summary of a person's rows."""
        return np.ravel(np.greater_equal(self.figures[0].statistic.worth, MAIN))

    def shares(self, drawn: Ints) -> Floats:
        """Each cell's share of a release, given the cells of a draw before anybody was left out."""
        real, own = self.figures[0].means[:, 0], self.cells.count(drawn) / drawn.shape[1]
        return np.where(self.cells.is_value, real.clip(0), own)

    def choose(
        self, pool: Table, shares: Floats, groups: Ints, quotas: Ints, rng: np.random.Generator
    ) -> tuple[Choice, Spending]:
        """The choice of `quotas[g]` people from each group g, and what that costs."""
        people = People(pool, self.cells, self.terms, int(quotas.sum()))
        # Whoever was thrown away is made up for first, or every other target would miss them too.
        weights = rake(people.held, shares)
        found = [
            *in_threads(lambda real: self._compared(real, people, weights, shares), self.figures)
        ]
        closed = shares_to_close([gaps for _, gaps in found], self.allowed)
        aims, asked, spent = [], [], dict[str, float]()
        for real, (aim, gaps), share in zip(self.figures, found, closed, strict=True):
            # No choice moves a mean by more than a standard deviation.
            targets = (
                aim.targets + (share * gaps.z / np.sqrt(self.people)).clip(-1, 1) * aim.spreads
            )
            # What is closed whole is met first, and most exactly.
            aims.append(replace(aim, targets=targets, weights=gaps.worth + (share >= 1)))
            if gaps.copied.any() and real is not self.figures[0]:
                asked.append(aims[-1].only(gaps.copied))
            spent[real.statistic.name] = spent.get(real.statistic.name, 0) + share.sum()
        scores, values = tilt(aims, weights, groups, quotas, rng), self.cells.is_value
        flags, wanted = aims[0].products.left[np.flatnonzero(values)], shares[values] * quotas.sum()
        return Choice(scores, groups, quotas, flags, wanted, asked).landed(rng), spent

    def _compared(
        self, real: Blurred, pool: People, weights: Floats, shares: Floats
    ) -> tuple[Aim, Gaps]:
        """An aim at the pool's own figures, and their gaps to the real ones."""
        statistic, products = real.statistic, real.statistic.measure(pool)
        means = products.means(weights)
        spreads = np.sqrt(np.maximum(products.means(weights, 2) - means**2, 0))
        # Choosing cannot move a figure in which the pool's people hardly differ.
        used = statistic.used & (spreads > 1e-2 * real.spreads) & (real.spreads > 0)
        means = shares[:, None] if real is self.figures[0] else means
        # The wider spread, or the few holders of a rare flag would make a gap look clear.
        spreads = np.maximum(spreads, real.spreads)[used]
        gaps = Gaps(
            (real.means - means)[used] / spreads * np.sqrt(self.people),
            np.broadcast_to(statistic.copied, used.shape)[used],
            np.broadcast_to(statistic.worth, used.shape)[used],
            np.broadcast_to(statistic.effects, used.shape)[used],
            None if statistic.family is None else statistic.family[used],
        )
        return Aim(products, used, means[used], spreads, gaps.worth), gaps


def fit_calibration(
    real: Table,
    shown: Table,
    parts: Sequence[tuple[int, ...]],
    more: Sequence[Statistic],
    allowed: float,
    rng: np.random.Generator,
) -> Calibration:
    """`shown` is the `real` table with each value as a release may show it. `parts` are as for
    `fit_terms`, and `more` has the statistics that not every table has. So many figures are
    `allowed` by the budget."""
    weights, cells = draw_blur(real.rows, rng), cut_table(shown)
    terms = fit_terms(real, shown, parts, weights)
    values, pairs = statistics.marginals(real, cells), statistics.pairs(real, terms)
    others = [pairs, statistics.triples(terms), *statistics.clusters(real, cells, terms), *more]
    for j in np.flatnonzero([column.is_survey_weight for column in real.columns]).tolist():
        others += statistics.weighted(shown, j, cells, values, pairs)
    tables = [People(table, cells, terms, real.rows) for table in (shown, real)]
    jobs = zip([values, *others], rng.spawn(1 + len(others)), strict=True)
    figures = [
        *in_threads(lambda job: blur(job[0], tables[job[0] is not values], weights, job[1]), jobs)
    ]
    return Calibration(cells, terms, figures, real.rows, allowed)
