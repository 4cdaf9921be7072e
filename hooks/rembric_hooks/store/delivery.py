"""Draining the outbox. Any process may; a lock for each destination keeps the order."""

import json
import os
import random
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from rembric_hooks.errors import RembricError
from rembric_hooks.folders import Folders
from rembric_hooks.problems import log_problem
from rembric_hooks.project import resolve_project
from rembric_hooks.responses import NetworkError
from rembric_hooks.settings import load_settings
from rembric_hooks.store.database import Store
from rembric_hooks.store.outbox import Item, has_waiting

FIRST_WAIT_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 10.0
LONGEST_LOCAL_WAIT_SECONDS = 120.0  # each try for a token may ask the user for a password
LONGEST_DEMAND_SECONDS = 3600.0
PASS_SECONDS = 2.0
STUCK_FAILURES = 8
STRIKES = 20
REFUSED_KEPT_SECONDS = 30 * 86400

NEXT_ITEM = """
    SELECT * FROM outbox WHERE destination = :destination AND refusal = '' AND id > :after AND NOT EXISTS (
        SELECT 1 FROM outbox_holds WHERE destination = :destination AND until > :now
        AND subject IN ('project:' || project, 'stream:' || stream)
    ) ORDER BY id LIMIT 1"""
BEHIND_STUCK_ITEM = """
    SELECT later.* FROM outbox AS stuck JOIN outbox AS later INDEXED BY outbox_by_stream
    USING (stream, destination, project, refusal)
    WHERE stuck.id = ? AND stuck.failures >= ? AND stuck.refusal = '' AND later.id > stuck.id
    ORDER BY later.id LIMIT 1"""


class RefusedError(RembricError):
    """The server will never take this item. It is kept for the doctor, and the rest go on."""


class HoldError(RembricError):
    """The whole destination must wait, for at least ``seconds``. So does any other expected error."""

    def __init__(self, reason: str, seconds: float = 0.0) -> None:
        super().__init__(reason)
        self.seconds = seconds


class HoldProjectError(HoldError):
    """Only this project's items must wait."""


class HoldStreamError(HoldError):
    """Only this stream must wait, and in the end only this item.

    Once it is stuck, each failure lets the next item try. It is refused only if it keeps failing while other
    streams are taken, which shows that the server is well.
    """


def drain(store: Store, folders: Folders, destination: str, send: Callable[[Item], object]) -> float | None:
    """Send what is due, for a few seconds at most. Returns the seconds until more is, if any is left."""
    if not has_waiting(store, destination):
        return None
    with _lock(store, destination) as locked:
        if not locked:
            return FIRST_WAIT_SECONDS
        # One moment for the whole pass: a hold that ran out midway would let a later item overtake.
        now, after = time.time(), 0
        while not (wait := _destination_wait(store, destination)):
            rows = store.query(NEXT_ITEM, {"destination": destination, "after": after, "now": now})
            if not rows:
                return _next_hold(store, destination, now)
            if time.time() - now > PASS_SECONDS:
                break
            after = rows[0]["id"]
            error = _deliver(store, folders, rows[0], send)
            if isinstance(error, HoldStreamError) and not error.seconds:
                behind = store.query(BEHIND_STUCK_ITEM, (after, STUCK_FAILURES))
                if behind and not _deliver(store, folders, behind[0], send):
                    return 0.0  # the server may just have come back, so the stuck one is next
        return wait


def await_sender(store: Store, destination: str, seconds: float) -> None:
    """Waits for another process to end its pass, which a request to a hung server draws out."""
    with _lock(store, destination, seconds):
        pass


