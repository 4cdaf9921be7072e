"""Checks of the store, the worker and the backend, for ``memory.doctor`` and the installer's doctor.

They repair nothing. What they say is safe to publish, so it never quotes an error: that may hold a path, a
private URL or a server's words.
"""

import os
import sqlite3
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Literal

from rembric_hooks.diagnosis import diagnose
from rembric_hooks.errors import RembricError
from rembric_hooks.folders import Folders
from rembric_hooks.mcp.upstream import UPSTREAMS, Caller, Upstream, UpstreamError, driver_of, open_upstream
from rembric_hooks.settings import Settings, load_settings
from rembric_hooks.store.database import Store, StoreError, is_busy

Status = Literal["pass", "warn", "fail", "skip"]

ANSWER_SECONDS = 10.0
RECENT_SECONDS = 86400
STALE_SECONDS = 600  # anything queued for longer is not merely on its way
RECOVERY = 'follow "The store is corrupt" in docs/troubleshooting.md'


@dataclass(frozen=True)
class Check:
    id: str
    status: Status
    summary: str
    fix: str = ""


def run_checks(folders: Folders, caller: Caller) -> list[Check]:
    try:
        settings = load_settings(folders)
        driver_of(settings, "")
    except RembricError:
        return [Check("settings", "fail", "settings.toml is not valid", "rembric-install --status says why")]
    checks = [project_check(caller), *store_checks(folders, settings), *worker_checks(folders)]
    checks += server_checks(folders, settings, caller)
    if settings.registry.name != "none":
        checks += server_checks(folders, settings, caller, settings.registry.name)
    return checks


def worst(checks: Iterable[Check]) -> Status:
    found = {check.status for check in checks}
    return "fail" if "fail" in found else "warn" if "warn" in found else "pass"


def project_check(caller: Caller) -> Check:
    project, explain = caller.project, "rembric-memory project says why"
    if project.off_because:
        return Check("project", "warn", "memory is off for this project", explain)
    if project.fault:
        return Check("project", "warn", "the project's slug is not valid, and is ignored", explain)
    if project.source == "none":
        return Check("project", "warn", "this session is in no project", "start it in a project's folder")
    return Check("project", "pass", f"the project is known by its {project.source}")


def store_checks(folders: Folders, settings: Settings) -> Iterator[Check]:
    yield _fts5_check()
    path = settings.store_path(folders)
    if not (os.path.exists(path) and path.stat().st_size):
        yield Check("store", "skip", "there is no store yet; the first session makes it")
        return
    damaged = Check("store", "fail", "the store is damaged", RECOVERY)
    try:
        with Store(path) as store:
            if store.value("PRAGMA quick_check(1)") != "ok":
                yield damaged
                return
            with store.transaction():
                count = store.value("SELECT count(*) FROM memories")
            yield Check("store", "pass", f"the store is sound, and holds {count:,} entries")
            yield _outbox_check(store)
    except StoreError:
        yield Check("store", "fail", "a newer version wrote the store", "rembric-install --update --fetch")
    except (OSError, sqlite3.OperationalError) as error:
        if is_busy(error):
            yield Check("store", "fail", "another program keeps the store locked", "close that program")
        else:
            fix = "make the store and its folder yours to write, and see that the disk has room"
            yield Check("store", "fail", "the store cannot be written", fix)
    except sqlite3.DatabaseError:
        yield damaged
    if sys.platform != "win32" and path.stat().st_mode & 0o077:
        yield Check("store-mode", "warn", "other users may read the store", f"chmod 600 {path.name}")


def worker_checks(folders: Folders) -> Iterator[Check]:
    from rembric_hooks.lifecycle import worker_pids
    from rembric_hooks.problems import logged_problems

    if stuck := _stuck_worker(folders):
        summary = "the worker does not answer, which slows every hook"
        yield Check("worker", "fail", summary, f"run `kill -9 {stuck}`; the next hook starts another")
    elif worker_pids(folders):
        yield Check("worker", "pass", "the worker is running")
    else:
        yield Check("worker", "skip", "no worker is running; hooks start one, and work without it")
    since = time.time() - RECENT_SECONDS
    if codes := Counter(problem.code for problem in logged_problems(folders) if problem.at >= since):
        counted = ", ".join(f"{code} ({count})" for code, count in codes.most_common())
        yield Check("log", "warn", f"logged in the last day: {counted}", f"read {folders.log.name}")
    else:
        yield Check("log", "pass", "no problem was logged in the last day")


