"""The application, put together from its parts."""

from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote

from litestar import Litestar
from litestar.datastructures import State
from litestar.types import ControllerRouterHandler

from fairmark import limits
from fairmark.fleet import Fleet
from fairmark.server.api import health, manual, streams, traces
from fairmark.server.api import routes as api
from fairmark.server.dashboard import routes as dashboard
from fairmark.server.followers import webhooks
from fairmark.server.guard import guard
from fairmark.server.monitoring import metrics
from fairmark.server.rates import Rates
from fairmark.server.service import Service

# A part gives its routes, and may add tasks and readiness checks to the service.
Part = Callable[[Service], Sequence[ControllerRouterHandler]]

PARTS: Sequence[Part] = (
    health.routes,
    api.routes,
    streams.routes,
    manual.routes,
    metrics.routes,
    traces.routes,
    webhooks.routes,
    dashboard.routes,
)


class App(Litestar):
    @property
    def service(self) -> Service:
        service: Service = self.state["service"]
        return service

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        # Route on the path as it was sent: once it is decoded, a slash in a name looks like any other.
        if raw := scope.get("raw_path"):
            scope["path"] = quote(raw.partition(b"?")[0], safe="/%")
        await super().__call__(scope, receive, self.service.traffic.counted(scope, send))


def create_app(
    fleet: Fleet, *, parts: Sequence[Part] = (), rates: Rates | None = None, trace_url: str | None = None
) -> App:
    """Serve a fleet, which stays the caller's to close. `parts` are added to those that every server has."""
    service = Service(fleet, rates or Rates())
    return App(
        [handler for part in (*PARTS, *parts) for handler in part(service)],
        guards=[guard],
        exception_handlers={Exception: dashboard.on_stray_error},
        lifespan=[lambda _: service.running()],
        state=State({"service": service, dashboard.TRACE_URL: trace_url}),
        request_max_body_size=limits.REQUEST_BYTES,
        openapi_config=None,
        logging_config=None,
        debug=False,
    )
