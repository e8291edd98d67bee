"""Bringing every user of a store to rest before the process forks, so that the child inherits nothing half done."""

import os
import threading
import time
from abc import ABC, abstractmethod
from contextlib import ExitStack
from weakref import WeakSet

from fairmark.errors import StoreError

_PATIENCE_SECONDS = 60
_TURN_SECONDS = 0.1


class ForkSafe(ABC):
    """Whatever it does, it does while holding `_lock`. A fork waits for that lock."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        with _forking:
            _users.add(self)

    def _is_held_by_this_thread(self) -> bool:
        # The lock's own record. A flag kept beside it could be left wrong by Ctrl-C.
        return bool(self._lock._is_owned())  # type: ignore[attr-defined]

    def _before_fork(self) -> None:  # noqa: B027 (most have nothing to do)
        """It is at rest, and stays so until the fork is over."""

    @abstractmethod
    def _in_child(self, *, torn: bool) -> None:
        """`torn` means that the fork came in the middle of its work, which the child must not carry on."""


_forking = threading.RLock()
_users: WeakSet[ForkSafe] = WeakSet()
_at_rest: list[ForkSafe] = []
_pid = os.getpid()


def torn_error(place: str) -> StoreError:
    remedy = "Fork between calls, or start workers with multiprocessing's 'spawn'."
    return StoreError("this process was forked in the middle of a call to the store", remedy, place=place)


def notice() -> None:
    """A server written in C, such as uWSGI, forks without telling Python. Its child prepares late instead."""
    global _pid
    if _pid != os.getpid():
        with _forking:
            for user in _users if _pid != os.getpid() else ():
                user._before_fork()
            _pid = os.getpid()


def _before() -> None:
    """A thread with one of the locks may be waiting for another. So give all back, and start with the one refused."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    busy: ForkSafe | None = None
    while True:
        with ExitStack() as held:

            def take(user: ForkSafe, seconds: float) -> bool:
                if taken := user._lock.acquire(timeout=max(0, seconds)):
                    held.callback(user._lock.release)
                return taken

            first = [busy] if busy and take(busy, deadline - time.monotonic()) else []
            held.enter_context(_forking)
            others = [user for user in _users if not user._is_held_by_this_thread()]
            busy = next((user for user in others if not take(user, _TURN_SECONDS)), None)
            if busy is None or time.monotonic() > deadline:
                _at_rest[:] = first + [user for user in others if user._is_held_by_this_thread() or take(user, 0)]
                for user in _at_rest:
                    user._before_fork()
                held.pop_all()
                return


def _in_parent() -> None:
    while _at_rest:
        _at_rest.pop()._lock.release()
    _forking.release()


def _in_child() -> None:
    global _pid
    _pid, resting = os.getpid(), set(_at_rest)
    for user in _users:
        user._lock = threading.RLock()
        user._in_child(torn=user not in resting)
    _at_rest.clear()
    _forking.release()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
