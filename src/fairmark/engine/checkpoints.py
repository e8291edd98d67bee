"""The state that a pruned log starts from.

Unlike a snapshot it cannot be built again, so every later release must read it. Each field is therefore stored by its
name: one that is added later takes its default, and one that has gone is ignored. A field whose type or meaning
changes must be given a new name.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct, inspect

from fairmark.engine import attachments, codec, history
from fairmark.engine.attachments import Attachment
from fairmark.errors import InputError, StoreError
from fairmark.model.events import Pruned
from fairmark.model.policy import Policy
from fairmark.model.presets import policy_from
from fairmark.model.state import State
from fairmark.store.base import Log, T


class Start(NamedTuple):
    state: State
    chain: bytes


def last_cut(log: Log) -> tuple[int, Pruned] | None:
    entry = history.latest(log, ["pruned"])
    return (entry.seq, entry.event) if entry and isinstance(entry.event, Pruned) else None


def first_seq(log: Log) -> int:
    return cut[1].through + 1 if (cut := last_cut(log)) else 1


def start_of(log: Log) -> Start:
    """The state and the chain just before the log's first entry."""
    if not (found := last_cut(log)):
        return Start(State(), b"")
    seq, cut = found
    try:
        return Start(restore(attachments.unpack(log, cut.checkpoint, seq)), bytes.fromhex(cut.chain))
    except (TypeError, ValueError, InputError) as error:
        raise codec.DamagedError(seq, f"has a checkpoint that cannot be read ({error})") from None


def take(state: State) -> Attachment:
    """It is read back first, since the entries that it stands for are about to go."""
    plain = to_plain(state)
    with suppress(TypeError, ValueError, InputError):
        if restore(plain) == state:
            return attachments.pack(plain)
    raise StoreError("the fleet's state does not read back from a checkpoint", "Nothing was changed. Please report it.")


def restore(plain: Any) -> State:
    """As in the log, a policy takes the keys that have been added since from its own preset."""
    policy = policy_from(_shaped(plain["policy"], inspect.type_info(Policy)))
    return msgspec.structs.replace(from_plain(plain, State), policy=policy)


def to_plain(value: Any) -> Any:
    """JSON in which a struct is an object, and a mapping a list of pairs."""
    if isinstance(value, Struct):
        return {name: to_plain(getattr(value, name)) for name in value.__struct_fields__}
    if isinstance(value, dict):
        return [[to_plain(key), to_plain(item)] for key, item in value.items()]
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(to_plain, value))
    return msgspec.to_builtins(value)


def from_plain(plain: Any, kind: type[T]) -> T:
    return msgspec.convert(_shaped(plain, inspect.type_info(kind)), kind)


def _shaped(plain: Any, kind: inspect.Type) -> Any:
    """In the shape from which msgspec builds today's `kind`."""
    if not isinstance(plain, dict | list):
        return plain
    match kind:
        case inspect.Metadata(type=inner):
            return _shaped(plain, inner)
        case inspect.UnionType(types=parts):
            return next((shaped for part in parts if (shaped := _shaped(plain, part)) is not plain), plain)
        case inspect.StructType(cls=cls, fields=fields) if isinstance(plain, dict):
            given = {field.name: _shaped(plain[field.name], field.type) for field in fields if field.name in plain}
            if not cls.__struct_config__.array_like:
                return given
            return list(given.values()) if len(given) == len(fields) else msgspec.structs.astuple(cls(**given))
        case inspect.DictType(key_type=key, value_type=item):
            return {_shaped(name, key): _shaped(value, item) for name, value in plain}
        case inspect.TupleType(item_types=items):
            return tuple(map(_shaped, plain, items))
        case inspect.CollectionType(item_type=item):
            return tuple(_shaped(value, item) for value in plain)  # which can be part of a key
    return plain
