"""Who may use a fleet's server."""

from datetime import datetime

from msgspec import Struct

from fairmark.roles import Role


class Token(Struct, frozen=True, kw_only=True):
    """A token without its secret. `agent` is set for the agent role alone."""

    token_id: str
    name: str
    role: Role
    agent: str | None = None
    created_at: datetime
    expires_at: datetime | None = None

    @property
    def holder(self) -> str:
        """The actor of all that is done with it."""
        return self.agent or self.name

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now


class NewToken(Token, frozen=True, kw_only=True):
    """`token` is the secret. Only its hash is stored, so it cannot be shown again."""

    token: str
