"""Random use of a fleet, and a way to compare the states that it leads to."""

from contextlib import suppress
from datetime import timedelta

import msgspec

from fairmark import ConflictError, NotFoundError

AGENTS = ["a", "b", "c", "d", "e"]
TYPES = [None, "api", "db"]
OUTCOMES = ["success", "failure", "timeout", "rejected", "system_error", "cancelled", "finished"]
VERDICTS = ["uphold", "reduce", "overturn"]
CONDUCT = ["positive_review", "production_bug", "blocked", "escalated", "message_from_supervisor", "restart"]


def act(fleet, clock, luck, failing):
    """One random command. The agents in `failing` mostly fail, so that penalties and outages come and go."""
    pick, agent = luck.choice, luck.choice(AGENTS)
    name = f"run-{luck.randrange(60)}"

    def outcome(agent):
        good = luck.random() > (0.9 if agent in failing else 0.05)
        return {
            "agent": agent,
            "outcome": pick(["success", "success", "finished"] if good else OUTCOMES[1:5]),
            "task_type": pick(TYPES),
            "difficulty": pick([None, "easy", 0.9]),
            "quality": pick([None, None, {"a": good * 0.9, "b": good * 1.0}]),
            "qa": pick([None, None, "pass" if good else "fail"]),
            "cost_usd": luck.random(),
            "at": pick([None] * 9 + [clock.now - timedelta(hours=luck.uniform(0, 40))]),
        }

    def assign_and_record():
        job = fleet.assign(pick(TYPES), priority=pick(["P0", "P1", "P2", "P3"]))
        if job.agent and luck.random() < 0.8:
            fleet.record(**outcome(job.agent), task_id=job.task_id)

    common = [
        lambda: fleet.record_many(outcome(agent) for agent in AGENTS * 4),
        lambda: fleet.record(**outcome(agent), id=name, lesson="a lesson"),
        assign_and_record,
        lambda: clock.advance(minutes=luck.expovariate(1 / 15)),
    ]
    rare = [
        lambda: fleet.register(
            agent, provider=pick("pq"), group=pick([None, "g"]), version=pick("123"), capacity=pick([None, 3])
        ),
        lambda: fleet.grade(name, pick(OUTCOMES[:4]), quality=pick([None, 0.2])),
        lambda: fleet.amend(f"#{luck.randrange(fleet._engine.state.seq + 1)}", pick(OUTCOMES), qa=pick([None, "fail"])),
        lambda: fleet.note(agent, pick(CONDUCT), task_id=name),
        lambda: fleet.note(agent, "collaboration", result=pick(["success", "invalid_response"])),
        lambda: [fleet.note(agent, "resources", cpu=luck.uniform(1, 4)) for _ in range(3)],
        lambda: fleet.incident(provider=pick([None, "p"]), start=clock.now - timedelta(minutes=10), end=clock.now),
        lambda: fleet.appeal(fleet.penalize(agent, luck.randint(1, 6), actor="on-call").id, actor=agent),
        lambda: [fleet.review(each.penalty_id, pick(VERDICTS), actor="on-call") for each in fleet.reviews()[:1]],
        lambda: fleet.admit(agent, priority=pick(["P1", "P3"])),
        lambda: fleet.report_conditions(load=luck.random()),
        lambda: fleet.set_trust(agent, luck.uniform(0, 100), reason="a lesson"),
        lambda: fleet.seed_affinity(agent, pick(TYPES), luck.uniform(0, 100)),
        lambda: fleet.retire(agent) if luck.random() < 0.2 else fleet.register(agent),
        lambda: fleet.configure(mode=pick(["enforce"] * 4 + ["shadow", "manual"])),
        lambda: fleet.configure(policy=pick(["default", "classic"])) if luck.random() < 0.2 else None,
        lambda: [fleet.redact(entry.seq) for entry in fleet.log(text="a lesson", limit=1) if luck.random() < 0.2],
        lambda: (fleet.details(agent), fleet.explain(agent), fleet.trust_history(agent)),
        lambda: clock.advance(hours=luck.uniform(0, 10)),
    ]
    with suppress(ConflictError, NotFoundError):
        pick(common if luck.random() < 0.6 else rare)()


def state_of(fleet):
    """With its dicts as lists of pairs, because the rules depend on their order, which `==` ignores."""
    return fleet._engine.read(lambda state, _: in_order(msgspec.to_builtins(state)))


def in_order(value):
    if isinstance(value, dict):
        return [(key, in_order(item)) for key, item in value.items()]
    return [in_order(item) for item in value] if isinstance(value, list | tuple) else value
