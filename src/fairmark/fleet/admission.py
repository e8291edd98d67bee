"""For callers who choose the agent themselves."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from fairmark.core.discipline.retraining import briefs
from fairmark.core.routing import admission, gates, throttle, versions
from fairmark.core.routing import views as admissions
from fairmark.fleet.base import Base, checked_actor
from fairmark.model.discipline_views import Admission
from fairmark.model.events import Admitted
from fairmark.model.inputs import Profile, Report, Task
from fairmark.model.parsing import parse
from fairmark.model.state import Agent, State
from fairmark.model.terms import Difficulty, Priority
from fairmark.watch import Watching


class Admitting(Base, Watching):
    def admit(
        self,
        agent: str,
        *,
        task_type: str | None = None,
        priority: Priority | None = None,
        difficulty: Difficulty | None = None,
        tokens: float = 1,
        task_id: str | None = None,
    ) -> Admission:
        """Ask whether an agent may take a task now, and under what limits. A throttled agent spends `tokens` if it may.

        Only what is given is checked, and `tokens=0` asks without spending. An unknown agent is judged as a newcomer.
        With the `task_id` that `assign` gave this agent, the task is neither weighed nor charged a second time.
        """
        profile = parse(Profile, {"agent": agent})
        stated = {"task_type": task_type, "priority": priority, "difficulty": difficulty}
        task = parse(Task, {**stated, "tokens": tokens, "task_id": task_id})

        def answer(state: State, now: datetime, *, may_write: bool) -> Admission | None:
            asker = state.agents.get(agent) or Agent(name=agent, profile=profile, trust=state.policy.trust.start)
            asker = gates.for_task(state, asker, task.task_type)
            refusal = admission.refusal(state, asker, task, now)
            to_pay = refusal is None and task.tokens and not admission.is_assigned(state, asker, task, now)
            probe = admission.is_probe(state, asker, task, now)
            version = None if refusal else versions.new_version_for(state, asker, task)
            to_write = to_pay and (probe or versions.running(asker) or throttle.rate(state, asker, now) is not None)
            if to_write and not may_write:
                return None
            if to_write:
                admitted = Admitted(agent=agent, tokens=task.tokens, probe=probe, task_id=task.task_id, version=version)
                self._engine.machine.run([admitted], now)
                asker = gates.for_task(state, state.agents[agent], task.task_type)
            brief = briefs.for_prompt(state, asker)
            return admissions.admission_view(state, asker, task, refusal, brief, now, probe=probe, version=version)

        # Most admissions change nothing, and need not wait for the write lock.
        engine = self._engine
        answered = engine.read(lambda state, now: answer(state, now, may_write=False))
        answered = answered or engine.write(lambda now: answer(engine.state, now, may_write=True))
        assert answered
        return answered

    def _check_watch(self, agent: str, fields: Mapping[str, Any]) -> None:
        checked_actor(fields.get("actor"))
        parse(Report, {"agent": agent, "outcome": "finished", **{k: v for k, v in fields.items() if k != "actor"}})
