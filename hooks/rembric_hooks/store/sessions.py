"""Host sessions, and what the handlers must remember between one event and the next."""

import json
import sqlite3
from dataclasses import dataclass, field

from rembric_hooks.events import Json
from rembric_hooks.store.database import Store

OFF_PROJECT = 0  # marks a session, or a host's process, whose latest event came from where memory is off


@dataclass
class SessionState:
    # The model's context, which a compaction starts afresh.
    briefed: bool = False
    brief_awaited: bool = False  # the backend's part of the brief was not ready
    standing_brief: str = ""
    compacted: bool = False
    compacted_at: float = 0.0
    context_used: bool = True
    shown: list[str] = field(default_factory=list)  # ids of the notes injected
    # The turn in progress.
    turn_id: str = ""
    turn_at: float = 0.0
    prompt: str = ""
    turn_files: list[str] = field(default_factory=list)
    turn_used_tools: bool = False
    answered: bool = False
    # The session as a whole.
    files: list[str] = field(default_factory=list)  # changed lately, newest last
    unsaved_work: int = 0
    nudged_at: float = 0.0
    pending_nudges: list[str] = field(default_factory=list)  # delivered with the next prompt
    forked_at: float = 0.0  # earlier turns in the transcript are another session's
    ignore_before: float = 0.0  # earlier ones were forgotten, or dropped unsent
    off_until: float = 0.0  # the last time that memory was off, as far as this session has noticed


@dataclass
class Session:
    host: str
    id: str
    project_id: int
    folder: str
    host_pid: int
    started_at: float
    seen_at: float
    ended_at: float | None = None
    state: SessionState = field(default_factory=SessionState)
    extras: Json = field(default_factory=dict)  # a backend's or the registry's own state, under its name


def load_session(store: Store, host: str, session_id: str) -> Session | None:
    rows = store.query("SELECT * FROM sessions WHERE host = ? AND id = ?", (host, session_id))
    return _session(rows[0]) if rows else None


def save_session(store: Store, session: Session) -> None:
    row = vars(session) | {"state": json.dumps(vars(session.state)), "extras": json.dumps(session.extras)}
    store.execute(
        """INSERT INTO sessions VALUES (:host, :id, :project_id, :folder, :host_pid,
               :started_at, :seen_at, :ended_at, :state, :extras)
           ON CONFLICT DO UPDATE SET project_id = :project_id, folder = :folder, host_pid = :host_pid,
               seen_at = :seen_at, ended_at = :ended_at, state = :state, extras = :extras""",
        row,
    )


def open_sessions(store: Store, since: float) -> list[Session]:
    """Sessions that have not ended and were heard from since then, the latest first."""
    sql = "SELECT * FROM sessions WHERE ended_at IS NULL AND seen_at >= ? ORDER BY seen_at DESC"
    return [_session(row) for row in store.query(sql, (since,))]


def _session(row: sqlite3.Row) -> Session:
    state = SessionState()
    vars(state).update(json.loads(row["state"]))  # a newer version that shares the store may know more
    return Session(**{**dict(row), "state": state, "extras": json.loads(row["extras"])})
