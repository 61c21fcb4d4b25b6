"""`sosie request`: the researcher's commands."""

from json import dumps
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sosie
from sosie.cli import flags
from sosie.cli.flags import Reading, reads_tables
from sosie.cli.output import show_lines
from sosie.outputs import Output, check_outputs, write_outputs

RequestFile = Annotated[
    Path, Argument(metavar="REQUEST.toml", help="The analysis to run; rehearse --help shows one.")
]
Id = Annotated[str, Argument(metavar="ID", help="What submit printed.")]
Url = Annotated[
    str, Option("--site", metavar="URL", help="The site's address. The token is in SOSIE_TOKEN.")
]


def standin(
    name: Annotated[str, Argument(metavar="NAME", help="A table that you are admitted to.")],
    site: Url,
    output: Annotated[Path, Option("-o", "--output", metavar="OUT", help="The stand-in to write.")],
) -> None:
    """Download a table's synthetic stand-in.

    \b
    Example:
      sosie request standin trial --site https://site.example -o standin.csv
    """
    rows = len(sosie.connect(site).standin(name, output))
    print(f"Wrote {rows:,} synthetic rows to {output}.")


def submit(request: RequestFile, site: Url) -> None:
    """Send a request, and print its ID.

    \b
    Example:
      sosie request submit request.toml --site https://site.example
    """
    print(sosie.connect(site).submit(request))


def list_requests(site: Url) -> None:
    """Show your requests and where they stand.

    \b
    Example:
      sosie request list --site https://site.example
    """
    lines = [
        f"{each['id']}  {each['status']:9}  {each['description']}"
        + (f" Why: {each['why']}" if each["why"] else "")
        for each in sosie.connect(site).requests()
    ]
    show_lines(lines or ["You have made no request."])


def withdraw(request: Id, site: Url) -> None:
    """Take back a request that is still waiting.

    \b
    Example:
      sosie request withdraw 3f9c2a7d1b0e8c44 --site https://site.example
    """
    sosie.connect(site).withdraw(request)
    print(f"Withdrew {request}.")


def fetch(
    request: Id,
    site: Url,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FOLDER", help="For the result and certificate.")
    ],
) -> None:
    """Download a result and its certificate. Exits 3 until it is approved.

    \b
    Example:
      sosie request fetch 3f9c2a7d1b0e8c44 --site https://site.example -o result
    """
    from sosie.site.analysis import result_lines

    result = sosie.connect(site).fetch(request, output)
    show_lines(result_lines(result))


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

    \b
    A request file:
      table = "trial"
      analysis = "linear"    # or table, summary, logistic, survival
      outcome = "systolic"
      predictors = ["age", "treatment"]
    """
    from sosie.site.analysis import describe_costs, read_thresholds, result_lines

    check_outputs([json], [request, table, schema])
    analysis = sosie.rehearse(request, table, schema=schema, read=read)
    if json:
        write_outputs([Output(json, (dumps(analysis.result, indent=2) + "\n").encode())])
    costs = describe_costs(analysis.costs, read_thresholds({}).budget)
    lines = [*result_lines(analysis.result), f"At the site it would cost about {costs}."]
    show_lines([*lines, *(f"Flag: {flag}" for flag in analysis.flags)])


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
    show_lines(lines)


COMMANDS = (standin, rehearse, submit, withdraw, fetch, verify, list_requests)
