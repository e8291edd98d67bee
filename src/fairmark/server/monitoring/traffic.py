"""Counts and times of the requests that this process has answered."""

import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from prometheus_client import Counter, Histogram, Metric

Send = Callable[[Any], Awaitable[None]]

# Callers choose the method and the path, so neither becomes a label unless a route has it.
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Traffic:
    def __init__(self) -> None:
        self._requests = Counter(
            "fairmark_requests", "Requests answered.", ["method", "route", "status"], registry=None
        )
        self._seconds = Histogram(
            "fairmark_request_seconds", "Time until a reply began.", ["method"], buckets=_BUCKETS, registry=None
        )

    def counted(self, scope: Any, send: Send) -> Send:
        """The `send` of one ASGI request, which now also counts it."""
        began = time.perf_counter()

        def sending(message: Any) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                method = scope["method"] if scope["method"] in _METHODS else "other"
                self._requests.labels(method, scope.get("path_template") or "none", message["status"]).inc()
                self._seconds.labels(method).observe(time.perf_counter() - began)
            return send(message)

        return sending

    def collect(self) -> Iterator[Metric]:
        for family in (*self._requests.collect(), *self._seconds.collect()):
            # The library adds a start time to every series, which would double their number.
            family.samples = [sample for sample in family.samples if not sample.name.endswith("_created")]
            yield family
