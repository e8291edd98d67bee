"""What this process has made of traces, for someone whose traces yield nothing."""

from collections import Counter, deque
from collections.abc import Iterator

from msgspec import Struct
from prometheus_client.core import CounterMetricFamily, Metric

from fairmark.errors import InputError
from fairmark.fleet.tracing import Taken
from fairmark.model.terms import Outcome
from fairmark.otlp.batches import Batch
from fairmark.otlp.runs import Run
from fairmark.otlp.sightings import REASONS, Reason, each_in_words
from fairmark.server.logs import Occasional
from fairmark.server.service import logger

_LATEST = 20


class TracedRun(Struct, frozen=True):
    id: str | None
    agent: str
    outcome: Outcome
    error_class: str | None
    provider: str | None
    model: str | None
    input_tokens: int | None
    output_tokens: int | None


class Ignored(Struct, frozen=True):
    reason: Reason
    count: int
    meaning: str


class TraceStatus(Struct, frozen=True):
    """Counts since this node started, and the last runs that it recorded, the latest first."""

    spans: int
    runs: int
    evaluations: int
    ignored: list[Ignored]
    last_problem: str | None
    latest_runs: list[TracedRun]
    refused_batches: int


class TraceCounts:
    def __init__(self) -> None:
        self._spans = self._runs = self._evaluations = self._refused = 0
        self._ignored = Counter[Reason]()
        self._last_problem: str | None = None
        self._latest = deque[Run](maxlen=_LATEST)
        self._explain_at = 1
        self._refusals = Occasional(logger.warning, "A batch of traces was refused, and is lost: %s", quiet_s=60)

    def add(self, batch: Batch, taken: Taken) -> None:
        self._spans += batch.spans
        self._ignored += batch.ignored + Counter[Reason]({"malformed": len(batch.rejected)})
        if problem := batch.rejected[0] if batch.rejected else batch.warning:
            self._last_problem = str(problem)
        self.add_taken(taken)
        if not self._runs and self._spans >= self._explain_at:
            self._explain_at = 10 * self._spans
            logger.info("Traces have held no agent run so far. Ignored: %s.", "; ".join(each_in_words(self._ignored)))

    def add_taken(self, taken: Taken) -> None:
        self._runs += len(taken.runs)
        self._evaluations += taken.evaluations
        self._ignored += taken.ignored + Counter[Reason]({"malformed": len(taken.rejected)})
        self._latest.extendleft(taken.runs)
        if taken.rejected:
            self._last_problem = str(taken.rejected[0])

    def add_refused(self, error: InputError) -> None:
        self._refused += 1
        self._last_problem = str(error)
        self._refusals.report(error, error.code)

    def status(self) -> TraceStatus:
        ignored = [Ignored(reason, count, REASONS[reason]) for reason, count in self._ignored.most_common()]
        latest = [
            TracedRun(r.id, r.agent, r.outcome, r.error_class, r.provider, u.model, u.input_tokens, u.output_tokens)
            for r, u, _ in self._latest
        ]
        return TraceStatus(
            self._spans, self._runs, self._evaluations, ignored, self._last_problem, latest, self._refused
        )

    def collect(self) -> Iterator[Metric]:
        yield CounterMetricFamily("fairmark_trace_spans", "Spans read.", value=self._spans)
        yield CounterMetricFamily("fairmark_trace_runs", "Agent runs recorded from traces.", value=self._runs)
        yield CounterMetricFamily("fairmark_trace_evaluations", "Evaluations applied.", value=self._evaluations)
        yield CounterMetricFamily("fairmark_trace_refused_batches", "Batches refused whole.", value=self._refused)
        ignored = CounterMetricFamily("fairmark_trace_ignored", "What gave no outcome.", labels=["reason"])
        for reason in REASONS:
            ignored.add_metric([reason], self._ignored[reason])
        yield ignored
