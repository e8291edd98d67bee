"""What a receiver of traces needs of a fleet.

What has arrived of a trace is kept in the store, in the commit that acknowledges it. So a run is put together from
requests to any node, before and after any restart.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from fairmark.core.recording import grading, outcomes
from fairmark.engine import codec, history
from fairmark.engine.engine import Engine
from fairmark.engine.side_records import SideRecords
from fairmark.errors import ConflictError, FairmarkError, InputError, NotFoundError
from fairmark.model.inputs import Report, Revision
from fairmark.model.terms import RECORD
from fairmark.otlp import runs
from fairmark.otlp.batches import Batch
from fairmark.otlp.runs import Run
from fairmark.otlp.sightings import Reason, Trace
from fairmark.otlp.spans import RUN_ID

KEPT_S = 3600
KEPT_TRACES = 10_000
KEPT_SPANS = 200_000
KEPT_OF_ONE_TRACE = 2_000
_SWEEP_S = 60
_SWEEP_SPANS = 5_000


class _Held(NamedTuple):
    """Enough of a trace to choose which to forget, which is the order that these sort in."""

    is_open: bool
    touched: float
    size: int
    verdicts: int


class _Waiting(NamedTuple):
    until: float
    actor: str | None


_TRACES = SideRecords("trace", Trace)
_HELD = SideRecords("trace_held", _Held)
_WAITING = SideRecords("trace_waiting", _Waiting)


@dataclass
class Taken:
    """What one commit made of traces."""

    runs: list[Run] = field(default_factory=list)
    evaluations: int = 0
    ignored: Counter[Reason] = field(default_factory=Counter)
    rejected: list[FairmarkError] = field(default_factory=list)


class TraceReceiver:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._swept_at = 0.0
        self._kept_since_sweep = 0

    def take(self, batch: Batch, actor: str | None) -> Taken:
        """Record the runs that the batch completes and keep the rest, in one commit."""

        def command(now: datetime) -> Taken:
            taken = Taken()
            for trace_id, arrived in batch.traces.items():
                known = _TRACES.get(self._engine.store, trace_id)
                if known or trace_id in batch.of_agents:
                    trace = known or Trace()
                    taken.ignored["repeat"] += runs.merge(trace, arrived)
                    self._settle(trace_id, trace, actor, now, taken)
            if self._kept_since_sweep >= _SWEEP_SPANS:
                self._sweep(now, taken)
            return taken

        return self._engine.write(command) if batch.traces else Taken()

    def tidy(self) -> Taken:
        """Record the runs that have waited long enough, and forget old traces. Call it every second or so."""
        is_due, is_stale = self._engine.read(lambda _, now: (bool(self._due(now)), self._should_sweep(now)))
        return self._engine.write(partial(self._tidy, sweep=is_stale)) if is_due or is_stale else Taken()

    def _tidy(self, now: datetime, *, sweep: bool) -> Taken:
        taken = Taken()
        for trace_id, actor in self._due(now).items():
            self._settle(trace_id, _TRACES.get(self._engine.store, trace_id) or Trace(), actor, now, taken, waited=True)
        if sweep:
            self._sweep(now, taken)
        return taken

    def _due(self, now: datetime) -> dict[str, str | None]:
        waiting = _WAITING.all(self._engine.store)
        return {trace_id: actor for trace_id, (until, actor) in waiting.items() if until <= now.timestamp()}

    def _should_sweep(self, now: datetime) -> bool:
        if now.timestamp() < self._swept_at + _SWEEP_S:
            return False
        self._swept_at = now.timestamp()
        return bool(self._to_forget(now))

    def _settle(
        self, trace_id: str, trace: Trace, actor: str | None, now: datetime, taken: Taken, *, waited: bool = False
    ) -> None:
        store = self._engine.store
        waited = waited or runs.due(trace) is not None
        found = runs.find(trace_id, trace, now, self._is_recorded)
        taken.ignored += found.ignored
        for run in found.runs:
            self._record(run, actor, now, taken)
        for grade in found.grades:
            self._evaluate(replace(grade, actor=actor), now, taken)

        taken.ignored["evaluation_unplaced"] += len(trace.verdicts[:-KEPT_OF_ONE_TRACE])
        runs.shorten(trace, KEPT_OF_ONE_TRACE)
        size = len(trace.spans) + len(trace.verdicts)
        self._kept_since_sweep += size
        _TRACES.put(store, trace_id, trace)
        _HELD.put(store, trace_id, _Held(runs.is_open(trace), now.timestamp(), size, len(trace.verdicts)))
        if until := runs.due(trace):
            _WAITING.put(store, trace_id, _Waiting(until, actor))
        elif waited:
            _WAITING.delete(store, trace_id)

    def _record(self, run: Run, actor: str | None, now: datetime, taken: Taken) -> None:
        engine, report = self._engine, run.report
        if self._is_recorded(report.id or ""):
            taken.ignored["repeat"] += 1
            return
        try:
            outcomes.check(engine.state, [report], now)
        except (InputError, ConflictError) as error:
            taken.rejected.append(error)
            return
        engine.machine.run(outcomes.record(engine.state, report, now, codec.fingerprint(report), actor), now)
        engine.flush()
        taken.runs.append(run)

    def _evaluate(self, grade: Revision, now: datetime, taken: Taken) -> None:
        try:
            reason = _grade(self._engine, grade, now)
        except InputError as error:
            error.place = f"an evaluation of {grade.id}"
            taken.rejected.append(error)
            return
        if reason:
            taken.ignored[reason] += 1
        else:
            taken.evaluations += 1

    def _is_recorded(self, run_id: str) -> bool:
        return bool(self._engine.store.by_keys([run_id]))

    def _sweep(self, now: datetime, taken: Taken) -> None:
        self._kept_since_sweep = 0
        for trace_id, held in self._to_forget(now).items():
            taken.ignored["evaluation_unplaced"] += held.verdicts
            _TRACES.delete(self._engine.store, trace_id)
            _HELD.delete(self._engine.store, trace_id)

    def _to_forget(self, now: datetime) -> dict[str, _Held]:
        """Traces that are old or that there is no room for, but never one whose run waits to be recorded."""
        waiting, forgotten = _WAITING.all(self._engine.store), {}
        traces = spans = 0
        for trace_id, held in sorted(_HELD.all(self._engine.store).items(), key=lambda item: item[1], reverse=True):
            is_fresh = held.touched + KEPT_S > now.timestamp()
            if trace_id in waiting or (is_fresh and traces < KEPT_TRACES and spans + held.size <= KEPT_SPANS):
                traces, spans = traces + 1, spans + held.size
            else:
                forgotten[trace_id] = held
        return forgotten


def without_counted_runs(engine: Engine, reports: list[Report], actor: str | None) -> list[Report]:
    """Within an import: a run that is on the record has counted, whatever its content. It may yet take its grade."""
    run_ids = [report.id for report in reports if report.id and RUN_ID.fullmatch(report.id)]
    counted = {row.key for row in engine.store.by_keys(run_ids)} if run_ids else set()
    for report in reports if counted else ():
        is_scored = report.outcome == "finished" and report.quality is not None
        is_judged = report.outcome in ("success", "failure") and not report.crashed
        if report.id and report.id in counted and (is_scored or is_judged):
            outcome, source = report.outcome if is_judged else None, report.source or RECORD
            grade = Revision(id=report.id, outcome=outcome, quality=report.quality, source=source, actor=actor)
            with suppress(InputError):  # a file may be imported again long after
                _grade(engine, grade, engine.state.clock)
    return [report for report in reports if report.id not in counted] if counted else reports


def _grade(engine: Engine, grade: Revision, now: datetime) -> Reason | None:
    """Gives the reason if it changed nothing. Raises `InputError` for a source too many, or a run too old."""
    try:
        agent, scored, recorded_at = history.find_outcome(engine.store, engine.state, grade.id, None)
    except NotFoundError:
        return "evaluation_unplaced"
    if grade.actor == agent.name:
        return "evaluation_unused"
    grading.check_age(engine.state, grade.id, recorded_at, now)
    before = engine.state.seq
    with suppress(ConflictError):
        engine.machine.run(grading.grade(engine.state, agent, scored, grade, now), now)
    engine.flush()
    return None if engine.state.seq > before else "evaluation_unused"
