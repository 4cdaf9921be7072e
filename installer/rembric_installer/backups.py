"""Copies of files as they were before we changed them, each named by the digest of its content."""

import os
from collections.abc import Collection
from pathlib import Path

from rembric_hooks.folders import Folders, make_private
from rembric_installer import files

KEPT = 5  # for each file, besides the original that an uninstall puts back


def backups_folder(folders: Folders) -> Path:
    return folders.data / "backups"


def save_backup(folders: Folders, path: str, content: bytes) -> None:
    with files.naming(backups_folder(folders)):
        make_private(backups_folder(folders))
        folder = make_private(_folder(folders, path))
    files.write(folder / files.digest(content), content)


def read_backup(folders: Folders, path: str, digest: str) -> bytes | None:
    content = files.read(_folder(folders, path) / digest)
    return content if files.digest(content) == digest else None


def prune_backups(folders: Folders, path: str, keep: int, pinned: Collection[str | None]) -> None:
    folder = _folder(folders, path)
    copies = sorted(folder.glob("*"), key=os.path.getmtime, reverse=True)
    for copy in [copy for copy in copies if copy.name not in pinned][keep:]:
        files.remove(copy)
    files.remove_if_empty([str(folder), str(folder.parent)])


def _folder(folders: Folders, path: str) -> Path:
    """Named by the way to the file from our own folder, which holds when the home moves."""
    way = os.path.relpath(os.path.splitdrive(path)[1], os.path.splitdrive(folders.data)[1])
    return backups_folder(folders) / f"{os.path.basename(path)}-{files.digest(os.fsencode(way))[:8]}"
