"""`sosie survey serve`."""

from pathlib import Path
from typing import Annotated

import typer

Store = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The answers file. Default: SURVEY.answers.sqlite."),
]


def serve(
    survey: Annotated[Path, typer.Argument(help="The survey file, in TOML.")],
    store: Store = None,
    port: Annotated[int, typer.Option(help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, typer.Option(help="The address to listen on. 0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A PEM certificate chain, for HTTPS.")
    ] = None,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")
    ] = None,
) -> None:
    """Serve the respondents' page, and collect their reports.

    \b
    Example:
      sosie survey serve survey.toml
    """
    from sosie.api import collecting

    collecting.serve_survey(
        survey, store=store, host=host, port=port, certificate=certificate, key=key
    )
