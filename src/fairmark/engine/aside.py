"""Reading much of the log without holding up the fleet's other calls."""

from fairmark.engine import history
from fairmark.engine.engine import Engine
from fairmark.store.base import Head, Row, Search, Snapshot

# How many entries one turn may pass over: some milliseconds' worth.
_SPAN, _SPAN_FOR_TEXT = 50_000, 2_000


class Aside:
    """A `Log` that takes the engine's lock for one short step at a time, so the log may grow between steps."""

    def __init__(self, engine: Engine) -> None:
        self._look_up = engine.look_up

    def head(self) -> Head:
        return self._look_up(lambda store: store.head())

    def snapshot(self) -> Snapshot | None:
        return self._look_up(lambda store: store.snapshot())

    def record(self, kind: str, key: str) -> str | None:
        return self._look_up(lambda store: store.record(kind, key))

    def search(self, search: Search) -> list[Row]:
        if search.text is None and (search.notable_only or not search.kinds):
            return self._step(search)  # an index leads straight to them
        span = _SPAN if search.text is None else _SPAN_FOR_TEXT
        end = self.head().seq + 1
        end = end if search.before is None else min(end, search.before)
        starts = range(search.after, end, span)
        found: list[Row] = []
        for after in reversed(starts) if search.newest_first else starts:
            before = min(end, after + span + 1)
            found += self._step(search._replace(after=after, before=before, limit=search.limit - len(found)))
            if len(found) == search.limit:
                break
            history.let_others_run()
        return found

    def _step(self, search: Search) -> list[Row]:
        return self._look_up(lambda store: store.search(search))
