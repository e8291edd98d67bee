"""What a table's usual names leave open: its agent, its verdict and its units. Whatever is guessed is said."""

import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from math import log10
from statistics import median
from typing import NamedTuple

from fairmark.errors import InputError, shown
from fairmark.intake import names
from fairmark.intake.columns import Columns
from fairmark.intake.headers import ShapeError, fold, folded, is_usual_name
from fairmark.intake.options import SECONDS_IN, Options, SecondLook
from fairmark.intake.sources import Source
from fairmark.intake.table import Sample, Structure, Table
from fairmark.intake.values.cells import Cells
from fairmark.intake.values.scores import number_in, verdict_in
from fairmark.intake.values.words import has_run

_EXTRAS = ("task_id", "task_type", "at", "duration_s", "cost_usd", "version", "provider")
_COUNTS = folded("n count total samples num_samples n_samples total_samples tasks num_tasks n_tasks total_tasks runs")
_MAY_NAME_AGENTS = re.compile(r"who|owner|agent|model|variant|method|config|candidate|experiment|provider|vendor")
_SMALL_UNIT = re.compile(r"(?:[_ (]|(?<=[a-z])(?=[A-Z]))(?:([Uuµμ]s|[Mm]icros(?:econds)?)|[Nn]s|[Nn]anos)\)?$")
_UNITLESS = folded("duration latency elapsed elapsed_time runtime time_taken wall_time response_time total_time")
_LISTED = 12


class Layout(NamedTuple):
    guessed: dict[str, str]  # field -> header
    agent: str | None = None  # of every row
    seconds: float = 1  # in one of the duration column's bare numbers
    notes: Sequence[str] = ()
    is_tidy: bool = False  # whether the usual names gave the agent and the outcome
    status_may_mislead: bool = False  # whether a score stands beside a status, whose `success` is then no verdict


def guess(source: Source, table: Table, sample: Sample, columns: Columns, cells: Cells, options: Options) -> Layout:
    """Takes from `columns` what turns out not to belong there."""
    is_export = {"agent", "outcome", "timing"} <= set(columns.taken) and not options.agent
    if is_export or not sample:
        return Layout({}, is_tidy=True)
    return _Guessing(source, table, sample, columns, cells, options).layout()


