"""A request together with all that its answer follows from."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sosie.arrays import Bools, Ints
from sosie.disclosure.earlier_noise import LayeredNoise
from sosie.disclosure.noise import Noise, People
from sosie.disclosure.sums import USUAL_SHARE
from sosie.disclosure.suppression import Thresholds
from sosie.site.analysis.requests import Request
from sosie.site.analysis.selection import select
from sosie.table import Table

METHOD = 6
"""How results are computed. A certificate names its method, and is rerun by that one.

The first was exact, and the second was never released. The third took a limit such as `90+` for a
missing value and numbers in several units as they stood, and failed on log(0). Up to the fifth, the
real table decided the size of the noise, and what was suppressed or flagged.
"""


@dataclass(frozen=True, eq=False)
class Asked:
    """`share` is the noise in an estimate, in standard errors. Only earlier methods need the `keys`
    of the table's people."""

    request: Request
    table: Table
    standin: Table
    thresholds: Thresholds
    noise: Noise
    share: float = USUAL_SHARE
    method: int = METHOD
    keys: People = field(default_factory=lambda: np.zeros(0, np.uint64), repr=False)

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
        return self.noise.worded(self.request.to_dict(), self.thresholds.to_dict(), self.share)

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

    def limits(self, people: Bools | Ints) -> Thresholds:
        """The thresholds, with the floor that methods 3 to 5 drew for these people."""
        if not isinstance(self.noise, LayeredNoise):
            return self.thresholds
        floor = self.noise.about(self.keys[people]).floor(self.thresholds.min_people)
        return replace(self.thresholds, min_people=floor)
