"""The options that say where a server listens."""

from pathlib import Path
from typing import Annotated

from typer import Option

PORT, HOST = 8000, "127.0.0.1"

Port = Annotated[int, Option("--port", metavar="P", help="0 takes any free port.")]
Host = Annotated[
    str, Option("--host", metavar="ADDRESS", help="0.0.0.0 lets other machines in; use HTTPS then.")
]
Certificate = Annotated[
    Path | None, Option("--certificate", metavar="FILE", help="A PEM certificate chain, for HTTPS.")
]
Key = Annotated[Path | None, Option("--key", metavar="FILE", help="The certificate's private key.")]
