"""Removing text or an agent's name from the log without breaking the chain."""

from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import count

from msgspec.structs import replace

from fairmark.core.roster import erasure, membership
from fairmark.engine import attachments, checkpoints, codec, history, integrity, tidying
from fairmark.engine.aside import Aside
from fairmark.engine.engine import Engine
from fairmark.engine.integrity import Voucher
from fairmark.errors import ConflictError, NotFoundError
from fairmark.model.events import Entry, Event, Forgotten, Redacted, TokenRevoked
from fairmark.model.inputs import ManualAction
from fairmark.model.state import State
from fairmark.model.views import Forgetting
from fairmark.store.base import Log, Row, Search


class _Rewrite:
    """The entries that an edit changes, and the state that the log then gives.

    Both are worked out aside. Only the entries that arrive meanwhile are left for when the write lock is held.
    """

    def __init__(self, log: Log, start: checkpoints.Start, edit: Callable[[Entry], Entry]) -> None:
        self.state, self._chain = start
        self.rows: list[Row] = []
        self.vouchers: dict[int, Voucher] = {}
        self._earlier, self._edit = integrity.vouchers(log), edit
        self._catch_up(log)

    def commit(self, engine: Engine, started: int, events: Callable[[], Iterable[Event]]) -> int | None:
        """Gives the last entry that it wrote, or None if other upkeep came first."""

        def command(now: datetime) -> int | None:
            if history.was_rewritten_after(engine.store, started):
                return None
            self._catch_up(engine.store)
            engine.store.rewrite(self.rows)
            engine.adopt(self.state)
            engine.machine.run(events(), now)
            engine.save_snapshot()  # from which the other nodes go on, rather than from the log's start
            tidying.owe(engine.store, engine.state.seq, "wipe")
            return engine.state.seq

        return engine.write_alone(command)

    def _catch_up(self, log: Log) -> None:
        for row in history.scan(log, Search(after=self.state.seq)):
            if row.seq != self.state.seq + 1:
                raise codec.DamagedError(self.state.seq + 1, "is missing")
            entry = codec.to_entry(row)
            if (edited := self._edit(entry)) is not entry:
                earlier = self._earlier.get(row.seq)
                integrity.check(row, self._chain, earlier)  # rewriting an entry that was tampered with would hide that
                self.rows.append(new := Row(*codec.to_rows([edited], b"")[0])._replace(chain=row.chain))
                chained = earlier.chained if earlier else codec.digest(row.body.encode()).hex()
                self.vouchers[row.seq] = Voucher(chained, codec.digest(new.body.encode()).hex())
            integrity.apply(self.state, edited)
            self._chain = row.chain


def redact(engine: Engine, seq: int, reason: str | None, actor: str | None) -> None:
    log = Aside(engine)

    def attempt(started: int) -> dict[int, list[str]] | None:
        start = checkpoints.start_of(log)
        entry = history.entry_at(log, seq) if seq > start.state.seq else None
        if entry is None:
            raise NotFoundError(f"the log has no entry {seq}", "Search the log for the text to find its number.")
        cleaned, removed = erasure.free_text(entry)
        if not removed:
            remedy = "Only reasons, lessons and notes' text can be redacted."
            raise ConflictError(f"entry {seq} holds no free text", remedy)
        rewrite = _Rewrite(log, start, lambda each: cleaned if each.seq == seq else each)
        chained, new = rewrite.vouchers[seq]
        event = Redacted(seq=seq, chained_digest=chained, new_digest=new, reason=reason, actor=actor)
        written = rewrite.commit(engine, started, lambda: [event])
        return {written: list(map(codec.as_stored, removed))} if written else None

    tidying.finish(engine)
    tidying.finish(engine, integrity.undisturbed(log, attempt))


def forget(engine: Engine, order: ManualAction, *, dry_run: bool) -> Forgetting:
    log = Aside(engine)

    def attempt(started: int) -> Forgetting | None:
        alias, tokens = engine.read(lambda state, _: _alias_and_tokens(state, order.agent))
        erase = erasure.Forgetter(order.agent, alias)
        start, cut = checkpoints.start_of(log), checkpoints.last_cut(log)
        state = erase(start.state)
        checkpoint = checkpoints.take(state) if cut else None
        rewrite = _Rewrite(log, start._replace(state=state), erase)

        def events() -> Iterable[Event]:
            said = erase(ManualAction(agent="", reason=order.reason, actor=order.actor))
            yield from membership.retire(engine.state, ManualAction(agent=alias, actor=said.actor))
            for token in [token for token in engine.state.tokens.values() if token.agent == alias]:
                yield TokenRevoked(token_id=token.token_id, name=token.name, actor=said.actor)
            if cut and checkpoint:
                attachments.discard(engine.store, [cut[1].checkpoint])
                checkpoint.put(engine.store)
                yield replace(cut[1], checkpoint=checkpoint.digest, reason=None, actor=said.actor)
            (vouchers := attachments.pack(list(rewrite.vouchers.items()))).put(engine.store)
            yield Forgotten(agent=alias, vouchers=vouchers.digest, reason=said.reason, actor=said.actor)

        if not dry_run and not rewrite.commit(engine, started, events):
            return None
        return Forgetting(alias=alias, entries=len(rewrite.rows), tokens=tokens, done=not dry_run)

    if not dry_run:
        tidying.finish(engine)
    forgetting = integrity.undisturbed(log, attempt)
    if not dry_run:
        tidying.finish(engine)
    return forgetting


def _alias_and_tokens(state: State, name: str) -> tuple[str, int]:
    state.agent(name)
    alias = next(alias for n in count(state.seq) if (alias := f"forgotten-{n}") not in state.agents)
    return alias, sum(token.agent == name for token in state.tokens.values())
