"""A researcher's request, together with the tables, thresholds and noise that answer it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sosie.arrays import Bools
from sosie.disclosure.noise import Noise
from sosie.disclosure.sums import USUAL_SHARE
from sosie.site.analysis.requests import Request
from sosie.site.analysis.selection import select
from sosie.site.analysis.thresholds import Thresholds
from sosie.table import Table

METHOD = 6
"""The number of the way in which results are computed, which certificates name. Any change to a
figure needs a new one. `earlier` has methods 1 and 3. No release had 2, 4 or 5."""


@dataclass(frozen=True, eq=False)
class Asked:
    """`table` is the real one, and `share` the noise in an estimate, in standard errors."""

    request: Request
    table: Table
    standin: Table
    thresholds: Thresholds
    noise: Noise
    share: float = USUAL_SHARE

    @classmethod
    def on_standin(cls, request: Request, standin: Table, thresholds: Thresholds) -> "Asked":
        """Nobody in a stand-in is real, so its noise needs no secret."""
        return cls(request, standin, standin, thresholds, Noise(b"rehearsal"))

    @cached_property
    def public(self) -> "Asked":
        """The same of the stand-in. Bounds, noise, costs and flags may follow from nothing else."""
        return replace(self, table=self.standin)

    @cached_property
    def draws(self) -> Noise:
        """They differ wherever the noise's size may: one draw at two sizes would cancel."""
        return self.noise.worded(self.request.to_dict(), self.thresholds.model_dump(), self.share)

    @cached_property
    def passes(self) -> dict[str, Bools]:
        """For each filtered column, the people who pass its filters."""
        where = self.request.where
        return {
            name: select(self.table, (each for each in where if each.column == name))
            for name in sorted({each.column for each in where})
        }

    def chosen(self, but: str = "") -> Bools:
        """The people who pass all filters, or all `but` those on one column."""
        chosen = np.ones(self.table.rows, bool)
        for name, passing in self.passes.items():
            chosen &= passing | (name == but)
        return chosen
