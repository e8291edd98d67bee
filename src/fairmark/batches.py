"""What counts as a batch, for the library, the client and the server alike."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from fairmark import limits
from fairmark.errors import InputError, shown


def each_of(name: str, given: object, items: str = "outcomes") -> Iterator[Any]:
    """Text and mappings can be iterated too, but never give what the caller meant."""
    if isinstance(given, Mapping | str | bytes) or not isinstance(given, Iterable):
        raise InputError(f"{name} cannot be {shown(given)}", f"Give a list of {items}, each a mapping.")
    return iter(given)


def one_batch(outcomes: object) -> list[Any]:
    """Reads no further than one past the limit, so an endless iterator is refused too."""
    batch = list(islice(each_of("outcomes", outcomes), limits.BATCH_ITEMS + 1))
    check_batch_size(len(batch))
    return batch


def check_batch_size(size: int) -> None:
    if size > limits.BATCH_ITEMS:
        raise InputError(f"a batch holds more than the limit of {limits.BATCH_ITEMS:,}", "Send it in smaller batches.")
