"""The client that agents depend on, and so one that outlasts the server.

After a failure, calls leave the server alone for 3 seconds, or as long as `Retry-After` asks up to 30, and then one
call tries it. Each timeout in a row doubles the pause, up to 30 seconds, so a hung server costs few calls a wait. A 429
never stops `admit` from asking.
"""

import logging
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fairmark.batches import one_batch
from fairmark.calls import OverloadedError
from fairmark.client import encoding, offline
from fairmark.client.delivery import Delivery
from fairmark.client.remote import Remote
from fairmark.client.spool import Parcel, Spool
from fairmark.client.suspensions import Suspensions
from fairmark.errors import InputError, StoreError, shown
from fairmark.folders import state_folder

# The calls whose reply gives the level that now holds for an agent, and the field that gives it.
_LEVEL_FIELDS = {"admit": "level"} | dict.fromkeys(
    ["standing", "leaderboard", "register", "penalize"], "enforced_level"
)

_log = logging.getLogger("fairmark")


class Client(Remote):
    """A fleet on a server, with the calls, results and errors of `Fleet`. It is safe across threads.

    While the server is down, `admit` lets agents work and outcomes wait on disk. Their results then have `offline`
    set. Every other call raises `StoreError`, and does so at once.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        timeout: float = 2.0,
        fail_open: bool = True,
        spool: str | os.PathLike[str] | bool = True,
        spool_mb: float = 100,
    ) -> None:
        """This does not wait for the server. Outcomes left in the spool begin to be delivered.

        Args:
            url: The server's address, such as http://localhost:8470.
            token: By default, the variable FAIRMARK_TOKEN.
            timeout: Seconds to wait for a connection, and then for the reply.
            fail_open: False makes `admit` raise when the server is down.
            spool: A folder for this fleet's waiting outcomes and known suspensions. True picks one under the user's
                state folder. False keeps nothing on disk, so `record` raises when the server is down.
            spool_mb: Past this size, `record` raises rather than spools.
        """
        for name, number in (("timeout", timeout), ("spool_mb", spool_mb)):
            if not isinstance(number, int | float) or not 0 < number <= 1e6:
                raise InputError(f"{name} cannot be {shown(number)}", "Give a number above 0, and at most a million.")
        if not isinstance(spool, str | os.PathLike | bool):
            raise InputError(f"spool cannot be {shown(spool)}", "Give a folder, True or False.")
        super().__init__(url, token=token or os.environ.get("FAIRMARK_TOKEN") or None, timeout=timeout)
        folder = state_folder(self._connection.url) if spool is True else Path(spool).absolute() if spool else None
        self._fail_open, self._was_down = fail_open, False
        self._suspensions = Suspensions(folder)
        self._delivery = Delivery(Spool(folder, spool_mb), self._send) if folder else None
        if self._delivery and self._delivery.is_behind():
            self._delivery.deliver_in_background()

    def flush(self) -> None:
        """Deliver the whole spool now. Raises if the server cannot take it, and then the rest stays."""
        self._connection.end_rest()
        while self._delivery and not self._delivery.deliver_some():
            pass

    def spooled(self) -> int:
        """How many outcomes wait on disk, from any process that uses the same spool."""
        return self._delivery.spool.waiting() if self._delivery else 0

    def set_aside(self) -> list[Parcel]:
        """The spooled calls that the server refused, each with its `outcomes`, its time `at` and the `refusal`."""
        return self._delivery.spool.refused() if self._delivery else []

    def discard(self, parcel: Parcel) -> None:
        """Drop a call that was set aside, once you have dealt with it."""
        if self._delivery:
            self._delivery.spool.remove([parcel])

    def close(self) -> None:
        """Stop delivering. What is still spooled waits for the next client."""
        if self._delivery:
            self._delivery.close()
        super().close()

    def _call(self, name: str, arguments: dict[str, Any]) -> Any:
        if name == "admit":
            return self._result(name, self._admit(arguments))
        if name == "record":
            return self._result(name, self._send_or_spool(name, [_with_id(arguments)])[0])
        if name == "record_many":
            outcomes = [_with_id(outcome) for outcome in one_batch(arguments.get("outcomes"))]
            return self._result(name, self._send_or_spool(name, outcomes))
        if name in ("grade", "amend"):
            # Their outcome may still be in the spool.
            while self._delivery and self._delivery.is_behind():
                self._delivery.deliver_some()
        return super()._call(name, arguments)

    def _ask(self, name: str, arguments: Any) -> Any:
        reply = super()._ask(name, arguments)
        if field := _LEVEL_FIELDS.get(name):
            for told in self._each_with(field, reply):
                self._suspensions.learn(told["agent"], told[field] >= offline.SUSPENDED)
        self._was_down = False
        return reply

    def _admit(self, arguments: dict[str, Any]) -> Any:
        self._connection.end_rest(OverloadedError)  # a server that is only busy still says who may work
        try:
            admission = self._ask("admit", arguments)
            if not isinstance(admission, dict):
                raise self._connection.not_fairmark()
            return admission | {"offline": False}
        except StoreError as error:
            if not self._fail_open:
                raise
            self._note_outage(error)
            agent = str(arguments["agent"])
            return offline.admission(agent, suspended=agent in self._suspensions)

    def _send_or_spool(self, name: str, outcomes: list[dict[str, Any]]) -> list[dict[str, Any]]:
        delivery, called_at = self._delivery, datetime.now(UTC)
        if delivery is None:
            return self._send(outcomes, name)
        try:
            # An outcome may not overtake those that wait. A long queue is left to the background.
            if not delivery.is_behind() or (not self._connection.is_resting() and delivery.deliver_some()):
                return self._send(outcomes, name)
        except StoreError as error:
            self._note_outage(error)
        delivery.spool.add(encoding.to_body(outcomes).decode(), called_at)
        delivery.deliver_in_background()
        return [offline.receipt(outcome) for outcome in outcomes]

    def _send(self, outcomes: list[dict[str, Any]], name: str = "record_many") -> list[dict[str, Any]]:
        reply = self._ask(name, outcomes[0] if name == "record" else {"outcomes": outcomes})
        if len(receipts := self._each_with("duplicate", reply)) != len(outcomes):
            raise self._connection.not_fairmark()
        return [receipt | {"offline": False} for receipt in receipts]

    def _each_with(self, field: str, reply: Any) -> list[dict[str, Any]]:
        """Another program on the server's port may answer 200 to anything, and must not be taken at its word."""
        items = reply if isinstance(reply, list) else [reply]
        if not all(isinstance(item, dict) and field in item for item in items):
            raise self._connection.not_fairmark()
        return items

    def _note_outage(self, error: StoreError) -> None:
        if not self._was_down:
            _log.warning("Carrying on without Fairmark: %s", error)
        self._was_down = True


def _with_id(given: object) -> dict[str, Any]:
    """With an id, an outcome whose reply was lost can be sent again."""
    try:
        outcome = {name: value for name, value in encoding.plain(given).items() if value is not None}
    except (TypeError, AttributeError):
        raise InputError(f"an outcome cannot be {shown(given)}", "Give a mapping of its fields.") from None
    return {"id": os.urandom(16).hex(), **outcome}
