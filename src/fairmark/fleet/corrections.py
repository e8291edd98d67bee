"""Later words on a recorded outcome."""

from datetime import datetime
from typing import TypedDict, Unpack

from fairmark.core.oversight import standings
from fairmark.core.recording import grading
from fairmark.engine import history
from fairmark.errors import NotFoundError
from fairmark.fleet.base import Base, standing_of
from fairmark.model import inputs
from fairmark.model.parsing import parse
from fairmark.model.terms import Outcome, QaVerdict, Severity
from fairmark.model.views import Standing


class RevisionFields(TypedDict, total=False):
    agent: str | None
    source: str | None
    quality: float | dict[str, float] | None
    qa: QaVerdict | None
    severity: Severity | None
    error_class: str | None
    lesson: str | None
    reason: str | None
    actor: str | None


class Corrections(Base):
    def grade(self, id: str, outcome: Outcome | None = None, **fields: Unpack[RevisionFields]) -> Standing:
        """Give a verdict on a task, named by its outcome's id or its task id: an `outcome`, a `quality`, or both.

        Each `source` may grade a task once, and the same grade again changes nothing. With `agent`, a verdict may come
        before its task is recorded, and then waits for it.
        """
        given, engine = parse(inputs.Revision, {"id": id, "outcome": outcome, **fields}), self._engine

        def command(now: datetime) -> Standing:
            try:
                agent, was, recorded_at = history.find_outcome(engine.store, engine.state, given.id, given.agent)
            except NotFoundError:
                if given.agent is None or engine.store.by_keys([given.id]):
                    raise
                engine.machine.run(grading.hold(engine.state, given.agent, given, now), now)
                return standing_of(given.agent)(engine.state, now)
            grading.check_age(engine.state, given.id, recorded_at, now)
            engine.machine.run(grading.grade(engine.state, agent, was, given, now), now)
            return standings.standing(engine.state, agent, now)

        return engine.write(command)

    def amend(self, id: str, outcome: Outcome, **fields: Unpack[RevisionFields]) -> Standing:
        """Correct an outcome. Its points are put right, and a penalty that rested on it is reconsidered."""
        given, engine = parse(inputs.Revision, {"id": id, "outcome": outcome, **fields}), self._engine

        def command(now: datetime) -> Standing:
            agent, was, _ = history.find_outcome(engine.store, engine.state, given.id, given.agent)
            engine.machine.run(grading.amend(engine.state, agent, was, given, now), now)
            return standings.standing(engine.state, agent, now)

        return engine.write(command)
