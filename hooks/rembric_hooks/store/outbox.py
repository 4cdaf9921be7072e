"""What waits to be sent to a server. Items survive crashes, and go out in order within their stream."""

import json
import time
from dataclasses import dataclass

from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.limits import MB, OUTBOX_BYTES
from rembric_hooks.store.database import Store

ROW_BYTES = 200


class OutboxFullError(RembricError):
    pass


@dataclass(frozen=True)
class Item:
    destination: str  # the server's URL; the item is never sent to another
    stream: str  # usually a session
    kind: str
    body: Json
    project: str  # its key and folder, by which switching the project off finds the item
    folder: str


@dataclass(frozen=True)
class Backlog:
    destination: str
    waiting: int
    refused: int
    bytes: int
    oldest_at: float | None  # of those waiting
    reason: str  # why they wait, if a try has failed


@dataclass(frozen=True)
class Refusal:
    destination: str
    stream: str
    kind: str
    queued_at: float
    reason: str


def enqueue(store: Store, item: Item, *, replace: bool = False) -> None:
    """With ``replace``, unsent items of the same stream and kind are out of date, and are dropped."""
    body = json.dumps(item.body)
    row = vars(item) | {"body": body, "size": len(body) + ROW_BYTES, "now": time.time()}
    with store.transaction():
        if replace:
            store.execute(
                """DELETE FROM outbox INDEXED BY outbox_by_stream
                   WHERE stream = :stream AND kind = :kind AND destination = :destination
                   AND project = :project AND refusal = ''""",
                row,
            )
        if store.value("SELECT bytes FROM outbox_size") + row["size"] > OUTBOX_BYTES:
            raise OutboxFullError(
                f"the outbox is at its limit of {OUTBOX_BYTES // MB} MB, so new sessions are not kept; "
                "run rembric-memory flush to see why it is not being sent"
            )
        store.execute(
            """INSERT INTO outbox (destination, stream, kind, project, folder, queued_at, size, body)
               VALUES (:destination, :stream, :kind, :project, :folder, :now, :size, :body)""",
            row,
        )


def has_waiting(store: Store, destination: str) -> bool:
    return bool(
        store.value("SELECT 1 FROM outbox WHERE destination = ? AND refusal = '' LIMIT 1", (destination,))
    )


def backlogs(store: Store) -> list[Backlog]:
    sql = """SELECT destination, sum(refusal = ''), sum(refusal != ''), sum(size),
                    min(queued_at) FILTER (WHERE refusal = ''),
                    coalesce((SELECT reason FROM outbox_holds AS holds
                              WHERE holds.destination = outbox.destination ORDER BY subject), '')
             FROM outbox GROUP BY destination"""
    return [Backlog(*row) for row in store.query(sql)]


def refusals(store: Store, limit: int = 20) -> list[Refusal]:
    """Items that a server will never accept, the newest first."""
    sql = """SELECT destination, stream, kind, queued_at, refusal FROM outbox
             WHERE refusal != '' ORDER BY id DESC LIMIT ?"""
    return [Refusal(*row) for row in store.query(sql, (limit,))]


def discard(
    store: Store, *, project: str | None = None, stream: str | None = None, refused: bool = False
) -> int:
    """Drop the items of a project, those of a stream, or the refused ones. Returns how many."""
    sql = "DELETE FROM outbox WHERE project = ? OR stream = ? OR (? AND refusal != '')"
    return store.execute(sql, (project, stream, refused)).rowcount


def release(store: Store) -> None:
    """Make everything due now, but for what a server itself told us to hold back."""
    store.execute("UPDATE outbox_holds SET until = 0, failures = 0 WHERE NOT demanded")
