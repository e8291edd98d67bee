"""Every number that the rules use. The defaults are the `default` preset; `presets` holds the others."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from fairmark.blame.table import fold
from fairmark.errors import InputError
from fairmark.model.terms import Amount, Concern, Count, Name, Score, Share

Strategy = Literal["lower_bound", "prediction", "optimism", "trust", "round_robin", "affinity"]

Minutes = Annotated[float, Meta(ge=0.1, le=1_000_000, description="minutes, from 0.1 to 1,000,000")]
Hours = Annotated[float, Meta(ge=0.01, le=100_000, description="hours, from 0.01 to 100,000")]
Rate = Annotated[float, Meta(ge=0.001, le=0.999, description="a number from 0.001 to 0.999")]
Many = Annotated[int, Meta(ge=1, le=10**12, description="a whole number, 1 or more")]
Few = Annotated[int, Meta(ge=1, le=200, description="a whole number from 1 to 200")]
FewOrNone = Annotated[int, Meta(ge=0, le=200, description="a whole number from 0 to 200")]
Odds = Annotated[float, Meta(ge=1, le=1000, description="a factor from 1 to 1,000")]
Factor = Annotated[float, Meta(ge=1.1, le=100, description="a factor from 1.1 to 100")]
ErrorSigns = Annotated[
    tuple[Name | Annotated[int, Meta(ge=400, le=599)], ...],
    Meta(max_length=1000, description="a list of up to 1,000 names of errors, or HTTP statuses from 400 to 599"),
]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    def _descending(self, *fields: str) -> None:
        values = [getattr(self, field) for field in fields]
        if values != sorted(values, reverse=True):
            raise InputError(f"{', '.join(fields)} are out of order", "Give each at least the value of the next.")


class Trust(Section, frozen=True, kw_only=True):
    start: Score = 50
    success_p0: Score = 5
    success_p1: Score = 3
    success_p2: Score = 2
    success_p3: Score = 1
    positive_review: Score = 3
    improvement_adopted: Score = 2
    rejected: Score = 5
    deadline_missed: Score = 3
    production_bug: Score = 10
    message_ignored: Score = 2
    negative_feedback: Score = 2
    blocked: Score = 2
    blocked_hours: Hours = 24
    failure_most: Score = 5
    failure_scaled: bool = True  # whether a failure costs less on hard work
    failure_weight: Amount = 0.5
    failure_floor: Score = 1  # where failures alone stop
    ungraded_most: Score = 69  # the most that ungraded work can earn
    prior_success: Rate = 0.9
    prior_tasks: Many = 5
    excellent_from: Score = 90
    very_good_from: Score = 70
    neutral_from: Score = 50
    warning_from: Score = 30

    def __post_init__(self) -> None:
        self._descending("excellent_from", "very_good_from", "neutral_from", "warning_from")


class Reputation(Section, frozen=True, kw_only=True):
    success_weight: Score = 35
    first_pass_weight: Score = 25
    retries_weight: Score = 20
    experience_weight: Score = 20
    experienced_over_tasks: Count = 5
    window_tasks: FewOrNone = 100  # 0 means all
    failure_counts_as_retries: bool = True
    balance_most_gain: Amount = 5
    balance_most_loss: Amount = 20
    qa_pass: Score = 3
    qa_pass_after_retry: Score = 1
    qa_fail_minor: Score = 2.5
    qa_fail_major: Score = 5
    qa_fail_critical: Score = 10
    qa_escalation: Score = 10
    hard_success: Score = 5
    cross_training: Score = 2
    idle_week: Score = 2
    idle_fortnight: Score = 5
    provisional_under_tasks: FewOrNone = 10
    tier_s_from: Score = 90
    tier_a_from: Score = 75
    tier_b_from: Score = 60
    tier_c_from: Score = 40
    tier_s_sampled: Share = 0.1
    ungraded_is_success: bool = False  # whether ungraded work earns reputation

    def __post_init__(self) -> None:
        self._descending("tier_s_from", "tier_a_from", "tier_b_from", "tier_c_from")


class Routing(Section, frozen=True, kw_only=True):
    prediction: Literal["pooled", "weighted"] = "pooled"
    half_life_hours: Hours = 200  # of the counts behind a prediction
    p0: Strategy = "lower_bound"
    p1: Strategy = "prediction"
    p2: Strategy = "optimism"
    p3: Strategy = "optimism"
    p0_trust_over: Score = 0
    p2_trust_over: Score = 0
    optimism: Amount = 1  # how much to pay for learning about a little-tried agent
    longest_waiting_every_tasks: Count = 200  # 0 means never
    probe_every_tasks: Many = 10
    probes: Literal["at_most", "at_least"] = "at_most"
    never_strand: bool = True  # whether the best agent gets a task, supervised, when nobody passes
    admit_probe_minutes: Minutes = 10  # the least gap before a probe through admit
    second_opinions: FewOrNone = 16  # tasks given to others while a conviction waits
    runner_up_every_tasks: Count = 50  # 0 means never
    newcomer_every_tasks: Many = 10  # of those that ask for the cheapest
    fallbacks: FewOrNone = 3  # next choices named
    lease_minutes: Minutes = 60  # how long an assignment with no deadline holds capacity


class Availability(Section, frozen=True, kw_only=True):
    errors_running: FewOrNone = 3  # 0 means that system errors move no traffic
    first_rest_seconds: Many = 10  # this and the next two bound the gap before it is tried again
    longest_rest_minutes: Minutes = 5
    longest_retry_after_minutes: Minutes = 60
    forget_minutes: Minutes = 2  # the half-life of errors on some calls
    refuse: bool = False  # whether admit refuses an unavailable agent


class Detection(Section, frozen=True, kw_only=True):
    method: Literal["evidence", "windows"] = "evidence"
    false_alarm_every_tasks: Many = 250_000  # the sensitivity
    false_warning_every_tasks: Many = 50_000
    least_tasks: Few = 10
    least_peers: Many = 3
    peer_slack: Odds = 2  # how many times its peers' odds of failure an agent is allowed
    repeats_within_tasks: FewOrNone = 20
    stale_after_hours: Hours = 24
    time_limit_s: Amount = 0  # 0 means none
    quality_start: Rate = 0.85
    quality_drop: Rate = 0.15
    cpu_over: Amount = 1.5
    memory_over: Amount = 1.5
    network_over: Amount = 2
    resource_samples: Few = 3
    resource_minutes: Minutes = 15
    allow_for_runs: bool = True  # whether runs of hard tasks raise the bar
    never_right_tasks: Few = 40  # failures, with no success, that convict at work that nobody else does
    concerns: tuple[Concern, ...] = ("slower", "dearer", "drift")  # those that raise an alert
    restrict_for: tuple[Concern, ...] = ()  # those that also restrict
    slower_factor: Factor = 2.5  # this and the next two are the changes that are looked for
    dearer_factor: Factor = 2.5
    drift_odds: Factor = 1.5
    new_normal_hours: Hours = 168  # when a concern is given up
    error_rate: Rate = 0.1  # this and the next six are for method = "windows"
    error_minutes: Minutes = 60
    timeout_rate: Rate = 0.2
    timeout_minutes: Minutes = 30
    quality_minutes: Minutes = 60
    collaboration_rate: Rate = 0.3
    collaboration_minutes: Minutes = 120

    def __post_init__(self) -> None:
        self._descending("false_alarm_every_tasks", "false_warning_every_tasks")


class Verdicts(Section, frozen=True, kw_only=True):
    pass_mark: Share = 0.5  # the lowest score that passes
    order: tuple[Name, ...] = ("reviewer", "human", "user", "grade", "*", "judge", "record")  # "*" is any other
    early_hours: Hours = 24  # how long a verdict waits for its task
    too_old_days: Many = 365  # how late one may come

    def rank(self, source: str) -> tuple[int, str]:
        """The lowest settles a task. Names break ties, so that the order of arrival does not."""
        name = source if source in self.order else "*"
        return self.order.index(name) if name in self.order else len(self.order), source


class Blame(Section, frozen=True, kw_only=True):
    """Additions to the table of blame, which go before it: classes, providers' codes and HTTP statuses."""

    failure: ErrorSigns = ()
    timeout: ErrorSigns = ()
    system_error: ErrorSigns = ()
    cancelled: ErrorSigns = ()

    def __post_init__(self) -> None:
        outcomes: dict[str, str] = {}
        for outcome in self.__struct_fields__:
            for sign in getattr(self, outcome):
                if (other := outcomes.setdefault(fold(str(sign)), outcome)) != outcome:
                    raise InputError(f"{sign!r} is under both {other} and {outcome}", "Keep one of them.")


