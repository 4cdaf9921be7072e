"""The export format: a memory as one JSON object on a line."""

import json
from datetime import UTC, datetime
from typing import Any

from rembric_hooks.events import Json
from rembric_hooks.privacy import valid_text
from rembric_hooks.store.records import Kind, Memory, Status

FORMAT = 1
NAME_LENGTH = 4096
TEXTS = ("content", "title", "topic_key")
NAMES = ("id", "project", "kind", "type", "status", "host", "session")
LISTS = ("tags", "files")
# Letter case and underscores do not matter, so Rembric's ``createdAt`` is read too.
FIELDS = {name.replace("_", ""): name for name in ("format", "created_at", *TEXTS, *NAMES, *LISTS)}


def to_record(memory: Memory, project: str) -> Json:
    return {
        "id": memory.id,
        "project": project,
        "kind": memory.kind,
        "type": memory.type,
        "status": memory.status,
        "title": memory.title,
        "content": memory.content,
        "tags": memory.tags,
        "topic_key": memory.topic_key,
        "files": memory.files,
        "host": memory.host,
        "session": memory.session,
        "created_at": datetime.fromtimestamp(memory.created_at, UTC).isoformat().replace("+00:00", "Z"),
    }


def decode(line: str, ignored: set[str]) -> Json:
    """A line's fields, checked; ``ignored`` collects the unknown ones. A fault is a ``ValueError``."""
    try:
        line.encode()
        record = json.loads(line.lstrip("\ufeff"))  # a file joined from several has a mark in each part
    except UnicodeError:
        raise ValueError("this is not UTF-8; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{error.msg} at column {error.pos + 1}; a line holds one JSON object") from None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if not isinstance(record, dict):
        raise ValueError('a line holds one JSON object, such as {"content": "We indent with tabs"}')
    fields = {}
    for key, value in record.items():
        if not (name := FIELDS.get(key.strip().lower().replace("_", ""))):
            ignored.add(key)
        elif value is not None and value != "":
            fields[name] = _checked(name, value)
    if "content" not in fields:
        raise ValueError('"content" is missing or empty')
    return fields


def to_memory(fields: Json, project_id: int) -> Memory:
    kind = fields.get("kind", Kind.SAVED)
    own = {name: value for name, value in fields.items() if name not in ("format", "project")}
    return Memory(**{"type": "project" if kind is Kind.SAVED else kind.value, **own}, project_id=project_id)


def _checked(name: str, value: Any) -> Any:
    if name == "format":
        if str(value) not in (f"{FORMAT}", f"{FORMAT}.0"):
            raise ValueError(f"format {value!r} is from a newer rembric-install; upgrade this one")
        return FORMAT
    if name in LISTS:
        if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
            raise ValueError(f'"{name}" must be a list of strings')
        return tuple(value)
    if name in ("id", "session") and type(value) is int:
        return str(value)
    if name == "created_at":
        return _seconds(value)
    if not isinstance(value, str):
        raise ValueError(f'"{name}" must be a string')
    return value if name in TEXTS else _name(name, valid_text(value).strip())


def _name(name: str, value: str) -> Any:
    if len(value) > NAME_LENGTH:
        raise ValueError(f'"{name}" is over {NAME_LENGTH} characters')
    if name not in ("kind", "status"):
        return value.lower() if name == "type" else value
    choices = Kind if name == "kind" else Status
    if value.lower() not in list(choices):
        raise ValueError(f'"{name}" must be one of {", ".join(choices)}')
    return choices(value.lower())


def _seconds(value: Any) -> float:
    """A date with no zone is in UTC, so that it means the same on every machine."""
    try:
        moment = datetime.fromisoformat(value.strip().upper())
    except (AttributeError, ValueError):
        raise ValueError(f'"created_at" must be like 2026-03-14T09:30:00Z, not {value!r:.40}') from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
