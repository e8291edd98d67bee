"""Dropping the start of the log, and keeping in its place the state that it gave."""

from datetime import datetime
from pathlib import Path

from fairmark.engine import attachments, checkpoints, codec, followers, history, integrity, tidying
from fairmark.engine.aside import Aside
from fairmark.engine.engine import Engine
from fairmark.model.events import Entry, FailureInherited, Forgotten, Pruned, Recorded
from fairmark.model.inputs import Cutoff
from fairmark.model.views import Pruning
from fairmark.store.base import Log, Search, Store


def prune(engine: Engine, order: Cutoff, archive: Path | None, *, dry_run: bool) -> Pruning:
    log, before, archived = Aside(engine), order.before, False

    def attempt(started: int) -> Pruning | None:
        nonlocal archived
        first, earlier = checkpoints.first_seq(log), checkpoints.last_cut(log)
        through, outcomes, held_by = _find_cut(log, first, before, engine.look_up(_first_awaited))
        plan = Pruning(before=before, entries=through - first + 1, outcomes=outcomes, held_by=held_by, done=not dry_run)
        if dry_run or not plan.entries:
            return plan

        # Checking them on the way keeps an entry that was tampered with from vanishing into a checkpoint.
        state, chain = checkpoints.start_of(log)
        unwanted = [earlier[1].checkpoint] if earlier else []
        for row, entry in integrity.checked(log, Search(state.seq, through + 1), chain, integrity.vouchers(log)):
            integrity.apply(state, entry)
            chain = row.chain
            if isinstance(entry.event, Forgotten):
                unwanted.append(entry.event.vouchers)
        checkpoint = checkpoints.take(state)
        if archive and not archived:
            engine.back_up(archive)
            archived = True

        def command(now: datetime) -> Pruning | None:
            if history.was_rewritten_after(engine.store, started):
                return None
            attachments.discard(engine.store, unwanted)
            checkpoint.put(engine.store)
            cut = Pruned(
                before=before,
                through=state.seq,
                chain=chain.hex(),
                checkpoint=checkpoint.digest,
                reason=order.reason,
                actor=order.actor,
            )
            engine.machine.run([cut], now)
            engine.save_snapshot()
            tidying.owe(engine.store, engine.state.seq, "shrink")
            return plan

        return engine.write_alone(command)

    pruning = integrity.undisturbed(log, attempt)
    if not dry_run:
        tidying.finish(engine)
    return pruning


def _first_awaited(store: Store) -> dict[int, str]:
    """The next entry of each follower that has one waiting."""
    positions = followers.POSITIONS.all(store).items()
    return {entry.seq: name for name, position in positions for entry in followers.waiting(store, position, 1)}


def _find_cut(log: Log, first: int, before: datetime, awaited: dict[int, str]) -> tuple[int, int, str | None]:
    """The last entry to go, how many outcomes go, and the follower that keeps more from going."""
    # Whatever came before the fleet's time was set back is older than that, though a wrong clock dated it later.
    set_backs = history.entries(log, Search(kinds=["clock_set_back"], notable_only=True))
    surely_old = max((entry.seq for entry in set_backs if entry.at < before), default=0)
    through, outcomes = first - 1, 0
    for entry in map(codec.to_entry, history.scan(log, Search(after=through))):
        if entry.seq > surely_old and _must_stay(entry, before):
            break
        if entry.seq in awaited:
            return through, outcomes, awaited[entry.seq]
        if not entry.event.setup:
            through, outcomes = entry.seq, outcomes + (type(entry.event) is Recorded)
    return through, outcomes, None


def _must_stay(entry: Entry, before: datetime) -> bool:
    """Set-up is no bar: it bears today's date even where an old history was imported after it."""
    match event := entry.event:
        case Recorded():
            return (event.report.at or entry.at) >= before
        case FailureInherited():
            return event.failure.at >= before
    return not event.setup and entry.at >= before
