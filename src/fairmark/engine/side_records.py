"""Typed access to the records that a store keeps beside the log. No rule reads them, and the chain leaves them out."""

from typing import Generic, TypeVar

import msgspec

from fairmark.errors import StoreError, shown
from fairmark.store.base import Store

T = TypeVar("T")


class SideRecords(Generic[T]):
    """The records of one kind. Change them inside `Engine.write`, as its last step: a refusal would not undo it."""

    def __init__(self, kind: str, shape: type[T]) -> None:
        self._kind, self._shape = kind, shape

    def get(self, store: Store, key: str) -> T | None:
        value = store.record(self._kind, key)
        return None if value is None else self._decoded(key, value)

    def all(self, store: Store) -> dict[str, T]:
        return {key: self._decoded(key, value) for key, value in sorted(store.records(self._kind).items())}

    def put(self, store: Store, key: str, value: T) -> None:
        store.put_record(self._kind, key, msgspec.json.encode(value).decode())

    def delete(self, store: Store, key: str) -> None:
        store.delete_record(self._kind, key)

    def _decoded(self, key: str, value: str) -> T:
        try:
            return msgspec.json.decode(value, type=self._shape)
        except msgspec.DecodeError as error:
            cause = f"the {self._kind} {shown(key)} cannot be read ({error})"
            raise StoreError(cause, "If a newer Fairmark wrote it, upgrade. Otherwise restore a backup.") from None
