"""Hermes: one database for each profile, whose messages are as the model's API takes them."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from rembric_hooks.dialects import dialect_for
from rembric_hooks.dialects.base import changed_files, text_of
from rembric_hooks.dialects.hermes import SUMMARY_CLOSING, SUMMARY_OPENING, UNATTENDED_PLATFORMS
from rembric_hooks.events import Json
from rembric_hooks.transcripts.rows import decode_row
from rembric_hooks.transcripts.turns import (
    Kind,
    Message,
    object_at,
    objects_in,
    seconds_of,
    texts_in,
)
from rembric_installer.hosts.places import Places
from rembric_installer.memory.past.base import (
    OnDamage,
    PastSession,
    Unreadable,
    each_file,
    select,
    stored_session,
)

SESSIONS = """SELECT own.id, own.source, coalesce(own.cwd, parent.cwd, '') AS folder,
        max(timestamp) AS changed, count(*) AS size
    FROM sessions AS own JOIN messages ON session_id = own.id
    LEFT JOIN sessions AS parent ON parent.id = own.parent_session_id
    WHERE NOT instr(coalesce(own.model_config, ''), '"_delegate_from"') GROUP BY own.id"""
# A message that is neither active nor compacted was taken back by the user.
MESSAGES = """SELECT role, CAST(coalesce(content, '') AS TEXT) AS content, tool_calls, timestamp FROM messages
    WHERE session_id = ? AND role IN ('user', 'assistant') AND (active OR compacted) ORDER BY id"""
COMPACTIONS = "SELECT timestamp FROM messages WHERE session_id = ? AND instr(content, ?)"
SAME_WRITE = 0.05  # seconds
BLOCKS_PREFIX = "\0json:"
INTERJECTIONS = ("[System: ", "[Your active task list")  # the host's, in the middle of a turn


def sessions(places: Places) -> Iterator[PastSession | Unreadable]:
    return each_file(places.existing(["<home>/state.db"]), _sessions)


def _sessions(database: Path) -> Iterator[PastSession]:
    for row in select(database, SESSIONS):
        if row["source"] not in {"subagent", *UNATTENDED_PLATFORMS}:
            yield stored_session(database, row, str(row["folder"]), _messages)


def _originals(database: Path, session_id: str) -> Iterator[sqlite3.Row]:
    """A compaction writes the messages that it keeps once more, with their old times or with its own."""
    compactions = [seconds_of(row[0]) for row in select(database, COMPACTIONS, session_id, SUMMARY_OPENING)]
    seen: dict[int, set[float]] = {}
    for row in select(database, MESSAGES, session_id):
        at = seconds_of(row["timestamp"])
        earlier = seen.setdefault(hash((row["role"], row["content"], row["tool_calls"])), set())
        if not (at in earlier or (earlier and any(abs(at - each) < SAME_WRITE for each in compactions))):
            yield row
        earlier.add(at)


def _messages(database: Path, session_id: str, on_damage: OnDamage) -> Iterator[Message]:
    dialect = dialect_for("hermes")
    for role, text, calls, stamp in _originals(database, session_id):
        at = seconds_of(stamp)
        if text.startswith(BLOCKS_PREFIX):
            text = "\n".join(texts_in(_listed(text.removeprefix(BLOCKS_PREFIX))))
        if SUMMARY_OPENING in text and (text.startswith("[") or SUMMARY_CLOSING in text):
            yield Message(Kind.SUMMARY, dialect.summary({"compaction_summary": text}))
        elif role == "assistant":
            for function in (object_at(call, "function") for call in _listed(calls)):
                if text_of(function, "name") in dialect.editing_tools:
                    arguments = decode_row(text_of(function, "arguments"))
                    yield from (Message(Kind.FILE, path, at) for path in changed_files(arguments))
            yield Message(Kind.ANSWER, text, at)
        elif not text.startswith(INTERJECTIONS):
            yield Message(Kind.PROMPT, dialect.typed(text), at)


def _listed(column: object) -> list[Json]:
    return objects_in(object_at(decode_row(f'{{"list": {column}}}')).get("list")) if column else []
