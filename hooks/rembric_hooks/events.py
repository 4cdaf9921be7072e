"""What a hook receives and answers, in terms that are the same for every host."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from rembric_hooks.client import Message

Json = dict[str, Any]


class EventName(StrEnum):
    SESSION_START = "SessionStart"
    PROMPT = "UserPromptSubmit"
    TOOL = "PostToolUse"
    PRE_COMPACT = "PreCompact"
    POST_COMPACT = "PostCompact"
    STOP = "Stop"
    SESSION_END = "SessionEnd"


@dataclass(frozen=True)
class Request:
    """One run of the hook command, as the client saw it."""

    id: str
    host: str
    event: str
    payload: bytes
    cwd: str
    environ: Mapping[str, str]
    host_pid: int

    @classmethod
    def of(cls, message: "Message") -> Self:
        event_id, host, event, payload, cwd, variables, host_pid = message
        environ = {os.fsdecode(name): os.fsdecode(value) for name, value in variables.items()}
        return cls(event_id, host, event, payload, cwd, environ, host_pid)


@dataclass(frozen=True)
class ToolCall:
    """A finished tool call. Its arguments and result are looked at, and never stored."""

    name: str
    arguments: Any = None
    result: Any = None
    changed_files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Turn:
    """A prompt and the final answer to it.

    A turn seen live has an ``id``, under which it is recorded twice: when the prompt is typed, and with
    its answer. One read from a transcript has none.
    """

    prompt: str
    answer: str = ""
    files: tuple[str, ...] = ()
    at: float = 0.0
    id: str = ""


@dataclass(frozen=True)
class Event:
    """Texts are as the host gave them; the handlers redact."""

    name: EventName
    session_id: str
    folder: str  # where the session works; empty when this event does not say
    source: str = ""  # startup, resume, reload (a resume that drops the brief), clear, compact or fork
    subagent: bool = False
    prompt: str = ""  # empty when the host wrote the text itself
    answer: str = ""
    summary: str = ""
    tool: ToolCall | None = None
    transcript: str = ""


@dataclass(frozen=True)
class Reply:
    context: str = ""  # for the model, once
    standing: str = ""  # for the model, the same on every turn; only where the dialect ``resends_brief``
    notice: str = ""  # for the user
