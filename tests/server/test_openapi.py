"""The API's description is valid, and true to what the routes do."""

import os
import re

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from openapi_spec_validator import validate
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from fairmark.server.app import create_app
from scenario import work

pytestmark = pytest.mark.usefixtures("no_deliveries")

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "4"))  # for each route, good and bad
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def app(fleet):
    """The whole application, so that no route is overlooked."""
    return create_app(fleet)


def test_the_document_is_valid_openapi(http):
    validate(http.get("/openapi.json").json())


def test_the_page_shows_every_route_and_loads_nothing(http):
    page, paths = http.get("/docs").text, http.get("/openapi.json").json()["paths"]
    assert all(f"{method.upper()} {path}<" in page for path in paths for method in paths[path])
    assert "default-src 'none'" in page
    anchors = {f"#{name}" for name in re.findall(r' id="(.*?)"', page)}
    assert set(re.findall(r' (?:href|src)="(.*?)"', page)) - anchors == {"openapi.json"}


@pytest.fixture
def names(fleet, clock):
    """A fleet with something of everything, and what its paths may name."""
    work(fleet, clock, "coder writer tester planner", "." * 60, task_type="api", cost_usd=0.1, version="1")
    while fleet.standing("coder").level < 2:
        work(fleet, clock, "coder", "x", task_type="api", error_class="crash", lesson="Run the tests.")
        work(fleet, clock, "writer tester planner", ".", task_type="api")
    penalty = fleet.appeal(fleet.standing("coder").penalty_id, reason="The tools were down.")
    fleet.retrain("tester")
    fleet.record("writer", "finished", id="run-1")
    incident, spare = fleet.incident(provider="acme"), fleet.create_token("spare", "agent", days=1)
    return {
        "agent": "coder",
        "penalty_id": penalty.id,
        "id": "run-1",
        "incident_id": incident.id,
        "token_id": spare.name,
    }


def test_generated_requests_meet_no_500_and_no_reply_that_the_document_does_not_describe(url, names, sign):
    with httpx.Client(base_url=url, headers=sign("operator", "the fuzzer"), trust_env=False, timeout=30) as api:
        schema = schemathesis.openapi.from_dict(api.get("/openapi.json").json())
        operations = [found.ok() for found in schema.get_all_operations()]
        # Reads come first, while the fleet is still as it was made.
        for operation in sorted(operations, key=lambda operation: operation.method != "get"):
            fuzz(api, operation, names)
        assert api.get("/v1/verification").json()["ok"]


def fuzz(api, operation, names):
    modes = list(schemathesis.GenerationMode)

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in modes), st.booleans())
    def attempt(case, is_stranger):
        if not is_stranger:
            case.path_parameters = {name: names.get(name, value) for name, value in case.path_parameters.items()}
        asked = case.as_transport_kwargs(base_url=str(api.base_url))
        headers = {name: value for name, value in asked["headers"].items() if name.lower() != "authorization"}
        headers = {name: str(value).strip().encode() for name, value in headers.items()}
        request = {"params": asked["params"], "headers": headers, "json": asked.get("json")}
        with api.stream(case.method, asked["url"], **request) as reply:
            if reply.headers["content-type"].startswith("text/event-stream"):
                return  # it never ends
            reply.read()
        reply.request.read()
        case.validate_response(reply, checks=CHECKS)

    attempt()
