import asyncio

import pytest
from starlette.responses import Response
from uvicorn import Config
from uvicorn.server import ServerState

from sosie.web import header_limits
from sosie.web.middleware import CallLimiter, CallLimits

START = b"POST / HTTP/1.1\r\nhost: x\r\n"
LARGE = b"x" * 2 * header_limits.HEADER_BYTES


async def exchange(sent):
    """All that the server replies until it closes the connection."""
    app = CallLimiter(Response(b"done"), CallLimits(body_bytes=10**6, requests=9, seconds=9))
    config = Config(app, log_config=None, ws="none", timeout_keep_alive=60)
    server = await asyncio.get_running_loop().create_server(
        lambda: header_limits.LimitedProtocol(config, ServerState(), {}), "127.0.0.1", 0
    )
    async with server, asyncio.timeout(30):
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        writer.write(sent)
        reply = await reader.read()
        writer.close()
    return reply


@pytest.mark.parametrize(
    ("sent", "statuses"),
    [
        (START + b"content-length: %d\r\n\r\n%s" % (len(LARGE), LARGE), [b"200"]),
        (START + b"x: " + LARGE, [b"431"]),
        (b"GET /" + LARGE[:40_000], [b"431"]),
        (START, []),
        (START + b"\r\n" + START, [b"200"]),
    ],
    ids=["large body", "large header", "large address", "no end", "no second end"],
)
def test_headers_are_limited_in_size_and_time(sent, statuses, monkeypatch):
    monkeypatch.setattr(header_limits, "HEADER_SECONDS", 0.5)
    replies = asyncio.run(exchange(sent)).split(b"HTTP/1.1 ")[1:]
    assert [reply[:3] for reply in replies] == statuses
