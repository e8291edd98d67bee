"""Tokens for the server. They live in the log, so every node and every copy of the store knows the same ones."""

import secrets
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Annotated

from msgspec import Meta, structs

from fairmark.errors import ConflictError, InputError, NotFoundError, shown
from fairmark.fleet.base import Base, checked_actor
from fairmark.model.events import TokenCreated, TokenRevoked
from fairmark.model.parsing import parse_value
from fairmark.model.state import State
from fairmark.model.terms import Name
from fairmark.model.tokens import NewToken, Token
from fairmark.roles import Role

Days = Annotated[float, Meta(gt=0, le=36_500, description="a number of days, above 0 and at most 36,500")]


class Tokens(Base):
    def create_token(
        self, name: str, role: Role, *, agent: str | None = None, days: float | None = None, actor: str | None = None
    ) -> NewToken:
        """Make a token for the holder `name`, good for `days` or until it is revoked. Its secret is shown only now.

        A token of the agent role belongs to `agent`, or else to the agent called `name`. The agent need not exist yet.
        """
        name, role = parse_value(Name, "name", name), parse_value(Role, "role", role)
        agent, days = parse_value(Name | None, "agent", agent), parse_value(Days | None, "days", days)
        actor = checked_actor(actor)
        if agent and role != "agent":
            raise InputError(f"a token of the {role} role cannot be bound to an agent", "Use the agent role.")
        secret = f"fm_{secrets.token_urlsafe(32)}"

        def command(now: datetime) -> NewToken:
            token = Token(
                token_id=f"token-{self._engine.state.seq + 1}",
                name=name,
                role=role,
                agent=(agent or name) if role == "agent" else None,
                created_at=now,
                expires_at=now + timedelta(days=days) if days else None,
            )
            self._engine.machine.run([TokenCreated(token=token, digest=digest_of(secret), actor=actor)], now)
            return NewToken(**structs.asdict(token), token=secret)

        return self._engine.write(command)

    def tokens(self) -> tuple[Token, ...]:
        """The tokens that have not been revoked, expired ones included, the oldest first."""
        return self._engine.read(lambda state, _: tuple(state.tokens.values()))

    def revoke_token(self, token_id: str, *, actor: str | None = None) -> Token:
        """Revoke a token, on every node at once. Its name will do for its id, if no other token has that name."""
        token_id, actor = parse_value(Name, "token_id", token_id), checked_actor(actor)

        def command(now: datetime) -> Token:
            token = _named(self._engine.state, token_id)
            self._engine.machine.run([TokenRevoked(token_id=token.token_id, name=token.name, actor=actor)], now)
            return token

        return self._engine.write(command)


def digest_of(secret: str) -> str:
    # A secret of 256 random bits cannot be guessed, so it needs neither salt nor a slow hash.
    return sha256(secret.encode(errors="replace")).hexdigest()


def _named(state: State, name: str) -> Token:
    tokens = state.tokens.values()
    found = [token for token in tokens if token.token_id == name] or [token for token in tokens if token.name == name]
    if not found:
        # What was given is not repeated, since it may be a secret.
        raise NotFoundError("no token has that id or name", "`fairmark token list` shows them.")
    if len(found) > 1:
        ids = ", ".join(token.token_id for token in found)
        raise ConflictError(f"several tokens are named {shown(name)}", f"Give one of their ids: {ids}.")
    return found[0]
