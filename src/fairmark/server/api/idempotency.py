"""`Idempotency-Key` for the writes that store no id: this process remembers their results, and gives them again."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Coroutine
from hashlib import sha256
from typing import Any

import msgspec

from fairmark.errors import ConflictError, shown
from fairmark.model.tokens import Token

MOST_KEYS = 10_000

_encode_sorted = msgspec.json.Encoder(order="sorted").encode


class Replays:
    def __init__(self) -> None:
        self._made: OrderedDict[tuple[str, str], tuple[bytes, asyncio.Task[Any]]] = OrderedDict()

    async def once(self, token: Token, key: str, content: object, make: Callable[[], Coroutine[Any, Any, Any]]) -> Any:
        """Each token has its own keys. A repeat of a write under way waits for it, and a failure is forgotten."""
        name, digest = (token.token_id, key), sha256(_encode_sorted(content)).digest()
        if name not in self._made:
            self._made[name] = digest, asyncio.create_task(self._forgotten_on_error(name, make))
            if len(self._made) > MOST_KEYS:
                self._made.popitem(last=False)
        first_digest, result = self._made[name]
        if digest != first_digest:
            remedy = "Give each write its own key."
            raise ConflictError(f"the Idempotency-Key {shown(key)} was already used for another request", remedy)
        return await asyncio.shield(result)

    async def _forgotten_on_error(self, name: tuple[str, str], make: Callable[[], Coroutine[Any, Any, Any]]) -> Any:
        try:
            return await make()
        except Exception:
            self._made.pop(name, None)
            raise
