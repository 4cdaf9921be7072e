"""The record of what was injected and why, and of the events applied."""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from rembric_hooks.store.database import Store
from rembric_hooks.store.sessions import OFF_PROJECT

KEPT_INJECTIONS = 2000
KEPT_EVENT_SECONDS = 600


@dataclass(frozen=True)
class Injection:
    host: str
    session_id: str
    at: float
    event: str
    note_id: str  # empty for our own advice
    text: str
    why: str


def record_injections(store: Store, injections: Iterable[Injection]) -> None:
    sql = "INSERT INTO injections VALUES (NULL, :host, :session_id, :at, :event, :note_id, :text, :why)"
    store.execute_many(sql, map(vars, injections))


def recent_injections(store: Store, limit: int = 200) -> list[Injection]:
    sql = "SELECT host, session_id, at, event, note_id, text, why FROM injections ORDER BY id DESC LIMIT ?"
    return [Injection(*row) for row in store.query(sql, (limit,))]


def applied_output(store: Store, event_id: str) -> str | None:
    output: str | None = store.value("SELECT output FROM applied_events WHERE id = ?", (event_id,))
    return output


def mark_applied(store: Store, event_id: str, output: str) -> None:
    store.execute("INSERT INTO applied_events VALUES (?, ?)", (event_id, output))


def mark_seen(store: Store, host: str, event: str, at: float) -> None:
    store.execute("REPLACE INTO events_seen VALUES (?, ?, ?)", (host, event, at))


def events_seen(store: Store, host: str) -> dict[str, float]:
    """When each event last came from a host."""
    return {
        row["event"]: row["at"] for row in store.query("SELECT * FROM events_seen WHERE host = ?", (host,))
    }


def prune(store: Store) -> None:
    oldest = f"{time.time_ns() - KEPT_EVENT_SECONDS * 10**9:016x}"  # an event's id begins with its time
    with store.transaction():
        store.execute(
            "DELETE FROM sessions WHERE project_id = ? AND seen_at < ?", (OFF_PROJECT, time.time() - 86400)
        )
        store.execute("DELETE FROM applied_events WHERE id < ?", (oldest,))
        store.execute(
            "DELETE FROM injections WHERE id <= (SELECT max(id) FROM injections) - ?", (KEPT_INJECTIONS,)
        )


def erase_copies(
    store: Store, *, note_ids: Collection[str] = (), sessions: Collection[tuple[str, str]] = ()
) -> None:
    """Remove the copies that the hooks keep of forgotten memories.

    ``sessions`` are the ``(host, id)`` pairs that those memories came from.
    """
    store.execute_many("DELETE FROM injections WHERE note_id = ?", [(note_id,) for note_id in note_ids])
    # A summary that was since replaced, or a turn since pruned, may have said the same.
    store.execute("DELETE FROM injections WHERE note_id != '' AND note_id NOT IN (SELECT id FROM memories)")
    store.execute_many("DELETE FROM injections WHERE host = ? AND session_id = ?", sessions)
    store.execute("UPDATE applied_events SET output = '' WHERE output != ''")
    store.execute(
        """UPDATE sessions SET state = json_set(state, '$.standing_brief', '', '$.briefed', json('false'),
               '$.shown', json('[]'))
           WHERE json_extract(state, '$.standing_brief') != ''"""
    )
    # The turn in progress keeps its id, so that its answer joins it or, if it was forgotten, is dropped.
    store.execute_many(
        """UPDATE sessions SET state = json_set(state, '$.prompt', '',
               '$.turn_files', json('[]'), '$.files', json('[]'))
           WHERE host = ? AND id = ?""",
        sessions,
    )
