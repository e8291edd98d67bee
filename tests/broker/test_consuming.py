"""What senders may send, and what becomes of the rest."""

import asyncio
import gzip
import json
import time

import pytest

from fairmark.broker import topology
from fairmark.broker.dead_letters import peek, take_out
from fairmark.broker.link import Address
from fairmark.cli.run import run
from waiting import until

GOOD = {"agent": "coder", "outcome": "success"}


def tasks(fleet):
    return sum(standing.tasks for standing in fleet.leaderboard())


@pytest.fixture
def dead_letters(rabbit, capsys):
    def command(*arguments, exits=0):
        capsys.readouterr()
        assert run(["dead-letters", *arguments, "--broker", rabbit.url, "--json"]) == exits
        return json.loads(capsys.readouterr().out or "null")

    return command


def test_outcomes_come_alone_or_in_lists_in_either_spelling(served, rabbit):
    rabbit.send({"agent": "coder", "outcome": "success", "task_type": "api"})
    rabbit.send([{"agentId": "coder", "outcome": "failure", "taskType": "api", "costUsd": 0.5, "durationS": 2}, GOOD])
    rabbit.send(gzip.compress(json.dumps(GOOD).encode()), content_encoding="gzip")
    rabbit.send(GOOD, content_encoding="utf-8")
    until(lambda: tasks(served) == 5)
    second = list(served.export_history())[1]
    assert (second.task_type, second.cost_usd, second.duration_s) == ("api", 0.5, 2)
    assert {entry.actor for entry in served.log(kinds=["recorded"])} == {"rabbitmq"}


def test_a_repeat_is_known_by_its_id_or_else_its_message_id(served, rabbit):
    for attempt in range(2):
        rabbit.send(GOOD | {"id": "run-1"}, message_id=f"try-{attempt}")
        rabbit.send(GOOD, message_id="m-1")
        rabbit.send([GOOD, GOOD], message_id="m" * 255)
        rabbit.send(GOOD)
    rabbit.send({"agent": "last", "outcome": "success"})
    until(lambda: len(served.leaderboard()) == 2)
    assert served.standing("coder").tasks == 1 + 1 + 2 + 2


def test_properties_that_the_client_library_cannot_decode_block_nothing(served, rabbit):
    rabbit.send(GOOD, message_id=b"\xff\xfe" * 100)
    rabbit.send(GOOD, timestamp=time.time_ns())
    rabbit.send(GOOD, headers={b"\xff": 1})
    rabbit.send(GOOD, key=b"outcome.\xff")
    until(lambda: tasks(served) == 4)


def test_each_bad_message_is_set_aside_with_its_reason_and_its_neighbours_count(served, rabbit, dead_letters):
    served.record("coder", "success", id="taken")
    bad = {
        "not valid JSON": b"\xff{",
        "agent is missing": b"",
        "nesting": b"[" * 100_000,
        "the limit of 10 MB": b" " * 10_000_001,
        "the limit of 10,000": [0] * 10_001,
        "outcome 2: outcome cannot be 'fine'": [GOOD, GOOD | {"outcome": "fine"}],
        "agent is given in two spellings": GOOD | {"agentId": "other"},
        "other content": {"agent": "coder", "outcome": "failure", "id": "taken"},
        "minutes ahead": GOOD | {"at": "2030-01-01T00:00:00Z"},
    }
    for body in bad.values():
        rabbit.send(body, expiration="600000", headers={"trace": "t", "big": "x" * 100_000})
        rabbit.send(GOOD)
    until(lambda: rabbit.waiting("fairmark.dead") == len(bad) and tasks(served) == 1 + len(bad))

    listed = dead_letters("list")
    assert listed["total"] == len(bad)
    for words, letter in zip(bad, listed["dead_letters"], strict=True):
        assert words in letter["reason"] and letter["queue"] == "fairmark.outcomes"
    until(lambda: rabbit.waiting("fairmark.dead") == len(bad))
    _, kept, body = rabbit.channel.basic_get("fairmark.dead", auto_ack=True)
    assert (body, kept.expiration, kept.headers["trace"]) == (b"\xff{", None, "t")


