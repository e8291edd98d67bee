"""`/metrics`, for Prometheus."""

from collections.abc import Iterator
from dataclasses import dataclass

from litestar import Response, get
from litestar.handlers import HTTPRouteHandler
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from fairmark.roles import REVIEWERS
from fairmark.server.api.openapi import Operation
from fairmark.server.guard import open_to
from fairmark.server.monitoring.fleet_metrics import fleet_metrics
from fairmark.server.service import Service

_CONTENT_TYPE = "text/plain; version=0.0.4"


@dataclass
class _Page:
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


def routes(service: Service) -> list[HTTPRouteHandler]:
    described = Operation("metrics", "Metrics, for Prometheus.", media_type="text/plain")

    @get("/metrics", opt=open_to(REVIEWERS) | described.opt)
    async def metrics() -> Response[bytes]:
        return Response(await service.run(_page, service), media_type=_CONTENT_TYPE)

    return [metrics]


def _page(service: Service) -> bytes:
    families = [*fleet_metrics(service.fleet), *_writes(service), *service.traffic.collect()]
    families += [family for collect in service.collectors for family in collect()]
    return generate_latest(_Page([family for family in families if family.samples]))


def _writes(service: Service) -> Iterator[Metric]:
    made = service.plumbing.commits()
    yield GaugeMetricFamily("fairmark_log_entries", "Entries in the log.", value=service.head)
    yield CounterMetricFamily("fairmark_commits", "Commits by this process.", value=made.done)
    yield CounterMetricFamily("fairmark_commit_failures", "Commits that the store refused.", value=made.failed)
    yield CounterMetricFamily("fairmark_commit_seconds", "Time in commits, waiting included.", value=made.seconds)
