"""HTTP to one server. It follows no redirect and uses no proxy, so the token goes to that server alone."""

import json
import os
import re
import selectors
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import SplitResult, urlsplit

from fairmark import retry_after
from fairmark.calls import OverloadedError, TooLargeError, error_from
from fairmark.client.replies import PromptReply
from fairmark.errors import FairmarkError, InputError, StoreError, shown

# After a failure, calls fail at once for this long, so that a dead server does not cost each of them a timeout.
REST_SECONDS = 3.0
_LONGEST_REST_SECONDS = 30.0
# Servers close a connection that is idle for 5 seconds, and a request that crossed that closing would be lost.
_IDLE_SECONDS = 3.0
_MOST_IDLE = 32


class Connection:
    """Safe across threads and forks. Nothing is ever sent twice, since not every call may be repeated."""

    def __init__(self, url: str, token: str | None, timeout: float) -> None:
        self._parts = _checked_url(url)
        if token is not None and not (isinstance(token, str) and re.fullmatch(r"\s*[!-~]+\s*", token)):
            raise InputError("token is not a usable token", "Give it as `fairmark token create` showed it.")
        self.url = self._parts.geturl()
        self._timeout = timeout
        self._headers = {"Content-Type": "application/json", "User-Agent": "fairmark-client"}
        self._headers |= {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self._idle: deque[tuple[HTTPConnection, float, int]] = deque()
        self._outage: tuple[StoreError, float] | None = None
        self._timeouts = 0  # in a row

    def request(self, method: str, path: str, body: bytes | None, patience: float = 0) -> Any:
        """`patience` lengthens the wait for the reply, but not for the connection."""
        with self._reply(method, path, body, patience) as reply:
            return json.loads(reply.read())

    def lines(self, path: str, patience: float) -> Iterator[Any]:
        with self._reply("GET", path, None, patience) as reply:
            rest = b""
            # Unlike `readline`, this raises if the reply is cut short.
            while chunk := reply.read1(65_536):
                *lines, rest = (rest + chunk).split(b"\n")
                yield from map(json.loads, lines)

    def not_fairmark(self) -> StoreError:
        return self._trouble("the reply is cut short, or is not Fairmark's")

    def is_resting(self) -> bool:
        outage = self._outage
        return outage is not None and time.monotonic() < outage[1]

    def end_rest(self, after: type[StoreError] = StoreError) -> None:
        if (outage := self._outage) and isinstance(outage[0], after):
            self._outage = None

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop()[0].close()

    @contextmanager
    def _reply(self, method: str, path: str, body: bytes | None, patience: float) -> Iterator[HTTPResponse]:
        self._check_not_resting()
        line, reusable = self._line(), False
        try:
            if line.sock is None:
                line.connect()
            line.sock.settimeout(max(self._timeout, patience))
            line.response_class = PromptReply
            line.request(method, self._parts.path + path, body, self._headers)
            with closing(line.getresponse()) as reply:
                self._outage, self._timeouts = None, 0
                if reply.status != 200:
                    error, reusable = self._refusal(reply), True
                    raise error
                yield reply
            reusable = True
        except TimeoutError as error:
            # Each try of a hung server keeps a caller waiting, so the tries grow rarer.
            rest, self._timeouts = REST_SECONDS * 2 ** min(self._timeouts, 10), self._timeouts + 1
            raise self._resting(self._trouble("the server did not answer in time"), rest) from error
        except OSError as error:
            cause = f"the server cannot be reached ({error.strerror or error})"
            raise self._resting(self._trouble(cause), REST_SECONDS) from error
        except (HTTPException, ValueError) as error:
            raise self._resting(self.not_fairmark(), REST_SECONDS) from error
        finally:
            if reusable and line.sock and len(self._idle) < _MOST_IDLE:
                self._idle.append((line, time.monotonic(), os.getpid()))
            else:
                line.close()

    def _line(self) -> HTTPConnection:
        with suppress(IndexError):
            while True:
                line, since, owner = self._idle.pop()
                if owner == os.getpid() and time.monotonic() - since < _IDLE_SECONDS and not _has_hung_up(line):
                    return line
                line.close()
        kind = HTTPSConnection if self._parts.scheme == "https" else HTTPConnection
        return kind(self._parts.netloc, timeout=self._timeout)

    def _check_not_resting(self) -> None:
        if outage := self._outage:
            error, _ = outage
            if self.is_resting():
                raise type(error)(error.cause, error.remedy, place=error.place)
            self._resting(error, self._timeout)  # this call finds out, and the others need not wait with it

    def _resting(self, error: StoreError, seconds: float) -> StoreError:
        self._outage = error, time.monotonic() + min(seconds, _LONGEST_REST_SECONDS)
        return error

    def _refusal(self, reply: HTTPResponse) -> FairmarkError:
        error = _problem(reply.read()) or self._foreign(reply)
        if reply.status >= 500 and not isinstance(error, StoreError):
            error = StoreError(error.cause, error.remedy, place=self.url)
        if isinstance(error, StoreError) and reply.status != 500:  # a 500 is about one request, not the server
            self._resting(error, retry_after.seconds(reply.getheader("Retry-After"), otherwise=REST_SECONDS))
        return error

    def _foreign(self, reply: HTTPResponse) -> FairmarkError:
        """A reply that is not Fairmark's own, but a proxy's or another program's."""
        if 300 <= reply.status < 400:
            cause = f"it redirects to {shown(reply.getheader('Location'))}"
            return StoreError(cause, "Redirects are not followed. Give the server's own address.", place=self.url)
        kind = {413: TooLargeError, 429: OverloadedError}.get(reply.status, StoreError)
        return kind(f"it answered {reply.status}", "Check the address, and any proxy in between.", place=self.url)

    def _trouble(self, cause: str) -> StoreError:
        return StoreError(cause, "Check the address, and that `fairmark serve` is running there.", place=self.url)


def _problem(body: bytes) -> FairmarkError | None:
    with suppress(ValueError):
        problem = json.loads(body)
        if isinstance(problem, dict) and {"code", "cause"} <= problem.keys():
            return error_from(problem)
    return None


def _has_hung_up(line: HTTPConnection) -> bool:
    with selectors.DefaultSelector() as selector:
        selector.register(line.sock, selectors.EVENT_READ)
        return bool(selector.select(0))


def _checked_url(url: object) -> SplitResult:
    """The error does not quote the address, which may hold a password."""
    if isinstance(url, str) and re.fullmatch(r"https?://[!-~]+", url, re.IGNORECASE) and not set(url) & set("@?#"):
        with suppress(ValueError):
            parts = urlsplit(url.rstrip("/"))
            if parts.hostname and parts.port != 0:
                return parts
    remedy = "Give one such as http://localhost:8470, with no user name, password or query."
    raise InputError("that is not the address of a server", remedy)
