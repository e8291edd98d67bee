"""What consumers hear."""

import json

import pika
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairmark.broker.outgoing import key_word
from scenario import work
from waiting import until

APPLIED, REVERSED = "agent.penalties.applied", "agent.penalties.reversed"


def caught_up(fleet):
    until(lambda: [lag.entries for lag in fleet.followers()] == [0])


def penalize(fleet, agent, level, **given):
    fleet.register(agent)
    return fleet.penalize(agent, level, **given)


def test_a_plain_consumer_with_its_own_declarations_hears_a_penalty_and_appeals(fleet, clock, node, rabbit):
    channel = rabbit.channel
    channel.exchange_declare("agent.penalties", "topic", durable=True)
    channel.queue_declare("agent.penalties.applied", durable=True, arguments={"x-message-ttl": 86400000})
    for queue in ("agent.penalties.appeals", "agent.penalties.reversed", "agent.retraining.queue"):
        channel.queue_declare(queue, durable=True)
    channel.queue_bind("agent.penalties.applied", "agent.penalties", "penalty.applied.#")

    with node(fleet):
        work(fleet, clock, "worker-01 b c d", "." * 60)
        while fleet.standing("worker-01").level < 2:
            work(fleet, clock, "worker-01", "x")
            work(fleet, clock, "b c d", ".")
        for method, properties, body in channel.consume(
            "agent.penalties.applied", auto_ack=True, inactivity_timeout=60
        ):
            heard = json.loads(body)
            if (penalty := heard["penalty"])["level"] >= 2:
                sent = (method.routing_key, properties.delivery_mode, properties.priority)
                break
        channel.cancel()
        evidence = {"metrics": {"errorRate": 0.4}, "logs": ["429"], "comparisons": [], "externalFactors": []}
        appeal = {
            "appealId": "a-1",
            "penaltyId": penalty["id"],
            "agentId": penalty["agentId"],
            "submittedAt": heard["timestamp"],
            "grounds": {"type": "systemic_issue", "explanation": "The API was down.", "evidence": evidence},
            "review": {"reviewer": "coordinator", "status": "pending"},
        }
        channel.basic_publish("agent.penalties", "penalty.appeal.worker-01", json.dumps(appeal), pika.BasicProperties())
        until(lambda: any(review.appeal and review.appeal.id == "a-1" for review in fleet.reviews()))
        caught_up(fleet)

    assert sent == (f"penalty.applied.level{penalty['level']}.worker-01", 2, 5)
    assert (set(heard), heard["type"]) == ({"type", "penalty", "timestamp"}, "penalty_applied")
    fields = "id agentId level name description reason triggeredBy appliedAt expiresAt restrictions improvementPlan"
    assert list(penalty) == f"{fields} appealable appealDeadline appealStatus metricsAtStart context".split()
    assert penalty["triggeredBy"] == ["error_rate"] and penalty["appealable"]
    assert penalty["metricsAtStart"]["errorRate"] > penalty["improvementPlan"]["targetMetrics"]["errorRate"]
    assert 0.7 <= penalty["restrictions"]["computeMultiplier"] < 1
    filed = rabbit.bodies("agent.penalties.appeals", rabbit.waiting("agent.penalties.appeals"))
    # A quorum queue lets Fairmark's message, which has a priority, overtake the sender's.
    theirs, ours = sorted((each for each in filed if each["appealId"] == "a-1"), key=lambda each: "type" in each)
    assert theirs == appeal
    assert ours["appealId"] == "a-1" and ours["grounds"] == ours["appeal"]["grounds"] == appeal["grounds"]


def test_what_was_written_while_no_server_ran_is_published_as_it_then_stood(fleet, clock, node, rabbit):
    penalty = penalize(fleet, "coder", 2, reason="slow")
    clock.advance(minutes=1)
    fleet.configure(policy={"discipline": {"compute": [1, 0.6, 0.5, 0.4, 0.3]}})
    fleet.penalize("coder", 5, reason="worse")
    fleet.appeal(penalty.id)
    fleet.review(penalty.id, "reduce", level=3)
    fleet.lift(penalty.id)
    with node(fleet):
        caught_up(fleet)
        heard = rabbit.take(APPLIED, 3)
        [(key, _, removed)] = rabbit.take(REVERSED)

    told = [(key, sent.priority, body["penalty"]) for key, sent, body in heard]
    assert [
        (key, priority, p["restrictions"]["computeMultiplier"], p["appealStatus"]) for key, priority, p in told
    ] == [
        ("penalty.applied.level2.coder", 5, 0.9, None),
        ("penalty.applied.level5.coder", 10, 0.3, None),
        ("penalty.applied.level3.coder", 5, 0.5, "approved"),
    ]
    assert "slow" in told[0][2]["reason"] and told[0][2]["appliedAt"] == "2026-03-02T09:00:00Z"
    assert (key, removed["type"], removed["reason"]) == ("penalty.removed.coder", "penalty_removed", "lifted")

    with node(fleet):
        fleet.penalize("coder", 1)
        assert [key for key, _, _ in rabbit.take(APPLIED)] == ["penalty.applied.level1.coder"]


