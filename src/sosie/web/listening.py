"""Listen on a port and run an application, with no log of who came or when."""

import ipaddress
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sosie.errors import InputError

if TYPE_CHECKING:
    from starlette.types import ASGIApp


@dataclass(frozen=True)
class Listener:
    """`exposed` means that other machines can connect, and without encryption."""

    bound: socket.socket
    url: str
    exposed: bool
    certificate: Path | None
    key: Path | None


@contextmanager
def listen(
    host: str, port: int, certificate: Path | None, key: Path | None, *, confidential: bool = False
) -> Iterator[Listener]:
    """Port 0 takes any free one. What is `confidential` leaves loopback only with TLS."""
    _check_tls(certificate, key)
    if not host.strip() or not 0 <= port < 2**16:
        raise InputError("Give a host, such as 127.0.0.1, and a port from 0 to 65535.")
    if confidential and not certificate and not is_loopback(host):
        raise InputError(
            "Without HTTPS, tokens and results would cross the network in the clear. "
            "Give --certificate and --key, or listen on 127.0.0.1."
        )
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        bound = socket.create_server((pinned(host), port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(
            f"Cannot listen on {shown}:{port}: {cause}. Choose another port or host."
        ) from None
    with bound:
        # Connections inherit this; without it each small reply waits for a delayed ACK.
        bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = bound.getsockname()[:2]
        url = f"{'https' if certificate else 'http'}://{shown}:{port}/"
        exposed = not certificate and not is_loopback(address)
        yield Listener(bound, url, exposed, certificate, key)


def run(app: "ASGIApp", listener: Listener) -> None:
    """Serve until interrupted."""
    # Imported late: a researcher's client asks `is_loopback`, and has no server library.
    import uvicorn

    from sosie.web.header_limits import LimitedProtocol

    config = uvicorn.Config(
        app,
        access_log=False,
        log_config=None,
        log_level="error",
        proxy_headers=False,
        server_header=False,
        http=LimitedProtocol,
        ws="none",
        lifespan="on",
        timeout_graceful_shutdown=5,
        ssl_certfile=listener.certificate,
        ssl_keyfile=listener.key,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener.bound])


def _check_tls(certificate: Path | None, key: Path | None) -> None:
    if certificate is None and key is None:
        return
    if certificate is None or key is None:
        raise InputError("HTTPS needs a certificate and its key. Give both, or neither.")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError:
        raise InputError(
            f"Cannot use the certificate {str(certificate)!r} with the key {str(key)!r}. "
            "Give two PEM files that belong together, without a password."
        ) from None


def pinned(host: str) -> str:
    """A resolver could send `localhost` elsewhere."""
    return "127.0.0.1" if host == "localhost" else host


def is_loopback(host: str) -> bool:
    """Whether the address never leaves this machine, without asking a resolver."""
    try:
        return ipaddress.ip_address(pinned(host)).is_loopback
    except ValueError:
        return False
