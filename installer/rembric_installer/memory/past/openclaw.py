"""OpenClaw: one database for each agent, in which events of 1 KB and more are compressed."""

import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path

from rembric_hooks.dialects import dialect_for
from rembric_hooks.dialects.base import changed_files, text_of
from rembric_hooks.events import Json
from rembric_hooks.transcripts.rows import ROW_BYTES, decode_row
from rembric_hooks.transcripts.turns import Kind, Message, object_at, objects_in, seconds_of, texts_in
from rembric_installer.hosts.places import Places
from rembric_installer.memory.past.base import (
    OnDamage,
    PastSession,
    Unreadable,
    each_file,
    select,
    stored_session,
)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SESSIONS = """SELECT session_id AS id, max(events.created_at) AS changed, count(*) AS size,
        (SELECT event_json FROM transcript_events WHERE session_id = events.session_id ORDER BY seq) AS header
    FROM session_windows JOIN transcript_events AS events USING (session_id)
    WHERE session_key NOT LIKE '%:subagent:%' AND session_key NOT LIKE '%:cron:%' GROUP BY session_id"""
EVENTS = "SELECT event_json, event_zstd FROM transcript_events WHERE session_id = ? ORDER BY seq"
HOST_WRITTEN = ("[OpenClaw ", "Pre-compaction memory flush", "Read HEARTBEAT.md")


def sessions(places: Places) -> Iterator[PastSession | Unreadable]:
    return each_file(places.existing(["<home>/agents/*/agent/openclaw-agent.sqlite"]), _sessions)


def _sessions(database: Path) -> Iterator[PastSession]:
    for row in select(database, SESSIONS):
        yield stored_session(database, row, text_of(decode_row(row["header"] or "") or {}, "cwd"), _messages)


def _messages(database: Path, session_id: str, on_damage: OnDamage) -> Iterator[Message]:
    dialect = dialect_for("openclaw")
    for row in select(database, EVENTS, session_id):
        if (event := _decoded(row)) is None:
            on_damage()
            continue
        message, at = object_at(event, "message"), seconds_of(event.get("timestamp"))
        text = "\n".join(texts_in(message.get("content")))
        if event.get("type") == "compaction":
            yield Message(Kind.SUMMARY, text_of(event, "summary"))
        elif message.get("role") == "user":
            origin, typed = object_at(message, "provenance").get("kind"), dialect.typed(text)
            is_users = origin in (None, "external_user") and not typed.startswith(HOST_WRITTEN)
            yield Message(Kind.PROMPT, typed if is_users else "", at)
        elif message.get("role") == "assistant":
            for block in objects_in(message.get("content")):
                if block.get("type") == "toolCall" and text_of(block, "name") in dialect.editing_tools:
                    yield from (
                        Message(Kind.FILE, path, at) for path in changed_files(block.get("arguments"))
                    )
            yield Message(Kind.ANSWER, text, at)


def _decoded(row: sqlite3.Row) -> Json | None:
    try:
        return decode_row(
            row["event_json"] or zstd.ZstdDecompressor().decompress(row["event_zstd"], ROW_BYTES)
        )
    except (zstd.ZstdError, TypeError):
        return None