def _deliver(
    store: Store, folders: Folders, row: sqlite3.Row, send: Callable[[Item], object]
) -> RembricError | None:
    item = Item(
        row["destination"], row["stream"], row["kind"], json.loads(row["body"]), row["project"], row["folder"]
    )
    if switched_off(folders, item.project, item.folder):
        store.execute("DELETE FROM outbox WHERE id = ?", (row["id"],))
        return None
    subjects = {HoldProjectError: f"project:{item.project}", HoldStreamError: f"stream:{item.stream}"}
    try:
        send(item)
    except RembricError as error:
        with store.transaction():
            struck_out = isinstance(error, HoldStreamError) and _strike(store, row) >= STRIKES
            if struck_out or isinstance(error, RefusedError):
                forgotten = time.time() - REFUSED_KEPT_SECONDS
                store.execute("DELETE FROM outbox WHERE refusal != '' AND queued_at < ?", (forgotten,))
                store.execute("UPDATE outbox SET refusal = ? WHERE id = ?", (str(error), row["id"]))
                log_problem(folders, "refused", f"{item.destination} refused a {item.kind}: {error}")
            else:
                _hold(store, item.destination, subjects.get(type(error), ""), error)  # type: ignore[arg-type]
        return error
    with store.transaction():
        store.execute("DELETE FROM outbox WHERE id = ?", (row["id"],))
        sql = "DELETE FROM outbox_holds WHERE destination = ? AND subject IN ('', ?, ?)"
        store.execute(sql, (item.destination, *subjects.values()))
        sql = "UPDATE outbox_holds SET overtaken = 1 WHERE destination = ? AND NOT overtaken"
        store.execute(sql, (item.destination,))
    return None


def switched_off(folders: Folders, key: str, folder: str) -> bool:
    """Asked of the settings as they are now, since the user may just have changed them."""
    switches = load_settings(folders).projects
    if not os.path.isdir(folder):  # a removed worktree can no longer show that it was opted in
        switches = replace(switches, opt_in=False)
    environ = {"HOME": os.path.expanduser("~"), "REMBRIC_PROJECT_SLUG": key}
    project = resolve_project(folder, environ, switches)
    return bool(project.off_because) or (key != project.key and key in switches.off)


def _strike(store: Store, row: sqlite3.Row) -> int:
    sql = """UPDATE outbox SET failures = failures + 1, strikes = strikes + coalesce((
                 SELECT overtaken FROM outbox_holds
                 WHERE destination = outbox.destination AND subject = 'stream:' || stream), 0)
             WHERE id = ? RETURNING strikes"""
    return store.value(sql, (row["id"],)) or 0


def _hold(store: Store, destination: str, subject: str, error: RembricError) -> None:
    sql = "SELECT failures FROM outbox_holds WHERE destination = ? AND subject = ?"
    failures = store.value(sql, (destination, subject)) or 0
    longest = (
        LONGEST_WAIT_SECONDS if isinstance(error, HoldError | NetworkError) else LONGEST_LOCAL_WAIT_SECONDS
    )
    backoff = min(FIRST_WAIT_SECONDS * 2 ** min(failures, 16), longest) * random.uniform(0.5, 1)
    demand = min(error.seconds, LONGEST_DEMAND_SECONDS) if isinstance(error, HoldError) else 0
    store.execute(
        "INSERT OR REPLACE INTO outbox_holds VALUES (?, ?, ?, ?, ?, 0, ?)",
        (destination, subject, failures + 1, time.time() + max(backoff, demand), demand > 0, str(error)),
    )


def _destination_wait(store: Store, destination: str) -> float:
    until = store.value(
        "SELECT until FROM outbox_holds WHERE destination = ? AND subject = ''", (destination,)
    )
    wait: float = (until or 0) - time.time()
    return wait if 0 < wait <= LONGEST_DEMAND_SECONDS else 0.0  # longer only if the clock was put back


def _next_hold(store: Store, destination: str, since: float) -> float | None:
    if not has_waiting(store, destination):
        store.execute("DELETE FROM outbox_holds WHERE destination = ?", (destination,))
        return None
    sql = "SELECT min(until) FROM outbox_holds WHERE destination = ? AND until > ?"
    until: float = store.value(sql, (destination, since)) or 0
    return max(0.0, until - time.time())


@contextmanager
def _lock(store: Store, destination: str, seconds: float = 0) -> Iterator[bool]:
    """SQLite's lock on an empty file: it works on every system, between threads too, and dies with us."""
    path = store.path.with_name(f"outbox-{zlib.crc32(destination.encode()):08x}.lock")
    with closing(sqlite3.connect(path, timeout=seconds, isolation_level=None)) as holder:
        try:
            holder.execute("PRAGMA journal_mode = OFF")
            holder.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
        yield holder.in_transaction
