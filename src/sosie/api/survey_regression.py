"""What `regress` returns for a survey."""

from dataclasses import asdict, dataclass
from typing import Any

from sosie.api.result import Result
from sosie.report.survey_wording import amount, amounts
from sosie.survey.regression import Regression


@dataclass(frozen=True, repr=False)
class RegressionResult(Result):
    formula: str
    findings: Regression
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"formula": self.formula} | asdict(self.findings)

    def to_html(self) -> str:
        from sosie.report.survey import regression_page

        return regression_page(self.formula, self.findings, self.notes)

    def summary(self) -> str:
        found = self.findings
        rows = [("", "log odds", "SE", "95% interval")] + [
            (name, amount(b.value, b.se), amount(b.se, b.se), amounts(b))
            for name, b in found.coefficients.items()
        ]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ("  ".join([r[0].ljust(first), *map(str.rjust, r[1:], widths)]) for r in rows)
        closing = f"{found.people:,} complete rows; log-likelihood {found.log_likelihood:.2f}."
        return "\n".join([self.formula, *lines, closing])
