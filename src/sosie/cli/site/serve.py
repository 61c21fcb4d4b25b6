"""`sosie site serve`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import sosie
from sosie.cli.site.arguments import Folder


def serve(
    folder: Folder,
    port: Annotated[int, Option(help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, Option(help="The address to listen on. Any but loopback needs HTTPS.")
    ] = "127.0.0.1",
    certificate: Annotated[
        Path | None, Option(metavar="FILE", help="A PEM certificate chain, for HTTPS.")
    ] = None,
    key: Annotated[
        Path | None, Option(metavar="FILE", help="The certificate's private key.")
    ] = None,
) -> None:
    """Take researchers' requests, and serve their page and the steward's.

    \b
    Example:
      sosie site serve hospital --port 8000
    """
    sosie.open_site(folder).serve(host=host, port=port, certificate=certificate, key=key)
