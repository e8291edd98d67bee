"""Webhooks: as they are stored, and as they are shown."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

WebhookFormat = Literal["json", "slack"]

# What someone who answers for the agents needs to hear.
MANAGERS_KINDS = (
    "penalty_applied",
    "penalty_lowered",
    "penalty_ended",
    "appeal_filed",
    "review_opened",
    "review_closed",
    "status_changed",
    "rollout_started",
    "rollout_moved",
    "alert_raised",
    "alert_resolved",
)


class Webhook(Struct, frozen=True, kw_only=True):
    id: str  # random, so that messages of different fleets and webhooks never share an id
    url: str
    secret: str
    format: WebhookFormat
    kinds: tuple[str, ...]
    added_at: datetime
    added_by: str | None

    def __repr__(self) -> str:
        return f"Webhook(id={self.id!r})"  # the rest is secret, and tracebacks get logged


class WebhookView(Struct, frozen=True, kw_only=True):
    """`host` is all that is shown of the address, whose path is often a password. `secret` is given only once."""

    name: str
    host: str
    format: WebhookFormat
    kinds: tuple[str, ...]
    added_at: datetime
    added_by: str | None
    status: Literal["ok", "failing", "stopped"]
    behind_s: float
    failures: int
    problem: str | None
    secret: str | None = None
    warning: str | None = None  # when it is added: the fleet is near its limit of webhooks
