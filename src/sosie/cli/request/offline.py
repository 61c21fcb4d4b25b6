"""`sosie request rehearse` and `verify`: the commands that need no site."""

from json import dumps
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sosie
from sosie.cli import flags
from sosie.cli.reading import Reading, reads_tables
from sosie.cli.request.arguments import RequestFile
from sosie.terminal import printable


@reads_tables
def rehearse(
    request: RequestFile,
    table: Annotated[Path, Argument(metavar="TABLE", help="The stand-in.")],
    schema: flags.Schema = None,
    json: flags.Json = None,
    read: Reading = None,
) -> None:
    """Run a request on the stand-in, with the site's own code and its default checks.

    \b
    Example:
      sosie request rehearse request.toml standin.csv
    """
    from sosie.outputs import Output, check_outputs, write_outputs
    from sosie.site.analysis import result_lines

    check_outputs([json], [request, table, schema])
    analysis = sosie.rehearse(request, table, schema=schema, read=read)
    if json:
        write_outputs([Output(json, (dumps(analysis.result, indent=2) + "\n").encode())])
    lines = [*result_lines(analysis.result), *(f"Flag: {flag}" for flag in analysis.flags)]
    print("\n".join(map(printable, lines)))


def verify(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="What fetch wrote.")],
    key: Annotated[Path, Option(metavar="site.pub", help="The site's public key.")],
) -> None:
    """Check offline that a result is the one that the site certified. Exits 3 if not.

    \b
    Example:
      sosie request verify result --key site.pub
    """
    certificate = sosie.verify_result(folder, key)
    table = certificate["table"]
    lines = (
        f"Verified: result.json was released to {certificate['researcher']} "
        f"at {certificate['released']}.",
        f"Request {certificate['id']}: {certificate['description']}",
        f"Table: {table['name']}, version {table['version']}",
        f"Key: {certificate['key']}",
    )
    print("\n".join(map(printable, lines)))
