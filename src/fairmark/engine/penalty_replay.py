"""Penalties as they stood at an earlier entry of the log."""

from collections.abc import Iterator, Sequence

from fairmark.core.recording.apply import evolve
from fairmark.engine import checkpoints, history
from fairmark.engine.aside import Aside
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
        self._log = Aside(engine)
        self._state = State()
        self._checked_at = 0  # no entry up to this one has made the state stale

    def walk(self, entries: Sequence[Entry]) -> Iterator[tuple[State, Entry]]:
        """Each of `entries`, which are in order, with the state just after it. The next step changes that state."""
        if not entries:
            return
        # After a redaction, the state may hold the text that was removed.
        checked_at, self._checked_at = self._checked_at, self._log.head().seq
        is_stale = not checked_at or history.was_rewritten_after(self._log, checked_at)
        if is_stale or self._state.seq > entries[0].seq:
            self._state = checkpoints.start_of(self._log).state
        facts = history.entries(
            self._log, Search(self._state.seq, entries[-1].seq + 1, kinds=_REPLAYED, notable_only=True)
        )
        fact = next(facts, None)
        for entry in entries:
            while fact and fact.seq <= entry.seq:
                evolve(self._state, fact)
                fact = next(facts, None)
            self._state.seq = entry.seq
            yield self._state, entry
