"""`sosie synthesize`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sosie.cli import flags
from sosie.cli.output import json_file, progress_bar, show_notes
from sosie.errors import InputError
from sosie.options import Method


def synthesize(
    source: Annotated[Path, Argument(metavar="IN", help="The real table, one row per person.")],
    output: Annotated[
        Path, Option("-o", "--output", metavar="OUT", help="The synthetic table to write.")
    ],
    k: Annotated[
        int | None, Option("-k", metavar="K", help="Real people behind each value.  [default: 20]")
    ] = None,
    method: Annotated[Method, Option(case_sensitive=False, help="How rows are made.")] = (
        Method.AVATAR
    ),
    rows: Annotated[
        int | None, Option(metavar="N", help="Rows to make.  [default: as many as IN]")
    ] = None,
    pairs: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write which real row each row came from. Never share it."),
    ] = None,
    no_audit: Annotated[bool, Option("--no-audit", help="Skip the checks.")] = False,
    json: flags.Json = None,
    seed: flags.Seed = None,
    encoding: flags.Encoding = None,
    date_order: flags.DateOrder = None,
    decimal: flags.Decimal = None,
) -> None:
    """Make a synthetic version of a table.

    \b
    Example:
      sosie synthesize patients.csv -o synthetic.csv
    """
    from sosie.api import synthesizing
    from sosie.table import check_writable
    from sosie.table.files import Output, check_outputs, write_outputs

    check_outputs([output, json, pairs], [source])
    check_writable(output)
    if pairs and method is Method.TREES:
        raise InputError("The trees method pairs no rows. Drop --pairs, or use another --method.")
    with progress_bar() as progress:
        release = synthesizing.synthesize(
            source,
            k=k,
            method=method,
            rows=rows,
            seed=seed,
            audit=not no_audit,
            read=flags.reading(encoding, date_order, decimal),
            progress=progress,
        )
    files = [release.as_file(output)]
    if json:
        files.append(json_file(json, release.to_dict()))
    if pairs and release.pairs is not None:
        lines = (f"{made},{real + 1}\n" for made, real in enumerate(release.pairs.tolist(), 1))
        files.append(Output(pairs, "".join(["synthetic_row,real_row\n", *lines]).encode(), True))
    write_outputs(files)
    show_notes(release.notes)
    print(release.summary())
