"""A tool's records as a table."""

from collections.abc import Generator, Iterable
from itertools import islice
from typing import Any

from fairmark.errors import InputError, shown
from fairmark.intake.formats.json_document import JsonDocument, Record, at, object_at
from fairmark.intake.formats.json_records import cell_of
from fairmark.intake.headers import ShapeError
from fairmark.intake.options import Options
from fairmark.intake.table import Row, Table
from fairmark.intake.text import TextFile
from fairmark.intake.tools.tool import Tool
from fairmark.intake.values.scores import are_verdicts, number_in, verdict_in

_SAMPLE_RECORDS = 50
_MOST_SCORERS = 12


class ToolRows:
    def __init__(self, tool: Tool, document: Iterable[Record], text: TextFile, options: Options) -> None:
        self._tool, self._document, self._text, self._options = tool, document, text, options
        self._paths = {name: path for name, path in {**tool.fields, **options.columns}.items() if path}
        self._scores = self._paths.pop("scores", "")
        self._scorers: dict[str, None] = {}
        self._scorer = options.scorer
        self._notes: list[str] = []
        if options.scorer or ("quality" in options.columns and "outcome" not in options.columns):
            self._paths.pop("outcome", None)  # the tool's own verdict would overrule the score asked for
        if options.agent:
            self._paths.pop("agent", None)

    def table(self, format: str) -> Table:
        tool, source = self._tool, self._text.source
        found: dict[str, str] = {}
        for record in islice(tool.records(self._document, source), _SAMPLE_RECORDS):
            found[""] = ""
            for name, path in self._paths.items():
                if choice := next((each for each in path.split("|") if at(record, each) is not None), None):
                    found.setdefault(name, choice)
            for scorer, score in self._scores_of(record).items():
                if self._takes_any_score() and are_verdicts([score], self._options):
                    self._scorer = scorer
        if not found:
            cause = f"this file of {tool.name} holds {'only totals' if tool.only_totals else 'no results'}"
            raise ShapeError(cause, tool.only_totals or "Run it again.", place=source.name)
        if self._takes_any_score():
            self._scorer = next(iter(self._scorers), None)
        for name, path in self._options.columns.items():
            if path and name not in found:
                cause = f"the records of {tool.name} have no {shown(path)}"
                raise InputError(cause, f"Give --column {name}= a path such as metadata.team.", place=source.name)
        if "agent" not in found:
            self._paths.pop("agent", None)
        headers = {name: found.get(name, path.partition("|")[0]) for name, path in self._paths.items()}
        if self._scorer:
            self._paths.pop("quality", None)
            headers.pop("quality", None)
            headers["quality"] = self._scorer
        self._header = tuple(headers.values())
        return Table(
            format=format,
            tool=tool.name,
            rows=self._rows,
            header=self._header,
            fields=headers,
            unit="record",
            encoding=self._text.encoding,
            timing="sequence" if tool.one_time else None,
            notes=self._notes,
        )

    def _takes_any_score(self) -> bool:
        return self._scorer is None and self._tool.scores_are_verdicts and "quality" not in self._options.columns

    def _scores_of(self, record: Record) -> dict[str, str]:
        given = object_at(record, self._scores) if self._scores else {}
        scores = {name: cell for name, value in given.items() if _is_score(cell := cell_of(value))}
        if len(self._scorers) < _MOST_SCORERS:
            self._scorers |= dict.fromkeys(scores)
        return scores

    def _rows(self) -> Generator[Row, None, None]:
        is_scored = False
        for number, record in enumerate(self._tool.records(self._document, self._text.source), 1):
            cells = {name: cell_of(at(record, path)) for name, path in self._paths.items()}
            scores = self._scores_of(record)
            if self._scorer:
                if self._tool.repeats_for_scorers and scores and self._scorer not in scores:
                    continue
                cells["quality"] = scores.get(self._scorer, "")
                is_scored = is_scored or self._scorer in scores
            elif cells.get("outcome") and not are_verdicts([cells.get("quality", "0")], self._options):
                cells["quality"] = ""  # on a scale of the user's own, beside the tool's verdict
            yield number, self._header, list(cells.values())
        if isinstance(self._document, JsonDocument):
            yield from ((line, self._header, error) for line, error in self._document.broken.items())
        self._say_scorers(is_scored)

    def _say_scorers(self, is_scored: bool) -> None:
        others = ", ".join(shown(scorer) for scorer in self._scorers if scorer != self._scorer)
        # One file of many may hold a single trial, which erred before any scorer saw it.
        if self._scorer and not is_scored and (others or not self._text.source.within):
            remedy = f"Give --scorer one of {others}." if others else "Leave out --scorer."
            raise InputError(f"nothing is scored by {shown(self._scorer)}", remedy, place=self._text.source.name)
        self._notes[:] = [f"Also scored by {others}: --scorer NAME takes one."] if others else []


def _is_score(cell: Any) -> bool:
    return number_in(cell) is not None or verdict_in(cell) is not None
