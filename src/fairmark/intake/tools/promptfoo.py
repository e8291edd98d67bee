"""promptfoo's results, as JSON, JSON Lines or CSV."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from fairmark.errors import InputError
from fairmark.intake.formats.delimited import CELLS
from fairmark.intake.formats.json_document import Record, at, object_at, records_at, text_at
from fairmark.intake.names import digest, is_prose
from fairmark.intake.sources import Source
from fairmark.intake.tools.tool import Tool, having

_COLUMN = re.compile(r"\[(?P<provider>[^\]\n]+)\] (?P<prompt>.*)", re.DOTALL)
_CELL = re.compile(r"\[(PASS|FAIL|ERROR)\](?: \((\d+\.\d+))?")  # where older releases put the status and the score
_FILE_LABEL = re.compile(r"(\S+\.\w{1,5}(?::\w+)?): ")
_STATUSES = {"PASS": "success", "FAIL": "failure", "ERROR": "crashed"}
_ERROR = "2"  # as a failureReason; 1 is an assertion


def _named(results: Callable[[], Iterator[Record]]) -> Iterator[Record]:
    """An agent is named by what varies in the run, and a task by its description if that tells it from the rest."""
    providers, prompts, tests = set(), set(), defaultdict(set)
    for result in results():
        providers.add(_provider(result))
        prompts.add(_prompt(result))
        if description := text_at(result, "testCase.description"):
            tests[description].add(_variables(result))
    for result in results():
        parts = [_provider(result)] if len(providers) > 1 or len(prompts) == 1 else []
        description = text_at(result, "testCase.description")
        yield result | {
            "provider and prompt": " / ".join(parts + [_prompt(result)] * (len(prompts) > 1)),
            "description or vars": description if len(tests.get(description, ())) == 1 else _variables(result),
            "provider's prefix": text_at(result, "provider.id").partition(":")[0],
        }


def _provider(result: Record) -> str:
    return text_at(result, "provider.label|provider.id|provider")


def _prompt(result: Record) -> str:
    """A prompt without a label has its own text for one, behind its file's name if it has a file."""
    label = text_at(result, "prompt.label|prompt.display|prompt.raw")
    if (file := _FILE_LABEL.match(label)) and not is_prose(file[1]):
        return f"{file[1]} {digest(label)}"
    return digest(label) if is_prose(label) or label.count(" ") > 3 or label == at(result, "prompt.raw") else label


def _variables(result: Record) -> str:
    variables = object_at(result, "vars|testCase.vars")
    return digest(" ".join(f"{name.lower()}={variables[name]}" for name in sorted(variables, key=str.lower)))


def _results(outermost: Iterable[Record], _: Source) -> Iterator[Record]:
    def results() -> Iterator[Record]:
        for outer in outermost:
            for result in (
                [outer] if "success" in outer else records_at(outer, "results.results|results.outputs|results")
            ):
                reason = result.get("failureReason")
                crashed = reason == _ERROR or (
                    reason is None and result.get("error") and not result.get("gradingResult")
                )
                ending = {"success": "crashed", "score": None} if crashed else {"error": None}
                yield result | ending | {"timestamp": at(outer, "results.timestamp|timestamp")}

    return _named(results)


def _cells(rows: Iterable[Record], source: Source) -> Iterator[Record]:
    def results() -> Iterator[Record]:
        for row in rows:
            variables: Record = {}
            outputs: list[Record] = []
            for name, cell in row[CELLS]:
                if column := _COLUMN.fullmatch(name):
                    outputs.append({"provider": column["provider"], "prompt": {"label": column["prompt"]}, "out": cell})
                else:
                    (outputs[-1] if outputs else variables)[name.capitalize()] = cell
            if not all("Status" in output or _CELL.match(output["out"]) or not output["out"] for output in outputs):
                raise InputError("its columns are not in promptfoo's order", "Export it again.", place=source.name)
            test = {"description": variables.pop("Description", None), "vars": variables}
            for output in outputs:
                if not text_at(output, "Status") and (older := _CELL.match(output["out"])):
                    output |= {"Status": older[1], "Score": older[2], "out": output["out"][older.end() :]}
                if status := text_at(output, "Status").strip():
                    error = {"error": output["out"], "Score": None} if status.upper() == "ERROR" else {}
                    yield output | error | {"testCase": test, "Status": _STATUSES.get(status.upper(), status)}

    return _named(results)


def _is_table(row: Record) -> bool:
    columns = [cell for name, cell in row.get(CELLS, ()) if _COLUMN.fullmatch(name)]
    return bool(columns) and ("Status" in map(str.capitalize, row) or _CELL.match(columns[0]) is not None)


_SHARED = {"agent": "provider and prompt", "task_id": "description or vars", "error": "error"}
RESULTS = Tool(
    name="promptfoo",
    wrote=lambda first: (
        (
            having("results.stats|stats", "results.version|version", "results")(first)
            and at(first, "results.stats.successes|stats.successes") is not None
        )
        or having("promptIdx|promptId", "testIdx|testCase", "provider", "success")(first)
    ),
    records=_results,
    fields=_SHARED
    | {
        "outcome": "success",
        "quality": "score",
        "scores": "namedScores",
        "id": "id",
        "task_type": "testCase.metadata.task_type|testCase.metadata.category|testCase.metadata.pluginId",
        "provider": "provider's prefix",
        "at": "timestamp",
        "duration_s": "latencyMs",
        "cost_usd": "cost",
    },
    scores_are_verdicts=False,
    one_time=True,
)
TABLE = Tool(
    name="promptfoo",
    wrote=_is_table,
    records=_cells,
    fields=_SHARED | {"outcome": "Status", "quality": "Score", "duration_s": "Latency (ms)"},
)
