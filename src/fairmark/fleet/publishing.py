"""What a message broker needs of a fleet."""

import secrets
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from fairmark.engine.engine import Engine
from fairmark.engine.followers import Follower
from fairmark.engine.penalty_replay import PenaltyReplay
from fairmark.engine.side_records import SideRecords
from fairmark.model.events import Entry
from fairmark.model.state import State

T = TypeVar("T")

FOLLOWER = "broker"

_BROKER = SideRecords("broker", str)


class BrokerOutbox(Follower):
    """What waits to be published. `fleet_id` tells this fleet from every other, whatever their names."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, FOLLOWER)
        self.fleet_id = engine.write(lambda _: self._identify())
        self._replay = PenaltyReplay(engine)
        self._retelling = threading.Lock()  # a caller that ran out of patience may ask again

    def retell(self, entries: Sequence[Entry], tell: Callable[[State, Entry], Iterable[T]]) -> list[T]:
        """What `tell` makes of each entry, given the penalties and the policy as they stood just after it."""
        with self._retelling:
            return [told for state, entry in self._replay.walk(entries) for told in tell(state, entry)]

    def declared_on(self) -> str | None:
        """The broker on which any node last declared the queues."""
        return self._engine.look_up(lambda store: _BROKER.get(store, "declared_on"))

    def note_declared(self, broker: str) -> None:
        self._engine.write(lambda _: _BROKER.put(self._engine.store, "declared_on", broker))

    def _identify(self) -> str:
        if (fleet_id := _BROKER.get(self._engine.store, "fleet_id")) is None:
            _BROKER.put(self._engine.store, "fleet_id", fleet_id := secrets.token_hex(8))
        return fleet_id
