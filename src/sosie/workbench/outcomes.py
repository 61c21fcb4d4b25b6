"""Synthesize, audit or estimate risk in a worker, and keep of the result what a page shows."""

import shutil
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import replace
from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from sosie.api.release import audit, synthesize_file
from sosie.api.risk import risk
from sosie.attacks.findings import Verdict
from sosie.errors import InputError
from sosie.notes import Advice, Note
from sosie.outputs import write_outputs
from sosie.phrases import listed
from sosie.release.job import Files
from sosie.release.private import PrivateRelease
from sosie.release.result import AuditFailedError, Release
from sosie.report.audit import Audit
from sosie.report.pages import render
from sosie.report.risk import Risk
from sosie.report.wording import RECIPIENTS, count, figure, share_of
from sosie.synthesis.private.guarantee import LARGE_EPSILON, Guarantee
from sosie.table.linked.inputs import Given, are_several
from sosie.workbench.inputs import REPORT, Inputs
from sosie.workbench.messages import READY, SCHEMA, Outcome, Proof, Request, Suggestion

CODEBOOK, FOLDER = Path("codebook.html"), Path("synthetic")
MOST_REMEDIES = 5
"""For the faults of one table. More would push the comparison of runs off the screen."""
_PAGES = {"report": REPORT.name, "schema": SCHEMA}
_HIGHER_EPSILON = Suggestion(
    "If these faults matter, make the table again with fewer columns or a higher epsilon.",
    f"A higher epsilon protects less, and above {LARGE_EPSILON} it promises little. "
    "Each run spends its own.",
    None,
)
_LOWER_EPSILON = Suggestion(
    f"Before you share it, make the table again with an epsilon of at most {LARGE_EPSILON}.",
    "Fewer columns leave more for each. Each run spends its own epsilon.",
    None,
)


def run_synthesis(inputs: Inputs) -> Outcome:
    real, output = inputs.given("real"), FOLDER
    if not are_several(real, inputs.read):
        name = Path(Given.of(real, inputs.read).file_name)
        output = name.with_stem(f"{name.stem}_synthetic")
    command = partial(inputs.command, "-o", output, codebook=CODEBOOK)
    try:
        release = synthesize_file(real, output, report=REPORT, codebook=CODEBOOK, **inputs.options)
    except AuditFailedError as failure:
        outcome = _audited(failure.audit, inputs, command(), is_withheld=True)
        narrower = failure.narrower
    else:
        outcome, narrower = _released(release, output, inputs, command()), release.narrower
    if not (narrower and narrower.audit):
        return outcome
    # A new draw for these recipients might not pass, so the table that did is laid by for them.
    options = {"context": narrower.audit.privacy.context}
    Path(READY).mkdir()
    shutil.copy(SCHEMA, READY)
    with chdir(READY):
        narrower = narrower.written_to(Files(output, REPORT, codebook=CODEBOOK))
        ready = _released(narrower, output, inputs, command(**options))
    same = "You get the very table that was judged here, with a report and a codebook for them."
    suggestions = (
        replace(o, detail=same, ready=ready) if o.change and o.change.options == options else o
        for o in outcome.suggestions
    )
    return replace(outcome, suggestions=tuple(suggestions))


def _released(release: Release, output: Path, inputs: Inputs, command: str) -> Outcome:
    if isinstance(release, PrivateRelease):
        proof = _proof(release.guarantee)
        safe = f"epsilon {proof.epsilon:g}" if proof else "no proof"
        figures = {"Safe": safe, "Useful": "not judged", **_settings(inputs.request)}
        outcome = replace(_shown_whole(release, safe, command, inputs, figures), proof=proof)
    else:
        assert release.audit
        outcome = _audited(release.audit, inputs, command)
    tables = sorted(output.iterdir()) if output.is_dir() else [output]
    return replace(
        outcome,
        files={"table": _as_one_file(output), "codebook": CODEBOOK.name, **outcome.files},
        tables=tuple(table.resolve() for table in tables),
        notes=release.notes,
    )


def run_audit(inputs: Inputs) -> Outcome:
    real, synthetic, holdout = map(inputs.given, ("real", "synthetic", "holdout"))
    found = audit(real, synthetic, holdout=holdout, **inputs.options)
    write_outputs(found.documents(None, REPORT))
    return _audited(found, inputs, inputs.command())


