"""What the hook tells Claude Code. A reporter's token is enough for all of it."""

import json
from collections.abc import Iterator
from itertools import islice
from math import ceil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairmark import Fleet
    from fairmark.model.discipline_views import Admission

Reply = dict[str, Any]

_MOST_ASKED = 8
_MOST_OFFERED = 3


def denial(refusal: "Admission", others: list[str]) -> Reply:
    sentences = [f"Fairmark: {refusal.reason}"]
    if refusal.retry_after is not None:
        sentences.append(f"Ask again in {_span(refusal.retry_after)}.")
    if others:
        names = ", ".join(json.dumps(name, ensure_ascii=False) for name in others)
        sentences.append(f"These agents may work now, the best first: {names}.")
        sentences.append("Use one that is a subagent here and suits the task, or do the task yourself.")
    else:
        sentences.append("Use another subagent, or do the task yourself.")
    return _reply("PreToolUse", permissionDecision="deny", permissionDecisionReason=" ".join(sentences))


def briefing(brief: str) -> Reply:
    return _reply("SubagentStart", additionalContext=brief)


def better_choices(fleet: "Fleet", refused: str) -> list[str]:
    """The leaderboard's best that could start now, the least penalised first. Asking spends none of their tokens."""
    board = sorted(fleet.leaderboard(), key=lambda standing: standing.enforced_level)
    others = (standing.agent for standing in board if standing.agent != refused)
    return list(islice(_free(fleet, islice(others, _MOST_ASKED)), _MOST_OFFERED))


def _free(fleet: "Fleet", agents: Iterator[str]) -> Iterator[str]:
    for agent in agents:
        admission = fleet.admit(agent, tokens=0)
        if admission.allowed and (admission.limits.tokens_left is None or admission.limits.tokens_left >= 1):
            yield agent


def _span(seconds: float) -> str:
    unit, size = ("h", 3600) if seconds > 7200 else ("min", 60) if seconds > 120 else ("s", 1)
    return f"{ceil(seconds / size)} {unit}"


def _reply(event: str, **fields: str) -> Reply:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}
