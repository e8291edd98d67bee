"""What an agent's model calls cost."""

from typing import NamedTuple


class Call(NamedTuple):
    """`input_tokens` includes those read from, or written to, the provider's cache."""

    model: str | None
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None


class Bill:
    """Calls are priced only for the total, because loading the prices is too slow for an event loop."""

    def __init__(self) -> None:
        self._items: list[Call | float | None] = []

    def add(self, item: Call | float | None) -> None:
        """One model call: its tokens, its price in dollars, or None if neither is known."""
        self._items.append(item)

    def total(self) -> float | None:
        """None unless every call has a price, since a part of the cost would pass for the whole."""
        prices = [_price(item) if isinstance(item, Call) else item for item in self._items]
        known = [price for price in prices if price is not None]
        return sum(known) if known and len(known) == len(prices) else None


def _price(call: Call) -> float | None:
    if not call.model or not call.input_tokens:
        return None
    try:
        from genai_prices import Usage, calc_price

        usage = Usage(
            input_tokens=call.input_tokens,
            output_tokens=call.output_tokens,
            cache_read_tokens=call.cache_read_tokens,
            cache_write_tokens=call.cache_write_tokens,
        )
        return float(calc_price(usage, call.model).total_price)
    except (ImportError, LookupError, ValueError):  # no price list, a model not on it, or counts that do not add up
        return None
