"""A release whose word is a proof. Nothing is audited, retried or withheld."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sosie.errors import InputError
from sosie.fidelity.usefulness import Usefulness
from sosie.release.counted import Counted
from sosie.release.engine import Engine
from sosie.release.job import Job
from sosie.release.plan import Plan
from sosie.release.result import Release
from sosie.report.private import PrivateReport
from sosie.report.result import Result
from sosie.synthesis.private.guarantee import Guarantee
from sosie.synthesis.private.method import Private


@dataclass(frozen=True, repr=False, eq=False)
class GuaranteedRelease(Release):
    """Its table, notes, figures and pages all come from the header, the schema and noisy counts."""

    @property
    def guarantee(self) -> Guarantee:
        return self._report.model.guarantee

    @cached_property
    def usefulness(self) -> Usefulness:
        raise InputError(
            "Judging usefulness reads the real rows, which the guarantee does not cover. "
            "Use sosie.audit, and keep its result to yourself."
        )

    def to_dict(self) -> dict[str, Any]:
        return self._report.to_dict()

    def to_html(self, block: str | None = None) -> str:
        return self._report.to_html(block)

    def summary(self) -> str:
        return self._report.summary()

    def _repr_html_(self) -> str:
        return Result._repr_html_(self)

    def _codebook_page(self) -> str:
        return self._report.to_codebook()

    @property
    def _report(self) -> PrivateReport:
        source, stamp = self._plan.source, self._plan.job.stamp
        assert isinstance(source, Counted)
        return PrivateReport(source.model, self.settings, self.notes, self._codebook, stamp)


def guaranteed_release(job: Job, engine: Engine, rows: int) -> GuaranteedRelease:
    source = engine.source
    assert isinstance(source, Counted)
    method, rng = Private(model=source.model), np.random.default_rng(job.seed)
    plan = Plan(job, source, engine.people, rows, method, source.notes, job.inputs)
    return GuaranteedRelease(plan, engine.produce(method, rows, None, rng))
