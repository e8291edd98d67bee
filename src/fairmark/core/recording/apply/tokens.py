"""Tokens, kept by the hash of their secret."""

from fairmark.model.events import Entry, TokenCreated, TokenRevoked
from fairmark.model.state import State


def created(state: State, event: TokenCreated, entry: Entry) -> None:
    state.tokens[event.digest] = event.token


def revoked(state: State, event: TokenRevoked, entry: Entry) -> None:
    state.tokens = {digest: token for digest, token in state.tokens.items() if token.token_id != event.token_id}
