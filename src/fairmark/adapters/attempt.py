"""What the frameworks' adapters share: `watch`, taken in steps, and never a reason for an agent's run to fail."""

import logging
from typing import Any

from fairmark.adapters.bill import Bill
from fairmark.blame.signs import causes
from fairmark.errors import RefusedError, StoreError
from fairmark.model.terms import AGAINST
from fairmark.watch import Grader, Run, Watch, Watching, check_fleet, off_the_loop

# Left on an error: when the run that it was held against began. A caller's run began earlier.
_CHARGED = "_fairmark_charged"

_log = logging.getLogger("fairmark")


class Terms:
    """An adapter's arguments. They are checked at once, so that a mistake shows before any agent runs."""

    def __init__(self, fleet: Watching, agent: str | None, grader: Grader | None, fields: dict[str, Any]) -> None:
        check_fleet(fleet)
        fleet.watch("any" if agent is None else agent, grader=grader, **fields)
        self.fleet, self.agent, self.grader, self.fields = fleet, agent, grader, fields


class Attempt(Watch):
    """One agent's part in one run. It has at most one outcome, and none if it was refused or is left paused."""

    def __init__(self, terms: Terms, name: str, **defaults: Any) -> None:
        super().__init__(terms.fleet, terms.agent or name, terms.grader, defaults | terms.fields)
        self.bill = Bill()
        self.brief: str | None = None
        self._run: Run | None = None

    def begin(self) -> None:
        """Raises `RefusedError` if the agent may not work."""
        try:
            self._run = self._begin()
        except RefusedError:
            raise
        except Exception as fault:
            if isinstance(fault, StoreError) and not getattr(self._fleet, "_fail_open", True):
                raise  # the client's owner asked for exactly this
            _log.error("%r works without admission: %s", self._agent, fault)
            self._run = Run(None, self._fields)
        else:
            self.brief = self._run.admission.brief

    async def begin_async(self) -> None:
        await off_the_loop(self.begin)

    def briefed(self, instructions: str | None) -> str | None:
        return f"{instructions}\n\n{self.brief}" if instructions and self.brief else instructions or self.brief

    def identify(self, outcome_id: str | None) -> None:
        """Record under the id that the run's span would give it, which begins with its trace's."""
        if outcome_id:
            self._fields.setdefault("id", outcome_id)
            self._fields.setdefault("trace_id", outcome_id.partition("-")[0])

    def finish(self, result: Any) -> None:
        """The agent gave its answer, which the grader judges."""
        if run := self._take():
            self._finish(run, result)

    async def finish_async(self, result: Any) -> None:
        if run := self._take():
            await self._finish_async(run, result)

    def end(self, error: BaseException | None = None) -> None:
        """There is no answer to judge: the agent raised, or with no error it handed the work on."""
        if run := self._take():
            self._end(run, error)

    async def end_async(self, error: BaseException | None = None) -> None:
        if run := self._take():
            await off_the_loop(self._end, run, error)

    def _take(self) -> Run | None:
        run, self._run = self._run, None
        return run

    def _blame(self, run: Run, error: BaseException) -> dict[str, Any]:
        """One error is one agent's fault: the caller of a delegate that failed was only cut short by it."""
        found = super()._blame(run, error)
        if any(vars(cause).get(_CHARGED, run.started) > run.started for cause in causes(error)):
            return found | {"outcome": "cancelled", "crashed": False}
        if found["outcome"] in AGAINST:
            vars(error)[_CHARGED] = run.started
        return found

    def _end(self, run: Run, error: BaseException | None) -> None:
        try:
            run.stop()
            run.fields = {"cost_usd": self.bill.total()} | run.fields | self._fields
            super()._end(run, error)
        except Exception as fault:
            _log.error("The outcome of %r was not recorded: %s", self._agent, fault)
