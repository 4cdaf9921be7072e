"""opencode: one database, in which a message's text and tool calls are rows of their own."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from rembric_hooks.dialects import dialect_for
from rembric_hooks.dialects.base import changed_files
from rembric_hooks.transcripts.rows import decode_row
from rembric_hooks.transcripts.turns import Kind, Message, seconds_of
from rembric_installer.hosts.places import Places
from rembric_installer.memory.past.base import (
    OnDamage,
    PastSession,
    Unreadable,
    each_file,
    select,
    stored_session,
)

SESSIONS = """SELECT id, directory, time_updated AS changed,
    (SELECT count(*) FROM part WHERE session_id = session.id) AS size FROM session WHERE parent_id IS NULL"""
# Tool output stays in the database.
PARTS = """SELECT message.id, message.time_created AS at,
        json_extract(message.data, '$.role') AS role, json_type(message.data, '$.summary') AS summary,
        iif(json_extract(part.data, '$.type') = 'text' AND json_extract(part.data, '$.synthetic') IS NOT 1,
            CAST(json_extract(part.data, '$.text') AS TEXT), NULL) AS text,
        json_extract(part.data, '$.tool') AS tool,
        iif(json_extract(part.data, '$.state.status') = 'completed',
            CAST(json_extract(part.data, '$.state.input') AS TEXT), NULL) AS input
    FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id"""


def sessions(places: Places) -> Iterator[PastSession | Unreadable]:
    return each_file(places.existing(["<xdg_data>/opencode/opencode*.db"]), _sessions)


def _sessions(database: Path) -> Iterator[PastSession]:
    for row in select(database, SESSIONS):
        # A slash command is kept as the text that it stands for.
        yield replace(stored_session(database, row, str(row["directory"]), _messages), as_typed=False)


def _messages(database: Path, session_id: str, on_damage: OnDamage) -> Iterator[Message]:
    editing_tools = dialect_for("opencode").editing_tools
    for _, rows in groupby(select(database, PARTS, session_id), key=lambda row: row["id"]):
        parts = list(rows)
        text, at = "\n".join(part["text"] for part in parts if part["text"]), seconds_of(parts[0]["at"])
        for part in parts:
            if part["tool"] in editing_tools and part["input"]:
                yield from (Message(Kind.FILE, path, at) for path in changed_files(decode_row(part["input"])))
        if parts[0]["role"] != "user":
            yield Message(Kind.SUMMARY if parts[0]["summary"] == "true" else Kind.ANSWER, text, at)
        elif text:
            yield Message(Kind.PROMPT, text, at)
