"""Which session and project a call comes from, found so as to agree with the hooks."""

import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from rembric_hooks.events import Json
from rembric_hooks.locations import home_of
from rembric_hooks.mcp.host import Host
from rembric_hooks.mcp.upstream import Caller
from rembric_hooks.project import NO_PROJECT, resolve_project
from rembric_hooks.settings import ProjectSettings
from rembric_hooks.steering import STEERING, followed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rembric_hooks.store.database import Store
    from rembric_hooks.store.sessions import Session

LIVE_SECONDS = 86400.0  # a session that crashed is never closed, and its process id is used again


@dataclass(frozen=True)
class Habits:
    """How a host starts its MCP servers, and what it tells them."""

    client_name: str = ""  # what it calls itself, for an entry with no ``--host``
    session_key: str = ""  # in a call's ``_meta``
    generations: int = 8  # how far above us it may be; beyond may be another copy, which started this one
    folder_variable: str = ""
    workspace_variable: str = ""  # folders joined by commas, less reliable than roots
    starts_in_project: bool = True


HABITS = {
    "claude": Habits("claude-code", generations=1, folder_variable="CLAUDE_PROJECT_DIR"),
    "claude-desktop": Habits("claude-ai", starts_in_project=False),
    "codex": Habits("codex-mcp-client", session_key="sessionId", generations=1),
    "cursor": Habits("cursor-vscode", workspace_variable="WORKSPACE_FOLDER_PATHS"),
    "hermes": Habits(starts_in_project=False),
    "openclaw": Habits("openclaw-bundle-mcp", starts_in_project=False),
    "opencode": Habits("opencode", generations=1),
}


class Locator:
    def __init__(self, host: Host, host_name: str, environ: Mapping[str, str]) -> None:
        self._host = host
        self._stated_name = host_name
        self._environ = environ
        self._cwd = ""
        with suppress(OSError):
            self._cwd = os.getcwd()

    def locate(self, meta: Json, switches: ProjectSettings, store: "Store | None") -> Caller:
        """``store`` is None while there is none, and so no session."""
        name, environ = self._host_name(), self._environ
        habits = HABITS.get(name, Habits())
        stated = meta.get(habits.session_key)
        session_id = stated if isinstance(stated, str) and stated.isprintable() else ""
        session = _live_session(store, name, session_id, habits) if store else None
        if session and session.project_id:
            environ, withheld = followed(environ, session.extras.get(STEERING, {}))
            project = resolve_project(session.folder, environ, switches)
            return Caller(
                session.host, session.id, session.folder, project, environ, session.project_id, withheld
            )
        folder = next(filter(self._is_plausible, self._candidates(habits, switches)), "")
        project = resolve_project(folder, environ, switches)
        if session and not project.off_because:  # of a session that is off, the hooks keep only a mark
            folder, project = "", replace(NO_PROJECT, off_because="switched off for this session's project")
        return Caller(name, session_id, folder, project, environ)

    def _host_name(self) -> str:
        # The host's own word comes first, since Cursor and VS Code also load Claude Code's entries.
        named = (name for name, habits in HABITS.items() if self._host.name == habits.client_name != "")
        return next(named, self._stated_name)

    def _candidates(self, habits: Habits, switches: ProjectSettings) -> Iterator[str]:
        yield self._environ.get(habits.folder_variable, "")
        yield from self._host.roots()
        yield from self._environ.get(habits.workspace_variable, "").split(",")
        # A folder that may not be the project is still reason enough to keep memory off.
        if habits.starts_in_project or resolve_project(self._cwd, self._environ, switches).off_because:
            yield self._cwd

    def _is_plausible(self, folder: str) -> bool:
        """Not the home folder or above, and not where a host unpacks its plugins."""
        if not (os.path.isabs(folder) and os.path.isdir(folder)):
            return False
        path, home = Path(folder).resolve(), Path(home_of(self._environ)).resolve()
        if home.is_relative_to(path):
            return False
        top, *rest = path.relative_to(home).parts if path.is_relative_to(home) else ("",)
        in_app_data = top.startswith(".") or top in ("Library", "AppData")
        return not (in_app_data and any(part.lower().endswith("plugins") for part in rest))


def _live_session(store: "Store", host: str, session_id: str, habits: Habits) -> "Session | None":
    from rembric_hooks.store.sessions import load_session, open_sessions

    if session_id:
        return load_session(store, host, session_id)
    if sys.platform == "win32":
        return None  # each hook's parent is a shell of its own, whose id soon passes to another process
    sessions = [each for each in open_sessions(store, time.time() - LIVE_SECONDS) if host in ("", each.host)]
    pid = os.getppid()
    for _ in range(habits.generations if sessions else 0):
        if session := next((each for each in sessions if each.host_pid == pid), None):
            return session
        if not (pid := _parent_of(pid)):
            break
    return None


@cache
def _parent_of(pid: int) -> int:
    """0 where it cannot be told."""
    with suppress(OSError, ValueError):
        if os.path.isdir("/proc/self"):
            return int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
        import subprocess

        listing = subprocess.run(["/bin/ps", "-o", "ppid=", "-p", str(pid)], input=b"", capture_output=True)
        return int(listing.stdout)
    return 0