@pytest.mark.parametrize(
    ("verdict", "status", "outcome"),
    [
        ("uphold", "denied", [False, False, 3]),
        ("reduce", "approved", [False, True, 2]),
        ("overturn", "approved", [True, False, 0]),
    ],
)
def test_an_appeal_waits_for_review_and_its_verdict_is_told_once(served, rabbit, verdict, status, outcome):
    decisions = rabbit.listen("agent.penalties", "penalty.decided.coder")
    penalty = penalize(served, "coder", 3)
    served.appeal(penalty.id, evidence="the trace")
    served.review(penalty.id, verdict, actor="reviewer")
    caught_up(served)

    [review], [decided] = rabbit.bodies("agent.penalties.reviews"), rabbit.bodies(decisions)
    assert review["review"]["causes"] == ["appeal"] and review["appeal"]["review"]["status"] == "pending"
    assert review["appeal"]["grounds"]["evidence"]["logs"] == ["the trace"]
    assert decided["appeal"]["review"]["status"] == status
    assert list(decided["appeal"]["outcome"].values())[:3] == outcome
    assert rabbit.waiting(decisions) == 0 and rabbit.waiting("agent.penalties.appeals") == 1
    reversals = rabbit.bodies(REVERSED, rabbit.waiting(REVERSED))
    assert [body["type"] for body in reversals] == ["penalty_reversed"] * (verdict == "overturn")


def test_courses_probation_and_restricted_work_reach_their_queues(served, clock, rabbit):
    served.register("free")
    served.assign(among=["free"])
    penalize(served, "slow", 2)
    throttled = served.assign(among=["slow"])
    penalize(served, "pupil", 5)
    while served.standing("pupil").level:
        clock.advance(minutes=5)
        job = served.assign(among=["pupil"], difficulty="easy")
        served.record("pupil", "success", task_id=job.task_id)
    served.set_trust("free", 20)
    served.set_trust("free", 60)
    caught_up(served)

    def everything(queue):
        return rabbit.take(queue, rabbit.waiting(queue))

    course = [key for key, _, _ in everything("agent.retraining.queue")]
    assert course == ["retraining.started", *["retraining.stage_started"] * 4, "retraining.completed"]
    assert [(key, body["data"]["taskId"]) for key, _, body in everything("agent.throttled.tasks")] == [
        ("task.throttled.level2.slow", throttled.task_id)
    ]
    assert {key for key, _, _ in everything("agent.retraining.supervised-tasks")} == {"task.supervised.pupil"}
    assert [key for key, _, _ in everything("agent.probation.queue")] == [
        "probation.trial_started.pupil",
        "probation.started.free",
        "probation.ended.free",
    ]


def test_in_shadow_mode_a_penalty_carries_no_restriction_to_apply(served, clock, rabbit):
    served.configure(mode="shadow")
    work(served, clock, "coder b c d", "." * 60)
    work(served, clock, "coder", "x" * 20)
    caught_up(served)
    penalty = rabbit.bodies(APPLIED, rabbit.waiting(APPLIED))[-1]["penalty"]
    assert penalty["level"] >= 2 and penalty["context"]["mode"] == "shadow"
    assert penalty["restrictions"]["computeMultiplier"] == 1


def test_redacted_text_is_not_published_again(served, rabbit):
    penalty = penalize(served, "coder", 2, reason="the key is hunter2")
    [(_, sent, first)] = rabbit.take(APPLIED)
    served.redact(sent.headers["x-fairmark-seq"])
    served.lift(penalty.id)
    assert "hunter2" in json.dumps(first) and "hunter2" not in json.dumps(rabbit.bodies(REVERSED))


def test_any_name_is_one_word_of_its_key_and_whole_in_the_body(served, rabbit):
    names = ["gpt-4.1", "gpt-4%2E1", "#", "*", "a\nb", "é" * 200, "é" * 199 + "e", "." * 200, "x" * 200]
    one_word = rabbit.listen("agent.penalties", "penalty.applied.*.*")
    for name in names:
        penalize(served, name, 1)
    heard = rabbit.take(one_word, len(names))
    assert [body["penalty"]["agentId"] for _, _, body in heard] == names
    assert len({key for key, _, _ in heard}) == len(names)
    assert heard[0][0] == "penalty.applied.level1.gpt-4%2E1"


@given(st.text(min_size=1, max_size=200), st.integers(1, 200))
def test_a_key_word_always_fits_and_holds_no_wildcard(text, times):
    word = key_word((text * times)[:200])
    assert 0 < len(word.encode()) <= 200 and not set(word) & set(".*#")
