"""Looking things up in the log, for the few questions that the state is too small to answer."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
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
from fairmark.store.base import Log, Row, Search, Store

Given = TypeVar("Given", Report, Note)

# The kinds of entry that change or remove earlier ones.
REWRITING = ("redacted", "forgotten", "pruned")
_TURN_SECONDS = 0.001


def rows(store: Log, search: Search) -> Iterator[Row]:
    """Every match, fetched a page of `search.limit` at a time."""
    while True:
        page = store.search(search)
        yield from page
        if len(page) < search.limit:
            return
        search = search._replace(before=page[-1].seq) if search.newest_first else search._replace(after=page[-1].seq)


def scan(log: Log, search: Search) -> Iterator[Row]:
    """Like `rows`, for a long stretch of the log while other threads have calls to answer."""
    turn_ends = time.perf_counter() + _TURN_SECONDS
    for row in rows(log, search):
        yield row
        if time.perf_counter() > turn_ends:
            let_others_run()
            turn_ends = time.perf_counter() + _TURN_SECONDS


def let_others_run() -> None:
    """A thread that waits for the interpreter or a lock is not handed it while the holder keeps on."""
    if threading.active_count() > 1:
        time.sleep(1e-6)


def entries(store: Log, search: Search) -> Iterator[Entry]:
    return map(codec.to_entry, rows(store, search))


def entry_at(store: Log, seq: int) -> Entry | None:
    found = store.search(Search.at(seq)) if 0 < seq < 2**62 else []
    return codec.to_entry(found[0]) if found else None


def latest(log: Log, kinds: Sequence[str], after: int = 0) -> Entry | None:
    """Of kinds that are not routine."""
    return next(entries(log, Search(after, kinds=kinds, notable_only=True, newest_first=True, limit=1)), None)


def was_rewritten_after(log: Log, seq: int) -> bool:
    return latest(log, REWRITING, seq) is not None


def last_before(log: Log, moment: datetime, kinds: Sequence[str], *, after: int = 0) -> Entry | None:
    """The last entry of these kinds that is older than `moment`, found by halving. Around a leap, an earlier one."""
    found, end = None, log.head().seq + 1
    while end - after > 1:
        middle = (after + end) // 2
        entry = next(entries(log, Search(middle - 1, end, kinds=kinds, limit=1)), None)
        if entry and entry.at < moment:
            found, after = entry, entry.seq
        else:
            end = middle
    return found


def sort_out_repeats(
    store: Store, state: State, batch: Sequence[Given], *, from_files: bool = False
) -> list[tuple[Given, str | None, bool]]:
    """Each item, its fingerprint, and whether it has been seen before. An id with other content is refused."""
    keys = [given.id for given in batch if given.id]
    stored = {row.key: codec.to_entry(row) for row in store.by_keys(keys)} if keys else {}
    seen: dict[str, str] = {}
    sorted_out: list[tuple[Given, str | None, bool]] = []
    for given in batch:
        if type(given) is Report and given.at and given.at < state.pruned_before:
            sorted_out.append((given, None, True))  # its id may have been pruned, so it has to be taken as counted
            continue
        if given.id is None:
            sorted_out.append((given, None, False))
            continue
        fingerprint = codec.fingerprint(given)
        earlier, repeat = stored.get(given.id), given.id in seen
        if earlier:
            same = _is_same(store, earlier, given, fingerprint) or (from_files and _is_read_better(earlier, given))
        else:
            same = seen.setdefault(given.id, fingerprint) == fingerprint
        if not same:
            raise ConflictError(
                f"the id {shown(given.id)} was already used for something with other content",
                "Give each outcome or note its own id. To correct an outcome, use amend.",
            )
        sorted_out.append((given, fingerprint, repeat or earlier is not None))
    return sorted_out


def find_outcome(store: Store, state: State, name: str, agent: str | None) -> tuple[Agent, ScoredOutcome, datetime]:
    """An outcome as it stands now and when it was recorded, by its id, or by its task id: then the latest attempt."""
    found = [
        codec.to_entry(row) for row in store.by_keys([name]) if row.kind == "recorded" and agent in (None, row.agent)
    ]
    by_task = Search(task=name, agent=agent, kinds=["recorded"], newest_first=True, limit=100)
    found = found or [codec.to_entry(row) for row in store.search(by_task)]
    if (unnamed := _called(store, name)) and agent in (None, unnamed.event.agent):
        if found and unnamed.seq < state.hash_names_seq and found[0].seq != unnamed.seq:
            remedy = f"Say which: '#0{unnamed.seq}' for the one without an id, or '#0{found[0].seq}'."
            raise ConflictError(f"{shown(name)} names two outcomes", remedy)
        found = found or [unnamed]
    elif not found and (numbered := _numbered(store, name)):
        found = [numbered]
    attempts = [(e, e.event) for e in found if isinstance(e.event, Recorded) and agent in (None, e.event.agent)]
    if not attempts:
        by = f" by {shown(agent)}" if agent else ""
        raise NotFoundError(f"no outcome{by} has the id or task id {shown(name)}", "Record it first.")
    if len({event.agent for _, event in attempts}) > 1:
        raise ConflictError(f"several agents worked on task {shown(name)}", "Say which one with agent.")

    entry, event = attempts[0]
    author = state.agents[event.agent]
    at_hand = next((scored for scored in reversed(author.recent) if scored.seq <= entry.seq), None)
    if at_hand and at_hand.seq == entry.seq:
        return author, at_hand, entry.at
    scored = _latest_correction(store, state, author.name, entry.seq)
    return author, scored or scored_outcome(entry.seq, entry.at, event, next(iter(author.providers), None)), entry.at


def check_not_given(store: Store, reports: Iterable[Report]) -> None:
    """A caller's id must not hide the name that an earlier outcome was given."""
    for report in reports:
        if report.id and report.id[0] == "#" and _called(store, report.id) and not store.by_keys([report.id]):
            raise ConflictError(f"the id {shown(report.id)} is already the name of another outcome", "Give another id.")


