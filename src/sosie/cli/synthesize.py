"""`sosie synthesize`."""

import signal
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sosie.cli import flags
from sosie.cli.flags import Reading, reads_tables
from sosie.cli.output import progress_bar, show_notes
from sosie.errors import InputError
from sosie.options import Context, Method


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
    method: flags.How = Method.AVATAR,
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
    from sosie.api import large, synthesizing
    from sosie.outputs import Output, check_outputs, write_outputs
    from sosie.release.pairs import encode_pairs
    from sosie.table import check_writable

    check_outputs([output, report, json, pairs], [source, schema])
    check_writable(output)
    if pairs and method is Method.TREES:
        raise InputError("The trees method pairs no rows. Drop --pairs, or use another --method.")
    if report and no_audit:
        raise InputError("The report is the audit's. Drop --report, or --no-audit.")
    in_blocks = scheduler or scratch or large.is_large(source)
    if in_blocks and (pairs or known or population):
        raise InputError(
            "A table this large is made in blocks. Drop --pairs, --known and --population."
        )
    options: dict[str, Any] = {"k": k, "context": context, "method": method, "keep": keep or ()}
    options |= {"rows": rows, "seed": seed, "audit": not no_audit, "schema": schema, "read": read}
    result: synthesizing.Release | synthesizing.Synthesized
    try:
        with progress_bar() as progress:
            options["progress"] = progress
            if in_blocks:
                # By default, a request to stop would leave the scratch folder behind.
                signal.signal(signal.SIGTERM, signal.default_int_handler)
                result = large.synthesize_file(
                    source,
                    output,
                    report=report,
                    json=json,
                    scheduler=scheduler,
                    scratch=scratch,
                    **options,
                )
            else:
                release = synthesizing.synthesize(
                    source, known=known, population=population, **options
                )
                table = release.as_file(output)
                result = release.written_as(table)
                files = [table, *result.documents(json, report)]
                if pairs and release.pairs is not None:
                    files.append(Output(pairs, encode_pairs(release.pairs), private=True))
                write_outputs(files)
    except synthesizing.AuditFailedError as failure:
        write_outputs(failure.audit.documents(json, report))
        show_notes(failure.audit.notes)
        raise
    show_notes(result.notes)
    print(result.summary())
