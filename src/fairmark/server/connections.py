"""Closing connections whose peer has stalled, so that they cannot use up the server's files.

uvicorn times only the silence straight after a reply: not a first request, half a header, or a reply that nobody reads.
It has no setting for those, so this extends its protocol.
"""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

STALL_S = 15.0


class ImpatientProtocol(HttpToolsProtocol):
    """Looks every `STALL_S`, and hangs up if it is the peer's turn and nothing has moved since the last look."""

    _asked = _answered = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._look_later((0, 0, 0))

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def on_headers_complete(self) -> None:
        self._asked += 1
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        self._answered += 1
        super().on_response_complete()

    def _look(self, before: tuple[int, ...]) -> None:
        unread = self.transport.get_write_buffer_size()
        progress = self._asked, self._answered, unread
        if progress == before and (unread or self._asked == self._answered):
            self.transport.abort()
        else:
            self._look_later(progress)

    def _look_later(self, progress: tuple[int, ...]) -> None:
        self._next_look = asyncio.get_running_loop().call_later(STALL_S, self._look, progress)
