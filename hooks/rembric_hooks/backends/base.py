"""What the handlers ask of a backend and of a registry."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rembric_hooks.events import Json, ToolCall, Turn
from rembric_hooks.folders import Folders
from rembric_hooks.project import Project
from rembric_hooks.settings import Settings
from rembric_hooks.store.database import Store
from rembric_hooks.store.sessions import Session


@dataclass(frozen=True)
class Services:
    """What lasts as long as the settings do."""

    folders: Folders
    settings: Settings
    store: Store


@dataclass(frozen=True)
class Scope:
    """What one event is about. Credentials come from this ``environ``, never from the process's own."""

    session: Session
    project: Project
    environ: Mapping[str, str]


@dataclass(frozen=True)
class Note:
    """One item to inject. The handlers cut it to the budget, frame it, and skip an id already shown."""

    id: str
    text: str
    kind: str = ""  # a word or two that the model sees: "decision", "last session"
    host: str = ""
    at: float = 0.0
    why: str = ""  # for the user, in the record of what was injected
    partial: bool = False  # only its opening, so recall may still offer another passage under this id


class Backend:
    """Keeps nothing and recalls nothing, which is the backend ``none``; the others override.

    One instance serves every session, from several threads. Only ``recall``, ``brief`` with ``wait``, and
    ``tend`` run outside the event's transaction, and only they may touch a network. The others may keep
    state in ``scope.session.extras``. Text that reaches a backend is already redacted. What is read from a
    transcript comes later, in a scope whose ``environ`` holds no credentials.
    """

    def __init__(self, services: Services, manifest: Json) -> None:
        self.services = services
        self.manifest = manifest

    def tools(self, scope: Scope) -> Mapping[str, str]:
        """MCP tool names by role: ``save``, ``search``, ``context``, ``summary``, ``get``; all optional."""
        tools: Mapping[str, str] = self.manifest.get("tools", {})
        return tools

    def brief(self, scope: Scope, *, wait: bool) -> Sequence[Note] | None:
        """What a new context should know, most important first; None if that cannot be had yet.

        After None the handlers ask once more, at the next prompt and with ``wait``. When
        ``scope.session.state.compacted`` is set, what this session had established comes first.
        """
        return ()

    def recall(self, scope: Scope, prompt: str) -> Sequence[Note]:
        """What is relevant to a prompt, best first; usually nothing. Returns within a deadline."""
        return ()

    def session_started(self, scope: Scope) -> None:
        """Called before anything else about a session, and again when it resumes."""

    def record_turn(self, scope: Scope, turn: Turn, *, finished: bool) -> None:
        """Called when the prompt is typed, and again, with the same ``turn.id``, when the turn ends."""

    def snapshot(self, scope: Scope, turns: Sequence[Turn]) -> None:
        """Turns read from the host's own record, most of which were already recorded live."""

    def record_summary(self, scope: Scope, summary: str) -> None:
        """The summary that the model wrote for a compaction."""

    def session_ended(self, scope: Scope) -> None:
        """The session may still start again."""

    def attend(self, environ: Mapping[str, str]) -> None:
        """The variables of the latest hook, which may have run in another process. Precedes each ``tend``."""

    def tend(self) -> float | None:
        """Background work, after replies have gone. Returns the seconds until more is due, if any is."""
        return None

    def close(self) -> None:
        """Close connections and end child processes."""


@dataclass(frozen=True)
class Advice:
    """A registry's answer to one prompt."""

    notes: Sequence[Note] = ()  # framed as data, like a backend's
    nudge: str = ""  # our own words, outside the frame
    state: Json | None = None  # handed back to ``advised``


class Registry:
    """No registry; one that is switched on overrides. The same rules hold as for a backend.

    ``spell`` gives the name by which the host's model knows one of the registry's tools.
    """

    def __init__(self, services: Services, manifest: Json) -> None:
        self.services = services
        self.manifest = manifest
        self.server: str = manifest.get("server", "")  # the name of its MCP server

    def advise(self, scope: Scope, prompt: str, spell: Callable[[str], str]) -> Advice:
        """Runs outside the transaction, so it changes no session state. Returns within a deadline."""
        return Advice()

    def advised(self, scope: Scope, advice: Advice) -> None:
        """Commit what ``advise`` learned."""

    def tool_used(self, scope: Scope, call: ToolCall, is_tool: Callable[[str], bool]) -> None:
        """Any tool call; ``is_tool("query_skills")`` tells whether it is that one of the registry's."""

    def turn_ended(self, scope: Scope, spell: Callable[[str], str]) -> str:
        """Returns a nudge for the next prompt, or nothing."""
        return ""

    def attend(self, environ: Mapping[str, str]) -> None:
        pass

    def tend(self) -> float | None:
        return None

    def close(self) -> None:
        pass
