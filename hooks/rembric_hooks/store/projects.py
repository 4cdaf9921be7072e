"""Projects as the store knows them: one row for each, under every key that it has had."""

from dataclasses import dataclass

from rembric_hooks.errors import RembricError
from rembric_hooks.project import Project
from rembric_hooks.store.database import Store


@dataclass(frozen=True)
class StoredProject:
    id: int
    key: str
    name: str


def project_id(store: Store, project: Project) -> int:
    """The project's row, made on first use.

    A ``.rembric`` that needs confirming is passed over, or a clone could read any project by naming it.
    """
    if not project.slug or needs_confirming(store, project):
        return key_id(store, *project.own_keys or (project.key,))
    with store.transaction():
        # Naming a project for the first time keeps what its repository has gathered under no name.
        unnamed = project.marker and project.marker.parent == project.root and not _is_named(store, project)
        row = key_id(store, project.slug, *(project.own_keys if unnamed else ()))
        _add_members(store, row, project)
        return row


def needs_confirming(store: Store, project: Project) -> bool:
    """Whether a ``.rembric`` names a project that so far belongs to other repositories."""
    if project.source != "marker":
        return False
    sql = "SELECT repository FROM project_members JOIN project_keys USING (project_id) WHERE key = ?"
    members = {row[0] for row in store.query(sql, (project.slug,))}
    return bool(members and project.own_keys) and members.isdisjoint(project.own_keys)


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
        rename = "UPDATE projects SET key = ?, name = ? WHERE key = ? RETURNING id"
        renamed = (store.value(rename, (key, name, earlier)) for earlier in earlier_keys)
        create = "INSERT INTO projects (key, name) VALUES (?, ?) RETURNING id"
        row = next(filter(None, renamed), None) or store.value(create, (key, name))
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


def _lookup(store: Store, key: str) -> int | None:
    row: int | None = store.value("SELECT project_id FROM project_keys WHERE key = ?", (key,))
    return row


def _is_named(store: Store, project: Project) -> bool:
    sql = "SELECT 1 FROM project_members WHERE repository = ?"
    return any(store.value(sql, (key,)) for key in project.own_keys)


def _add_members(store: Store, row: int, project: Project) -> None:
    store.execute_many(
        "INSERT OR IGNORE INTO project_members VALUES (?, ?)", [(row, key) for key in project.own_keys]
    )
