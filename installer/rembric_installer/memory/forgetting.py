"""Forgetting: what is stored, and what a backend has gathered or queued but not yet sent."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from rembric_hooks.backends.rembric.facts import forget_sessions
from rembric_hooks.errors import RembricError
from rembric_hooks.project import Project
from rembric_hooks.service import HookService
from rembric_hooks.spool import discard_spooled, spooled_paths
from rembric_hooks.store import erase, outbox, tombstones
from rembric_hooks.store.memories import count_memories
from rembric_hooks.store.records import Filter
from rembric_hooks.store.sessions import load_session, save_session
from rembric_installer.memory import library
from rembric_installer.memory.workspace import Workspace


@dataclass(frozen=True)
class Erased:
    memories: int = 0
    unsent: int = 0  # items dropped from the outbox


def forget_memories(workspace: Workspace, project: Project, ids: Sequence[str]) -> Erased:
    """One unknown id erases nothing. Forgetting again is allowed, since it finishes an interrupted scrub."""
    _catch_up(workspace)
    row = workspace.stored_id(project)
    if remembered := [each for each in ids if not _is_buried(workspace, tombstones.of_id(each, row))]:
        library.get(workspace, project, remembered)
    return Erased(erase.forget_memories(workspace.store, ids, row))


def forget_session(workspace: Workspace, session: str) -> Erased:
    _catch_up(workspace)
    if not (workspace.has_store and _knows_session(workspace, session)):
        raise RembricError(f"there is no session {session}; rembric-memory show ID names a memory's session")
    unsent = _drop_sessions(workspace, "id = ?", session)
    return Erased(erase.forget_session(workspace.store, session), unsent)


def forget_project(workspace: Workspace, project: Project) -> Erased:
    _catch_up(workspace)
    if not (row := workspace.stored_id(project)):
        return Erased()
    unsent = drop_unsent(workspace, project)
    return Erased(erase.forget_project(workspace.store, row), unsent)


def drop_unsent(workspace: Workspace, project: Project) -> int:
    if not (row := workspace.stored_id(project)):
        return 0
    keys = workspace.aliases(project, folders=False)
    queued = sum(outbox.discard(workspace.store, project=key) for key in keys)
    return queued + _drop_sessions(workspace, "project_id = ?", row)


def _catch_up(workspace: Workspace) -> None:
    """An event that waits in the spool was said before now, so it is applied in order to be erased."""
    machine = workspace.machine
    if workspace.has_store and spooled_paths(machine.folders):
        with workspace.store.transaction():
            pass  # waits for the lock longer than a hook does
        with closing(HookService(machine.folders, machine.environ)) as service:
            service.catch_up()


def _drop_sessions(workspace: Workspace, condition: str, value: str | int) -> int:
    store, dropped = workspace.store, 0
    with store.transaction():
        sessions = store.query(f"SELECT host, id FROM sessions WHERE {condition}", (value,))
        discard_spooled(workspace.machine.folders, {session_id for _, session_id in sessions})
        for host, session_id in sessions:
            dropped += outbox.discard(store, stream=f"{host}:{session_id}")
            forget_sessions(store, [(host, session_id)])
            if session := load_session(store, host, session_id):
                session.state.ignore_before = time.time()  # else its transcript would be sent afresh
                save_session(store, session)
    return dropped


def _knows_session(workspace: Workspace, session: str) -> bool:
    return bool(
        workspace.store.value("SELECT 1 FROM sessions WHERE id = ?", (session,))
        or count_memories(workspace.store, Filter(session=session, status=None))
        or _is_buried(workspace, tombstones.of_session(session))
    )


def _is_buried(workspace: Workspace, mark: bytes) -> bool:
    return workspace.has_store and bool(tombstones.buried_at(workspace.store, mark))
