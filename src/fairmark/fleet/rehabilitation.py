"""The way back: courses, supervision, briefs, progress and notices."""

from collections.abc import Callable, Iterator
from datetime import datetime

from fairmark.core.discipline.retraining import briefs, courses, enrolment, progress
from fairmark.core.oversight import notices
from fairmark.core.recording import conduct
from fairmark.engine import codec
from fairmark.errors import NotFoundError, shown
from fairmark.fleet.base import Base, checked_actor
from fairmark.fleet.reads import PageSize
from fairmark.model.discipline_views import Brief, CourseView, Notice, Progress
from fairmark.model.events import Event
from fairmark.model.inputs import Feedback, ManualAction, Note
from fairmark.model.parsing import parse, parse_value
from fairmark.model.state import State
from fairmark.model.terms import Seq, Text
from fairmark.store.base import Search


class Rehabilitation(Base):
    def retrain(self, agent: str, *, reason: str | None = None, actor: str | None = None) -> Progress:
        """Start a course of retraining. It uses real work, and does not raise the agent's level."""
        order = parse(ManualAction, {"agent": agent, "reason": reason, "actor": actor})
        return self._engine.decide(lambda state, _: enrolment.request(state, order, "retraining"), _progress_of(agent))

    def cross_train(self, agent: str, *, reason: str | None = None, actor: str | None = None) -> Progress:
        """Start cross-training: the brief, then supervised practice on the agent's weak task types."""
        order = parse(ManualAction, {"agent": agent, "reason": reason, "actor": actor})
        return self._engine.decide(
            lambda state, _: enrolment.request(state, order, "cross_training"), _progress_of(agent)
        )

    def give_account(self, agent: str, text: str, *, actor: str | None = None) -> Progress:
        """Add the agent's own account of its failures to its course, before practice begins."""
        text, actor = parse_value(Text, "text", text), checked_actor(actor)
        return self._engine.decide(
            lambda state, _: courses.give_account(state, agent, text, actor), _progress_of(agent)
        )

    def check_in(
        self, agent: str, *, task_id: str | None = None, text: str | None = None, actor: str | None = None
    ) -> tuple[str, ...]:
        """The agent reports how it is getting on. Returns its supervisor's corrections for that task, or for all."""
        note = parse(Note, {"agent": agent, "kind": "check_in", "task_id": task_id, "text": text, "actor": actor})

        def corrections(state: State, now: datetime) -> tuple[str, ...]:
            course = state.agents[agent].course
            supervised = course.supervised if course else {}
            return tuple(said for task, seen in supervised.items() if task_id in (None, task) for said in seen.feedback)

        return self._engine.decide(lambda state, now: conduct.note(state, note, now, None), corrections)

    def supervise(
        self,
        agent: str,
        task_id: str,
        *,
        feedback: str | None = None,
        interventions: int = 0,
        rating: float | None = None,
        known_only: bool = False,
        actor: str | None = None,
    ) -> Progress:
        """Record what a supervisor saw of a course's task. Interventions add up, and over 2 fail the task.

        A task under way may not be on the record yet. `known_only` refuses one that is neither assigned nor recorded.
        """
        seen = {"feedback": feedback, "interventions": interventions, "rating": rating, "actor": actor}
        given = parse(Feedback, {"agent": agent, "task_id": task_id, **seen})
        known_only = parse_value(bool, "known_only", known_only)

        def rule(state: State, now: datetime) -> Iterator[Event]:
            if known_only:
                search = Search(agent=state.agent(agent).name, task=given.task_id, limit=1)
                if not self._engine.store.search(search):
                    cause = f"{shown(agent)} has had no task {shown(task_id)}"
                    raise NotFoundError(cause, "Give the id of a task that was assigned to it, or that it reported.")
            return courses.supervise(state, given)

        return self._engine.decide(rule, _progress_of(agent))

    def sign_off(
        self, agent: str, *, approve: bool = True, reason: str | None = None, actor: str | None = None
    ) -> Progress:
        """Approve or refuse the graduation of an agent that has a named supervisor."""
        order = parse(ManualAction, {"agent": agent, "reason": reason, "actor": actor})
        approve = parse_value(bool, "approve", approve)
        return self._engine.decide(lambda state, now: courses.sign_off(state, order, approve, now), _progress_of(agent))

    def courses(self) -> tuple[CourseView, ...]:
        """The courses under way."""
        return self._engine.read(
            lambda state, _: tuple(
                progress.course_view(state, state.agents[c.agent], c) for c in state.courses_under_way()
            )
        )

    def brief(self, agent: str) -> Brief:
        """A few lines for the agent's prompt: its patterns of failure, and lessons from reviewers and peers."""
        return self._engine.read(lambda state, _: briefs.brief(state, state.agent(agent)))

    def progress(self, agent: str) -> Progress:
        """How an agent is getting on against its plan or course, and when it can expect to be free."""
        return self._engine.read(_progress_of(agent))

    def notices(self, agent: str, *, after: int | None = None, limit: int = 100) -> tuple[Notice, ...]:
        """What the agent has been told, the oldest first: its latest notices, or those past the `seq` in `after`."""
        after, limit = parse_value(Seq | None, "after", after), parse_value(PageSize, "limit", limit)

        def query(state: State, now: datetime) -> tuple[Notice, ...]:
            search = Search(
                after or 0, agent=state.agent(agent).name, kinds=notices.KINDS, notable_only=True, limit=limit
            )
            rows = self._engine.store.search(search._replace(newest_first=after is None))
            return tuple(notices.notice(codec.to_entry(row)) for row in sorted(rows))

        return self._engine.read(query)


def _progress_of(agent: str) -> Callable[[State, datetime], Progress]:
    return lambda state, now: progress.progress(state, state.agent(agent), now)
