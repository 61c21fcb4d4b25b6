"""A guard for survey weights, which would otherwise stray from one stratum into another."""

from collections.abc import Iterator

import numpy as np

from sosie.disclosure.bounds import inner_range
from sosie.disclosure.floors import FLOORS
from sosie.rules.bounds import Ranges
from sosie.rules.regions import separation, states_of
from sosie.rules.rule import Phrase
from sosie.stats.levels import holders
from sosie.table.columns.schema import Table


def weight_ranges(real: Table, rng: np.random.Generator) -> Iterator[Ranges]:
    """Each survey weight stays within those that its stratum really has. The strata are the values
    of the column that explains it best."""
    is_weight = np.array([column.is_survey_weight for column in real.columns])
    for j in np.flatnonzero(is_weight & ~is_weight.all()).tolist():
        # A weight of 0 or none says that the row is outside the survey's population.
        people, others = real.values[:, real.values[j] > 0], np.flatnonzero(~is_weight).tolist()
        source = max(others, key=lambda i: separation(np.log(people[[j]]), people[i])[0])
        codes = real.values[source]
        levels = np.unique(codes[(holders(codes) >= FLOORS.keep) & ~np.isnan(codes)])
        state, bounds = states_of(levels, codes), np.tile([-np.inf, np.inf], (len(levels) + 2, 1))
        for stratum in np.unique(state).tolist():
            own = real.values[j, (state == stratum) & ~np.isnan(real.values[j])]
            if len(own) >= FLOORS.keep:
                shown = np.r_[inner_range(own, FLOORS.show, rng), own[holders(own) >= FLOORS.show]]
                bounds[stratum] = shown.min(), shown.max()
        yield Ranges("", Phrase(), (j, source), levels, bounds[:, 0], bounds[:, 1], 0)
