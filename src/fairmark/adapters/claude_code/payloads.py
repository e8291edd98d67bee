"""What a hook's payload means. Only names, ids and a duration get past this module: never a prompt, answer or error."""

import json
import re
from typing import Any, Literal, NamedTuple

from fairmark import limits

AGENT_TOOLS = ("Agent", "Task")  # Task is its name before Claude Code 2.1.63
_DEFAULT_AGENT = "general-purpose"
_LONGEST_MS = 1e12

Kind = Literal[
    "called",  # the parent is about to call for a subagent
    "started",
    "stopped",  # the subagent has given its answer
    "launched",  # the call returned, and the subagent works on in the background
    "completed",  # the call returned with the answer
    "failed",
    "turn_ended",
]


class Event(NamedTuple):
    """An id that the payload lacks is empty. Only a call that returns well links its `call_id` to a `run_id`."""

    kind: Kind
    session: str
    agent: str = ""
    call_id: str = ""
    run_id: str = ""
    outcome: str | None = None
    duration_s: float | None = None

    @property
    def task_id(self) -> str:
        return self.run_id or self.call_id

    def report(self) -> dict[str, Any] | None:
        """The arguments of `record`, if this ends a run. Every event about one run gives the same id."""
        if not (self.outcome and self.task_id):
            return None
        return {
            "agent": self.agent,
            "outcome": self.outcome,
            "id": f"claude-code:{self.session[:64]}:{self.task_id[-120:]}",
            "task_id": self.task_id,
            "duration_s": self.duration_s,
            "crashed": self.outcome == "failure",  # no event judges an answer
        }


def read(data: bytes) -> Event | None:
    """None for what is not about a subagent. Raises ValueError for what is no payload at all."""
    if len(data) > limits.REQUEST_BYTES:
        raise ValueError(f"it is over the limit of {limits.REQUEST_BYTES // 10**6} MB")
    try:
        payload = json.loads(data.decode("utf-8-sig", errors="replace"))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(payload, dict):
        raise ValueError("it is not a JSON object")

    name, session = payload.get("hook_event_name"), _name(payload.get("session_id"))
    if name == "Stop":
        return Event("turn_ended", session)
    event = _of_call(payload, session) if payload.get("tool_name") in AGENT_TOOLS else _of_subagent(payload, session)
    return event if event and event.agent else None  # Claude Code's internal helpers have no type


def _of_subagent(payload: dict[str, Any], session: str) -> Event | None:
    agent, run_id = _name(payload.get("agent_type")), _name(payload.get("agent_id"))
    match payload.get("hook_event_name"):
        case "SubagentStart":
            return Event("started", session, agent, run_id=run_id)
        case "SubagentStop":
            return Event("stopped", session, agent, run_id=run_id, outcome="finished")
    return None


def _of_call(payload: dict[str, Any], session: str) -> Event | None:
    """Here the payload's own `agent_id` and `agent_type` are the caller's, not those of the subagent that it calls."""
    if not isinstance(asked := payload.get("tool_input"), dict):
        return None
    agent, call_id = _name(asked.get("subagent_type") or _DEFAULT_AGENT), _name(payload.get("tool_use_id"))
    match payload:
        case {"hook_event_name": "PreToolUse"}:
            return Event("called", session, agent, call_id)
        case {"hook_event_name": "PostToolUse", "tool_response": {"status": "completed"} as response}:
            agent, run_id = _name(response.get("agentType")) or agent, _name(response.get("agentId"))
            # Without the run's id this could not be told from its SubagentStop, which then speaks for it.
            outcome = "finished" if run_id else None
            return Event("completed", session, agent, call_id, run_id, outcome, _seconds(response, "totalDurationMs"))
        case {"hook_event_name": "PostToolUse", "tool_response": dict() as response}:
            return Event("launched", session, agent, call_id, _name(response.get("agentId")))
        case {"hook_event_name": "PostToolUseFailure"}:
            return Event("failed", session, agent, call_id, "", _ending(payload), _seconds(payload, "duration_ms"))
    return None


def _ending(payload: dict[str, Any]) -> str | None:
    """As in `blame`, an error is the agent's unless it points elsewhere. None if no subagent ran."""
    error = payload.get("error")
    opening = error[:400] if isinstance(error, str) else ""
    if payload.get("is_interrupt") is True:
        return "cancelled"
    if re.search(r"\bAPI error\b", opening, re.IGNORECASE):
        return "system_error"
    if re.search(r"Agent type .* (not found|denied)|InputValidationError", opening):
        return None
    return "failure"


def _name(value: object) -> str:
    usable = isinstance(value, str) and len(value) <= limits.NAME_CHARS and value.strip() and value.isprintable()
    return str(value) if usable else ""


def _seconds(holder: Any, field: str) -> float | None:
    ms = holder.get(field)
    return ms / 1000 if type(ms) in (int, float) and 0 <= ms <= _LONGEST_MS else None
