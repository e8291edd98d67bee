"""What an action would change, in words."""

from collections.abc import Iterator

from fairmark.audit import words
from fairmark.fleet.provisos import Rehearsal
from fairmark.model import events
from fairmark.model.spelling import counted, mark, spoken
from fairmark.model.views import Standing

_MOST_AGENTS = 8


def of(rehearsal: Rehearsal) -> list[str]:
    lines = []
    for before, after in rehearsal.standings[:_MOST_AGENTS]:
        facts = [event for event in rehearsal.events if event.agent == before.agent]
        if changes := [*_deeds(facts), *_marks(before, after)]:
            lines.append(f"{before.agent}: {'; '.join(changes)}.")
    if more := rehearsal.standings[_MOST_AGENTS:]:
        lines.append(f"And the records of {counted(len(more), 'more agent')}.")
    return lines or ["No agent's record would change."]


def _deeds(facts: list[events.Event]) -> Iterator[str]:
    for event in facts:
        match event:
            case events.Corrected(cause="amend", changes=[(was, now)]):
                yield f"task {was.task_id or f'#{was.seq}'} from {spoken(was.outcome)} to {spoken(now.outcome)}"
            case events.Corrected() if moved := sum(was.excused != now.excused for was, now in event.changes):
                yield f"{counted(moved, 'failure')} {'counted again' if event.undoes else 'excused'}"
            case events.PenaltyEnded():
                yield f"{event.penalty_id} {event.ending}"
            case events.ReviewOpened(undoes=True):
                yield "its review opened again"
            case events.VoteCast():
                yield "your vote cast"
            case events.RolloutMoved():
                yield f"version {event.version} {spoken(event.state)}"


def _marks(before: Standing, after: Standing) -> Iterator[str]:
    for name, was, now in (
        ("penalty", *(words.level(of.level) if of.level else "none" for of in (before, after))),
        ("trust", mark(before.trust), mark(after.trust)),
        ("reputation", mark(before.reputation), mark(after.reputation)),
    ):
        if was != now:
            yield f"{name} from {was} to {now}"
