"""Naming a project, and switching its memory off and on."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from rembric_hooks.errors import RembricError, UsageError
from rembric_hooks.marker import MARKER, MARKER_BYTES
from rembric_hooks.project import NO_PROJECT, SLUG, Project, switch_key
from rembric_hooks.settings import load_settings
from rembric_hooks.store import projects
from rembric_installer.memory import forgetting, library
from rembric_installer.memory.workspace import Workspace

SLUG_LINE = re.compile(rb"(?im)^((?:\xef\xbb\xbf)?[ \t]*+PROJECT_SLUG[ \t]*+=)[^\r\n]*")


@dataclass(frozen=True)
class Standing:
    project: Project
    why: str  # how the project was told
    memories: int
    needs_confirming: bool


def standing(workspace: Workspace, project: Project) -> Standing:
    reasons = {
        "marker": f"named in {project.marker}",
        "environment": "named by REMBRIC_PROJECT_SLUG",
        "remote": "the git remote, which its clones and worktrees share",
        "folder": "a git repository with no remote" if project.in_git else "a folder outside git",
        "none": "the home folder is no project" if project.key == NO_PROJECT.key else "known from the store",
    }
    return Standing(
        project,
        reasons[project.source],
        library.count(workspace, project),
        _is_unconfirmed(workspace, project),
    )


def stored_projects(workspace: Workspace) -> list[Project]:
    return [workspace.project_keyed(key) for key in workspace.keys_by_id().values()]


def set_slug(workspace: Workspace, project: Project, slug: str) -> Project:
    """Write the slug into ``.rembric``, leaving its other lines as they are."""
    if not SLUG.fullmatch(slug):
        raise UsageError("a slug is at most 64 lower-case letters, digits and inner hyphens, such as my-shop")
    if project.root is None:
        raise RembricError("run this in the project's folder")
    marker = project.marker or project.root / MARKER
    # A cloned repository could point the link at any file of the user's.
    if marker.is_symlink() or (marker.exists() and not marker.is_file()):
        raise RembricError(f"{marker} is not a plain file; set PROJECT_SLUG={slug} there by hand")
    if marker.exists() and marker.stat().st_size > MARKER_BYTES:
        raise RembricError(f"{marker} is too large to be read; shorten it")
    _write_slug(marker, slug.encode())
    named = workspace.project_in(marker.parent)
    if workspace.has_store and not named.off_because:
        if projects.needs_confirming(workspace.store, named):
            projects.confirm(workspace.store, named)
        projects.project_id(workspace.store, named)
    return named


def confirm(workspace: Workspace, project: Project) -> None:
    if project.source != "marker":
        raise RembricError(f"no {MARKER} names a project here, so there is nothing to confirm")
    if _is_unconfirmed(workspace, project):
        projects.confirm(workspace.store, project)


def switch_off(workspace: Workspace, project: Project) -> list[Project]:
    """Returns the stored projects that this switched off, those beneath the folder included."""
    was_on = [each.key for each in stored_projects(workspace) if not each.off_because]
    switches, keys = workspace.settings.projects, _keys(workspace, project)
    # An earlier exception would outrank this switch.
    beneath = [
        key
        for entry in switches.on
        if os.path.isabs(entry) and any(Path(entry).is_relative_to(key) for key in keys)
        for key in (entry, *_keys(workspace, workspace.project_in(entry, by_folder_alone=True)))
    ]
    _save(workspace, off=_with(switches.off, keys), on=_without(switches.on, [*keys, *beneath]))
    own = workspace.keys_by_id().get(workspace.stored_id(project))
    now_off = [
        each
        for each in stored_projects(workspace)
        if each.key == own or (each.off_because and each.key in was_on)
    ]
    for each in (project, *now_off):
        forgetting.drop_unsent(workspace, each)
    return now_off


def switch_on(workspace: Workspace, project: Project) -> None:
    """The project is listed as on only where a folder above it, or opt-in, would keep it off."""
    switches, keys = workspace.settings.projects, _keys(workspace, project)
    _save(workspace, off=_without(switches.off, keys))
    if _afresh(workspace, project).off_because:
        _save(workspace, on=_with(switches.on, keys))


def set_opt_in(workspace: Workspace, wanted: bool) -> None:
    _save(workspace, opt_in=wanted)


def _afresh(workspace: Workspace, project: Project) -> Project:
    """The project as it stands after a switch."""
    if project.root is None:
        return workspace.project_keyed(project.key)
    return workspace.project_in(project.marker.parent if project.marker else project.root)


def _keys(workspace: Workspace, project: Project) -> list[str]:
    """The entries that cover a project's folder, worktrees and clones."""
    if project.key == NO_PROJECT.key:
        return [os.path.realpath(workspace.machine.home)]
    if project.root is None:
        return workspace.aliases(project, folders=False)
    if project.marker and project.marker.parent != project.root:  # one project of several in a repository
        return [str(project.marker.parent), project.slug]
    slug = [project.slug] if project.slug and not _is_unconfirmed(workspace, project) else []
    return [*project.own_keys, *slug]


def _is_unconfirmed(workspace: Workspace, project: Project) -> bool:
    return workspace.has_store and projects.needs_confirming(workspace.store, project)


def _with(entries: tuple[str, ...], keys: list[str]) -> tuple[str, ...]:
    return (*_without(entries, keys), *dict.fromkeys(keys))


def _without(entries: tuple[str, ...], keys: list[str]) -> tuple[str, ...]:
    return tuple(entry for entry in entries if switch_key(entry) not in keys)


def _save(workspace: Workspace, **values: bool | tuple[str, ...]) -> None:
    from rembric_installer.settings_file import Updates, update_settings

    changes: Updates = {
        ("projects", name): list(value) if isinstance(value, tuple) else value
        for name, value in values.items()
        if value != getattr(workspace.settings.projects, name)
    }
    if changes:
        update_settings(workspace.machine.folders, changes)
        workspace.settings = load_settings(workspace.machine.folders)


def _write_slug(marker: Path, slug: bytes) -> None:
    content = marker.read_bytes() if marker.exists() else b""
    content, replaced = SLUG_LINE.subn(lambda line: line[1] + slug, content)
    if not replaced:
        newline = b"\r\n" if b"\r\n" in content else b"\n"
        unended = newline if content and not content.endswith(b"\n") else b""
        content += unended + b"PROJECT_SLUG=" + slug + newline
    marker.write_bytes(content)
