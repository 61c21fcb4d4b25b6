"""Limit the size and the time of a call's address and headers, which uvicorn leaves unlimited."""

import asyncio
from http import HTTPStatus

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

HEADER_BYTES, HEADER_SECONDS = 32_768, 15.0
"""Judgements: room for a whole form in an address, and for a slow line, but not for a client that
holds connections or memory by never finishing."""
_PIECE = 1024
"""The parser is fed so many bytes at a time, which is the most by which the limit can be off."""


class LimitedProtocol(HttpToolsProtocol):
    """The time runs from the connection's start or, for a later call, from the last reply."""

    _room = HEADER_BYTES
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # The parser keeps an unfinished header to itself, so all that it is fed counts until it
        # hands over some of a body. That limits the trailers of a chunked body too.
        for start in range(0, len(data), _PIECE):
            if self.transport.is_closing():
                return
            piece = data[start : start + _PIECE]
            self._room -= len(piece)
            super().data_received(piece)
            if self._room < 0:
                self._refuse(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE)

    def on_headers_complete(self) -> None:
        self._room = HEADER_BYTES
        self._stop_timer()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._room = HEADER_BYTES
        super().on_body(body)

    def on_response_complete(self) -> None:
        is_idle = not self.pipeline
        super().on_response_complete()
        if is_idle and not self.transport.is_closing():
            self._start_timer()

    def _start_timer(self) -> None:
        self._stop_timer()
        self._timer = self.loop.call_later(HEADER_SECONDS, self.transport.close)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _refuse(self, status: HTTPStatus) -> None:
        head = f"HTTP/1.1 {status.value} {status.phrase}\r\ncontent-length: 0\r\nconnection: close"
        self.transport.write(f"{head}\r\n\r\n".encode())
        self.transport.close()
