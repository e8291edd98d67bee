"""A table with a column for each agent or each task, as one with a row for each outcome."""

import re
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import partial

from fairmark.errors import InputError
from fairmark.intake import names
from fairmark.intake.headers import TOTALS, fold, is_usual_name
from fairmark.intake.options import Options
from fairmark.intake.table import Row, Sample, Table
from fairmark.intake.values.cells import is_placeholder
from fairmark.intake.values.scores import are_verdicts, number_in

_NAME, _SCORE = "each column's name", "each cell"
# A row's cost or duration is no single agent's.
_SHARED = ("task_id", "task_type", "difficulty", "priority", "at")


def lengthened(table: Table, sample: Sample, options: Options) -> Table | None:
    if {"agent", "outcome", "quality"} & set(options.columns) or options.scorer or options.agent:
        return None
    graded = [name for name, values in sample.items() if name.strip() and are_verdicts(values, options)]
    if "agent" in table.hints:
        return None
    if agent := next((name for name in sample if name not in graded and names.could_hold("agent", name)), None):
        return _by_task(table, sample, agent, graded)
    if any(names.score_rank(name) is not None and names.is_model(name) for name in graded):
        graded = [name for name in graded if names.score_rank(name) is not None]  # and not each model's answer
    columns = [name for name in graded if names.is_model(name)]
    if len(columns) < 2 and any(names.could_hold("outcome", name) for name in sample if name not in graded):
        return None
    if not columns and any(_is_scorer(name) for name in graded):
        return None
    columns += [name for name in graded if name not in columns and _could_be_agent(name)]
    if len(columns) < 2:
        return None
    agents = _without_common_words([name for name in graded if name in columns])
    shared = [name for name in sample if name not in agents and _is_shared(name, options)]
    label = next((name for name in sample if name not in graded), None)
    hints = {"agent": _NAME, "quality": _SCORE}
    if label is not None and label not in shared:
        shared.append(label)
        hints["task_id"] = label
    return replace(
        table,
        rows=partial(_rows, table, agents, shared),
        header=(*shared, _NAME, _SCORE),
        hints={**table.hints, **hints},
        expected_rows=table.expected_rows and table.expected_rows * len(agents),
        notes=[*table.notes, f"{len(agents)} columns are each an agent's. If they are scorers, give --scorer NAME."],
    )


def _by_task(table: Table, sample: Sample, agent: str, graded: list[str]) -> Table | None:
    """A row for each agent and a column for each task. With scores between, the columns would be benchmarks."""
    tasks = [name for name in graded if _could_be_agent(name) and names.score_rank(name) is None]
    is_grid = len(sample) - 1 == len(tasks) > 2 and len(set(sample[agent])) == len(sample[agent])
    if not is_grid or any(number_in(cell) not in (None, 0, 1) for name in tasks for cell in sample[name]):
        return None
    rows = partial(_rows, table, {task: task for task in tasks}, [agent])
    return replace(table, rows=rows, header=(agent, _NAME, _SCORE), hints={"task_id": _NAME, "quality": _SCORE})


def _is_scorer(name: str) -> bool:
    """`alpha_correct` may be an agent's, but `correct`, `exact_match` and `llm_judge` are not."""
    is_plain = names.score_rank(name) in (0, 1, 3) or is_usual_name(name, "outcome")
    return is_plain or names.is_metric(name) or (names.is_other_party(name) and "baseline" not in name.lower())


def _could_be_agent(name: str) -> bool:
    return not (is_usual_name(name) or names.is_metric(name) or names.is_totals(name) or names.is_trait(name))


def _is_shared(name: str, options: Options) -> bool:
    known = any(names.could_hold(field, name) for field in _SHARED)
    return known or names.is_prompt(name) or name in options.columns.values()


def _without_common_words(columns: list[str]) -> dict[str, str]:
    """`alpha_correct` and `beta_correct` are of the agents `alpha` and `beta`."""
    parts = [re.split(r"[_ .|/:]+(?=[A-Za-z]+$)", name, maxsplit=1) for name in columns]
    is_shared = len({part[-1] for part in parts}) == 1 and names.score_rank(parts[0][-1]) is not None
    agents = [part[0] for part in parts] if is_shared else columns
    if len({agent.partition(".")[0] for agent in agents}) == 1 and not names.is_model(agents[0].partition(".")[0]):
        agents = [agent.partition(".")[2] or agent for agent in agents]  # the key that they are all under
    return dict(zip(columns, agents, strict=True))


def _rows(table: Table, agents: dict[str, str], shared: list[str]) -> Generator[Row, None, None]:
    long_header = (*shared, _NAME, _SCORE)
    with closing(table.rows()) as rows:
        for line, header, cells in rows:
            if isinstance(cells, InputError):
                yield line, long_header, cells
            elif tuple(cell.strip() for cell in cells) != header and fold("".join(cells[:1])) not in TOTALS:
                row = dict(zip(header, cells, strict=True))
                for column, agent in agents.items():
                    if not is_placeholder(cell := row.get(column, "")):
                        yield line, long_header, [*(row.get(name, "") for name in shared), agent, cell]
