"""Webhooks. They are kept beside the log and not in it, since their addresses and keys are secrets."""

import base64
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from urllib.parse import urlsplit

from msgspec.structs import replace

from fairmark import limits
from fairmark.engine import followers
from fairmark.engine.engine import Engine
from fairmark.engine.followers import POSITIONS, Follower
from fairmark.engine.side_records import SideRecords
from fairmark.errors import ConflictError, InputError, NotFoundError, shown
from fairmark.fleet.base import Base, checked_actor
from fairmark.fleet.reads import checked_kinds
from fairmark.model.parsing import parse_value
from fairmark.model.terms import Name, Seq
from fairmark.model.webhooks import MANAGERS_KINDS, Webhook, WebhookFormat, WebhookView
from fairmark.store.base import Store

WEBHOOKS = SideRecords("webhook", Webhook)


class Outbox(Follower):
    """What waits to be sent to one webhook."""

    def __init__(self, engine: Engine, webhook: str) -> None:
        super().__init__(engine, _follower_of(webhook))
        self._webhook = webhook

    def webhook(self) -> Webhook | None:
        """Ask after each `take`: the name may have been removed, or given to another address."""
        return self._engine.look_up(lambda store: WEBHOOKS.get(store, self._webhook))


class Webhooks(Base):
    def add_webhook(
        self,
        name: str,
        url: str,
        *,
        kinds: Sequence[str] | None = None,
        format: WebhookFormat = "json",
        after: int | None = None,
        actor: str | None = None,
    ) -> WebhookView:
        """Have the server post log entries to `url`. The result holds the signing secret, which is never shown again.

        By default it sends penalties, appeals, reviews, rollouts, probation and alerts, from now on. `after` starts it
        past an earlier entry of the log.
        """
        name, url, actor = parse_value(Name, "name", name), _checked_url(url), checked_actor(actor)
        format, after = parse_value(WebhookFormat, "format", format), parse_value(Seq | None, "after", after)
        wanted = MANAGERS_KINDS if kinds is None else checked_kinds(kinds)
        if not wanted:
            raise InputError("kinds is empty", "Name at least one kind of entry, or leave it out.")
        secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"

        def command(now: datetime) -> WebhookView:
            store = self._engine.store
            if name in (existing := WEBHOOKS.all(store)):
                raise ConflictError(f"there is already a webhook {shown(name)}", "Remove it, or choose another name.")
            if len(existing) >= limits.FLEET_WEBHOOKS:
                raise ConflictError(f"the fleet has its limit of {limits.FLEET_WEBHOOKS} webhooks", "Remove one first.")
            webhook = Webhook(
                id=secrets.token_hex(8),
                url=url,
                secret=secret,
                format=format,
                kinds=wanted,
                added_at=now,
                added_by=actor,
            )
            WEBHOOKS.put(store, name, webhook)
            followers.start(store, _follower_of(name), wanted, after)
            count, most = len(existing) + 1, limits.FLEET_WEBHOOKS
            warning = f"The fleet has {count} of its {most} webhooks." if count >= limits.NEARLY * most else None
            return replace(_view(store, name, webhook, now), secret=secret, warning=warning)

        return self._engine.write(command)

    def webhooks(self) -> tuple[WebhookView, ...]:
        """Every webhook, and how its deliveries are going."""
        store = self._engine.store
        return self._engine.read(
            lambda _, now: tuple(_view(store, name, webhook, now) for name, webhook in WEBHOOKS.all(store).items())
        )

    def remove_webhook(self, name: str) -> None:
        """Stop a webhook, and forget its address, its secret and whatever was still to be sent."""
        name = parse_value(Name, "name", name)

        def command(now: datetime) -> None:
            store = self._engine.store
            if WEBHOOKS.get(store, name) is None:
                raise NotFoundError(f"there is no webhook {shown(name)}", "See `fairmark webhook list`.")
            WEBHOOKS.delete(store, name)
            POSITIONS.delete(store, _follower_of(name))

        self._engine.write(command)


def _follower_of(webhook: str) -> str:
    return f"webhook:{webhook}"


def _view(store: Store, name: str, webhook: Webhook, now: datetime) -> WebhookView:
    position = POSITIONS.get(store, _follower_of(name))
    lag = followers.lag(store, name, position, now) if position else None
    return WebhookView(
        name=name,
        host=urlsplit(webhook.url).netloc,
        format=webhook.format,
        kinds=webhook.kinds,
        added_at=webhook.added_at,
        added_by=webhook.added_by,
        status="stopped" if lag is None else "failing" if lag.failures else "ok",
        behind_s=lag.seconds if lag else 0,
        failures=lag.failures if lag else 0,
        problem=lag.problem if lag else "the receiver answered 410 Gone",
    )


def _checked_url(url: object) -> str:
    """The error does not quote the address, which may be a secret."""
    if isinstance(url, str) and len(url) <= limits.TEXT_CHARS and re.fullmatch(r"[!-~]+", url):
        with suppress(ValueError):
            parts = urlsplit(url)
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc:
                return url
    raise InputError(
        "url is not a usable address",
        "Give an http:// or https:// address in ASCII, with no spaces and no user name or password before the host.",
    )
