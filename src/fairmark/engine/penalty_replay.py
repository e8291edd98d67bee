"""Penalties as they stood at an earlier entry of the log."""

from collections.abc import Iterator, Sequence

from fairmark.core.recording.apply import evolve
from fairmark.engine import codec
from fairmark.engine.engine import Engine
from fairmark.model import events
from fairmark.model.events import Entry, kind_of
from fairmark.model.state import State
from fairmark.store.base import Search

_REPLAYED = tuple(
    kind_of(event)
    for event in (
        events.PolicySet,
        events.Registered,
        events.PenaltyApplied,
        events.PenaltyHeld,
        events.PenaltyEvaluated,
        events.PenaltyExtended,
        events.OrderServed,
        events.PenaltyLowered,
        events.PenaltyEnded,
        events.AppealFiled,
        events.ReviewOpened,
        events.ReviewClosed,
    )
)


class PenaltyReplay:
    """A second state that trails the log. It knows the policy, the roster, penalties and reviews, and no outcomes.

    Those facts are a sliver of a log, so building it from the start is quick.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._state = State()
        self._redacted_seq = 0

    def walk(self, entries: Sequence[Entry]) -> Iterator[tuple[State, Entry]]:
        """Each of `entries`, which are in order, with the state just after it. The next step changes that state."""
        if not entries:
            return
        if self._has_new_redaction() or self._state.seq > entries[0].seq:
            self._state = State()
        facts = self._facts(self._state.seq, entries[-1].seq)
        fact = next(facts, None)
        for entry in entries:
            while fact and fact.seq <= entry.seq:
                evolve(self._state, fact)
                fact = next(facts, None)
            self._state.seq = entry.seq
            yield self._state, entry

    def _has_new_redaction(self) -> bool:
        """The state may hold the text that it removed."""
        after = max(self._redacted_seq, self._state.seq)
        found = self._page(Search(after=after, kinds=["redacted"], notable_only=True, newest_first=True, limit=1))
        if found:
            self._redacted_seq = found[0].seq
        return bool(found)

    def _facts(self, after: int, last: int) -> Iterator[Entry]:
        while page := self._page(Search(after=after, before=last + 1, kinds=_REPLAYED, notable_only=True)):
            yield from page
            after = page[-1].seq

    def _page(self, search: Search) -> list[Entry]:
        return [codec.to_entry(row) for row in self._engine.look_up(lambda store: store.search(search))]
