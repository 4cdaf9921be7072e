"""Reads hosts' transcripts after the reply has gone, from the offset that was last committed."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from rembric_hooks.backends.base import Scope
from rembric_hooks.dialects import dialect_for
from rembric_hooks.events import Turn
from rembric_hooks.intake import clean_answer, clean_turn
from rembric_hooks.problems import log_problem
from rembric_hooks.project import resolve_project
from rembric_hooks.resources import Resources
from rembric_hooks.store.database import Store
from rembric_hooks.store.sessions import load_session, save_session
from rembric_hooks.unrecorded import off_until

# What is kept of a request's environment for work done later: these decide the project, and hold no secret.
PLACE_VARIABLES = ("HOME", "USERPROFILE", "REMBRIC_PROJECT_SLUG")
SETTLE_SECONDS = 2.0  # some hosts write a turn's last lines after its Stop, so the file is read again
BATCH = 8  # an event that arrives meanwhile waits for one batch at most


def place_of(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: environ[name] for name in PLACE_VARIABLES if name in environ}


def request_reading(store: Store, scope: Scope, path: str) -> None:
    session = scope.session
    store.execute(
        """INSERT INTO transcripts (host, session_id, path, environ, due) VALUES (?, ?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET due = excluded.due, read_to = iif(path = excluded.path, read_to, 0),
               path = excluded.path, environ = excluded.environ""",
        (session.host, session.id, path, json.dumps(place_of(scope.environ)), time.time() + SETTLE_SECONDS),
    )


def read_due_transcripts(resources: Resources, give_way: Callable[[], None]) -> float | None:
    """Returns the seconds until one must be read again."""
    store, waits = resources.open().services.store, []
    for job in store.query("SELECT * FROM transcripts WHERE due > 0"):
        wait = job["due"] - time.time()
        try:
            for items, offset in _batches(job, give_way):
                _commit(resources, job, items, offset)
        except sqlite3.Error:
            raise
        except Exception as error:  # one odd transcript must not hold up the others
            log_problem(resources.folders, "transcript", f"{job['path']}: {error!r}")
        if 0 < wait <= SETTLE_SECONDS:
            waits.append(wait)
        else:
            sql = "UPDATE transcripts SET due = 0 WHERE (host, session_id, due) = (:host, :session_id, :due)"
            with store.transaction():
                store.execute(sql, dict(job))
    return min(waits, default=None)


def _batches(job: sqlite3.Row, give_way: Callable[[], None]) -> Iterator[tuple[list[Turn | str], int]]:
    path = Path(job["path"])
    if not path.is_file():
        return
    offset = job["read_to"] if job["read_to"] <= path.stat().st_size else 0
    items: list[Turn | str] = []
    for item, offset in dialect_for(job["host"]).read_transcript(path, offset):  # noqa: B020
        give_way()
        items.append(clean_answer(item) if isinstance(item, str) else clean_turn(item))
        if len(items) == BATCH:
            yield items, offset
            items = []
    if items:
        yield items, offset


def _commit(resources: Resources, job: sqlite3.Row, items: list[Turn | str], offset: int) -> None:
    services, backend, _ = resources.open()
    store, environ = services.store, json.loads(job["environ"])
    with store.transaction():
        session = load_session(store, job["host"], job["session_id"])
        project = session and resolve_project(session.folder, environ, resources.settings.projects)
        if session and project and not project.off_because:
            scope, off = (
                Scope(session, project, environ),
                off_until(resources.folders, session.host, session.id),
            )
            since = max(off, session.state.forked_at, session.state.ignore_before)
            turns = [item for item in items if isinstance(item, Turn) and item.at >= since]
            backend.snapshot(
                scope, [replace(each, files=project.relative(each.files, session.folder)) for each in turns]
            )
            if not off and (summaries := [item for item in items if isinstance(item, str) and item]):
                backend.record_summary(scope, summaries[-1])
            save_session(store, session)
        sql = "UPDATE transcripts SET read_to = ? WHERE host = ? AND session_id = ?"
        store.execute(sql, (offset, job["host"], job["session_id"]))
