"""An audit as JSON and as a few lines of text."""

from dataclasses import asdict
from typing import Any

from sosie.attacks.findings import Privacy
from sosie.release.results import Audit


def privacy_figures(privacy: Privacy) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for name, finding in privacy.attacks.items():
        figures[name] = None
        if finding:
            fields = asdict(finding)
            figures[name] = fields.pop("estimate") | fields
    return figures | {name: asdict(check) for name, check in privacy.checks.items()}


def audit_figures(audit: Audit) -> dict[str, Any]:
    return {
        "verdict": audit.privacy.verdict,
        "reasons": list(audit.privacy.reasons),
        "context": audit.privacy.context,
        "control": audit.control,
        "privacy": privacy_figures(audit.privacy),
        "closeness": asdict(audit.closeness),
        "utility": asdict(audit.utility),
        "kept": [asdict(model) for model in audit.kept],
    }


def audit_lines(audit: Audit) -> list[str]:
    privacy, utility = audit.privacy, audit.utility
    rows = {"Columns kept": f"{1 - utility.columns:.1%}"}
    if utility.pairs is not None:
        rows["Pairs of columns kept"] = f"{1 - utility.pairs:.1%}"
    rows["Copies of unique real rows"] = f"{privacy.checks['copies'].found:,}"
    for name, finding in privacy.attacks.items():
        if finding:
            shown, measure = finding.estimate, "AUC" if name == "membership" else "excess"
            label = f"{name.replace('_', ' ').capitalize()} {measure}"
            rows[label] = f"{shown}, limit {finding.limit:.2f}"
    return [
        *(f"  {label + ':':28}{text}" for label, text in rows.items()),
        *(f"  {m.formula}: within {m.error:g} standard errors on average" for m in audit.kept),
        f"Verdict for the {privacy.context} context: {privacy.verdict}.",
        *(f"  {reason}" for reason in privacy.reasons),
    ]
