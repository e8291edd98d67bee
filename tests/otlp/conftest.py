from contextlib import ExitStack

import pytest
from litestar.testing import TestClient

from fairmark.intake import Options, read_history
from serving import intake_app
from traces import AFTER_THE_CAPTURES, TYPES, request


class Node:
    """A running server on a fleet, and a reporter who sends to it."""

    def __init__(self, fleet, http, reporter):
        self.fleet, self.http = fleet, http
        self.headers = {"Authorization": f"Bearer {fleet.create_token(reporter, 'reporter').token}"}

    def post(self, body, encoding="json", path="/v1/traces", headers=None):
        headers = self.headers | {"Content-Type": TYPES[encoding]} | (headers or {})
        return self.http.post(path, content=body, headers=headers)

    def send(self, *spans, resource=None):
        reply = self.post(request(*spans, resource=resource))
        assert reply.status_code == 200, reply.text
        return reply.json()

    def status(self):
        return self.http.get("/v1/traces/status", headers=self.headers).json()

    def ignored(self):
        return {each["reason"]: each["count"] for each in self.status()["ignored"]}

    def reports(self):
        return list(self.fleet.export_history())

    def outcomes(self):
        return sorted((report.agent, report.outcome) for report in self.reports())


@pytest.fixture
def clock(clock):
    clock.now = AFTER_THE_CAPTURES
    return clock


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda fleet, reporter="collector", make_app=intake_app: Node(
            fleet, stack.enter_context(TestClient(make_app(fleet))), reporter
        )


@pytest.fixture
def node(fleet, serve):
    return serve(fleet)


@pytest.fixture
def saved(tmp_path):
    """The paths of new files with these contents."""

    def save(*contents):
        paths = [tmp_path / f"traces{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return paths

    return save


@pytest.fixture
def read(saved):
    def read_reports(*contents, **options):
        with read_history(saved(*contents), Options(**options), now=AFTER_THE_CAPTURES) as history:
            return list(history)

    return read_reports
