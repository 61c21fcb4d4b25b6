"""What `regress` returns for a survey."""

from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

from sosie.report.result import Result
from sosie.report.survey_wording import amount, amounts
from sosie.survey.bayes import BayesianRegression
from sosie.survey.regression import Regression
from sosie.terminal import aligned


@dataclass(frozen=True, repr=False)
class RegressionResult(Result):
    formula: str
    findings: Regression
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = {"formula": self.formula} | asdict(self.findings)
        chains = figures.pop("chains", {})
        return figures | {key: value for key, value in chains.items() if key != "parameters"}

    def to_html(self) -> str:
        from sosie.report.survey import regression_page

        return regression_page(self.formula, self.findings, self.notes)

    def summary(self) -> str:
        found = self.findings
        rows: list[tuple[str, ...]] = [("", "log odds", "SE", "95% interval")]
        rows += [
            (name, amount(b.value, b.se), amount(b.se, b.se), amounts(b))
            for name, b in found.coefficients.items()
        ]
        closing = f"{found.people:,} complete rows; log-likelihood {found.log_likelihood:.2f}."
        if isinstance(found, BayesianRegression):
            times = found.chains.meeting_times
            errors = [b.monte_carlo_se for b in found.chains.parameters]
            added = ["Monte Carlo error", *(amount(error, error) for error in errors)]
            rows = [(*row, cell) for row, cell in zip(rows, added, strict=True)]
            closing = (
                f"Posterior means and SDs from {found.people:,} complete rows. All {len(times)} "
                f"pairs of chains met, half by step {median(times):g} and all by {max(times)}."
            )
        return "\n".join([self.formula, *aligned(rows, left=1), closing])
