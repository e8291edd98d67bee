"""Reading the outcomes, grades and appeals that arrive as messages."""

import re
from hashlib import sha256
from typing import Any

import msgspec
from aiormq.abc import DeliveredMessage
from msgspec.structs import replace

from fairmark import limits
from fairmark.broker import shapes
from fairmark.errors import ConflictError, InputError, shown
from fairmark.fleet import Fleet
from fairmark.model.discipline_views import PenaltyView
from fairmark.model.inputs import Report, Revision
from fairmark.model.parsing import parse
from fairmark.server.api.routes import parse_reports
from fairmark.server.bodies import decompressed, parse_json

ACTOR = "rabbitmq"

_ID_CHARS = limits.NAME_CHARS - len(f"/{limits.BATCH_ITEMS}")
_HUMP = re.compile(r"(?<=[a-z])[A-Z]")
_SPELLINGS = {
    **{re.sub(r"_(.)", lambda found: found[1].upper(), field): field for field in Report.__struct_fields__},
    "agentId": "agent",
    "agent_id": "agent",
}


def id_of(message: DeliveredMessage) -> str | None:
    """The sender's `message_id`, or its digest where it could not be an outcome's id."""
    given = message.header.properties.message_id
    if not given:
        return None
    usable = given.isprintable() and given.strip() and len(given.encode()) <= _ID_CHARS
    return given if usable else sha256(given.encode()).hexdigest()


def outcomes_or_grade(message: DeliveredMessage, message_id: str) -> list[Report] | Revision:
    """As over HTTP, where `message_id` does the work of an Idempotency-Key. A grade comes in an envelope."""
    given = _json(message)
    if isinstance(given, dict) and given.keys() == {"grade"}:
        return replace(parse(Revision, _respelt(given["grade"])), actor=ACTOR)
    return parse_reports([*map(_respelt, given)] if isinstance(given, list) else _respelt(given), message_id)


def file_appeal(fleet: Fleet, message: DeliveredMessage) -> None:
    """File an appeal, bare or in its envelope. One that is already on file counts once."""
    body = _object("the body", _json(message))
    appeal = _object("appeal", body["appeal"]) if "appeal" in body else body
    given = appeal.get("grounds")
    grounds: dict[str, Any] = {"type": given} if isinstance(given, str) else _object("grounds", given or {})
    penalty = _appealed(fleet, appeal)
    appeal_id = appeal.get("id") or appeal.get("appeal_id") or id_of(message) or sha256(message.body).hexdigest()

    # An appeal that Fairmark published may come back by way of another program, without its properties.
    for filed in (review.appeal for review in penalty.reviews):
        if filed and filed.id == appeal_id and given == parse_json(msgspec.json.encode(shapes.grounds(filed))):
            return
    fleet.appeal(
        penalty.id,
        grounds=grounds.get("type"),
        reason=grounds.get("explanation") or appeal.get("reason") or None,
        evidence=_as_text(grounds.get("evidence") or appeal.get("evidence")),
        id=appeal_id,
        actor=ACTOR,
    )


def _json(message: DeliveredMessage) -> Any:
    if len(message.body) > limits.REQUEST_BYTES:
        raise InputError(f"the message is over the limit of {limits.REQUEST_BYTES // 10**6} MB", "Send it in parts.")
    # Many clients name a character set here, so only a compression is acted on.
    encoding = (message.header.properties.content_encoding or "").lower()
    return parse_json(decompressed(message.body, encoding) if encoding in ("gzip", "deflate") else message.body)


def _respelt(fields: object) -> object:
    if not isinstance(fields, dict):
        return fields
    respelt = {}
    for given, value in fields.items():
        if (name := _SPELLINGS.get(given, given)) in respelt:
            raise InputError(f"{name} is given in two spellings", "Give it once.")
        respelt[name] = value
    return respelt


def _object(name: str, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{name} cannot be {shown(value)}", "Give an object of named fields.")
    return {_HUMP.sub(lambda hump: f"_{hump[0].lower()}", key): item for key, item in value.items()}


def _appealed(fleet: Fleet, appeal: dict[str, Any]) -> PenaltyView:
    penalty_id, agent = appeal.get("penalty_id"), appeal.get("agent_id") or appeal.get("agent")
    if not penalty_id and agent:
        penalty_id = fleet.standing(agent).penalty_id
    if not penalty_id:
        raise InputError("the appeal names no penalty", "Give penaltyId, or the agentId of an agent with a penalty.")
    penalty = fleet.penalty(penalty_id)
    if agent and agent != penalty.agent:
        raise ConflictError(f"{penalty.id} is not a penalty of {shown(agent)}", "Correct penaltyId or agentId.")
    return penalty


def _as_text(evidence: object) -> str | None:
    """Empty parts are left out, so that they do not pass for the new evidence that a second appeal needs."""
    if isinstance(evidence, dict):
        evidence = {name: part for name, part in evidence.items() if part not in (None, "", [], {})}
    if not evidence:
        return None
    return evidence if isinstance(evidence, str) else msgspec.json.encode(evidence, order="sorted").decode()
