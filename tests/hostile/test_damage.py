"""Damaged broker messages and policies give a result or a FairmarkError. FAIRMARK_FUZZ_ROUNDS makes the run longer."""

import copy
import json
import os
import random

import pytest

from fairmark import FairmarkError, Fleet
from fairmark.broker import incoming
from fairmark.policy_files import load_policy, policy_from_toml, to_toml

ROUNDS = int(os.environ.get("FAIRMARK_FUZZ_ROUNDS", "200"))
ODD = [None, True, 0, -1, 10**30, 1e308, "", " ", "\0", "x" * 5000, "0001-01-01T00:00:00+23:59", [], {}, [[]], {"": 1}]
ODD_TOML = ["0", "-1", "1", "1e-320", "1e308", "nan", "inf", "9" * 30, "true", '""', "[]", "[0]", "{}", "2026-03-02"]


def damaged(value, chance):
    """One value anywhere inside is replaced, and sometimes one byte."""
    holder = whole = [copy.deepcopy(value)]
    key = 0
    while isinstance(holder[key], dict | list) and chance.random() < 0.9:
        holder = holder[key]
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    holder[key] = chance.choice(ODD)
    data = bytearray(json.dumps(whole[0]).encode())
    if chance.random() < 0.2:
        data[chance.randrange(len(data))] = chance.randrange(256)
    return bytes(data)


def tried(attempt):
    """Some seeds must get through and some be refused, or the damage tests little."""
    refused = 0
    for seed in range(ROUNDS):
        try:
            attempt(random.Random(seed))
        except FairmarkError as error:
            assert str(error).isprintable(), seed
            refused += 1
    assert 0 < refused < ROUNDS


def test_outcomes(fleet, clock, message):
    outcome = {"agentId": "coder", "outcome": "success", "at": clock().isoformat(), "quality": {"style": 1}}
    outcome |= {"costUsd": 0.5, "retries": 1, "taskType": "api", "deadline": clock().isoformat(), "lesson": "Test."}
    tried(
        lambda chance: fleet.record_many(
            incoming.outcomes_or_grade(message(damaged([outcome], chance)), str(chance.random()))
        )
    )
    assert fleet.verify().ok


def test_appeals(fleet, message):
    def appeal(chance):
        fleet.register(agent := f"agent-{chance.random()}")
        fleet.penalize(agent, 3)
        grounds = {"type": "external_factors", "explanation": "An outage.", "evidence": {"logs": ["503"]}}
        fields = {"id": agent, "agentId": agent, "penaltyId": fleet.standing(agent).penalty_id, "grounds": grounds}
        incoming.file_appeal(fleet, message(damaged({"appeal": fields}, chance)))

    tried(appeal)
    assert fleet.verify().ok


@pytest.mark.parametrize("preset", ["default", "classic"])
def test_a_policy_that_is_taken_can_judge_work(clock, preset):
    lines = to_toml(load_policy(preset)).splitlines()
    settings = [number for number, line in enumerate(lines) if " = " in line]

    def judge(chance):
        changed, number = lines.copy(), chance.choice(settings)
        changed[number] = f"{lines[number].partition(' = ')[0]} = {chance.choice(ODD_TOML)}"
        with Fleet(":memory:", clock=clock, seed=1, policy=policy_from_toml("\n".join(changed).encode())) as fleet:
            for outcome in ["success"] * 10 + ["failure"] * 20:
                clock.advance(minutes=5)
                fleet.record("coder", outcome)
            fleet.assign()
            fleet.leaderboard()

    tried(judge)
