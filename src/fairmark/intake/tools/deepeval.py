"""DeepEval's test runs."""

from collections.abc import Iterable, Iterator
from itertools import chain

from fairmark.intake.formats.json_document import Record, object_at, records_at, text_at
from fairmark.intake.names import digest
from fairmark.intake.sources import Source
from fairmark.intake.tools.tool import Tool, each, having


def _cases(runs: Iterable[Record], _: Source) -> Iterator[Record]:
    for outer in runs:
        run = [object_at(outer, "testRunData") or outer]
        for case in chain(each("testCases", run), each("conversationalTestCases", run)):
            metrics = list(records_at(case, "metricsData|metricsMetadata"))
            # A judge that broke has failed the case, but says nothing about the answer.
            judged = [metric for metric in metrics if not metric.get("error")]
            unjudged = len(judged) < len(metrics) and all(metric.get("success") for metric in judged)
            asked = text_at(case, "input|scenario|turns.0.content")
            yield case | {
                "success": None if unjudged else case.get("success"),
                # Their verdicts, since for bias or toxicity the lower score is the better.
                "metrics": {text_at(metric, "name|metric"): metric.get("success") for metric in judged},
                "input": digest(asked) if asked else None,  # names are mostly positions, such as test_case_0
            }


TEST_RUN = Tool(
    name="DeepEval",
    wrote=having("testRunData.testCases|testCases", "testRunData.metricsScores|metricsScores"),
    records=_cases,
    fields={
        "agent": "hyperparameters.model|hyperparameters.Model",
        "outcome": "success",
        "scores": "metrics",
        "task_id": "input|name",
        "task_type": "metadata.category|additionalMetadata.category|tags.0",
        "version": "hyperparameters.version",
        "duration_s": "completionTime",  # runDuration and evaluationCost are the judge's
        "cost_usd": "tokenCost",
    },
    scores_are_verdicts=False,
)
