"""Later words on a recorded outcome."""

from datetime import datetime
from typing import Literal, TypedDict, Unpack

from fairmark.core.oversight import standings
from fairmark.core.recording import outcomes
from fairmark.engine import history
from fairmark.fleet.base import Base
from fairmark.model import inputs
from fairmark.model.parsing import parse
from fairmark.model.terms import Outcome, QaVerdict, Severity
from fairmark.model.views import Standing


class RevisionFields(TypedDict, total=False):
    agent: str | None
    quality: float | dict[str, float] | None
    qa: QaVerdict | None
    severity: Severity | None
    error_class: str | None
    lesson: str | None
    reason: str | None
    actor: str | None


class Corrections(Base):
    def grade(self, id: str, outcome: Outcome, **fields: Unpack[RevisionFields]) -> Standing:
        """Settle a `finished` task, named by its outcome's id or its task id. The same grade again changes nothing."""
        return self._revise(parse(inputs.Revision, {"id": id, "outcome": outcome, **fields}), "grade")

    def amend(self, id: str, outcome: Outcome, **fields: Unpack[RevisionFields]) -> Standing:
        """Correct an outcome. Its points are put right, and a penalty that rested on it is reconsidered."""
        return self._revise(parse(inputs.Revision, {"id": id, "outcome": outcome, **fields}), "amend")

    def _revise(self, revision: inputs.Revision, cause: Literal["grade", "amend"]) -> Standing:
        def command(now: datetime) -> Standing:
            engine = self._engine
            agent, scored = history.find_outcome(engine.store, engine.state, revision.id, revision.agent)
            engine.machine.run(outcomes.revise(engine.state, agent, scored, revision, now, cause=cause), now)
            return standings.standing(engine.state, agent, now)

        return self._engine.write(command)
