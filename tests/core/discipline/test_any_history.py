"""Random commands, policies and clock jumps, and what must hold after every one of them."""

import random
from contextlib import suppress
from datetime import timedelta

import msgspec
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from fairmark import FairmarkError, Fleet
from fairmark.engine import codec, history
from fairmark.engine.machine import Machine
from fairmark.model.state import State
from fairmark.store.base import Search
from scenario import Clock

NAMES = ["a", "b", "c", "d", "e", "f"]
SECTIONS = {
    "discipline": [
        {},
        {"highest_automatic_level": 1},
        {"highest_automatic_level": 6, "fleet_cap": 0.5},
        {"lift_needs_approval": True, "good_evaluations": 1},
        {"targets": "absolute", "lasts_hours": [3, 2, 1, 0.5], "compute": [0.9, 1, 0, 0.5, 0]},
    ],
    "retraining": [
        {},
        {"practice_tasks": 1, "graduated_tasks": 1, "practice_minutes": 1, "graduated_minutes": 1},
        {"failed_courses": 1, "trial_extensions": 0, "trial_hours": 0.5, "after_failed_trial": "review"},
        {"practice_errors": 0, "graduated_success": 1, "trial_errors": 0},
    ],
    "appeals": [{}, {"automatic_over": 0}, {"seats": [{"role": "person"}, {"role": "peer"}], "quorum": 2}],
    "fairness": [{}, {"least_cases": 1, "alert_penalties_in_a_day": 1}],
    "throttle": [{}, {"steps": 1, "burst": 1}],
}
agents = st.sampled_from(NAMES)
actors = st.sampled_from([None, "on-call", "reviewer-1", "a", "b"])
modes = st.sampled_from(["enforce", "enforce", "enforce", "shadow", "manual"])
policies = st.fixed_dictionaries(
    {"preset": st.sampled_from(["default", "classic"]), **{k: st.sampled_from(v) for k, v in SECTIONS.items()}}
)
MOST_ENTRIES_A_CALL = 5000


