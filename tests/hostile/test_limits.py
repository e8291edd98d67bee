"""Each limit is the same at every edge: what is at it counts, and what is far over is refused and stores nothing."""

import gzip
import json

import pytest
from litestar.testing import TestClient

from fairmark import InputError
from fairmark.broker import incoming
from fairmark.policy_files import policy_from_toml
from serving import api_app

OUTCOME = {"agent": "coder", "outcome": "success"}
MB = 1_000_000


@pytest.fixture(params=["http", "broker"])
def send(request, fleet, message):
    """Sends a body, and gives the words of its refusal, if any."""

    def by_broker(body, encoding=None):
        try:
            fleet.record_many(incoming.outcomes_or_grade(message(body, encoding), "sent"))
        except InputError as error:
            return str(error)

    def by_http(body, encoding="identity"):
        headers = {"Authorization": f"Bearer {token}", "Content-Encoding": encoding}
        reply = http.post("/v1/outcomes", content=body, headers=headers)
        assert reply.status_code in (200, 400, 413)
        return None if reply.is_success else reply.text

    if request.param == "broker":
        yield by_broker
        return
    token = fleet.create_token("reporter", "reporter").token
    with TestClient(api_app(fleet)) as http:
        yield by_http


def body(**fields):
    return json.dumps(OUTCOME | fields).encode()


# What makes a body of a given size, the most that counts, a size far over, and words that name the limit.
LIMITS = {
    "name": (lambda size: body(agent="é" * size), 200, MB, "200 characters"),
    "text": (lambda size: body(lesson="é" * size), 4_000, MB, "4,000 characters"),
    "batch": (lambda size: json.dumps([OUTCOME] * size).encode(), 10_000, 100_000, "10,000"),
    "request": (lambda size: body().ljust(size), 10 * MB, 30 * MB, "10 MB"),
    "number": (lambda size: body(cost_usd=size), 10**12, 10**400, "0 to 1e12"),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_a_limit_is_exact_and_its_refusal_is_short_and_names_it(fleet, send, limit):
    make, most, far_over, words = LIMITS[limit]
    for size in (most + 1, far_over):
        refusal = send(make(size))
        assert words in refusal and len(refusal) < 1000
    assert not list(fleet.export_history())
    assert send(make(most)) is None
    assert next(fleet.export_history()).outcome == "success"


def test_bombs_and_numbers_that_are_none_are_refused(fleet, send):
    assert "10 MB" in send(gzip.compress(b" " * 9 * MB) * 90, "gzip")
    assert "limit of 64" in send(b"[" * 65 + b"]" * 65)
    assert "limit of 64" in send(b'{"a":' * 100_000)
    assert "500,000 values" in send(b'{"a":' * MB)
    assert "limit of 64" not in send(b"[" * 64 + b"]" * 64)
    for number in (float("nan"), float("inf")):
        assert "finite" in send(body(cost_usd=number))
    assert not list(fleet.export_history())


@pytest.mark.parametrize("part", ["a.", '"\\"" . ', "'a'.", "a={"])
def test_a_policy_cannot_nest_without_end(part):
    with pytest.raises(InputError, match="limit of 64"):
        policy_from_toml(f"{part * 100_000}a = 1".encode())
