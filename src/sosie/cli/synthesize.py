"""`sosie synthesize`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import sosie
from sosie.cli import flags
from sosie.cli.flags import Reading, reads_tables
from sosie.cli.output import progress_bar, show_notes
from sosie.options import Context, MethodName


@reads_tables
def synthesize(
    source: flags.Real,
    output: Annotated[
        Path, Option("-o", "--output", metavar="OUT", help="The synthetic table to write.")
    ],
    k: Annotated[
        int | None,
        Option("-k", metavar="K", help="Real people behind each value.  [default: 20 or more]"),
    ] = None,
    context: flags.For = Context.OPEN,
    method: flags.How = MethodName.AVATAR,
    keep: flags.Keep = None,
    schema: flags.Schema = None,
    rows: Annotated[
        int | None, Option(metavar="N", help="Rows to make.  [default: as many as IN]")
    ] = None,
    pairs: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write which real row each row came from. Never share it."),
    ] = None,
    no_audit: Annotated[bool, Option("--no-audit", help="Skip the audit.")] = False,
    known: flags.Known = None,
    population: Annotated[str | None, flags.POPULATION] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Work in blocks, on this Dask cluster.")
    ] = None,
    scratch: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Work in blocks, keeping real rows here for the time of the run."
        ),
    ] = None,
    report: flags.Report = None,
    json: flags.Json = None,
    seed: flags.Seed = None,
    read: Reading = None,
) -> None:
    """Make a synthetic version of a table, and audit it.

    \b
    Example:
      sosie synthesize patients.csv -o synthetic.csv --report audit.html
    """
    try:
        with progress_bar() as progress:
            result = sosie.synthesize_file(
                source,
                output,
                k=k,
                context=context,
                method=method,
                keep=keep or (),
                rows=rows,
                seed=seed,
                audit=not no_audit,
                known=known,
                population=population,
                schema=schema,
                read=read,
                report=report,
                json=json,
                pairs=pairs,
                scheduler=scheduler,
                scratch=scratch,
                progress=progress,
            )
    except sosie.AuditFailedError as failure:
        show_notes(failure.audit.notes)
        raise
    show_notes(result.notes)
    print(result.summary())