def test_a_dead_letter_is_replayed_once_its_cause_is_mended(served, clock, rabbit, dead_letters):
    def settled(count):
        until(lambda: rabbit.waiting("fairmark.dead") == count)

    rabbit.send(GOOD | {"at": "2026-03-02T10:00:00Z"}, message_id="early")
    rabbit.send(b"junk", message_id="junk")
    settled(2)
    clock.advance(hours=1)
    assert dead_letters("replay", "--all") == {"replayed": ["early", "junk"]}
    until(lambda: tasks(served) == 1)
    settled(1)
    dead_letters("drop", exits=1)
    assert dead_letters("drop", "early", exits=1) == {"dropped": []}
    settled(1)
    assert dead_letters("drop", "junk") == {"dropped": ["junk"]}
    assert dead_letters("list") == {"total": 0, "dead_letters": []}


def test_what_the_broker_itself_gave_up_can_be_replayed(fleet, node, rabbit, dead_letters):
    with node(fleet):
        pass
    rabbit.send(GOOD, expiration="0")
    until(lambda: rabbit.waiting("fairmark.dead"))
    assert "expired" in dead_letters("list")["dead_letters"][0]["reason"]
    until(lambda: dead_letters("replay", "--all")["replayed"])
    with node(fleet):
        until(lambda: tasks(fleet) == 1)


def test_appeals_come_bare_or_wrapped_and_fairmarks_own_are_passed_over(served, rabbit, dead_letters):
    ids = {}
    for agent in "abcd":
        served.register(agent)
        ids[agent] = served.penalize(agent, 2).id
    served.appeal(ids["d"], reason="filed here", evidence="a trace")
    [(_, notice, _)] = rabbit.take("agent.penalties.applied")
    [own] = rabbit.bodies("agent.penalties.appeals")
    for _ in range(2):
        rabbit.appeal(
            {
                "type": "appeal_filed",
                "appeal": {"id": "1", "penaltyId": ids["a"], "grounds": {"type": "unfair_metrics"}},
            }
        )
        rabbit.appeal({"penalty_id": ids["b"], "grounds": "systemic_issue", "reason": "it was down"})
        rabbit.appeal({"agentId": "c"}, message_id=notice.message_id)
        rabbit.appeal(own)
    rabbit.appeal({"penaltyId": ids["a"], "agentId": "b"})
    rabbit.appeal({"penaltyId": "penalty-0"})
    rabbit.appeal({"penaltyId": ids["a"], "grounds": {"type": "spite"}})
    rabbit.appeal({"agentId": ["a"], "grounds": 7})
    rabbit.appeal([])
    until(lambda: rabbit.waiting("fairmark.dead") >= 5)

    assert [entry.agent for entry in served.log(kinds=["appeal_filed"])] == list("dabc")
    reasons = [letter["reason"] for letter in dead_letters("list")["dead_letters"]]
    expected = ["not a penalty of 'b'", "no penalty 'penalty-0'", "cannot be 'spite'", "cannot be 7", "the body cannot"]
    assert all(words in reason for words, reason in zip(expected, reasons, strict=True)), reasons


def test_looking_at_dead_letters_never_wears_them_out(served, rabbit):
    """A quorum queue drops a message once it has been delivered and returned 20 times."""
    for name in ("first", "second"):
        rabbit.send(b"not JSON", message_id=name)
    until(lambda: rabbit.waiting(topology.DEAD) == 2)
    rabbit.send(b"put there by hand", "any", topology.DEAD)

    def listed():
        until(lambda: rabbit.waiting(topology.DEAD) == 3)
        return set(asyncio.run(peek(Address(rabbit.url), 10)).dead_letters)

    before = listed()
    assert len(before) == 3
    for _ in range(22):
        assert listed() == before
    for _ in range(22):
        assert asyncio.run(take_out(Address(rabbit.url), {"another"}, replay=False)) == []
    assert listed() == before


def test_grades_come_in_any_order_and_a_bad_one_holds_up_no_other(served, rabbit, dead_letters):
    grade = {"id": "t1", "agentId": "coder", "quality": 0.2, "source": "judge"}
    for body in (grade, grade | {"quality": 7}, grade | {"source": "run"}):
        rabbit.send({"grade": body})
    rabbit.send({"agent": "coder", "outcome": "finished", "taskId": "t1", "traceId": "abc"})
    rabbit.send({"grade": grade})
    rabbit.send({"agent": "coder", "outcome": "success", "source": "run"})
    rabbit.send({"agent": "coder", "outcome": "failure", "crashed": True})
    until(lambda: tasks(served) == 2 and dead_letters("list")["total"] == 3)
    said = [(report.outcome, report.source, report.trace_id, report.crashed) for report in served.export_history()]
    assert said == [("failure", "judge", "abc", False), ("failure", None, None, True)]