class AnyHistory(RuleBasedStateMachine):
    fleet = None

    @initialize(policy=policies, mode=modes, seed=st.integers(0, 1000))
    def open(self, policy, mode, seed):
        self.clock, self.luck = Clock(), random.Random(seed)
        self.replayed = Machine(State(), 0, lambda entry: None)
        self.fleet = Fleet(":memory:", clock=self.clock, seed=seed, policy=policy, mode=mode)
        for index, name in enumerate(NAMES):
            supervisor, rate = "on-call" if name == "c" else None, 30 if name == "d" else None
            self.fleet.register(name, provider="pq"[index % 2], supervisor=supervisor, rate=rate)
        self.fleet.record_many({"agent": name, "outcome": "success", "quality": 0.9} for name in NAMES * 25)

    @property
    def state(self):
        return self.fleet._engine.state

    def attempt(self, call, *arguments, **options):
        """A refused command leaves nothing in the log."""
        self.fleet.tick()
        seq = self.state.seq
        try:
            return call(*arguments, **options)
        except FairmarkError as error:
            assert error.code in ("conflict", "invalid_input", "not_found") and error.remedy
            assert self.state.seq == seq
            return None

    def some_penalty(self):
        found = self.fleet.penalties(past=self.luck.random() < 0.3)
        return self.luck.choice(found).id if found else "penalty-0"

    @rule(
        who=st.lists(agents, min_size=1, max_size=3, unique=True),
        bad=st.sampled_from([0, 0.3, 0.7, 1]),
        how=st.sampled_from(["failure", "failure", "timeout", "rejected", "finished"]),
        tasks=st.sampled_from([3, 15, 40]),
        seconds=st.sampled_from([0, 20, 240]),
    )
    def work(self, who, bad, how, tasks, seconds):
        for _ in range(tasks):
            self.clock.advance(seconds=seconds)
            failed, priority = self.luck.random() < bad, self.luck.choice(["P0"] + ["P2"] * 15)
            fields = {"outcome": how if failed else "success", "quality": 0.2 if failed else 0.9, "priority": priority}
            self.fleet.record_many({"agent": name, "task_type": self.luck.choice("xy"), **fields} for name in who)

    @rule(minutes=st.sampled_from([1, 5, 30, 60, 200, 1500, 60_000]))
    def wait(self, minutes):
        self.clock.advance(minutes=minutes)

    @rule(agent=agents, level=st.integers(1, 6), actor=actors)
    def penalize(self, agent, level, actor):
        self.attempt(self.fleet.penalize, agent, level, reason="Seen on call.", actor=actor)

    @rule(evidence=st.sampled_from([None, "logs", "traces"]))
    def appeal(self, evidence):
        self.attempt(self.fleet.appeal, self.some_penalty(), evidence=evidence)

    @rule(verdict=st.sampled_from(["uphold", "reduce", "overturn", "lift"]), panel=st.lists(actors, max_size=3))
    def decide(self, verdict, panel):
        penalty_id = self.some_penalty()
        for actor in panel:
            if verdict == "lift":
                self.attempt(self.fleet.lift, penalty_id, actor=actor)
            else:
                self.attempt(self.fleet.review, penalty_id, verdict, actor=actor)

    @rule(agent=agents, deed=st.integers(0, 12))
    def anything_else(self, agent, deed):
        fleet, now, pick = self.fleet, self.clock.now, self.luck.choice
        deeds = [
            lambda: fleet.retrain(agent),
            lambda: fleet.cross_train(agent),
            lambda: fleet.give_account(agent, "I guessed."),
            lambda: fleet.supervise(agent, "task", feedback="Read first.", interventions=3, rating=1),
            lambda: fleet.sign_off("c", approve=pick([True, False])),
            lambda: fleet.note(agent, pick(["production_bug", "blocked", "restart", "check_in"])),
            lambda: [fleet.note(agent, "resources", cpu=3) for _ in range(3)],
            lambda: [fleet.note(agent, "collaboration", result="invalid_response") for _ in range(12)],
            lambda: fleet.incident(provider=pick([None, "p"]), start=now - timedelta(hours=pick([1, 9])), end=now),
            lambda: fleet.report_conditions(load=0.9, network_trouble=True),
            lambda: fleet.set_trust(agent, pick([0, 10, 95])),
            lambda: fleet.retire(agent) if self.luck.random() < 0.5 else fleet.register(agent, version=pick("12")),
            lambda: fleet.amend(f"#{self.luck.randrange(self.state.seq)}", pick(["success", "failure"])),
        ]
        self.attempt(deeds[deed])

    @rule(policy=st.none() | policies, mode=modes)
    def configure(self, policy, mode):
        self.fleet.configure(policy=policy, mode=mode)

    @rule(agent=agents)
    def wait_as_told(self, agent):
        for _ in range(12):
            if not (admission := self.fleet.admit(agent)).allowed:
                break
        if "throttled" in admission.reason:
            level = admission.level
            self.clock.advance(seconds=admission.retry_after)
            again = self.fleet.admit(agent)
            assert again.allowed or again.level != level

    @invariant()
    def marks_stay_in_range_and_the_suspended_get_no_work(self):
        for name in NAMES:
            standing, admission = self.fleet.standing(name), self.fleet.admit(name, tokens=0)
            assert 0 <= standing.trust <= 100 and 0 <= standing.reputation <= 100
            assert 0 <= admission.limits.compute <= 1 and admission.level <= standing.level <= 6
            assert (standing.level == 5) <= (self.fleet.progress(name).course is not None)
            if admission.level == 6:
                assert not admission.allowed and self.fleet.assign(among=[name]).agent is None

    @invariant()
    def the_rules_keep_to_the_cap(self):
        """Replays the new entries on a second state, so that each rise is seen as of its own moment."""

        state = self.replayed.state
        entries = [codec.to_entry(row) for row in history.rows(self.fleet._engine.store, Search(after=state.seq))]
        assert len(entries) < MOST_ENTRIES_A_CALL
        for entry in entries:
            event, working = entry.event, [agent for agent in state.agents.values() if not agent.retired]
            if type(event).__name__ == "PenaltyApplied" and event.cause != "ordered":
                was, policy = state.level_of(state.agents[event.agent]), state.policy.discipline
                assert state.mode != "manual" and event.level <= max(was, policy.highest_automatic_level)
                if was < 4 <= event.level:
                    high = sum(state.level_of(agent) >= 4 for agent in working)
                    assert high < max(1, policy.fleet_cap * len(working))
            self.replayed.apply(entry)
        assert state == self.state
        self.replayed = Machine(state, 0, lambda entry: None)
        assert self.replayed.next_due() == self.fleet.tick()

    @invariant()
    def every_view_renders(self):
        fleet, name = self.fleet, self.luck.choice(NAMES)
        views = [fleet.penalties(past=True), fleet.reviews(), fleet.statistics(), fleet.fairness(), fleet.alerts()]
        views += [fleet.courses(), fleet.brief(name), fleet.explain(name), fleet.progress(name), fleet.admit(name)]
        assert msgspec.json.decode(msgspec.json.encode(views))
        assert all(notice.text.endswith(".") for notice in fleet.notices(name, limit=20))

    def teardown(self):
        if self.fleet:
            with self.fleet:
                self.well_agents_get_out()

    def well_agents_get_out(self):
        fleet = self.fleet
        fleet.configure(policy={"preset": fleet.settings().policy.preset}, mode="enforce")
        for _ in range(150):
            held = [p for p in map(fleet.progress, NAMES) if p.status not in ("clear", "retired", "suspended")]
            if not held:
                return
            self.clock.advance(minutes=20)
            fleet.record_many({"agent": p.agent, "outcome": "success", "quality": 1} for p in held * 4)
            with suppress(FairmarkError):
                fleet.sign_off("c", actor="on-call")
        raise AssertionError(held)


TestAnyHistory = AnyHistory.TestCase
# Shrinking a history takes many minutes. A failure prints its steps without it.
TestAnyHistory.settings = settings(
    max_examples=20, stateful_step_count=30, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
