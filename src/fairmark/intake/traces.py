"""Runs out of saved traces. A trace may be spread over the files, so all their spans are sorted on disk first."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path

import msgspec

from fairmark.errors import InputError
from fairmark.intake.formats.otlp import Requests
from fairmark.intake.headers import fold
from fairmark.intake.reading import BadRows, FileSummary
from fairmark.intake.sources import Source
from fairmark.model.inputs import Report
from fairmark.model.policy import Verdicts
from fairmark.model.spelling import counted
from fairmark.model.terms import GRADE
from fairmark.otlp import runs
from fairmark.otlp.batches import gather
from fairmark.otlp.sightings import Reason, Sighting, Trace, each_in_words

_SET_UP = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA temp_store = FILE;
CREATE TABLE parts (trace, file, line, body);
CREATE TABLE runs (file, line, body);
CREATE INDEX runs_by_file ON runs (file, line);
"""
_encode = msgspec.msgpack.encode


class TraceFile:
    """Gives the runs whose own span is in this file."""

    expected_rows = None

    def __init__(self, shared: "TraceFiles", number: int, source: Source, requests: Requests) -> None:
        self._agent = shared.agent
        self._shared, self._number, self._source, self._requests = shared, number, source, requests
        self._rows = self._spans = 0
        self.ignored = Counter[Reason]()

    def place(self, line: int) -> str:
        return self._source.place(line, self._requests.unit)

    def parts(self, bad_rows: BadRows) -> Iterator[tuple[str, int, int, bytes]]:
        for line, read in self._requests.each:
            try:
                batch = gather(read())
            except InputError as error:
                bad_rows.refuse(error, self.place(line))
                continue
            for rejected in batch.rejected:
                bad_rows.refuse(rejected, ", ".join(filter(None, [self.place(line), rejected.place])))
            self.ignored += batch.ignored
            self._spans += batch.spans
            yield from ((trace_id, self._number, line, _encode(trace)) for trace_id, trace in batch.traces.items())

    def reports(self, bad_rows: BadRows) -> Iterator[tuple[int, Report, Report]]:
        for line, report in self._shared.runs_in(self._number, bad_rows):
            self._rows += 1
            report = msgspec.structs.replace(report, agent=self._agent) if self._agent else report
            yield line, report, report

    def summary(self) -> FileSummary:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in (+self.ignored).most_common())
        return FileSummary(
            name=self._source.name,
            format=self._requests.format,
            encoding=None,
            separator=None,
            sheet=None,
            columns={},
            ignored=(),
            date_order=None,
            rows=self._rows,
            row_noun="agent run",
            notes=() if self._rows else (f"It has {counted(self._spans, 'span')}, and none is an agent's run.",),
            passed_over=(counts,) if self._rows and counts else tuple(each_in_words(self.ignored)),
        )


class TraceFiles:
    """Every file is added before any is read."""

    def __init__(self, path: Path, agent: str | None) -> None:
        self.agent = agent  # of every run, if the user has said so
        self._path = path
        self._files: list[TraceFile] = []
        self._database: sqlite3.Connection | None = None

    def add(self, source: Source, requests: Requests) -> TraceFile:
        self._files.append(TraceFile(self, len(self._files), source, requests))
        return self._files[-1]

    def runs_in(self, file: int, bad_rows: BadRows) -> Iterator[tuple[int, Report]]:
        if self._database is None:
            self._database = sqlite3.connect(self._path, check_same_thread=False)
            self._database.executescript(_SET_UP)
            for each in self._files:
                self._database.executemany("INSERT INTO parts VALUES (?, ?, ?, ?)", each.parts(bad_rows))
            parts = self._database.execute("SELECT * FROM parts ORDER BY trace, rowid")
            self._database.executemany("INSERT INTO runs VALUES (?, ?, ?)", self._runs(parts))
        for line, body in self._database.execute("SELECT line, body FROM runs WHERE file = ? ORDER BY line", [file]):
            yield line, msgspec.msgpack.decode(body, type=Report)

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _runs(self, rows: Iterator[tuple[str, int, int, bytes]]) -> Iterator[tuple[int, int, bytes]]:
        for trace_id, parts in groupby(rows, itemgetter(0)):
            trace, places = Trace(), dict[str, tuple[int, int]]()
            for _, file, line, body in parts:
                arrived = msgspec.msgpack.decode(body, type=Trace)
                self._files[file].ignored["repeat"] += runs.merge(trace, arrived)
                places |= {key: (file, line) for key in arrived.spans if key not in places}
            self._files[file].ignored["nested"] += _drop_relays(trace)
            found = runs.find(trace_id, trace, None, is_recorded=lambda _: False)
            # A report holds one verdict: that of the source which would settle the task.
            ranked = sorted(found.grades, key=lambda grade: Verdicts().rank(grade.source or GRADE), reverse=True)
            grades, left = {grade.id: grade for grade in ranked}, len(ranked)
            for report, _, span in found.runs:
                if report.outcome == "finished" and (grade := grades.get(report.id or "")):
                    quality = report.quality if grade.quality is None else grade.quality
                    outcome, source = grade.outcome or "finished", grade.source or GRADE
                    report = msgspec.structs.replace(report, outcome=outcome, quality=quality, source=source)
                    left -= 1
                yield *places[span], _encode(report)
            unused = Counter[Reason]({"evaluation_unplaced": len(trace.verdicts), "evaluation_unused": left})
            self._files[file].ignored += found.ignored + unused


def _drop_relays(trace: Trace) -> int:
    """A gateway's span for `helm-agent`, around that agent's own as `helm_agent`, is a step of one run. Counts them.

    It goes by their times, since the spans between two services are often missing.
    """
    alike = defaultdict(list)
    for span in trace.spans.values():
        if span.role == "run" and span.name and not span.is_graph:
            alike[fold(span.name)].append(span)
    pairs = (pair for spans in alike.values() for pair in pairwise(sorted(spans, key=lambda span: span.end_ns)))
    relays = [outer for inner, outer in pairs if outer.name != inner.name and _is_around(outer, inner)]
    for relay in relays:
        relay.role = "step"
    return len(relays)


def _is_around(outer: Sighting, inner: Sighting) -> bool:
    longer_s = (outer.duration_s or 0) - (inner.duration_s or 0)
    return outer.ending == inner.ending and longer_s >= (outer.end_ns - inner.end_ns) / 1e9
