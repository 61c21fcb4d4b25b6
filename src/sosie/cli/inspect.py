"""`sosie inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import sosie
from sosie.cli import flags
from sosie.cli.flags import Reading, reads_tables
from sosie.cli.output import show_notes


@reads_tables
def inspect(
    source: flags.Real,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE.toml", help="Write a schema, to edit for --schema."),
    ] = None,
    schema: flags.Schema = None,
    json: flags.Json = None,
    read: Reading = None,
) -> None:
    """Show each column's kind, role and missing values, and the rules.

    \b
    Example:
      sosie inspect patients.csv -o schema.toml
    """
    from sosie.outputs import Output, check_outputs, write_outputs

    check_outputs([output, json], [source, schema])
    result = sosie.inspect(source, schema=schema, read=read)
    files = [Output(output, result.to_toml().encode())] if output else []
    write_outputs(files + result.documents(json, None))
    show_notes(result.notes)
    print(result.summary())
