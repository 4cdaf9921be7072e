"""Exporting memories, and importing them all or not at all."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TextIO

from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.limits import KB, MEMORY_BYTES
from rembric_hooks.project import NO_PROJECT, Project
from rembric_hooks.store.memories import BadMemoryError, iterate_memories
from rembric_hooks.store.merge import Imported, import_memories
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
    result, number = ImportResult(), 0
    rows: dict[tuple[str, bool], int] = {}

    def memories() -> Iterator[Memory]:
        nonlocal number
        while line := file.readline(LINE_LENGTH + 1):
            number += 1
            if len(line) > LINE_LENGTH:
                raise ValueError(f"too long; a memory holds at most {MEMORY_BYTES // KB} KB")
            if not line.strip():
                continue
            fields = lines.decode(line, result.ignored_fields)
            named = "" if force else fields.get("project", ""), "format" in fields
            if named not in rows:
                project = _project_of(workspace, *named) if named[0] else home
                rows[named] = 0 if project.off_because else workspace.writable_id(project)
            if rows[named]:
                yield lines.to_memory(fields, rows[named])
            else:
                result.off += 1

    try:
        result.counts = import_memories(workspace.store, memories())
    except (ValueError, BadMemoryError) as error:
        raise RembricError(f"{name}, line {number}: {error}. Nothing was imported.") from None
    return result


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
