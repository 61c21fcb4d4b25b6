"""The command that opens the workbench."""

from typing import Annotated

from typer import Option

from sosie.cli import flags
from sosie.errors import require_extra


def workbench(
    port: flags.Port = 0,
    no_browser: Annotated[
        bool, Option("--no-browser", help="Print the address, and open no browser.")
    ] = False,
    seed: flags.Seed = None,
) -> None:
    """Synthesize, audit and estimate risk in your browser, on this machine.

    \b
    Example:
      sosie workbench
    """
    require_extra("servers", "The workbench")
    from sosie.workbench.server import serve

    serve(port, seed, opens_browser=not no_browser)