class Context(Section, frozen=True, kw_only=True):
    detect_outages: bool = True
    outage_others: Many = 3
    wait_minutes: Minutes = 30  # for other agents' work, before a conviction
    outage_quiet_minutes: Minutes = 30
    outage_longest_hours: Hours = 24
    conditions_last_minutes: Minutes = 60
    high_load: Share = 0.8
    high_latency_ms: Amount = 1000
    high_backlog: Count = 1000
    good_record: Share = 0.9
    conclusive_least_level: Annotated[int, Meta(ge=1, le=4, description="a level from 1 to 4")] = 2
    several_triggers: Literal["highest", "mean"] = "highest"  # how their levels combine


class Discipline(Section, frozen=True, kw_only=True):
    highest_automatic_level: Annotated[int, Meta(ge=1, le=6, description="a level from 1 to 6")] = 5
    compute: tuple[Share, Share, Share, Share, Share] = (1, 0.9, 0.8, 0.7, 0.5)  # levels 1 to 5
    lasts_hours: tuple[Hours, Hours, Hours, Hours] = (1, 2, 4, 8)  # levels 1 to 4
    evaluate_minutes: Minutes = 30
    rise_under_improvement: Share = 0.2
    improvement: Share = 0.3
    good_evaluations: Many = 3
    targets: Literal["relative", "absolute"] = "relative"  # relative is to the agent's own past
    lift_needs_approval: bool = False
    fleet_cap: Share = 0.2  # the most of a fleet that the rules put at level 4 or above
    spare_last_agent: bool = True  # whether the last agent for a task type stays below level 4
    check_minutes: Minutes = 5  # this and the rest are for targets = "absolute"
    checks_running: Many = 5
    target_errors: Share = 0.05
    target_timeouts: Share = 0.1
    target_quality: Share = 0.85
    target_collaboration: Share = 0.8


