"""What an agent did besides its tasks."""

from datetime import datetime
from typing import TypedDict, Unpack

from fairmark.core.recording import conduct
from fairmark.engine import history
from fairmark.errors import InputError
from fairmark.fleet.base import Base
from fairmark.fleet.recording import receipt
from fairmark.model import inputs
from fairmark.model.inputs import CollaborationResult, Conduct, Message
from fairmark.model.parsing import parse, parse_value
from fairmark.model.terms import Text
from fairmark.model.views import Receipt


class NoteFields(TypedDict, total=False):
    id: str | None
    task_id: str | None
    text: str | None
    rating: float | None
    result: CollaborationResult | None
    cpu: float | None
    memory: float | None
    network: float | None
    actor: str | None


class Notes(Base):
    def note(self, agent: str, kind: Conduct, **fields: Unpack[NoteFields]) -> Receipt:
        """Record conduct, a collaboration, resource use, a restart, a check-in or a message."""
        note = parse(inputs.Note, {"agent": agent, "kind": kind, **fields})

        def command(now: datetime) -> Receipt:
            engine = self._engine
            name = note.id or f"#{engine.state.seq + 1}"
            [(_, fingerprint, repeat)] = history.sort_out_repeats(engine.store, engine.state, [note])
            if not repeat:
                engine.machine.run(conduct.note(engine.state, note, now, fingerprint), now)
            return receipt(engine.state, agent, name, repeat)

        return self._engine.write(command)

    def speak_up(
        self, agent: str, kind: Message, text: str, *, task_id: str | None = None, actor: str | None = None
    ) -> Receipt:
        """The agent escalates a blocker or suggests an improvement. Both are free, and neither earns it anything."""
        # It takes no `id`: notes share theirs with outcomes, so an agent could use up that of its next failure.
        kind, text = parse_value(Message, "kind", kind), parse_value(Text, "text", text)
        if not text.strip():
            raise InputError("text is empty", "Say what is in the way, or what should change.")
        return self.note(agent, kind, text=text, task_id=task_id, actor=actor)