def _numbered(store: Store, name: str) -> Entry | None:
    return entry_at(store, int(name[1:])) if name.startswith("#") and name[1:].isdecimal() else None


def _called(store: Store, name: str) -> Entry | None:
    """The outcome that has no id of its own, and so goes by this name."""
    entry = _numbered(store, name)
    return entry if entry and isinstance(entry.event, Recorded) and entry.event.report.id is None else None


def _latest_correction(store: Log, state: State, agent: str, seq: int) -> ScoredOutcome | None:
    """By the index, so that a verdict costs the same however late it is."""
    of_agent = Search(after=seq, agent=agent, kinds=["corrected"])
    searches = [of_agent._replace(task=codec.correction_key(key)) for key in (seq, None)]
    if seq < state.unindexed_seq:
        searches.append(of_agent._replace(before=state.unindexed_seq + 1, notable_only=True))
    found = sorted((entry for search in searches for entry in entries(store, search)), key=lambda entry: entry.seq)
    changes = (after for e in reversed(found) if isinstance(e.event, Corrected) for _, after in e.event.changes)
    return next((scored for scored in changes if scored.seq == seq), None)


def still_ungraded(log: Log, state: State, after: int) -> Iterator[tuple[str, ScoredOutcome]]:
    """The `finished` tasks past an entry that have had no verdict since, the oldest first, each with its agent."""
    for entry in entries(log, Search(after, kinds=["recorded"], text='"finished"', limit=200)):
        if isinstance(event := entry.event, Recorded):
            scored = _latest_correction(log, state, event.agent, entry.seq) or scored_outcome(
                entry.seq, entry.at, event
            )
            if scored.outcome == "finished" and scored.counts:
                yield event.agent, scored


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
    return _with_recent(agent, {scored.seq: corrected.get(scored.seq, scored) for scored in work})


