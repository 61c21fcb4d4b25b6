"""`sosie audit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import sosie
from sosie.cli import flags
from sosie.cli.flags import Reading, reads_tables
from sosie.cli.output import progress_bar, show_notes
from sosie.errors import WithheldError
from sosie.options import Context


@reads_tables
def audit(
    original: Annotated[Path, Argument(metavar="ORIGINAL", help="The real people who were used.")],
    synthetic: Annotated[Path, Argument(metavar="SYNTHETIC", help="The table to release.")],
    holdout: Annotated[
        Path | None, Option(metavar="FILE", help="Real people who were not used. Needed to pass.")
    ] = None,
    context: flags.For = Context.OPEN,
    keep: flags.Keep = None,
    schema: flags.Schema = None,
    pairs: Annotated[
        Path | None, Option(metavar="FILE", help="Which real row each row came from, if known.")
    ] = None,
    report: flags.Report = None,
    json: flags.Json = None,
    seed: flags.Seed = None,
    read: Reading = None,
) -> None:
    """Attack a synthetic table from any tool. Exits 3 if it fails.

    \b
    Example:
      sosie audit real.csv synthetic.csv --holdout unused.csv --report audit.html
    """
    from sosie.attacks.findings import Verdict
    from sosie.outputs import check_outputs, write_outputs

    check_outputs([report, json], [original, synthetic, holdout, pairs, schema])
    with progress_bar() as progress:
        result = sosie.audit(
            original,
            synthetic,
            holdout=holdout,
            context=context,
            keep=keep or (),
            pairs=pairs,
            seed=seed,
            schema=schema,
            read=read,
            progress=progress,
        )
    write_outputs(result.documents(json, report))
    show_notes(result.notes)
    print(result.summary())
    if result.verdict is Verdict.FAIL:
        raise Exit(WithheldError.exit_code)