def run_risk(inputs: Inputs) -> Outcome:
    if not isinstance(real := inputs.given("real"), Path):
        raise InputError("Risk is estimated on one table, with one row per person. Open it alone.")
    found = risk(real, **inputs.options)
    write_outputs(found.documents(None, REPORT))
    exposure = found.findings.exposure
    unique = share_of(exposure.uniqueness.value, exposure.rows)
    figures = {
        "Unique in the population": unique,
        "A match is the right person": share_of(exposure.correctness, exposure.rows),
        "Rows without a twin": count(exposure.alone),
        "Known columns": ", ".join(inputs.options["known"]),
        "Population": f"{exposure.population:,}",
    }
    return _shown_whole(found, f"{unique} unique", inputs.command(), inputs, figures)


def _audited(found: Audit, inputs: Inputs, command: str, *, is_withheld: bool = False) -> Outcome:
    """The page's outcome of an audit. A table that was made with `--epsilon` shows its epsilon
    in place of `unclear`, which an audit without a holdout must say. A `fail` is always shown."""
    usefulness, membership = found.usefulness, found.privacy.attacks.get("membership")
    request, assumption = inputs.request, found.privacy.assumption
    proof = request.proof if found.verdict is Verdict.UNCLEAR else None
    safe = f"epsilon {proof.epsilon:g}" if proof else str(found.verdict)
    figures = {
        "Safe": safe,
        "Useful": str(usefulness.verdict),
        "Membership attack (0.5 is best)": figure(
            membership.estimate.value if membership else None
        ),
        "Faults": str(len(usefulness.faults) + usefulness.omitted),
        "Effects off by, in standard errors": figure(usefulness.error, 1),
        "For": RECIPIENTS[found.privacy.context],
        "The attacker knows": ", ".join(assumption.knows) if assumption else "every column",
        **({"k": str(found.settings["k"])} if found.settings else {}),
        **_settings(request),
    }
    suggestions = [_suggestion(step.advice, f"Price: {step.price}.") for step in found.next_steps]
    if proof and proof.promises_little:
        suggestions = [_LOWER_EPSILON]
    elif proof:
        suggestions = [_HIGHER_EPSILON] if usefulness.faults else []
    elif request.command == "synthesize" and not is_withheld:
        suggestions += list(_remedies(found))[:MOST_REMEDIES]
    return Outcome(
        render("workbench/verdicts.html", audit=found, is_withheld=is_withheld, proof=proof),
        "withheld" if is_withheld else f"useful: {usefulness.verdict}" if proof else safe,
        command,
        inputs.names,
        _PAGES,
        figures,
        notes=found.notes,
        suggestions=tuple(suggestions),
        is_withheld=is_withheld,
        has_failed=found.verdict is Verdict.FAIL,
    )


def _proof(guarantee: Guarantee) -> Proof | None:
    unit = f"value of “{guarantee.key}”" if guarantee.unit == "key" else guarantee.unit
    return Proof(guarantee.epsilon, unit, guarantee.promises_little) if guarantee.holds else None


def _remedies(found: Audit) -> Iterator[Suggestion]:
    """Faults that share a remedy share a suggestion."""
    faults = found.usefulness.faults
    for remedy in dict.fromkeys(fault.remedy for fault in faults):
        names = dict.fromkeys(name for f in faults if f.remedy == remedy for name in f.columns)
        yield _suggestion(
            remedy, f"For what came out wrong in {listed(map(repr, names))}." if names else ""
        )


def _suggestion(advice: str, detail: str) -> Suggestion:
    if isinstance(advice, Advice):
        return Suggestion(advice.change.text, detail, advice.change)
    return Suggestion(
        (advice.on_page if isinstance(advice, Note) else None) or advice, detail, None
    )


def _settings(request: Request) -> dict[str, str]:
    corrected = [*request.entry(("columns",))]
    for table, own in request.entry(("tables",)).items():
        corrected += [table] if own.keys() - {"columns"} else []
        corrected += (f"{name} in {table}" for name in own.get("columns", ()))
    return {
        "Analyses that must hold": "; ".join(request.options.get("keep", ())) or "none",
        "Shares": "; ".join(request.options.get("share", ())) or "the real ones",
        "Syntheses": str(request.options.get("syntheses", 1)),
        "Corrected": ", ".join(corrected) or "nothing",
    }


def _shown_whole(
    found: Risk | PrivateRelease,
    verdict: str,
    command: str,
    inputs: Inputs,
    figures: dict[str, str],
) -> Outcome:
    """These reports are short enough for the page."""
    answer, details = found.to_html("answer"), found.to_html("details")
    return Outcome(answer, verdict, command, inputs.names, _PAGES, figures, details)


def _as_one_file(output: Path) -> str:
    if not output.is_dir():
        return output.name
    with ZipFile(name := f"{output}.zip", "w", ZIP_DEFLATED) as archive:
        for table in sorted(output.iterdir()):
            archive.write(table)
    return name
