"""tau2-bench's simulations."""

from collections.abc import Iterable, Iterator

from fairmark.intake.formats.json_document import Record, text_at
from fairmark.intake.sources import Source
from fairmark.intake.tools.tool import Tool, each, having
from fairmark.intake.values.scores import number_in

_FULL_REWARD = 1 - 1e-6
_ENDINGS = {
    "infrastructure_error": "system_error",
    "user_error": "system_error",  # of the simulated user
    "timeout": "timeout",
    "agent_error": "crashed",
    "context_window_exceeded": "crashed",
}


def _simulations(runs: Iterable[Record], _: Source) -> Iterator[Record]:
    for simulation in each("simulations", runs):
        reward, ending = number_in(text_at(simulation, "reward_info.reward")), text_at(simulation, "termination_reason")
        yield simulation | {
            "a full reward": _ENDINGS.get(ending, None if reward is None else reward >= _FULL_REWARD),
            "termination_reason": None if ending.endswith("_stop") else ending,
            "domain and task_id": "/".join(
                text_at(simulation, path) for path in ("info.environment_info.domain_name", "task_id")
            ),
        }


SIMULATIONS = Tool(
    name="tau2-bench",
    wrote=having("simulations", "info.agent_info"),
    records=_simulations,
    fields={
        "agent": "info.agent_info.llm|info.agent_info.implementation",
        "outcome": "a full reward",
        "quality": "reward_info.reward",
        "error_class": "termination_reason",
        "id": "id",
        "task_id": "domain and task_id",
        "task_type": "info.environment_info.domain_name",
        "at": "end_time",
        "duration_s": "duration",
        "cost_usd": "agent_cost",
    },
)
