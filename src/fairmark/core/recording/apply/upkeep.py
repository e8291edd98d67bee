"""A prune, and the fleet's time coming back after a wrong clock took it ahead."""

from datetime import datetime

from fairmark.model.events import ClockSetBack, Entry, Pruned
from fairmark.model.evidence import Incident
from fairmark.model.state import State
from fairmark.model.tokens import Token
from fairmark.model.walking import Place, with_each


def pruned(state: State, event: Pruned, entry: Entry) -> None:
    state.pruned_before = max(state.pruned_before, event.before)


def set_back(state: State, event: ClockSetBack, entry: Entry) -> None:
    """What is dated within the leap happened just now, and what was due some time after it is due as long from now."""
    now, leap = entry.at, event.was - entry.at

    def moved(at: datetime, place: Place) -> datetime:
        return at if at <= now or is_a_callers(at, place) else max(now, at - leap)

    def is_a_callers(at: datetime, place: Place) -> bool:
        """These were not read off the wrong clock."""
        match place.owners[-1]:
            case Token(created_at=created_at):
                return created_at <= now
            case Incident(detected=False):
                return at < now + leap / 2
        return place.field == "deadline"

    repaired = with_each(state, datetime, moved)
    for field in state.__struct_fields__:
        setattr(state, field, getattr(repaired, field))
    state.ending = sorted((one.end, one.id) for one in state.incidents.values() if one.end and not one.withdrawn)
    state.priors.step += 1
    state.set_back_at, state.set_back_from = now, event.was
