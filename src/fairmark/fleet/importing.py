"""Taking over a past: a history of outcomes, or another system's totals."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import islice

import msgspec

from fairmark.batches import each_of
from fairmark.core.recording import outcomes
from fairmark.core.roster import inheritance
from fairmark.engine import history
from fairmark.fleet.base import Base, checked_actor
from fairmark.fleet.tracing import without_counted_runs
from fairmark.model.inheritance import PastFailure, PastWork
from fairmark.model.inputs import Report
from fairmark.model.parsing import parse_each
from fairmark.model.views import Imported, Inherited

_IMPORT_CHUNK = 2000


class Importing(Base):
    def import_history(self, reports: Iterable[Report], *, actor: str | None = None) -> Imported:
        """Replay a history, such as `fairmark.intake` reads from files, in one commit.

        Unlike with `record_many`, the fleet's clock follows the reports, so that each is judged as of its own time.
        """
        remaining, actor = each_of("reports", reports), checked_actor(actor)

        def command(now: datetime) -> Imported:
            engine, recorded, duplicates = self._engine, 0, 0
            while given := list(islice(remaining, _IMPORT_CHUNK)):
                chunk = parse_each(Report, given, "report", first=recorded + duplicates + 1)
                outcomes.check(engine.state, chunk, now)
                chunk = without_counted_runs(engine, chunk, actor)
                duplicates += len(given) - len(chunk)
                for report, fingerprint, repeat in history.sort_out_repeats(
                    engine.store, engine.state, chunk, from_files=True
                ):
                    if not repeat:
                        engine.machine.replay(report, until=now, fingerprint=fingerprint, actor=actor)
                    recorded, duplicates = recorded + (not repeat), duplicates + repeat
                engine.flush()
            return Imported(recorded, duplicates)

        return self._engine.write_alone(command)

    def inherit(
        self, *, work: Sequence[PastWork] = (), failures: Sequence[PastFailure] = (), actor: str | None = None
    ) -> Inherited:
        """Take over another system's totals and errors, in one commit. They move no mark, and cause no penalty.

        Totals seed affinity and add to an agent's counts; later ones replace them. Failures enter the error ledger
        alone, and a repeated `id` counts once.
        """
        totals = parse_each(PastWork, [*map(_unbuilt, each_of("work", work, "totals"))], "work")
        errors = parse_each(PastFailure, list(each_of("failures", failures, "failures")), "failure")
        by_id, actor = {failure.id: failure for failure in reversed(errors)}, checked_actor(actor)

        def command(now: datetime) -> Inherited:
            machine, changed = self._engine.machine, 0
            state, ids = machine.state, list(by_id)
            chunks = (ids[start : start + _IMPORT_CHUNK] for start in range(0, len(ids), _IMPORT_CHUNK))
            known = {row.key for chunk in chunks for row in self._engine.store.by_keys(chunk)}
            known |= {failure.id for failure in errors if failure.at < state.pruned_before}
            new = [failure for failure in reversed(by_id.values()) if failure.id not in known]
            for each in totals:
                before = state.agents[each.agent].inherited if each.agent in state.agents else None
                machine.run(inheritance.inherit_work(state, each, actor), now)
                changed += state.agents[each.agent].inherited != before
            machine.run(inheritance.inherit_failures(state, new, actor), now)
            return Inherited(agents=changed, failures=len(new), duplicates=len(errors) - len(new))

        return self._engine.write_alone(command)


def _unbuilt(given: object) -> object:
    """Building a struct checks no types, and parsing does not look inside one that is nested."""
    return msgspec.to_builtins(given) if isinstance(given, PastWork) else given
