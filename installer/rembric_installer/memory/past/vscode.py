"""VS Code: the event logs of both runtimes, and the chat panel's own history, which reaches further back."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from rembric_hooks.dialects.base import text_of
from rembric_hooks.events import Json
from rembric_hooks.limits import CONFIG_BYTES, MB
from rembric_hooks.transcripts.rows import decode_row
from rembric_hooks.transcripts.turns import Kind, Message, object_at, objects_in, seconds_of
from rembric_hooks.transcripts.vscode import FORMAT
from rembric_installer.hosts.places import Places
from rembric_installer.memory.past.base import (
    DamageError,
    OnDamage,
    PastSession,
    Unreadable,
    each_file,
    opening_row,
    small_json,
    transcript,
    whole,
)

WORKSPACE = "<user>/workspaceStorage/*"
START, PUSH = 0, 2  # kinds of entry in a chat's log of changes; the others set or delete a value


def sessions(places: Places) -> Iterator[PastSession | Unreadable]:
    yield from each_file(places.existing(["<home>/session-state/*/events.jsonl"]), _harness_session)
    logs = [f"{WORKSPACE}/GitHub.copilot-chat/transcripts/*.jsonl"]
    chats = [f"{WORKSPACE}/chatSessions/*.jsonl", f"{WORKSPACE}/chatSessions/*.json"]
    # The first that holds a session is read: the hooks read the event log too, and so agree on its times.
    paths = {Path(path).stem: path for path in reversed(places.existing([*logs, *chats]))}
    yield from each_file(paths.values(), _local_session)


def _harness_session(path: Path) -> Iterator[PastSession]:
    if about := object_at(opening_row(path, FORMAT, "session.start"), "data"):
        yield transcript(path, path.parent.name, text_of(object_at(about, "context"), "cwd"), FORMAT)


def _local_session(path: Path) -> Iterator[PastSession]:
    is_chat = path.parent.name == "chatSessions"
    storage = path.parents[1 if is_chat else 2]
    address = text_of(small_json(storage / "workspace.json"), "folder")
    if not address.startswith("file:///"):
        raise DamageError("its window had no single folder on this machine")
    session = transcript(path, path.stem, _local_path(unquote(urlsplit(address).path)), FORMAT)
    yield replace(session, read=whole(partial(_chat_messages, path))) if is_chat else session


def _local_path(path: str) -> str:
    return path[1:] if re.match("/[A-Za-z]:", path) else path


def _chat_messages(path: Path, on_damage: OnDamage) -> Iterator[Message]:
    for request in objects_in(_chat(path, on_damage).get("requests")):
        at = seconds_of(request.get("timestamp"))
        if not request.get("confirmation"):  # the text of a button, such as "Continue"
            yield Message(Kind.PROMPT, text_of(object_at(request, "message"), "text"), at)
        words: list[str] = []
        for part in objects_in(request.get("response")):
            kind = part.get("kind")
            if kind is None:
                words.append(text_of(part, "value"))
            elif kind == "inlineReference":
                target = object_at(part, kind)
                words.append(text_of(object_at(target, "uri") or target, "name", "path").rpartition("/")[2])
            elif kind in ("toolInvocationSerialized", "textEditGroup"):
                words = []  # only what follows the last tool is the answer
                if edited := text_of(object_at(part, "uri"), "path"):
                    yield Message(Kind.FILE, _local_path(edited), at)
        # An edit stands in a code block, whose closing fence follows it.
        yield Message(Kind.ANSWER, "".join(words).removeprefix("\n```\n"), at)


def _chat(path: Path, on_damage: OnDamage) -> Json:
    if path.stat().st_size > CONFIG_BYTES:
        raise DamageError(f"it is over {CONFIG_BYTES // MB} MB")
    holder: Json = {}
    with path.open("rb") as file:
        for line in file if path.suffix == ".jsonl" else [b'{"kind":0,"v":%s}' % file.read()]:
            try:
                if line.strip():
                    _apply(holder, decode_row(line) or {})
            except (LookupError, TypeError, AttributeError):
                on_damage()
    return object_at(holder, "chat")


def _apply(holder: Json, change: Json) -> None:
    keys: list[Any] = [] if change["kind"] == START else change["k"]
    *parents, last = ["chat", *keys]
    target: Any = holder
    for key in parents:
        target = target[key]
    if change["kind"] == PUSH:
        items = target[last] = target.get(last) or []
        items[change.get("i", len(items)) :] = change.get("v") or []
    else:
        target[last] = change.get("v")
