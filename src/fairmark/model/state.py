"""Everything that the rules read. It is built from the log alone, and its size follows the fleet, not the history.

Nothing here refers back to its holder, so the busiest structs can do without the collector.
"""

from datetime import datetime
from itertools import takewhile

from msgspec import Struct, field

from fairmark.errors import NotFoundError, shown
from fairmark.model.busy import busy
from fairmark.model.discipline import Alert, Bucket, Course, Penalty, Ramp, Trial
from fairmark.model.evidence import (
    Baseline,
    Channel,
    Doubt,
    Finding,
    Gauge,
    Incident,
    Meter,
    ResourceSample,
    Waiting,
    Watch,
    Wave,
)
from fairmark.model.inheritance import PastWork
from fairmark.model.inputs import Conditions, Profile, Revision
from fairmark.model.policy import Policy
from fairmark.model.rollouts import Rollout
from fairmark.model.terms import NEVER, Mode, Spent, Trigger
from fairmark.model.tokens import Token
from fairmark.model.work import (
    Attempts,
    Circuit,
    Fault,
    Followed,
    Form,
    Lease,
    Mean,
    Pace,
    Priors,
    ScoredOutcome,
    Skill,
    Source,
    Totals,
    Work,
)

Complaint = tuple[tuple[str, ...], str, str]  # the sources that made it, the task type and the version


class Early(Struct):
    until: datetime
    verdicts: list[Revision]


@busy
class Agent(Struct, kw_only=True, gc=False):
    name: str
    profile: Profile
    trust: float
    ordered_trust: float | None = None  # what a person last set, or the most earned since; it holds in every mode
    trust_set_seq: int = 0
    retired: bool = False
    faded_at: datetime | None = None  # while retired: its counts stopped fading then, and catch up if it returns

    totals: Totals = field(default_factory=Totals)
    work: Work = field(default_factory=Work)
    seeds: dict[str, Skill] = {}
    inherited: PastWork | None = None  # shown in its counts; no rule judges by it
    recent: list[ScoredOutcome] = []  # the latest outcomes that count, oldest first
    graded: list[ScoredOutcome] | None = None  # the latest with a verdict; None until it has had ungraded work
    graded_form: Form = field(default_factory=Form)
    complaints: dict[Complaint, int] = {}
    followed: Followed = field(default_factory=Followed)
    providers: list[str] = []  # that it has run on
    recent_task_ids: list[str | None] = []
    form: Form = field(default_factory=Form)
    balance: float = 0
    graded_at: datetime | None = None
    faults: dict[tuple[str, str], Fault] = {}  # by task type and error class
    versions: dict[str, Skill] = {}
    tried: dict[str, Skill] = {}  # what versions did in rollouts, which is in no other figure
    version_since: datetime | None = None
    spending: dict[tuple[Spent, str | None], Mean] = {}  # by task type, and under None for all its work
    circuit: Circuit | None = None  # from its first system error on
    rollouts: list[Rollout] = []  # the latest at the end; only that one can be open
    pace: Pace = field(default_factory=Pace)

    gauges: dict[Channel, Gauge] = {}
    meters: dict[Trigger, Meter] = {}
    concerns: dict[Trigger, tuple[Finding, datetime]] = {}  # each with when it was raised
    look_seq: int = 0  # the last entry after which a monitor may have had something to say
    doubt: Doubt | None = None  # the latest
    waiting: Waiting | None = None
    is_timed: bool = True  # its latest outcome had a real time
    early: dict[str, Early] = {}  # verdicts that wait for their tasks, the oldest first
    resources: list[ResourceSample] = []
    outside_faults: list[datetime] = []
    restarted_at: datetime | None = None
    checked_in_at: datetime | None = None
    asked_at: datetime | None = None
    probed_at: datetime | None = None  # by `admit`; or when its trust was last set
    blocked: dict[str, datetime] = {}

    busy: dict[str, datetime] = {}  # the end of each lease, by task
    last_turn: int = 0
    probe_backoff: int = 0
    owed_probes: int = 0

    penalty_id: str | None = None
    past_penalties: list[str] = []
    course: Course | None = None
    cross_trained_at: datetime | None = None
    trial: Trial | None = None
    favoured_until: datetime | None = None  # amends for an unfair penalty
    ramp: Ramp | None = None
    bucket: Bucket | None = None
    pace_before: float = 0  # tasks an hour, when it was last restricted
    would_refuse: dict[str, int] = {}  # tasks done in shadow mode that enforcement would have stopped, by why


