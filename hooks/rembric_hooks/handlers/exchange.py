"""One event being handled: what it concerns, and the reply that builds up."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from rembric_hooks.backends.base import Advice, Backend, Note, Registry, Scope
from rembric_hooks.dialects.base import Dialect
from rembric_hooks.events import Event
from rembric_hooks.frame import frame_advice, frame_notes, room_for, size_of
from rembric_hooks.settings import Settings
from rembric_hooks.store.injections import Injection
from rembric_hooks.store.sessions import SessionState

SERVER = "rembric"
REMEMBERED_NOTES = 200


@dataclass(frozen=True)
class Lookups:
    """What was fetched before the transaction began, because fetching may wait on a network."""

    brief: Sequence[Note] | None = None
    recalled: Sequence[Note] = ()
    advice: Advice = field(default_factory=Advice)


@dataclass
class Exchange:
    id: str
    at: float
    event: Event
    dialect: Dialect
    scope: Scope
    backend: Backend
    registry: Registry
    can_inject: bool
    lookups: Lookups = field(default_factory=Lookups)
    context: list[str] = field(default_factory=list)
    injections: list[Injection] = field(default_factory=list)
    transcript_due: bool = False

    @property
    def state(self) -> SessionState:
        return self.scope.session.state

    @property
    def settings(self) -> Settings:
        return self.backend.services.settings

    @cached_property
    def tools(self) -> dict[str, str]:
        """The backend's tools by role, as this host's model knows them."""
        return {
            role: self.dialect.tool_name(SERVER, tool)
            for role, tool in self.backend.tools(self.scope).items()
        }

    def registry_tool(self, tool: str) -> str:
        return self.dialect.tool_name(self.registry.server, tool)

    def compose(self, sentences: Sequence[str], notes: Sequence[Note], tokens: int, why: str) -> str:
        """Advice and the notes that this context has not seen, within a budget, put on record."""
        room = room_for(tokens)
        kept: list[str] = []
        for sentence in sentences:
            if size_of(frame_advice([*kept, sentence])) <= room:
                kept.append(sentence)
        advice = frame_advice(kept)
        unseen = {note.id or note.text: note for note in notes if note.id not in self.state.shown}
        framed = frame_notes(list(unseen.values()), room - size_of(advice))
        self.state.shown += [note.id for note, _ in framed.lines if note.id and not note.partial]
        del self.state.shown[:-REMEMBERED_NOTES]
        for note, line in framed.lines:
            self._record(note.id, line.removeprefix("- "), note.why or why)
        if advice:
            self._record("", " ".join(filter(None, kept)), why)
        return "\n".join(filter(None, (advice, framed.text)))

    def _record(self, note_id: str, text: str, why: str) -> None:
        session = self.scope.session
        self.injections.append(
            Injection(session.host, session.id, self.at, self.event.name, note_id, text, why)
        )
