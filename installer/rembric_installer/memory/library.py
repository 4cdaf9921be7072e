"""Finding and adding memories."""

from collections.abc import Sequence
from dataclasses import replace

from rembric_hooks.errors import RembricError
from rembric_hooks.project import Project
from rembric_hooks.store import memories
from rembric_hooks.store.records import Filter, Memory
from rembric_installer.memory.workspace import Workspace, require_on


def search(
    workspace: Workspace, project: Project | None, query: str, where: Filter, limit: int
) -> list[Memory]:
    """The best first, or with no query the newest. No project means all of them."""
    if not workspace.has_store:
        return []
    where = replace(where, project_id=workspace.stored_id(project) if project else None, with_user=True)
    if not query.strip():
        return memories.list_memories(workspace.store, where, limit=limit)
    from rembric_hooks.store.search import search

    return [hit.memory for hit in search(workspace.store, query, where, limit=limit)]


def get(workspace: Workspace, project: Project, ids: Sequence[str]) -> list[Memory]:
    """All of them, or an error that says where the first missing one is."""
    if not workspace.has_store:
        raise RembricError(f"there is no memory {ids[0]}: nothing has been stored yet")
    found = memories.get_memories(workspace.store, ids, workspace.stored_id(project))
    present = {memory.id for memory in found}
    for missing in (each for each in ids if each not in present):
        for elsewhere in memories.get_memories(workspace.store, [missing]):
            key = workspace.keys_by_id()[elsewhere.project_id]
            raise RembricError(f"memory {missing} belongs to another project; add --project {key}")
        raise RembricError(f"there is no memory {missing}; find ids with rembric-memory search")
    return found


def add(workspace: Workspace, project: Project, memory: Memory) -> Memory:
    require_on(project)
    memory = memories.cleaned(memory)
    return memories.save_memory(workspace.store, replace(memory, project_id=workspace.writable_id(project)))


def count(workspace: Workspace, project: Project) -> int:
    row = workspace.stored_id(project)
    return row and memories.count_memories(workspace.store, Filter(row, status=None))
