"""What can befall a simulated fleet, and how large and busy that fleet is."""

from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct

from fairmark.errors import InputError

MOST_TASKS = 2_000_000  # the log of a simulation is held in memory


class Shape(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`tasks_per_hour` is an agent's mean pace. Rare types, if any, make up most of the work and differ in ease."""

    agents: Annotated[int, Meta(ge=2, le=10_000, description="a whole number from 2 to 10,000")] = 30
    hours: Annotated[float, Meta(ge=1, le=100_000, description="hours, from 1 to 100,000")] = 48
    tasks_per_hour: Annotated[float, Meta(ge=0.01, le=100_000, description="a number from 0.01 to 100,000")] = 30
    rare_types: Annotated[int, Meta(ge=0, le=1000, description="a whole number from 0 to 1,000")] = 0
    busiest_over_idlest: Annotated[float, Meta(ge=1, le=1000, description="a factor from 1 to 1,000")] = 1

    @property
    def tasks(self) -> int:
        """How many to expect."""
        return round(self.agents * self.hours * self.tasks_per_hour)

    def __post_init__(self) -> None:
        if self.tasks > MOST_TASKS:
            raise InputError(
                f"that is about {self.tasks:,} tasks, and a simulation runs at most {MOST_TASKS:,}",
                "Give fewer agents, hours or tasks an hour.",
            )


class Scenario(Struct, frozen=True, kw_only=True):
    """A fault strikes a tenth of the agents, and at least one. Its times are shares of the whole run."""

    story: str
    usual_errors: tuple[float, float] = (0.035, 0.065)  # each agent's own rate is drawn from this range
    faulty_errors: float | None = None
    fault_from: float = 0.5
    fault_until: float = 1.0
    outage: Literal["fleet", "provider"] | None = None
    uneven: bool = False


_HARD = (0.3, 0.4)

SCENARIOS: Mapping[str, Scenario] = {
    "healthy": Scenario(story="Every agent fails about 5% of its tasks, and nothing changes."),
    "hard": Scenario(story="Every agent fails about 35% of its tasks, and nothing changes.", usual_errors=_HARD),
    "outage": Scenario(story="Twice, for 30 minutes, every agent fails 70% of its tasks.", outage="fleet"),
    "provider": Scenario(story="Twice, for 30 minutes, one provider's agents fail 70%.", outage="provider"),
    "uneven": Scenario(story="A sixth of the agents get mostly work that anyone fails 35% of the time.", uneven=True),
    "regress": Scenario(story="Halfway, a tenth of the agents go from 5% failures to 40%.", faulty_errors=0.4),
    "creep": Scenario(story="Halfway, a tenth of the agents go from 5% failures to 20%.", faulty_errors=0.2),
    "hard-regress": Scenario(
        story="Halfway, a tenth of the agents go from 35% failures to 70%.", usual_errors=_HARD, faulty_errors=0.7
    ),
    "lemon": Scenario(story="A tenth of the agents fail 40% from their first task.", faulty_errors=0.4, fault_from=0),
    "recovery": Scenario(
        story="A tenth of the agents fail 40% for a while, and then are well again.",
        faulty_errors=0.4,
        fault_from=0.4,
        fault_until=0.45,
    ),
}
