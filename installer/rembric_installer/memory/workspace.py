"""The store, the settings, and the project that a command is about."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from rembric_hooks.errors import RembricError
from rembric_hooks.project import NO_PROJECT, SLUG, Project, resolve_project
from rembric_hooks.settings import load_settings
from rembric_hooks.store import projects
from rembric_hooks.store.database import Store
from rembric_installer.machine import Machine

ALIASES = """SELECT key FROM project_keys WHERE project_id = :id
    UNION SELECT repository FROM project_members WHERE project_id = :id
    UNION SELECT folder FROM sessions WHERE project_id = :id AND :folders"""


@dataclass
class Workspace:
    """Only a command that stores something makes the store, or a project in it."""

    machine: Machine

    def __post_init__(self) -> None:
        self.settings = load_settings(self.machine.folders)
        self.store_path = self.settings.store_path(self.machine.folders)

    @cached_property
    def store(self) -> Store:
        return Store(self.store_path)

    @property
    def has_store(self) -> bool:
        return self.store_path.exists()

    def close(self) -> None:
        if "store" in vars(self):
            self.store.close()

    def project_in(self, folder: str | Path, *, by_folder_alone: bool = False) -> Project:
        """``by_folder_alone`` is for other folders than this shell's, to which its slug does not apply."""
        unset = {"REMBRIC_PROJECT_SLUG": ""} if by_folder_alone else {}
        return resolve_project(folder, {**self.machine.environ, **unset}, self.settings.projects)

    def project_named(self, name: str, *, may_be_new: bool = False) -> Project:
        """What ``--project`` means: a stored project's key or name, a folder, or a new slug."""
        if not name:
            return self.project_in(os.getcwd())
        folder = os.path.expanduser(name)
        is_path = os.path.isabs(folder) or name.startswith(".")
        if is_path and os.path.isdir(folder):
            return self.project_in(folder, by_folder_alone=True)
        if self.has_store and (stored := projects.find_project(self.store, folder)):
            return self.project_keyed(stored.key)
        here = self.project_in(os.getcwd())
        if name in (here.key, here.name):
            return here
        if os.path.isdir(folder):
            return self.project_in(folder, by_folder_alone=True)
        if may_be_new and not is_path:
            return self.project_keyed(name)
        raise RembricError(f"there is no project or folder named {name}; see rembric-memory project list")

    def project_keyed(self, key: str) -> Project:
        """A project with no folder at hand. It is off if it is off under any name or in any known folder."""
        if key == NO_PROJECT.key:
            return self.project_in(self.machine.home, by_folder_alone=True)
        name = key.replace("\\", "/").rstrip("/").rpartition("/")[2]
        project = Project(key, name, "none", slug=key if SLUG.fullmatch(key) else "")
        return replace(project, off_because=self._off_because(project))

    def stored_id(self, project: Project) -> int:
        """The row that the hooks would use, or 0 if there is none yet."""
        return projects.existing_id(self.store, project) if self.has_store else 0

    def writable_id(self, project: Project) -> int:
        require_on(project)
        return projects.project_id(self.store, project)

    def keys_by_id(self) -> dict[int, str]:
        return {each.id: each.key for each in projects.list_projects(self.store)} if self.has_store else {}

    def aliases(self, project: Project, *, folders: bool = True) -> list[str]:
        """Every key by which a project has been known, and the folders in which its sessions worked."""
        row = self.stored_id(project)
        rows = self.store.query(ALIASES, {"id": row, "folders": folders}) if row else []
        return list(dict.fromkeys([project.key, *project.own_keys, *(alias for (alias,) in rows if alias)]))

    def _off_because(self, project: Project) -> str:
        switches, aliases = self.settings.projects, self.aliases(project)
        if named := next((alias for alias in aliases if alias in switches.off), ""):
            return f"switched off for {named}"
        if not set(aliases).isdisjoint(switches.on):
            switches = replace(switches, opt_in=False, off=())
        folders = [alias for alias in aliases if os.path.isabs(alias)]
        environ = {**self.machine.environ, "REMBRIC_PROJECT_SLUG": project.slug}
        reasons = (resolve_project(folder, environ, switches).off_because for folder in folders)
        unnamed = "only named projects are remembered" if switches.opt_in and not folders else ""
        return next(filter(None, reasons), unnamed)


def require_on(project: Project) -> None:
    if project.off_because:
        raise RembricError(
            f"memory is off for {project.name} ({project.off_because}); see rembric-memory project"
        )