class _Guessing:
    def __init__(
        self, source: Source, table: Table, sample: Sample, columns: Columns, cells: Cells, options: Options
    ) -> None:
        self._source, self._table, self._sample = source, table, sample
        self._columns, self._cells, self._options = columns, cells, options
        self.taken: dict[str, str] = {}
        self.agent = options.agent
        self.seconds = 1.0  # in one of the duration column's bare numbers
        self.notes: list[str] = []
        self.is_tidy = self._has_status = False

    def layout(self) -> Layout:
        table, columns, options = self._table, self._columns, self._options
        self._release_misfits()
        self.is_tidy = {"agent", "outcome"} <= set(columns.taken) and not (
            isinstance(options, SecondLook) or options.agent
        )
        if "id" not in options.columns and (not self.is_tidy or self._agents_share_ids()):
            name = columns.taken.get("id")
            columns.release("id")  # in a file of results it numbers the questions
            self._take("task_id", [name] if name and not self._named("task_id")[1:] else [])
        self._find_verdict()
        for field, name in table.hints.items():
            if field == "agent" or not self._named(field):
                self._take(field, [name])
        for field in _EXTRAS:
            self._take(field, self._fitting(field)[:1])
        if not self.is_tidy:
            self._take("task_id", [name for name in self._free() if names.is_prompt(name)][:1])
            self._find_agent()
            self._refuse_totals()
        self._find_unit()
        is_doubted = self._has_status and self._column("quality") is not None
        return Layout(self.taken, self.agent, self.seconds, self.notes, self.is_tidy, is_doubted)

    def _column(self, field: str) -> str | None:
        return self._columns.taken.get(field, self.taken.get(field))

    def _named(self, field: str) -> list[str]:
        return [name for name in self._free() if names.could_hold(field, name)]

    def _free(self) -> list[str]:
        """Columns with plain values that hold no field yet."""
        used = {*self._columns.taken.values(), *self.taken.values()}
        return [name for name, values in self._sample.items() if name not in used and _are_plain(values)]

    def _take(self, field: str, found: Sequence[str]) -> None:
        if found and self._column(field) is None and field not in self._options.columns:
            self.taken[field] = found[0]

    def _fitting(self, field: str) -> list[str]:
        found = [name for name in self._named(field) if self._share_read(field, name) == 1]
        if self.is_tidy:  # its writer had the usual names at hand, so only the plainest others are believed
            found = [name for name in found if field not in ("task_id", "task_type", "at", "version")]
        return sorted(found, key=lambda name: (name.count("."), fold(name) == "id"))

    def _share_read(self, field: str, name: str) -> float:
        values, read, count = self._sample[name][:200], self._cells.reader(field, name), 0
        for value in values:
            with suppress(InputError):
                count += read(value) is not None and (field == "task_id" or len(value) < 100)
        return count / max(len(values), 1)

    def _agents_share_ids(self) -> bool:
        ids, agents = (self._sample.get(self._column(field) or "", ()) for field in ("id", "agent"))
        is_shared = len(ids) == len(agents) and 1.5 * len(set(ids)) < len(set(zip(ids, agents, strict=True)))
        return is_shared and not self._options.derive_ids  # an earlier import may have stored them as ids

    def _release_misfits(self) -> None:
        """A usual name may hold something else: `model` an object, `result` an answer, `passed` a count."""
        for field, header in list(self._columns.taken.items()):
            values = self._sample[header]
            if field not in (*self._options.columns, "quality") and values and not _are_plain(values):
                self._columns.release(field)
            elif self._has_own_words(field, header):
                self._columns.release(field)
                self.notes.append(f"{shown(header)} has words of its own, so it was not taken as {field}.")
        name = self._columns.taken.get("outcome")
        if name is None or self._options.outcomes or not (values := self._sample[name]):
            return
        if self._share_read("outcome", name) >= 0.5 or names.is_status(name):
            return
        numbers = list(map(number_in, values))
        if None not in numbers and (not _are_binary(values) or names.score_rank(name)):
            if names.score_rank(name) == 0 and all(number and number.is_integer() for number in numbers):
                raise totals_only(f"{shown(name)} is a count", self._source)
            self._columns.release("outcome")
            self.taken["quality"] = name
        elif None in numbers and "outcome" not in self._options.columns and self._scores():
            self._columns.release("outcome")

    def _has_own_words(self, field: str, name: str) -> bool:
        """Never on import, where dropping a column that an earlier one read would give every row a new id."""
        if field not in ("difficulty", "priority") or field in self._options.columns or self._options.derive_ids:
            return False
        return len(self._sample[name]) > 3 and self._share_read(field, name) < 0.8

    def _scores(self) -> list[str]:
        def is_graded(value: str) -> bool:
            return number_in(value) is not None or verdict_in(value) is not None

        found = [name for name in self._free() if names.score_rank(name) is not None]
        found = [name for name in found if sum(map(is_graded, self._sample[name])) > 0.6 * len(self._sample[name])]
        return sorted(found, key=lambda name: (names.score_rank(name), names.is_totals(name), name.count(".")))

    def _find_verdict(self) -> None:
        self._take("outcome", [name for name in self._fitting("outcome") if names.is_status(name)])
        self._take("error", self._named("error"))
        outcome = self._column("outcome")
        if outcome and not any(has_run(outcome, cell, self._options.outcomes) for cell in set(self._sample[outcome])):
            return
        self._has_status = outcome is not None
        self._take("quality", [self._table.hints["quality"]] if "quality" in self._table.hints else self._scores())
        if (score := self.taken.get("quality")) and (others := self._scores()):
            self.notes.append(f"Also graded by {', '.join(map(shown, others[:_LISTED]))}: --scorer NAME takes one.")
        if not (outcome or self._column("quality") or (self._column("error") and self._named_agent())):
            agents = self._sample.get(self._column("agent") or "", ())
            numbers = [name for name in self._free() if None not in map(number_in, self._sample[name])]
            if len(set(agents)) == len(agents) > 1 and len(numbers) > 1:
                raise totals_only("each agent has one row of figures", self._source)
            remedy = "Name it with --column outcome=HEADER, or a score with --scorer HEADER."
            raise self._doubt("there is no column for outcome among", self._free() or self._sample, remedy)
        if score:
            self._check_scale(score)

    def _named_agent(self) -> bool:
        return bool(self._column("agent") or self._named("agent"))

    def _check_scale(self, score: str) -> None:
        numbers = [number for number in map(number_in, self._sample[score][:-1] or self._sample[score]) if number]
        if self._options.scale or not numbers or 0 <= min(numbers) <= max(numbers) <= 1 or "%" in score:
            return
        self._refuse_totals()
        likely = next((scale for top, scale in ((5, "1-5"), (10, "0-10")) if max(numbers) <= top), "0-100")
        raise InputError(
            f"the scores in {shown(score)} run from {min(numbers):g} to {max(numbers):g}, on no stated scale",
            f"Give it, as in --scale {likely}. --scorer names another column, and --column quality= ignores scores.",
            place=self._source.name,
        )

    def _find_agent(self) -> None:
        if self.agent:
            self._columns.release("agent")
            self.taken.pop("agent", None)
        if self.agent or self._column("agent"):
            return
        found = [name for name in self._named("agent") if not any(map(names.is_prose, self._sample[name]))]
        found = found or [name for name in self._free() if all(map(names.is_model, self._sample[name][:200]))]
        found = [name for name in found if not names.is_other_party(name)]
        if len({tuple(self._sample[name]) for name in found}) == 1:
            self.taken["agent"] = found[0]
        elif doubtful := found or list(filter(self._may_name_agents, self._free())):
            remedy = (
                f"Name it, as in --column {shlex.quote('agent=' + shown(doubtful[0])[1:-1])}, or give --agent NAME."
            )
            raise self._doubt("the agent could be in", doubtful, remedy)
        else:
            self.agent = self._source.agent(alone=max(map(len, self._sample.values())) == 1)

    def _may_name_agents(self, name: str) -> bool:
        values, tasks = self._sample[name], self._sample.get(self._column("task_id") or "", ())
        if names.is_other_party(name) or any(number_in(value) is not None or names.is_prose(value) for value in values):
            return False
        if _MAY_NAME_AGENTS.search(name.lower()):
            return len(set(values)) > 1 or len(values) == 1
        is_grouping = 1 < len(set(values)) <= len(values) / 2 and verdict_in(values[0]) is None
        return is_grouping and (not tasks or len(set(tasks)) < len(set(zip(tasks, values, strict=False))))

    def _refuse_totals(self) -> None:
        score = self.taken.get("quality")
        if score is None or _are_binary(self._sample[score]):
            return
        has_prompts = any(map(names.is_prompt, self._sample))
        agents = self._sample.get(self._column("agent") or "", self._sample[score][:1])
        has_tasks = has_prompts or self._column("task_id") or self._named("task_id")
        for name in [score, *(self._scores() if names.score_rank(score) == 3 else ())]:
            if names.is_totals(name) and not has_prompts and not _are_binary(self._sample[name]):
                raise totals_only(f"{shown(name)} is an average", self._source, score)
        if not has_tasks and len(set(agents)) == len(self._sample[score]):
            raise totals_only("each agent has one row", self._source, score)
        if count := next((name for name in self._free() if fold(name) in _COUNTS and not has_prompts), None):
            raise totals_only(f"{shown(count)} counts the tasks of a row", self._source, score)

    def _find_unit(self) -> None:
        duration, end = self._column("duration_s"), self._column("at")
        starts = [name for name in self._fitting("started") if end and not names.could_hold("started", end)]
        if duration is None:
            self._take("started", starts if "duration_s" not in self._options.columns else [])
        elif self._options.duration_unit:
            self.seconds = SECONDS_IN[self._options.duration_unit] / self._cells.number("duration_s", duration)("1")
        elif small := _SMALL_UNIT.search(duration):
            self.seconds = SECONDS_IN["us" if small[1] else "ns"]
        elif fold(duration.rpartition(".")[2]) in _UNITLESS or not is_usual_name(duration):
            self._infer_unit(duration, end, starts)

    def _infer_unit(self, duration: str, end: str | None, starts: list[str]) -> None:
        numbers = [number for number in map(number_in, self._sample[duration]) if number and 0 < number < 1e18]
        if not numbers or self._cells.number("duration_s", duration)("1") != 1:
            return
        spans = self._spans(starts[0], end) if starts and end else []
        gap = log10(median(spans) / median(numbers)) if spans else None
        unit = next((unit for unit, size in SECONDS_IN.items() if gap is not None and abs(gap - log10(size)) < 0.5), "")
        if unit in ("ms", "us", "ns"):
            self.seconds = SECONDS_IN[unit]
            self.notes.append(f"{shown(duration)} is in {unit}, going by {shown(starts[0])} and {shown(end)}.")
        elif unit != "s" and median(numbers) >= (100 if all(map(float.is_integer, numbers)) else 1_000):
            self.notes.append(
                f"{shown(duration)} has no unit, and was read as seconds: --duration-unit ms corrects it."
            )

    def _spans(self, start: str, end: str) -> list[float]:
        read, spans = self._cells.reader("at", end), []
        for pair in zip(self._sample[start][:200], self._sample[end], strict=False):
            with suppress(InputError, TypeError):
                first, last = map(read, pair)
                if isinstance(first, datetime) and isinstance(last, datetime) and last > first:
                    spans.append((last - first).total_seconds())
        return spans

    def _doubt(self, lead: str, candidates: Iterable[str], remedy: str) -> InputError:
        """The values go to the terminal only, and cut short."""
        ordered = sorted(candidates, key=lambda name: any(map(names.is_prose, self._sample[name][:5])))
        listed = [f"{shown(name)} ({shown(''.join(self._sample[name][:1])[:24])})" for name in ordered[:_LISTED]]
        more = f" and {len(ordered) - _LISTED:,} more" if len(ordered) > _LISTED else ""
        kind = ShapeError if "outcome" in lead else InputError
        return kind(f"{lead} {', '.join(listed)}{more}", remedy, place=self._source.name)


def totals_only(why: str, source: Source, score: str | None = None) -> ShapeError:
    insist = f" If each row is one task, give --scorer {shlex.quote(shown(score)[1:-1])}." if score else ""
    remedy = f"Give the file with a result for each task.{insist}"
    return ShapeError(f"the file holds only totals: {why}", remedy, place=source.name)


def _are_plain(values: Sequence[str]) -> bool:
    return any(type(value) is not Structure for value in values)


def _are_binary(values: Sequence[str]) -> bool:
    return all(number_in(value) in (None, 0, 1) for value in values)
