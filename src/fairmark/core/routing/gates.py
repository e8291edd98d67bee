"""What an agent's three marks let it do. Outside `enforce` mode, only what people set holds."""

from datetime import datetime

from msgspec.structs import replace

from fairmark.core.routing.levels import DEPRIORITISED, DOWNGRADED, REDUCED, RETRAINING, SUSPENDED, named
from fairmark.core.scoring import reputation, trust
from fairmark.model.discipline import Course
from fairmark.model.state import Agent, State
from fairmark.model.terms import SIMPLE_UP_TO, Priority, Qa, Status

# The routing priority that makes amends for an unfair penalty. It wins close calls, and no more.
_FAVOUR = 1.1


def for_task(state: State, agent: Agent, task_type: str | None) -> Agent:
    """The agent as it stands for such a task: with no penalty, if that restricts only other work. Only for reading."""
    if agent.penalty_id is None:
        return agent
    penalty = state.penalties[agent.penalty_id]
    if penalty.level == SUSPENDED or penalty.restricts(task_type, agent.profile.version):
        return agent
    return replace(agent, penalty_id=None, ramp=None, course=None)


def enforced_level(state: State, agent: Agent, *, as_if: bool = False) -> int:
    """`as_if` asks what `enforce` mode would say, here and below."""
    if agent.penalty_id is None:
        return 0
    penalty = state.penalties[agent.penalty_id]
    return penalty.level if as_if or state.mode == "enforce" else penalty.ordered_level


def enforced_status(state: State, agent: Agent, *, as_if: bool = False) -> Status | None:
    score = _enforced_trust(state, agent, as_if)
    return None if score is None else trust.status_of(score, state.policy.trust)


def compute_share(state: State, level: int) -> float:
    return 1.0 if level == 0 else 0.0 if level == SUSPENDED else state.policy.discipline.compute[level - 1]


def precedence(state: State, agent: Agent) -> float:
    """What an agent's merit is multiplied by. A restricted agent's lower priority is its compute share."""
    if agent.penalty_id:
        return compute_share(state, enforced_level(state, agent))
    return _FAVOUR if agent.favoured_until else 1.0


def enforced_course(state: State, agent: Agent) -> Course | None:
    return agent.course if agent.course and (agent.course.ordered or state.mode == "enforce") else None


def hardest_task(state: State, agent: Agent, *, as_if: bool = False) -> float:
    """The highest difficulty that the agent's level allows. In a course's last stage it rises with each task."""
    if enforced_level(state, agent, as_if=as_if) < DOWNGRADED:
        return 1.0
    if agent.course is None or agent.course.stage != "graduated_tasks":
        return SIMPLE_UP_TO
    if (penalty := state.penalty_of(agent)) and DOWNGRADED <= penalty.ordered_level < RETRAINING:
        return SIMPLE_UP_TO  # graduating would not end this order, so nearing graduation does not ease it
    done = sum(scored.seq > agent.course.stage_seq for scored in agent.recent)
    return min(1.0, SIMPLE_UP_TO + (1 - SIMPLE_UP_TO) * done / state.policy.retraining.graduated_tasks)


def is_restricted(state: State, agent: Agent) -> bool:
    """Held back by a penalty or by trust, whether or not the mode enforces it."""
    return state.level_of(agent) >= REDUCED or agent.trust < state.policy.trust.warning_from


def is_in_good_standing(state: State, agent: Agent) -> bool:
    """A quick test that spares most agents the full one: no mark keeps it from work of any priority below P0."""
    policy = state.policy
    least = agent.trust if agent.ordered_trust is None else min(agent.trust, agent.ordered_trust)
    return not agent.penalty_id and least >= policy.trust.neutral_from and least > policy.routing.p2_trust_over


def does(agent: Agent, task_type: str | None) -> bool:
    types = agent.profile.task_types
    return not types or task_type is None or task_type in types


def exclusion(state: State, agent: Agent, *, as_if: bool = False) -> str | None:
    """Why the agent may take no work at all."""
    if agent.retired:
        return "it is retired"
    if agent.penalty_id and enforced_level(state, agent, as_if=as_if) == SUSPENDED:
        return "it is suspended"
    if _enforced_trust(state, agent, as_if) == 0.0:
        return "its trust is 0"
    return None


def barrier(
    state: State,
    agent: Agent,
    priority: Priority | None,
    difficulty: float | None,
    now: datetime,
    *,
    as_if: bool = False,
) -> str | None:
    """Which mark, if any, keeps the agent from this task."""
    policy = state.policy
    if priority and (score := _enforced_trust(state, agent, as_if)) is not None:
        needed = policy.routing.p0_trust_over if priority == "P0" else policy.routing.p2_trust_over * (priority == "P2")
        if score <= needed or priority not in trust.MAY_TAKE[trust.status_of(score, policy.trust)]:
            return f"its trust of {score:g} is too low for {priority}"
    if difficulty is None:
        return None
    level = enforced_level(state, agent, as_if=as_if)
    if level >= DOWNGRADED and difficulty > hardest_task(state, agent, as_if=as_if):
        return f"at {named(level)} it takes only simple tasks"
    return tier_barrier(state, agent, difficulty, now, as_if=as_if)


def tier_barrier(state: State, agent: Agent, difficulty: float, now: datetime, *, as_if: bool = False) -> str | None:
    if as_if or state.mode == "enforce":
        tier = reputation.tier(agent, state.policy.reputation, now)
        if not reputation.tier_allows(tier, difficulty):
            return f"the task is too hard for tier {tier}"
    return None


def oversight(state: State, agent: Agent, now: datetime, *, sampled: bool = False) -> tuple[bool, Qa]:
    """Whether the agent's work is supervised, and how strictly it is checked."""
    status, level = enforced_status(state, agent), enforced_level(state, agent)
    tier = reputation.tier(agent, state.policy.reputation, now) if state.mode == "enforce" else "B"
    qa = reputation.QA_BY_TIER[tier]
    watched = level >= REDUCED or status == "warning" or status in trust.IN_TROUBLE
    if watched or (agent.trial and state.mode == "enforce") or (sampled and qa == "skipped"):
        qa = reputation.STRICTER[qa]
    practising = (course := enforced_course(state, agent)) is not None and course.stage == "practice"
    return tier == "D" or level >= RETRAINING or status in trust.IN_TROUBLE or practising, qa


def would_refuse(
    state: State, agent: Agent, priority: Priority | None, difficulty: float | None, now: datetime
) -> str | None:
    """In shadow mode: which mark would have kept the agent from this task, had the fleet been enforcing."""
    if state.mode != "shadow":
        return None
    if state.level_of(agent) >= DEPRIORITISED:
        return f"at level {state.level_of(agent)}"
    if exclusion(state, agent, as_if=True) or barrier(state, agent, priority, None, now, as_if=True):
        return f"with too little trust for {priority}" if priority else "with no trust"
    return "on too hard a task" if barrier(state, agent, None, difficulty, now, as_if=True) else None


def _enforced_trust(state: State, agent: Agent, as_if: bool) -> float | None:
    return agent.trust if as_if or state.mode == "enforce" else agent.ordered_trust