def server_checks(folders: Folders, settings: Settings, caller: Caller, registry: str = "") -> list[Check]:
    """Of the backend, or else of that registry."""
    from rembric_hooks.backends.base import Services

    role, name = ("registry", registry) if registry else ("backend", settings.backend.name)
    try:
        driver, manifest = driver_of(settings, registry)
        if driver not in UPSTREAMS:
            return [Check(role, "pass", f"the {role} is {name}, which needs no server")]
        if caller.project.off_because:
            return [Check(role, "skip", f"{name} was not contacted, since memory is off here")]
        with (
            Store(settings.store_path(folders)) as store,
            closing(open_upstream(driver, Services(folders, settings, store), manifest)) as upstream,
        ):
            return _upstream_checks(role, name, upstream, caller)
    except (RembricError, OSError, sqlite3.Error) as error:
        cause, fix = diagnose(error, role, name, caller.environ)
        return [Check(role, "fail", f"{name} {cause}", fix)]


def _upstream_checks(role: str, name: str, upstream: Upstream, caller: Caller) -> list[Check]:
    """A server that has failed is asked no more: Rembric locks out an address that it keeps refusing."""
    from rembric_hooks.mcp.client import Client

    if (target := upstream.reach(caller)) is None:
        return [Check(role, "skip", f"each host reaches {name} by itself")]
    try:
        with Client(target) as client:
            tools = [tool["name"] for tool in client.list_tools(ANSWER_SECONDS)]
    except UpstreamError as error:
        # It may be the project that is refused, and not the token.
        if error.status == 403 and worst(checks := list(upstream.checks(caller))) == "fail":
            return checks
        raise
    if role == "backend" and upstream.services.settings.backend.recall_tool not in ("", *tools):
        fix = f"connect again with the right --recall-tool: rembric-install --{role} {name}"
        return [Check(role, "fail", f"{name} has no tool by the name of the recall tool", fix)]
    return [Check(role, "pass", f"{name} lists {len(tools)} tools"), *upstream.checks(caller)]


def _stuck_worker(folders: Folders) -> str:
    """The id of one that listens, but does not answer an empty message by hanging up."""
    import socket

    from rembric_hooks.lifecycle import connected

    for path in folders.state.glob("worker-*.sock"):
        with suppress(OSError):
            try:
                with connected(path) as connection:
                    connection.settimeout(ANSWER_SECONDS)
                    connection.shutdown(socket.SHUT_WR)
                    connection.recv(1)
            except (TimeoutError, BlockingIOError):
                return path.with_suffix(".lock").read_text()
    return ""


def _fts5_check() -> Check:
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            connection.execute("CREATE VIRTUAL TABLE trial USING fts5(words)")
        except sqlite3.OperationalError:
            fix = "install rembric-install with another Python, such as python.org's, and run --update"
            return Check("fts5", "fail", "this Python's SQLite has no full-text search", fix)
    return Check("fts5", "pass", f"SQLite {sqlite3.sqlite_version} has full-text search")


def _outbox_check(store: Store) -> Check:
    from rembric_hooks.store.outbox import backlogs

    queues = backlogs(store)
    waiting, refused = sum(each.waiting for each in queues), sum(each.refused for each in queues)
    is_stale = any(each.oldest_at and each.oldest_at < time.time() - STALE_SECONDS for each in queues)
    summary = f"{waiting:,} events wait to be sent, and {refused:,} were refused"
    if refused or is_stale:
        return Check("outbox", "warn", summary, "rembric-memory flush sends them, or says why not")
    return Check("outbox", "pass", summary)
