"""Two policies on one history: who would be treated differently."""

from typing import Literal, NamedTuple

from fairmark.audit.replay import Replay
from fairmark.audit.results import Disparity, PolicyComparison, Treatment
from fairmark.core.oversight import standings
from fairmark.core.routing.levels import REDUCED
from fairmark.model.policy import Policy
from fairmark.model.spelling import counted

_ORDER = ("stricter", "milder", "other_marks")


class NamedPolicy(NamedTuple):
    name: str
    policy: Policy


def treatments(replay: Replay) -> dict[str, tuple[int, Treatment]]:
    """Each agent's count of tasks and its treatment. It is all that a comparison needs of a replay."""
    state, found = replay.state, {}
    for name, track in replay.tracks.items():
        standing = standings.standing(state, state.agents[name], state.clock)
        restricted = [stretch for stretch in replay.levels(name) if stretch.value >= REDUCED]
        treatment = Treatment(
            peak_level=replay.peak_level(name),
            restricted_after_tasks=restricted[0].start if restricted else None,
            restricted_tasks=sum(stretch.end - stretch.start for stretch in restricted),
            withdrawn=len({move.penalty_id for move in track.moves} & replay.withdrawn),
            level=standing.level,
            trust=standing.trust,
            status=standing.status,
            tier=standing.tier,
        )
        found[name] = standing.tasks, treatment
    return found


def compare(
    policy: str, treated: dict[str, tuple[int, Treatment]], against: str, others: dict[str, tuple[int, Treatment]]
) -> PolicyComparison:
    differences = [
        Disparity(agent=name, tasks=tasks, verdict=verdict, policy=one, against=others[name][1])
        for name, (tasks, one) in treated.items()
        if (verdict := _verdict(one, others[name][1]))
    ]
    differences.sort(
        key=lambda d: (_ORDER.index(d.verdict), -abs(d.policy.restricted_tasks - d.against.restricted_tasks), d.agent)
    )
    restricted, restricted_against = (
        sum(one.peak_level >= REDUCED for _, one in side.values()) for side in (treated, others)
    )
    stricter, milder, marked = (sum(d.verdict == verdict for d in differences) for verdict in _ORDER)
    summary = (
        f"Of {counted(len(treated), 'agent')}, {policy} would have restricted {restricted:,} and {against} "
        f"{restricted_against:,}. Under {policy}, {stricter or 'none'} would have been penalised more "
        f"and {milder or 'none'} less."
    )
    if marked:
        summary += f" Another {marked:,} would only have ended with a different trust status or tier."
    return PolicyComparison(
        policy=policy,
        against=against,
        summary=summary if differences else f"{policy} and {against} would have treated every agent alike.",
        agents=len(treated),
        restricted=restricted,
        restricted_against=restricted_against,
        differences=tuple(differences),
    )


def _verdict(one: Treatment, other: Treatment) -> Literal["stricter", "milder", "other_marks"] | None:
    if _severity(one) != _severity(other):
        return "stricter" if _severity(one) > _severity(other) else "milder"
    return "other_marks" if (one.status, one.tier) != (other.status, other.tier) else None


def _severity(treatment: Treatment) -> tuple[int, ...]:
    sooner = -(treatment.restricted_after_tasks or 0)
    return treatment.restricted_tasks, treatment.peak_level, sooner, treatment.level, treatment.withdrawn
