"""A reply that must keep coming. A socket's timeout starts afresh with every byte, so a trickle would never end it."""

import io
import socket
import time
from http.client import HTTPResponse
from typing import Any

_SLOWEST_BYTES_A_SECOND = 10_000


class PromptReply(HTTPResponse):
    def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
        super().__init__(sock, *arguments, **options)
        self.fp = io.BufferedReader(_Paced(sock, self.fp.detach()))


class _Paced(io.RawIOBase):
    """Waiting uses up the socket's timeout, and what arrives earns it back, so a long reply is not a late one."""

    def __init__(self, sock: socket.socket, raw: Any) -> None:
        self._sock, self._raw = sock, raw
        self._left = self._timeout = sock.gettimeout() or 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._left <= 0:
            raise TimeoutError
        self._sock.settimeout(self._left)
        began = time.monotonic()
        count: int = self._raw.readinto(buffer)
        self._left = min(self._timeout, self._left - (time.monotonic() - began) + count / _SLOWEST_BYTES_A_SECOND)
        return count

    def close(self) -> None:
        self._raw.close()
        super().close()
