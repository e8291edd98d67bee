"""What each served call takes and gives, read off `Fleet` itself, so that no edge can drift from the library."""

import inspect
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cache
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, Unpack, get_args, get_origin, get_type_hints

import msgspec

from fairmark import limits
from fairmark.fleet import Fleet
from fairmark.fleet.discipline import PeriodHours
from fairmark.fleet.reads import PageSize
from fairmark.fleet.tokens import Days
from fairmark.model.events import KINDS
from fairmark.model.inputs import Rating, Report
from fairmark.model.presets import PRESETS
from fairmark.model.terms import Amount, Count, Level, Moment, Name, Positive, Score, Seq, Share, Text

REQUIRED = inspect.Parameter.empty
Reports = Annotated[list[Report], msgspec.Meta(max_length=limits.BATCH_ITEMS)]

# Where Python callers have more ways to give a value than JSON has, this is the way that is left.
_BY_NAME: Mapping[str, Any] = {
    "policy": Literal[tuple(PRESETS)] | dict[str, Any] | None,
    "archive": None,
    "outcomes": Reports,
    "reports": Reports,
}

# `Fleet` annotates these as plain text and numbers, and checks them as these types.
_CHECKED_AS: Mapping[str, Any] = {
    **dict.fromkeys(("agent", "error_class", "group", "id", "name", "provider", "supervisor", "version"), Name),
    **dict.fromkeys(("incident_id", "penalty_id", "task_id", "task_type", "token_id"), Name),
    **dict.fromkeys(("evidence", "feedback", "lesson", "reason", "text"), Text),
    **dict.fromkeys(("cpu", "latency_ms", "memory", "network", "tokens", "value_usd"), Amount),
    **dict.fromkeys(("max_cost_usd", "max_seconds"), Amount),
    "min_chance": Share,
    **dict.fromkeys(("backlog", "capacity", "interventions", "tasks"), Count),
    **dict.fromkeys(("after", "before", "seq"), Seq),
    **dict.fromkeys(("affinity", "score"), Score),
    **dict.fromkeys(("burst", "rate"), Positive),
    "days": Days,
    "hours": PeriodHours,
    "kinds": list[Literal[tuple(KINDS)]],  # type: ignore[misc]
    "level": Level,
    "limit": PageSize,
    "load": Share,
    "rating": Rating,
}


class Argument(NamedTuple):
    kind: Any
    default: Any


class Signature(NamedTuple):
    arguments: Mapping[str, Argument]  # without the actor
    takes_actor: bool
    result: Any
    summary: str
    details: str

    @property
    def gives_list(self) -> bool:
        return get_origin(self.result) is tuple

    @property
    def item(self) -> Any:
        """What a list or a stream holds."""
        return get_args(self.result)[0]

    @property
    def gives_stream(self) -> bool:
        return get_origin(self.result) is Iterator


@cache
def signature(name: str) -> Signature:
    method = getattr(Fleet, name)
    hints = get_type_hints(method, include_extras=True)
    arguments: dict[str, Argument] = {}
    for parameter in list(inspect.signature(method).parameters.values())[1:]:
        hint = hints[parameter.name]
        if get_origin(hint) is Unpack:
            fields = get_type_hints(get_args(hint)[0], include_extras=True)
            arguments |= {field: Argument(_in_json(field, kind), None) for field, kind in fields.items()}
        else:
            arguments[parameter.name] = Argument(_in_json(parameter.name, hint), parameter.default)
    takes_actor = arguments.pop("actor", None) is not None
    summary, _, details = inspect.cleandoc(method.__doc__).partition("\n\n")
    return Signature(arguments, takes_actor, hints["return"], summary, details)


def as_checked(name: str, argument: Argument) -> Argument:
    """The argument with its bounds, for whoever describes it."""
    if name not in _CHECKED_AS or Moment in get_args(argument.kind):
        return argument
    kind = _CHECKED_AS[name]
    return argument._replace(kind=kind | None if NoneType in get_args(argument.kind) else kind)


def _in_json(name: str, kind: Any) -> Any:
    return Moment | None if datetime in get_args(kind) else _BY_NAME.get(name, kind)