class Throttle(Section, frozen=True, kw_only=True):
    burst: Many = 10
    least_rate_per_hour: Many = 60
    steps: Few = 10
    down_minutes: Minutes = 5
    up_minutes: Minutes = 30
    cpu_floor: Share = 0.1
    memory_floor: Share = 0.2
    network_floor: Share = 0.3
    rate_floor: Rate = 0.1


class Retraining(Section, frozen=True, kw_only=True):
    after_penalties_in_a_day: Many = 3
    suggest_on_quality_drop: Share = 0.2
    suggest_after_timeouts: Few = 5
    diagnosis_minutes: Minutes = 5
    skill_review_minutes: Minutes = 10
    practice_minutes: Minutes = 30
    practice_tasks: Few = 5
    practice_errors: Share = 0.1
    most_interventions: Count = 2
    graduated_minutes: Minutes = 60
    graduated_tasks: Few = 10
    graduated_success: Share = 0.85
    overall_score: Share = 0.85
    failed_courses: Many = 2
    trial_hours: Hours = 4
    trial_errors: Share = 0.05
    trial_early_hours: Hours = 1
    trial_early_streak: Few = 20
    trial_early_success: Share = 0.95
    trial_extensions: Count = 2
    trial_extension_hours: Hours = 2
    after_failed_trial: Literal["retrain", "review"] = "retrain"


class Rollouts(Section, frozen=True, kw_only=True):
    # the loss of success that is tolerated
    margin: Annotated[float, Meta(ge=0.005, le=0.3, description="a share from 0.005 to 0.3")] = 0.05
    shares: tuple[Rate, Rate, Rate] = (0.1, 0.25, 0.5)  # of low-risk work, as the rollout grows
    grow_after_verdicts: tuple[Many, Many] = (15, 40)  # on the new version
    promote_odds: Odds = 20  # this and the next are the evidence for each ending
    roll_back_odds: Odds = 40
    slower_factor: Factor = 2  # this and the next also roll it back
    dearer_factor: Factor = 2
    stall_hours: Hours = 72


class Seat(Section, frozen=True, kw_only=True):
    """A place on the review committee. Without names, a `peer` seat is open to any uninvolved agent."""

    role: Literal["coordinator", "peer", "person"]
    names: tuple[Name, ...] = ()
    must_vote: bool = False


class Appeals(Section, frozen=True, kw_only=True):
    window_minutes: Minutes = 60
    while_in_force: bool = True
    automatic_over: Share = 0.7
    outlier_supports_appeal: bool = False
    review_minutes: Minutes = 60
    suspension_review_hours: Hours = 24
    rapid_rise_levels: Many = 3
    rapid_rise_hours: Hours = 2
    priority_hours: Hours = 2
    seats: tuple[Seat, ...] = ()
    quorum: Many = 1

    def __post_init__(self) -> None:
        if self.quorum > max(1, len(self.seats)):
            raise InputError(f"a quorum of {self.quorum} needs more seats", "Add seats, or lower the quorum.")


class Fairness(Section, frozen=True, kw_only=True):
    least_cases: Many = 5
    least_ratio: Share = 0.8
    needs_significance: bool = True  # whether bias is flagged only if it is significant
    relapse_days: Few = 7
    well_days: Few = 30
    aim_effectiveness: Share = 0.8
    aim_false_positives: Share = 0.1
    aim_appeals_won_from: Share = 0.2
    aim_appeals_won_to: Share = 0.3
    aim_graduation: Share = 0.7
    aim_score: Score = 90
    aim_improved: Share = 0.6
    alert_restricted: Share = 0.2
    alert_penalties_in_a_day: Many = 5
    alert_appealed: Share = 0.5
    alert_graduation: Share = 0.6
    alert_surge: Odds = 3


class Policy(Section, frozen=True, kw_only=True):
    preset: Literal["default", "classic"] = "default"
    trust: Trust = Trust()
    reputation: Reputation = Reputation()
    routing: Routing = Routing()
    availability: Availability = Availability()
    verdicts: Verdicts = Verdicts()
    blame: Blame = Blame()
    detection: Detection = Detection()
    context: Context = Context()
    discipline: Discipline = Discipline()
    throttle: Throttle = Throttle()
    retraining: Retraining = Retraining()
    rollouts: Rollouts = Rollouts()
    appeals: Appeals = Appeals()
    fairness: Fairness = Fairness()