@busy
class State(Struct, kw_only=True, gc=False):
    seq: int = 0
    recorded_seq: int = 0  # of the latest outcome
    clock: datetime = NEVER
    set_back_at: datetime = NEVER  # when the clock last came back from a leap
    set_back_from: datetime = NEVER
    pruned_before: datetime = NEVER
    latest_outcome_at: datetime = NEVER
    mode: Mode = "enforce"
    policy: Policy = Policy()
    policy_version: int = 0
    tokens: dict[str, Token] = {}  # by the hash of the secret

    agents: dict[str, Agent] = {}
    retired: dict[str, datetime] = {}  # since when, the latest at the end
    work: Work = field(default_factory=Work)
    priors: Priors = field(default_factory=Priors)

    leases: dict[str, Lease] = {}
    queue: dict[str, None] = {}  # agents, longest without an assignment first
    restricted: dict[str, None] = {}  # agents that are owed a way back
    has_assigned: bool = False
    assignments: int = 0
    type_sizes: dict[tuple[Spent, str], Mean] = {}  # what a type takes, beside its agents' other work
    circuits: dict[str, Circuit] = {}  # by provider
    troubled: dict[str, None] = {}  # agents that are unavailable, or have lately had system errors
    turns: int = 0  # low-risk assignments so far
    probed_turn: int = 0
    waited_turn: int = 0
    spared_turn: int = 0  # the last that went to a runner-up
    welcomed_turn: int = 0  # and, among all assignments, to a newcomer
    low_risk_turn: int = 0  # likewise, the last that was of low risk or a probe

    sources: dict[str, Source] = {}
    source_places: dict[str, datetime] = {}  # until when each counts towards the limit, unless it is heard again
    complainers: list[str] = []  # sources that have never given a pass
    agreement: dict[tuple[str, str], tuple[int, int]] = {}  # for two sources: tasks that both graded, and agreed on
    crowded: dict[str, None] = {}  # agents that are near the limit of verdicts that wait
    expired_verdicts: int = 0
    tasks: dict[str, Attempts] = {}  # the latest, by task id
    task_variance: float = 0.0  # this and the next: how much of a result is the task's own doing
    task_covariance: float = 0.0
    escalations: Skill = field(default_factory=Skill)
    unindexed_seq: int = 0  # the latest correction that cannot be looked up by its outcome
    hash_names_seq: int = 0  # from this entry on, callers have used names like those that Fairmark gives

    baselines: dict[Channel, dict[str, Baseline]] = {}  # then by group
    watches: dict[Channel, Watch] = {}
    waiting: dict[str, None] = {}  # agents whose conviction waits
    rolling: dict[str, None] = {}  # agents that have had a rollout
    concerned: dict[str, None] = {}  # agents that have a concern
    waves: dict[str, Wave] = {}  # by provider; the whole fleet's is under the empty name
    incidents: dict[str, Incident] = {}  # only ever looked up, through the next two
    ongoing: list[str] = []  # those with no end
    ending: list[tuple[datetime, str]] = []  # the others that stand, each after its end, in order
    conditions: Conditions | None = None
    conditions_at: datetime = NEVER

    penalties: dict[str, Penalty] = {}
    unsettled: dict[str, None] = {}  # among them, all that are open or have an open review
    past_courses: list[Course] = []
    alerts: dict[str, Alert] = {}
    stirred_seq: int = 0
    stirred_at: datetime = NEVER  # the time of the last event that could raise or resolve an alert

    def stir(self) -> None:
        """For `apply`: the entry being applied may raise or resolve an alert."""
        self.stirred_seq, self.stirred_at = self.seq, self.clock

    def agent(self, name: str) -> Agent:
        try:
            return self.agents[name]
        except (KeyError, TypeError):
            raise NotFoundError(
                f"there is no agent {shown(name)}", "The leaderboard lists the agents; register adds one."
            ) from None

    def working(self) -> list[Agent]:
        return [self.agents[name] for name in self.queue]

    def working_since(self, start: datetime) -> list[Agent]:
        """Those that have been in the fleet at some time from `start` on."""
        gone = takewhile(lambda name: self.retired[name] >= start, reversed(self.retired))
        return [self.agents[name] for name in (*self.queue, *gone)]

    def sources_in_use(self, now: datetime) -> set[str]:
        return {source for source, until in self.source_places.items() if until > now}

    def peers_of(self, agent: Agent) -> list[Agent]:
        return [other for other in self.working() if other.profile.group == agent.profile.group and other is not agent]

    def penalty(self, penalty_id: str) -> Penalty:
        try:
            return self.penalties[penalty_id]
        except (KeyError, TypeError):
            raise NotFoundError(
                f"there is no penalty {shown(penalty_id)}", "An agent's standing gives the id of its penalty."
            ) from None

    def penalty_of(self, agent: Agent) -> Penalty | None:
        return self.penalties[agent.penalty_id] if agent.penalty_id else None

    def penalties_in_force(self) -> list[Penalty]:
        """Those of working agents, the oldest first. A retired agent's penalty restricts nothing."""
        penalties = (self.penalties[key] for key in self.unsettled)
        return [p for p in penalties if p.closed_at is None and not self.agents[p.agent].retired]

    def courses_under_way(self) -> list[Course]:
        return [agent.course for agent in self.agents.values() if agent.course and not agent.retired]

    def level_of(self, agent: Agent) -> int:
        return self.penalties[agent.penalty_id].level if agent.penalty_id else 0
