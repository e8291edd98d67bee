"""What a hook's payload means. Only names, ids and a duration get past this module: never a prompt, answer or error."""

import json
import re
import unicodedata
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from fairmark import limits

if TYPE_CHECKING:
    from fairmark.blame import Ruling

AGENT_TOOLS = ("Agent", "Task")  # Task is its name before Claude Code 2.1.63
MESSAGE_TOOL = "SendMessage"  # which resumes a subagent that has stopped
# Stop does not fire after an API error or an interrupt. The others follow those.
TURN_ENDS = ("Stop", "StopFailure", "UserPromptSubmit", "SessionEnd")
_DEFAULT_AGENT = "general-purpose"
_LONGEST_MS = 1e12
_NEVER_STARTED = re.compile(
    r"Agent type .* (not found|denied)|InputValidationError|would be spawned with zero tools"
    r"|\b(subagent( \w+)?|^(\W*\w+\W+)?budget) limit reached",
    re.IGNORECASE,
)
_API_ERROR = re.compile(r"\bAPI error\b", re.IGNORECASE)
# What Claude Code puts in the place of an answer. A report on an API error runs to more than a line.
_NO_ANSWER = re.compile(
    r"API Error(:| \().*|Agent terminated early due to an API error.*"
    r"|(Prompt is too long|Credit balance is too low|Invalid API key|Request timed out)( · .*)?"
)

Kind = Literal[
    "called",  # the parent is about to call for a subagent
    "messaged",  # it is about to write to the one with this `run_id` or name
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
    error_signs: str | None = None
    nickname: str = ""  # what the call names its subagent, for messages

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
            "error_signs": self.error_signs,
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
    if name in TURN_ENDS:
        return None if payload.get("agent_id") else Event("turn_ended", session)
    match payload:
        # A message that is not text is protocol, such as a request to shut down, which anyone may be sent.
        case {"hook_event_name": "PreToolUse", "tool_input": {"to": to, "message": str()}, "tool_name": tool}:
            if tool == MESSAGE_TOOL:
                return Event("messaged", session, run_id=_name(to))
    event = _of_call(payload, session) if payload.get("tool_name") in AGENT_TOOLS else _of_subagent(payload, session)
    return event if event and event.agent else None  # Claude Code's internal helpers have no type


def _of_subagent(payload: dict[str, Any], session: str) -> Event | None:
    agent, run_id = _name(payload.get("agent_type")), _name(payload.get("agent_id"))
    match payload.get("hook_event_name"):
        case "SubagentStart":
            return Event("started", session, agent, run_id=run_id)
        case "SubagentStop":
            return _ended(
                Event("stopped", session, agent, run_id=run_id), _of_answer(payload.get("last_assistant_message"))
            )
    return None


def _of_call(payload: dict[str, Any], session: str) -> Event | None:
    """Here the payload's own `agent_id` and `agent_type` are the caller's, not those of the subagent that it calls."""
    if not isinstance(asked := payload.get("tool_input"), dict):
        return None
    agent, call_id = _name(asked.get("subagent_type") or _DEFAULT_AGENT), _name(payload.get("tool_use_id"))
    match payload:
        case {"hook_event_name": "PreToolUse"}:
            return Event("called", session, agent, call_id, nickname=_name(asked.get("name")))
        case {"hook_event_name": "PostToolUse", "tool_response": {"status": "completed"} as response}:
            agent, run_id = _name(response.get("agentType")) or agent, _name(response.get("agentId"))
            event = Event("completed", session, agent, call_id, run_id, None, _seconds(response, "totalDurationMs"))
            # Without the run's id this could not be told from its SubagentStop, which then speaks for it.
            return _ended(event, _of_answer(response.get("content"))) if run_id else event
        case {"hook_event_name": "PostToolUse", "tool_response": dict() as response}:
            return Event("launched", session, agent, call_id, _name(response.get("agentId")))
        case {"hook_event_name": "PostToolUseFailure"}:
            event = Event("failed", session, agent, call_id, duration_s=_seconds(payload, "duration_ms"))
            error = payload["error"] if isinstance(payload.get("error"), str) else ""
            if payload.get("is_interrupt") is True:
                return event._replace(outcome="cancelled")
            if _API_ERROR.search(error[:400]):
                return _ended(event, _judged(error, "APIError"))
            return event if _NEVER_STARTED.search(error[:400]) else _ended(event, _judged(error))
    return None


def _ended(event: Event, fault: "Ruling | None") -> Event:
    return event._replace(outcome=fault.blame if fault else "finished", error_signs=fault and fault.error_signs)


def _of_answer(answer: object) -> "Ruling | None":
    """None unless an error stands in the answer's place."""
    match answer:
        case str(text) | [{"text": str(text)}] if _NO_ANSWER.fullmatch(text.strip()):
            return _judged(text, "APIError")
    return None


def _judged(text: str, *classes: str) -> "Ruling":
    from fairmark.blame import judge, signs  # slow to load, and most events hold no error

    return judge(signs.of_text(text[: signs.TEXT_READ], classes))


def spelling(agent: str) -> str:
    """Claude Code finds a subagent whatever the case and separators of its name."""
    return re.sub(r"[\s_\u2010-\u2015-]", "", unicodedata.normalize("NFKC", agent).lower())


def _name(value: object) -> str:
    usable = isinstance(value, str) and len(value) <= limits.NAME_CHARS and value.strip() and value.isprintable()
    return str(value) if usable else ""


def _seconds(holder: Any, field: str) -> float | None:
    ms = holder.get(field)
    return ms / 1000 if type(ms) in (int, float) and 0 <= ms <= _LONGEST_MS else None
