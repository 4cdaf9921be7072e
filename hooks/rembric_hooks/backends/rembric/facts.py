"""The backend's own table, which all our processes share."""

import json
import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rembric_hooks.store.database import Store
from rembric_hooks.store.outbox import Backlog

KEEP_SECONDS = 30 * 86400


@dataclass(frozen=True)
class Facts:
    """JSON values of one kind. A key is a tuple of strings."""

    store: Store
    kind: str

    def get(self, key: tuple[str, ...], *, within: float = math.inf) -> Any:
        """None if it is unknown, or was put longer ago than that."""
        sql = "SELECT value FROM rembric_facts WHERE kind = ? AND key = ? AND at >= ?"
        return json.loads(self.store.value(sql, (self.kind, json.dumps(key), time.time() - within)) or "null")

    def put(self, key: tuple[str, ...], value: Any) -> None:
        row = (self.kind, json.dumps(key), time.time(), json.dumps(value))
        self.store.execute("INSERT OR REPLACE INTO rembric_facts VALUES (?, ?, ?, ?)", row)

    def drop(self, key: tuple[str, ...]) -> None:
        self.store.execute(
            "DELETE FROM rembric_facts WHERE kind = ? AND key = ?", (self.kind, json.dumps(key))
        )

    def all_keys(self) -> list[tuple[str, ...]]:
        rows = self.store.query("SELECT key FROM rembric_facts WHERE kind = ?", (self.kind,))
        return [tuple(json.loads(row[0])) for row in rows]


def forget_sessions(store: Store, sessions: Iterable[tuple[str, str]]) -> None:
    """Erase what is held of these sessions, each a host and an id. The cached briefs may quote them."""
    for session in sessions:
        Facts(store, "session").drop(session)
    store.execute("DELETE FROM rembric_facts WHERE kind = 'brief'")


def unplaced_sessions(store: Store) -> list[Backlog]:
    """Sessions that are not in the outbox, because the server has yet to name their project."""
    sql = """SELECT json_extract(session.value, '$.url'), count(*), 0,
                    sum(length(session.value)), min(session.at), ?
             FROM rembric_facts AS question JOIN rembric_facts AS session USING (key)
             WHERE question.kind = 'question' AND session.kind = 'session'
             AND json_extract(session.value, '$.slug') = '' GROUP BY 1"""
    reason = "the server has not yet said which project their repository is"
    return [Backlog(*row) for row in store.query(sql, (reason,))]


def prune(store: Store) -> None:
    store.execute("DELETE FROM rembric_facts WHERE at < ?", (time.time() - KEEP_SECONDS,))
