"""Looking things up in the log, for the few questions that the state is too small to answer."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TypeVar

from msgspec.structs import replace

from fairmark.core.recording.outcomes import CLOCK_SKEW
from fairmark.core.scoring.scored_outcomes import as_corrected, scored_outcome
from fairmark.engine import codec
from fairmark.errors import ConflictError, NotFoundError, shown
from fairmark.model.events import Corrected, Entry, Noted, Recorded
from fairmark.model.inputs import Note, Report
from fairmark.model.state import Agent, State
from fairmark.model.work import ScoredOutcome
from fairmark.store.base import Row, Search, Store

Given = TypeVar("Given", Report, Note)


def rows(store: Store, search: Search) -> Iterator[Row]:
    """Every match, fetched a page of `search.limit` at a time."""
    while True:
        page = store.search(search)
        yield from page
        if len(page) < search.limit:
            return
        search = search._replace(before=page[-1].seq) if search.newest_first else search._replace(after=page[-1].seq)


def entries(store: Store, search: Search) -> Iterator[Entry]:
    return map(codec.to_entry, rows(store, search))


def entry_at(store: Store, seq: int) -> Entry | None:
    found = store.search(Search.at(seq)) if 0 < seq < 2**62 else []
    return codec.to_entry(found[0]) if found else None


def sort_out_repeats(store: Store, batch: Sequence[Given]) -> list[tuple[Given, str | None, bool]]:
    """Each item, its fingerprint, and whether it has been seen before. An id with other content is refused."""
    keys = [given.id for given in batch if given.id]
    stored = {row.key: codec.to_entry(row) for row in store.by_keys(keys)} if keys else {}
    seen: dict[str, str] = {}
    sorted_out: list[tuple[Given, str | None, bool]] = []
    for given in batch:
        if given.id is None:
            sorted_out.append((given, None, False))
            continue
        fingerprint = codec.fingerprint(given)
        earlier, repeat = stored.get(given.id), given.id in seen
        if earlier:
            same = _is_same(store, earlier, given, fingerprint)
        else:
            same = seen.setdefault(given.id, fingerprint) == fingerprint
        if not same:
            raise ConflictError(
                f"the id {shown(given.id)} was already used for something with other content",
                "Give each outcome or note its own id. To correct an outcome, use amend.",
            )
        sorted_out.append((given, fingerprint, repeat or earlier is not None))
    return sorted_out


def find_outcome(store: Store, state: State, name: str, agent: str | None) -> tuple[Agent, ScoredOutcome]:
    """An outcome as it stands now, by its id, or by its task id: then the latest attempt."""
    found = [
        codec.to_entry(row) for row in store.by_keys([name]) if row.kind == "recorded" and agent in (None, row.agent)
    ]
    found = found or [
        codec.to_entry(row) for row in store.search(Search(task=name, agent=agent, newest_first=True, limit=100))
    ]
    if not found and name.startswith("#") and name[1:].isdecimal() and (entry := entry_at(store, int(name[1:]))):
        found = [entry]
    attempts = [(e, e.event) for e in found if isinstance(e.event, Recorded) and agent in (None, e.event.agent)]
    if not attempts:
        by = f" by {shown(agent)}" if agent else ""
        raise NotFoundError(f"no outcome{by} has the id or task id {shown(name)}", "Record it first.")
    if len({event.agent for _, event in attempts}) > 1:
        raise ConflictError(f"several agents worked on task {shown(name)}", "Say which one with agent.")

    entry, event = attempts[0]
    author = state.agents[event.agent]
    at_hand = next((scored for scored in reversed(author.recent) if scored.seq == entry.seq), None)
    scored = at_hand or corrections(store, author.name, entry.seq).get(entry.seq)
    return author, scored or scored_outcome(entry.seq, entry.at, event)


def outcomes_since(store: Store, agent: Agent, start: datetime) -> list[ScoredOutcome]:
    """An agent's outcomes as they stand now: at least all that count and are dated from `start` on."""
    if len(agent.recent) == agent.work.overall.tasks:
        return list(agent.recent)
    work = []
    for entry in entries(store, Search(agent=agent.name, kinds=["recorded"], newest_first=True)):
        if entry.at < start - CLOCK_SKEW:
            break
        if isinstance(entry.event, Recorded):
            work.append(scored_outcome(entry.seq, entry.at, entry.event))
    corrected = corrections(store, agent.name, work[-1].seq) if work else {}
    return [corrected.get(scored.seq, scored) for scored in reversed(work)]


def corrections(store: Store, agent: str | None, after: int) -> dict[int, ScoredOutcome]:
    """The latest standing of each corrected outcome, by its entry."""
    return {scored.seq: scored for event in _corrected(store, agent, after) for _, scored in event.changes}


def later_lessons(store: Store, agent: str | None, after: int) -> dict[int, str]:
    """The latest lesson that a grade or an amendment gave each outcome, by its entry."""
    taught = _corrected(store, agent, after)
    return {scored.seq: event.lesson for event in taught if event.lesson for _, scored in event.changes}


def _corrected(store: Store, agent: str | None, after: int) -> Iterator[Corrected]:
    found = entries(store, Search(after=after, agent=agent, kinds=["corrected"], notable_only=True))
    return (entry.event for entry in found if isinstance(entry.event, Corrected))


def dated(entry: Entry, event: Recorded) -> Report:
    return replace(event.report, at=event.report.at or entry.at)


def _is_same(store: Store, earlier: Entry, given: Report | Note, fingerprint: str) -> bool:
    event = earlier.event
    if isinstance(event, Recorded | Noted) and event.fingerprint == fingerprint:
        return True
    if not (isinstance(event, Recorded) and isinstance(given, Report)):
        return False
    # A client adds the time to an outcome that it sends late, and its caller may then repeat it without.
    if given.at is None and codec.fingerprint(replace(given, at=event.report.at)) == event.fingerprint:
        return True
    # An export holds the report as it was completed and corrected, and may come back that way.
    exported = dated(earlier, event)
    if fingerprint == codec.fingerprint(exported):
        return True
    scored = corrections(store, event.agent, earlier.seq).get(earlier.seq)
    lesson = later_lessons(store, event.agent, earlier.seq).get(earlier.seq)
    return scored is not None and fingerprint == codec.fingerprint(as_corrected(exported, scored, lesson))
