"""Exporting memories, and importing a file once all of it has proved sound."""

import os
import pickle
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import TextIO

from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.folders import make_private
from rembric_hooks.limits import KB, MEMORY_BYTES
from rembric_hooks.project import NO_PROJECT, Project
from rembric_hooks.store.database import POLL_SECONDS
from rembric_hooks.store.memories import BadMemoryError, cleaned, iterate_memories
from rembric_hooks.store.merge import Imported, batches, merge_batch
from rembric_hooks.store.records import Filter, Memory
from rembric_installer.memory import lines
from rembric_installer.memory.workspace import Workspace, require_on

LINE_LENGTH = 8 * MEMORY_BYTES  # JSON may spell one byte with six


@dataclass
class ImportResult:
    counts: Imported = field(default_factory=Imported)
    off: int = 0  # left out because memory is off for their project
    ignored_fields: set[str] = field(default_factory=set)


def export_records(workspace: Workspace, project: Project | None) -> Iterator[Json]:
    """Every kind and status, a project at a time, the oldest first. No project means all of them."""
    wanted = project and workspace.stored_id(project)
    for row, key in workspace.keys_by_id().items():
        if wanted in (None, row):
            portable = workspace.machine.short(key)  # the home folder differs between machines
            for memory in iterate_memories(workspace.store, Filter(row, status=None)):
                yield {"format": lines.FORMAT} | lines.to_record(memory, portable)


def import_file(workspace: Workspace, file: TextIO, name: str, home: Project, *, force: bool) -> ImportResult:
    """A line goes to the project that it names; with none, or with ``force``, to ``home``."""
    if force:
        require_on(home)
    reader = _Reader(workspace, home, force)
    result, count = reader.result, 0
    with TemporaryFile(dir=make_private(workspace.store_path.parent)) as staged:
        for batch in batches(map(vars, reader.memories(file, name))):
            pickle.dump(batch, staged)
            count += 1
        staged.seek(0)
        rows = [workspace.writable_id(project) for project in reader.projects]
        for _ in range(count):
            time.sleep(POLL_SECONDS)  # a hook that waits for the store gets its turn
            memories = [
                Memory(**each | {"project_id": rows[each["project_id"]]}) for each in pickle.load(staged)
            ]
            merge_batch(workspace.store, memories, result.counts, refile=force)
    return result


class _Reader:
    """Checks a file, storing nothing. A memory's ``project_id`` is its position in ``projects``."""

    def __init__(self, workspace: Workspace, home: Project, force: bool) -> None:
        self._workspace, self._home, self._force = workspace, home, force
        self._positions: dict[tuple[str, bool], int | None] = {}
        self.projects: list[Project] = []
        self.result = ImportResult()

    def memories(self, file: TextIO, name: str) -> Iterator[Memory]:
        for number, line in enumerate(iter(lambda: file.readline(LINE_LENGTH + 1), ""), 1):
            try:
                if len(line) > LINE_LENGTH:
                    raise ValueError(f"too long; a memory holds at most {MEMORY_BYTES // KB} KB")
                if not line.strip():
                    continue
                fields = lines.decode(line, self.result.ignored_fields)
                if (position := self._position(fields)) is None:
                    self.result.off += 1
                else:
                    yield cleaned(lines.to_memory(fields, position))
            except (ValueError, BadMemoryError) as error:
                raise RembricError(f"{name}, line {number}: {error}. Nothing was imported.") from None

    def _position(self, fields: Json) -> int | None:
        named = "" if self._force else fields.get("project", ""), "format" in fields
        if named not in self._positions:
            project = _project_of(self._workspace, *named) if named[0] else self._home
            self._positions[named] = None if project.off_because else len(self.projects)
            if not project.off_because:
                self.projects.append(project)
        return self._positions[named]


def _project_of(workspace: Workspace, name: str, exported: bool) -> Project:
    """An export holds exact keys. A person may write whatever ``--project`` takes."""
    folder = name if name == NO_PROJECT.key else os.path.expanduser(name)
    if os.path.isabs(folder):
        is_here = os.path.isdir(folder)
        return (
            workspace.project_in(folder, by_folder_alone=True) if is_here else workspace.project_keyed(folder)
        )
    here = workspace.project_in(os.getcwd())
    if name == here.key:
        return here
    return workspace.project_keyed(name) if exported else workspace.project_named(name, may_be_new=True)
