"""Projects as the store knows them: one row for each, under every key that it has had."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from rembric_hooks.errors import RembricError
from rembric_hooks.project import SLUG, Project
from rembric_hooks.store.database import Store


@dataclass(frozen=True)
class StoredProject:
    id: int
    key: str
    name: str


def project_id(store: Store, project: Project) -> int:
    """The project's row, made on first use."""
    key, *earlier_keys = _keys(store, project)
    if key != project.slug or _members(store, key).issuperset(project.own_keys):
        return key_id(store, key, *earlier_keys)
    with store.transaction():
        row = key_id(store, key, *earlier_keys)
        _add_members(store, row, project)
        return row


def existing_id(store: Store, project: Project) -> int:
    """The row that ``project_id`` would give, or 0 if it would make one. Writes nothing."""
    key, *earlier_keys = _keys(store, project)
    return _lookup(store, key) or _going_by(store, earlier_keys)[0]


def needs_confirming(store: Store, project: Project) -> bool:
    """Whether a ``.rembric`` names a project that this repository has no known right to."""
    if project.source != "marker" or not project.own_keys or not _lookup(store, project.slug):
        return False
    if not (members := _members(store, project.slug)):  # it was imported, or made by name
        return project.is_clone()
    # Another repository may since have been cloned into a member's folder.
    by_remote = project.remotes and (not all(map(os.path.isabs, members)) or project.is_clone())
    return members.isdisjoint(project.own_keys[:1] if by_remote else project.own_keys)


def confirm(store: Store, project: Project) -> None:
    """Let this repository use the project that its ``.rembric`` names."""
    with store.transaction():
        _add_members(store, key_id(store, project.slug), project)


def key_id(store: Store, key: str, *earlier_keys: str) -> int:
    """The row under a key. A new key takes over a row that still goes by an earlier one, if any."""
    if (row := _lookup(store, key)) is not None:
        return row
    with store.transaction():
        if (row := _lookup(store, key)) is not None:
            return row
        name = key.replace("\\", "/").rstrip("/").rpartition("/")[2]
        row, earlier = _going_by(store, earlier_keys)
        if not row:
            row = store.value("INSERT INTO projects (key, name) VALUES (?, ?) RETURNING id", (key, name))
        else:
            store.execute("UPDATE projects SET key = ?, name = ? WHERE id = ?", (key, name, row))
            if not SLUG.fullmatch(key):  # the remote tells it from whatever takes its folder later
                store.execute("DELETE FROM project_keys WHERE key = ?", (earlier,))
        store.execute("INSERT INTO project_keys VALUES (?, ?)", (key, row))
        return int(row)


def list_projects(store: Store) -> list[StoredProject]:
    return [
        StoredProject(*row) for row in store.query("SELECT id, key, name FROM projects ORDER BY name, key")
    ]


def find_project(store: Store, key_or_name: str) -> StoredProject | None:
    """The project with that key, else the only one of that name."""
    row = _lookup(store, key_or_name)
    found = [each for each in list_projects(store) if (each.id == row if row else each.name == key_or_name)]
    if len(found) > 1:
        keys = ", ".join(each.key for each in found)
        raise RembricError(f"several projects are named {key_or_name}; give one of: {keys}")
    return found[0] if found else None


def _keys(store: Store, project: Project) -> tuple[str, ...]:
    """The key in force, then those under which the project may have been known until now.

    A ``.rembric`` that needs confirming is passed over, or a clone could read any project by naming it.
    """
    is_named = project.slug and not needs_confirming(store, project)
    own = project.own_keys or (project.key,)
    key = project.slug if is_named else own[0]
    if _lookup(store, key):
        return (key,)
    if project.is_clone():  # what its folder held before is another project's
        own = own[:1]
    if not is_named:
        return own
    # Naming a project for the first time keeps what its repository has gathered under no name.
    is_first_name = project.marker and project.marker.parent == project.root and not _has_a_name(store, own)
    return (key, *own) if is_first_name else (key,)


def _going_by(store: Store, keys: Sequence[str]) -> tuple[int, str]:
    """The first row whose newest key is one of these, and that key."""
    rows = ((store.value("SELECT id FROM projects WHERE key = ?", (key,)), key) for key in keys)
    return next((each for each in rows if each[0]), (0, ""))


def _members(store: Store, slug: str) -> set[str]:
    sql = "SELECT repository FROM project_members JOIN project_keys USING (project_id) WHERE key = ?"
    return {row[0] for row in store.query(sql, (slug,))}


def _lookup(store: Store, key: str) -> int | None:
    row: int | None = store.value("SELECT project_id FROM project_keys WHERE key = ?", (key,))
    return row


def _has_a_name(store: Store, keys: Sequence[str]) -> bool:
    sql = "SELECT 1 FROM project_members WHERE repository = ?"
    return any(store.value(sql, (key,)) for key in keys)


def _add_members(store: Store, row: int, project: Project) -> None:
    store.execute_many(
        "INSERT OR IGNORE INTO project_members VALUES (?, ?)", [(row, key) for key in project.own_keys]
    )
