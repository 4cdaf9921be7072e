"""Which project a folder belongs to, and whether memory is on there."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Literal

from rembric_hooks.locations import home_of
from rembric_hooks.marker import MARKER, read_marker, switches_off
from rembric_hooks.repository import cloned_from, find_repository
from rembric_hooks.settings import ProjectSettings

SLUG = re.compile(r"[a-z0-9]([a-z0-9-]{0,62}[a-z0-9])?")
SLUG_RULE = "a slug is at most 64 lower-case letters, digits and hyphens, with no comment after it"
NOT_OPTED_IN = "only named projects are remembered, and this is not one"


@dataclass(frozen=True)
class Project:
    """A key is a slug, a remote (``github.com/acme/shop``) or a folder; only a slug has no separator."""

    key: str
    name: str
    source: Literal["marker", "environment", "remote", "folder", "none"]
    root: Path | None = None  # the top of the work tree, else the folder itself
    slug: str = ""  # only ever one that the user stated
    marker: Path | None = None  # the ``.rembric`` that stated it
    own_keys: tuple[str, ...] = ()  # the keys that the repository or folder has without a slug, best first
    remotes: tuple[str, ...] = ()
    in_git: bool = False
    off_because: str = ""  # empty while memory is on
    fault: str = ""  # what is wrong with the stated slug, which was therefore ignored

    def is_clone(self) -> bool:
        """Whether it came from its present remote, rather than beginning here and gaining one."""
        return bool(self.remotes) and cloned_from(Path(self.own_keys[-1])) == self.remotes[0]

    def relative(self, paths: Iterable[str], folder: str) -> tuple[str, ...]:
        """Paths as seen from ``folder``, spelled from the project's root where they lie within it."""
        root = self.root
        full = (PurePath(folder, path) for path in paths)
        return tuple(
            (path.relative_to(root) if root and path.is_relative_to(root) else path).as_posix()
            for path in full
        )


# Where sessions in the home folder, or in no folder at all, are kept.
NO_PROJECT = Project("~/", "no project", "none")


def resolve_project(folder: str | Path, environ: Mapping[str, str], switches: ProjectSettings) -> Project:
    home = Path(os.path.realpath(home_of(environ)))
    start = Path(os.path.realpath(folder)) if folder else home
    project = _derived(start, home)
    project = _with_stated_slug(project, start, environ)
    return replace(project, off_because=_off_because(project, start, home, switches))


def _derived(start: Path, home: Path) -> Project:
    if start in (home, *home.parents):
        return NO_PROJECT
    repository = find_repository(start, home)
    if repository is None:
        return Project(str(start), start.name, "folder", start, own_keys=(str(start),))
    keys = (*repository.remotes[:1], str(repository.main_tree))
    name = keys[0].replace(os.sep, "/").rpartition("/")[2]
    source: Literal["remote", "folder"] = "remote" if repository.remotes else "folder"
    return Project(
        keys[0], name, source, repository.root, own_keys=keys, remotes=repository.remotes, in_git=True
    )


def _with_stated_slug(project: Project, start: Path, environ: Mapping[str, str]) -> Project:
    # As upstream does: no higher than the top of the work tree, and no climbing outside git.
    top = project.root or start
    markers = (folder / MARKER for folder in (start, *start.parents) if folder.is_relative_to(top))
    stated = ((path, read_marker(path).get("PROJECT_SLUG", "")) for path in markers)
    fallback = (None, environ.get("REMBRIC_PROJECT_SLUG", "").strip())
    marker, slug = next((each for each in stated if each[1]), fallback)
    if not slug:
        return project
    if not SLUG.fullmatch(slug):
        origin = marker or "REMBRIC_PROJECT_SLUG"
        return replace(project, fault=f"{origin}: {SLUG_RULE}")
    return replace(
        project, key=slug, name=slug, slug=slug, marker=marker, source="marker" if marker else "environment"
    )


def _off_because(project: Project, start: Path, home: Path, switches: ProjectSettings) -> str:
    """The most specific switch in the settings wins, but a ``.rembric`` that says off always holds."""
    folders = (start, *start.parents)
    for folder in folders:
        if switches_off(folder / MARKER):
            return f"MEMORY=off in {folder / MARKER}"
    if not (switches.off or switches.opt_in):
        return ""
    inside = [str(folder) for folder in folders if project.root and folder.is_relative_to(project.root)]
    # A worktree may lie anywhere, so the folders above its main tree count as well.
    main_tree_parents = Path(project.own_keys[-1]).parents if project.own_keys else ()
    keys = [
        *inside,
        *project.own_keys,
        *project.remotes,
        project.key,
        *map(str, (*folders, *main_tree_parents)),
    ]
    off, on = ({switch_key(entry) for entry in entries} for entries in (switches.off, switches.on))
    for key in keys:
        if key in off:
            return f"switched off for {key}"
        if key in on:
            return ""
    # A submodule is off with the repository around it, in each of that one's clones and worktrees.
    if project.root and project.in_git and (outer := _derived(project.root.parent, home)).in_git:
        return _off_because(outer, project.root.parent, home, switches)
    return NOT_OPTED_IN if switches.opt_in else ""


def switch_key(entry: str) -> str:
    path = os.path.expanduser(entry)
    return os.path.realpath(path) if os.path.isabs(path) else entry
