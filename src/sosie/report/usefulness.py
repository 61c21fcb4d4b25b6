"""The verdict on usefulness, as JSON and text."""

from dataclasses import replace
from typing import Any

from sosie.fidelity.arms import MOST_CURVES, compare_arms
from sosie.fidelity.usefulness import Usefulness
from sosie.report.result import plain
from sosie.report.wording import MOST_LINES
from sosie.stats.levels import is_categorical
from sosie.table import Table
from sosie.terminal import printable


def usefulness_figures(usefulness: Usefulness) -> dict[str, Any]:
    figures = plain(replace(usefulness, trial=None))
    del figures["trial"]
    models = {name: figures.pop(name) for name in ("kept", "checked")}
    return {"usefulness": figures, **models}


def trial_figures(usefulness: Usefulness, real: Table, made: Table) -> dict[str, Any] | None:
    """What the report draws of a table with an arm, a time and an event."""
    trial = usefulness.trial
    if not (trial and trial.endpoints and (arms := compare_arms(real, made, trial))):
        return None
    measured = {name for j, name in enumerate(real.names) if not is_categorical(real, j)}
    endpoints = trial.endpoints[:MOST_CURVES]
    return {"arm": trial.arm, "arms": arms, "endpoints": endpoints, "measured": measured}


def usefulness_summary(usefulness: Usefulness) -> str:
    """Faults that share a remedy stand together above it."""
    lines = [f"Usefulness: {usefulness.verdict}."]
    shown = usefulness.faults[: MOST_LINES // 2]  # Each may take a line for its remedy too.
    if not shown:
        lines.append("  No column or pair of columns differs enough to matter, beyond chance.")
    for remedy in dict.fromkeys(fault.remedy for fault in shown):
        lines += [f"  {fault.text}" for fault in shown if fault.remedy == remedy]
        lines.append(f"    {remedy}")
    if more := len(usefulness.faults) - len(shown) + usefulness.omitted:
        lines.append(f"  And {more} more; see --report or --json.")
    if not shown:
        for doubt in usefulness.doubts:
            lines += [f"  In doubt, as it may be chance: {doubt.text}", f"    {doubt.remedy}"]
    lines += [
        f"  {word} {model.title}: {model.verdict}, "
        f"within {model.error:g} standard errors on average."
        for word, models in (("Kept", usefulness.kept), ("Checked", usefulness.checked))
        for model in models
    ]
    return "\n".join(map(printable, lines))
