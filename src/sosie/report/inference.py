"""The results of two Bayesian tools, as JSON, text and HTML: posterior means from pairs of coupled
Markov chains, and a test between two models that fits their mixture. Neither is an attack."""

from dataclasses import dataclass, field
from typing import Any

from sosie.report.result import Result, plain
from sosie.report.stamp import Stamp
from sosie.stats.hmc.sampler import Sampled
from sosie.stats.mixture import MixtureFit


@dataclass(frozen=True, repr=False)
class ChainsResult(Result):
    template = "inference/chains.html"
    findings: Sampled
    stamp: Stamp = field(default_factory=Stamp)

    def to_dict(self) -> dict[str, Any]:
        return plain(self.findings)

    def summary(self) -> str:
        parameters = enumerate(self.findings.parameters)
        return "\n".join(
            f"x[{i}]: {b}, Monte Carlo error {b.monte_carlo_se:.2g}" for i, b in parameters
        )


@dataclass(frozen=True, repr=False)
class MixtureResult(Result):
    template = "inference/mixture.html"
    findings: MixtureFit
    stamp: Stamp = field(default_factory=Stamp)

    def to_dict(self) -> dict[str, Any]:
        return {k: v for k, v in plain(self.findings).items() if k not in ("weights", "joint")}

    def summary(self) -> str:
        found = self.findings
        return (
            f"Weight of the first model: {found.weight}. p-values: the first alone "
            f"{found.under_first.p_value:.3f}, the second alone {found.under_second.p_value:.3f}."
        )
