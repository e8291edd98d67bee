"""Delivery of a spool.

Couriers need no lock between them. Each sends the oldest parcels first, and the server counts a repeated id once, so
the outcomes are recorded once and in order however many couriers overlap or die half way.
"""

import logging
import os
import threading
from collections.abc import Callable
from typing import Any

from fairmark.client.spool import Parcel, Spool
from fairmark.errors import ConflictError, FairmarkError, InputError, NotFoundError, StoreError

_RETRY_SECONDS = 1
# These are about the outcomes. Any other error is about the server or the token, and the outcomes wait for it to pass.
_REFUSALS = (InputError, ConflictError, NotFoundError)

_log = logging.getLogger("fairmark")


class Delivery:
    def __init__(self, spool: Spool, send: Callable[[list[dict[str, Any]]], object]) -> None:
        self.spool, self._send = spool, send
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._pid, self._lock, self._closed = os.getpid(), threading.Lock(), threading.Event()
        self._thread: threading.Thread | None = None

    def is_behind(self) -> bool:
        """A spool that cannot be read must not hold up outcomes that the server would take."""
        try:
            return not self.spool.is_empty()
        except StoreError as error:
            _log.warning("%s", error)
            return False

    def deliver_some(self) -> bool:
        """Send one load. Returns whether the spool is now empty, and raises if the server cannot take it."""
        if not (load := self.spool.next_load()):
            return True
        self._deliver(load)
        return self.spool.is_empty()

    def deliver_in_background(self) -> None:
        if self._pid != os.getpid():
            self._start_afresh()  # a fork leaves the thread behind, and perhaps its lock held
        with self._lock:
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._keep_trying, name="fairmark-spool", daemon=True)
                self._thread.start()

    def close(self) -> None:
        self._closed.set()
        if (thread := self._thread) and thread.is_alive():
            thread.join()

    def _deliver(self, load: list[Parcel]) -> None:
        try:
            self._send([outcome for parcel in load for outcome in parcel.dated()])
        except _REFUSALS:
            if half := len(load) // 2:
                self._deliver(load[:half])
                self._deliver(load[half:])
            else:
                self._deliver_undated(load[0])
        else:
            self.spool.remove(load)

    def _deliver_undated(self, parcel: Parcel) -> None:
        """The time may be all that is wrong: a first try arrived without it, or this machine's clock is ahead."""
        try:
            self._send(parcel.outcomes)
        except _REFUSALS as refusal:
            self.spool.set_aside(parcel, str(refusal))
            _log.error("A spooled outcome was refused, and is set aside: %s", refusal)
        else:
            self.spool.remove([parcel])

    def _keep_trying(self) -> None:
        pause, reported = _RETRY_SECONDS, ""
        while not self._closed.wait(pause):
            try:
                self.deliver_some()
                with self._lock:  # or an outcome spooled just now could find this thread alive, and be left
                    if self.spool.is_empty():
                        self._thread = None
                        return
                pause = 0
            except FairmarkError as error:
                if error.code != reported:
                    _log.warning("Outcomes wait in the spool: %s", error)
                pause, reported = _RETRY_SECONDS, error.code
