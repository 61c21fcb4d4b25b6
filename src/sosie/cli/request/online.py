"""`sosie request standin`, `submit`, `list` and `fetch`: the commands that call a site."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sosie
from sosie.cli.request.arguments import RequestFile, Url
from sosie.terminal import printable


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
        f"{each['id']}  {each['status']:8}  {each['description']}"
        + (f" Why: {each['why']}" if each["why"] else "")
        for each in sosie.connect(site).requests()
    ]
    print("\n".join(map(printable, lines)) or "You have made no request.")


def fetch(
    request: Annotated[str, Argument(metavar="ID", help="What submit printed.")],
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
    print("\n".join(map(printable, result_lines(result))))
