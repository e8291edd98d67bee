"""What follows the commit of a prune or an erasure. If a kill cuts it short, the next of either finishes it."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal

from fairmark.engine import checkpoints
from fairmark.engine.aside import Aside
from fairmark.engine.engine import Engine
from fairmark.engine.side_records import SideRecords
from fairmark.store.base import Search, Store

_DROPPED_AT_ONCE = 1_000
_PAUSE_SECONDS = 0.003  # in which a writer that waits takes the lock
_OWED = SideRecords("tidying", str)


def owe(store: Store, seq: int, chore: Literal["wipe", "shrink"]) -> None:
    """Within the command that writes entry `seq`: note what is to follow it."""
    _OWED.put(store, str(seq), chore)


def finish(engine: Engine, traces: Mapping[int, Sequence[str]] | None = None) -> None:
    """`traces` is the text that an entry removed, by that entry. Knowing it can spare a wipe most of its work."""
    owed = engine.look_up(_OWED.all)
    if not owed:
        return
    _drop_cut_entries(engine)
    wipes = [(traces or {}).get(int(seq), ()) for seq, chore in owed.items() if chore == "wipe"]
    if wipes:
        engine.store.wipe([text for texts in wipes for text in texts] if all(wipes) else ())
    if "shrink" in owed.values():
        engine.store.shrink()

    def settle(_: object) -> None:
        for seq in owed:
            _OWED.delete(engine.store, seq)

    engine.write(settle)


def _drop_cut_entries(engine: Engine) -> None:
    log = Aside(engine)
    first = checkpoints.first_seq(log)
    [oldest] = log.search(Search(limit=1))
    step = _DROPPED_AT_ONCE if engine.store.durable else first
    for start in range(oldest.seq, first, step):
        engine.look_up(partial(_drop, range(start, min(start + step, first))))
        time.sleep(_PAUSE_SECONDS)


def _drop(seqs: range, store: Store) -> None:
    store.writing(partial(store.drop, seqs))
