"""The commands on a table: `synthesize`, `inspect`, `audit`, `tune` and `risk`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Exit, Option

import sosie
from sosie.cli.flags import Json, Report, with_flags
from sosie.cli.output import finish, progress_bar, show_notes
from sosie.errors import WithheldError
from sosie.options import AuditOptions, FileOptions, InspectOptions, RiskOptions, TuneOptions
from sosie.outputs import Output, check_outputs

Result = TypeVar("Result")
Real = Annotated[
    list[Path], Argument(metavar="IN", help="The real table, or several that share keys.")
]


@with_flags(FileOptions.declared())
def synthesize(
    source: Real,
    output: Annotated[
        Path,
        Option("-o", "--output", metavar="OUT", help="The table to write; for several, a folder."),
    ],
    **options: Any,
) -> None:
    """Make a synthetic version of a table, and audit it.

    \b
    Example:
      sosie synthesize patients.csv -o synthetic.csv --report audit.html
    """
    try:
        finish(_call(sosie.synthesize_file, source, options | {"output": output}), None, None)
    except sosie.AuditFailedError as failure:
        show_notes(failure.audit.notes)
        raise


@with_flags(InspectOptions.declared())
def inspect(
    source: Real,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE.toml", help="Write a schema, to edit for --schema."),
    ] = None,
    json: Json = None,
    **options: Any,
) -> None:
    """Show each column's kind, role and missing values, and the rules.

    \b
    Example:
      sosie inspect patients.csv -o schema.toml
    """
    result = _call(sosie.inspect, source, options, output, json)
    files = [Output(output, result.to_toml().encode())] if output else []
    finish(result, json, None, *files)


@with_flags(AuditOptions.declared())
def audit(
    original: Annotated[Path, Argument(metavar="ORIGINAL", help="The real people who were used.")],
    synthetic: Annotated[Path, Argument(metavar="SYNTHETIC", help="The table to release.")],
    report: Report = None,
    json: Json = None,
    **options: Any,
) -> None:
    """Attack a synthetic table from any tool. Exits 3 if it fails.

    Linked tables are given as folders, with files of the same names.
    An audit reads the real rows, so the guarantee of --epsilon does not cover its report.

    \b
    Example:
      sosie audit real.csv synthetic.csv --holdout unused.csv --report audit.html
    """
    try:
        result = _call(sosie.audit, [original], options | {"synthetic": synthetic}, report, json)
    except sosie.AuditFailedError as failure:
        finish(failure.audit, json, report)
        raise Exit(failure.exit_code) from None
    finish(result, json, report)
    if result.verdict == "fail":
        raise Exit(WithheldError.exit_code)


@with_flags(TuneOptions.declared())
def tune(source: Real, report: Report = None, json: Json = None, **options: Any) -> None:
    """Show privacy and usefulness against k, and recommend a k.

    \b
    Example:
      sosie tune patients.csv --report tuning.html
    """
    finish(_call(sosie.tune, source, options, report, json), json, report)


@with_flags(RiskOptions.declared())
def risk(
    source: Annotated[Path, Argument(metavar="SAMPLE", help="The table, one row per person.")],
    scores: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write each row's chances. Never share it.")
    ] = None,
    report: Report = None,
    json: Json = None,
    **options: Any,
) -> None:
    """Estimate how many people can be re-identified, from a sample.

    \b
    Example:
      sosie risk survey.csv --known age,sex,postcode --population 5,000,000
    """
    result = _call(sosie.risk, [source], options, scores, report, json)
    files = [Output(scores, result.scores.write_csv().encode(), private=True)] if scores else []
    finish(result, json, report, *files)


def _call(
    function: Callable[..., Result], real: list[Path], given: dict[str, Any], *outputs: Path | None
) -> Result:
    """Call it on the real table, once the `outputs` are known to replace no input."""
    check_outputs(outputs, [*real, *(file for file in given.values() if isinstance(file, Path))])
    with progress_bar() as progress:
        return function(real[0] if len(real) == 1 else real, **given, progress=progress)
