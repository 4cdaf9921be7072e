"""From a raw request to events that are safe to keep."""

import json
import os
from dataclasses import dataclass, replace

from rembric_hooks.dialects import dialect_for
from rembric_hooks.dialects.base import Dialect, PayloadError
from rembric_hooks.events import Event, EventName, Json, Request, Turn
from rembric_hooks.folders import Folders
from rembric_hooks.installed import FROM_PLUGIN, is_installed
from rembric_hooks.limits import MB, PAYLOAD_BYTES
from rembric_hooks.privacy import clean_short, valid_text

PROMPT_CHARACTERS = 12_000
ANSWER_CHARACTERS = 20_000
ID_CHARACTERS = 512
PATH_CHARACTERS = 4096
MOST_FILES = 60


@dataclass(frozen=True)
class Intake:
    dialect: Dialect
    name: EventName
    events: list[Event]


def take_in(request: Request, folders: Folders) -> Intake:
    dialect, name = dialect_for(request.host), event_name(request)
    payload = _decoded(request.payload)
    sender = dialect_for(dialect.sender(payload, request))
    borrowed = sender.host != dialect.host or FROM_PLUGIN in request.environ
    if borrowed and is_installed(sender.host, folders):
        return Intake(sender, name, [])
    return Intake(sender, name, [_cleaned(event) for event in sender.parse(name, payload, request)])


def event_name(request: Request) -> EventName:
    try:
        return EventName(request.event)
    except ValueError:
        raise PayloadError(f"no event is named {request.event!r}") from None


def clean_turn(turn: Turn) -> Turn:
    return replace(
        turn,
        prompt=clean_short(turn.prompt, PROMPT_CHARACTERS),
        answer=clean_answer(turn.answer),
        files=_clean_paths(turn.files),
    )


def clean_answer(text: str) -> str:
    return clean_short(text, ANSWER_CHARACTERS)


def _decoded(payload: bytes) -> Json:
    if len(payload) > PAYLOAD_BYTES:
        raise PayloadError(f"the payload is over {PAYLOAD_BYTES // MB} MB")
    try:
        decoded = json.loads(payload.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError) as error:
        raise PayloadError(f"the payload is not JSON: {error}") from None
    if not isinstance(decoded, dict):
        raise PayloadError("the payload is not a JSON object")
    return decoded


def _cleaned(event: Event) -> Event:
    if (
        len(event.session_id) > ID_CHARACTERS
        or max(len(event.folder), len(event.transcript)) > PATH_CHARACTERS
    ):
        raise PayloadError("the payload's session id or one of its paths is too long")
    tool = event.tool and replace(event.tool, changed_files=_clean_paths(event.tool.changed_files))
    return replace(
        event,
        session_id=valid_text(event.session_id),
        folder=valid_text(event.folder),
        transcript=valid_text(event.transcript) if os.path.isabs(event.transcript) else "",
        prompt=clean_short(event.prompt, PROMPT_CHARACTERS),
        answer=clean_answer(event.answer),
        summary=clean_answer(event.summary),
        tool=tool,
    )


def _clean_paths(paths: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(clean_short(path, PATH_CHARACTERS) for path in paths[:MOST_FILES])