def _with_recent(agent: Agent, work: dict[int, ScoredOutcome]) -> list[ScoredOutcome]:
    """The state may hold outcomes that have been pruned from the log."""
    return [scored for _, scored in sorted((work | {scored.seq: scored for scored in agent.recent}).items())]


class WorkBetween:
    """What `outcomes_since` gives of one period, read ahead of the command that needs it."""

    def __init__(self, log: Log, start: datetime, end: datetime | None) -> None:
        self._start, self._end = start, end
        self._work: defaultdict[str, dict[int, ScoredOutcome]] = defaultdict(dict)
        earlier = last_before(log, start - CLOCK_SKEW, ["recorded"])
        self._seq = earlier.seq if earlier else 0
        self.catch_up(log)

    def catch_up(self, log: Log) -> None:
        head = log.head().seq
        for entry in map(codec.to_entry, scan(log, Search(self._seq, head + 1, kinds=["recorded", "corrected"]))):
            if isinstance(event := entry.event, Recorded):
                self._keep(event.agent, scored_outcome(entry.seq, entry.at, event))
            elif isinstance(event, Corrected):
                for _, scored in event.changes:
                    self._keep(event.agent, scored)
        self._seq = head

    def __call__(self, agent: Agent, start: datetime) -> list[ScoredOutcome]:
        return _with_recent(agent, self._work[agent.name])

    def _keep(self, agent: str, scored: ScoredOutcome) -> None:
        if self._start <= scored.at <= (self._end or scored.at):
            self._work[agent][scored.seq] = scored


def corrections(store: Log, agent: str | None, after: int) -> dict[int, ScoredOutcome]:
    """The latest standing of each corrected outcome, by its entry."""
    return {scored.seq: scored for event in corrected_after(store, agent, after) for _, scored in event.changes}


def later_lessons(store: Log, agent: str | None, after: int) -> dict[int, str]:
    """The latest lesson that a grade or an amendment gave each outcome, by its entry."""
    taught = corrected_after(store, agent, after)
    return {scored.seq: event.lesson for event in taught if event.lesson for _, scored in event.changes}


def corrected_after(store: Log, agent: str | None, after: int) -> Iterator[Corrected]:
    found = entries(store, Search(after=after, agent=agent, kinds=["corrected"], notable_only=True))
    return (entry.event for entry in found if isinstance(entry.event, Corrected))


def dated(entry: Entry, event: Recorded) -> Report:
    return replace(event.report, at=event.report.at or entry.at)


def _is_read_better(earlier: Entry, given: Report | Note) -> bool:
    """Whether this is a row that an earlier release imported, which took fewer columns and each word at face value."""
    if not (isinstance(earlier.event, Recorded) and isinstance(given, Report)):
        return False
    stored = earlier.event.report
    if stored.outcome == "finished" and stored.quality is None and given.quality is not None:
        return False  # a grade that came later, which must not be lost as a repeat
    is_rejudged = {
        "success": given.outcome == "finished" or (stored.quality is None and given.quality is not None),
        "failure": given.outcome == "system_error" or (given.outcome == "timeout" and not stored.crashed),
        "finished": given.quality in (0, 1),
    }.get(stored.outcome, False)
    free = {"duration_s", "lesson", "timing", "crashed", *["outcome", "quality"] * is_rejudged}
    if given.trace_id and given.id and given.id.startswith(f"{given.trace_id}-"):  # one span, so surely the same run
        is_graded = given.outcome in ("success", "failure", "rejected") and not given.crashed
        free |= {"cost_usd", "error_class", *["outcome"] * (not is_graded)}
    if given.timing != "clock" or stored.timing != "clock":
        free.add("at")
    kept = ((name, getattr(stored, name)) for name in stored.__struct_fields__ if name not in free)
    return all(value is None or value == getattr(given, name) for name, value in kept)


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
