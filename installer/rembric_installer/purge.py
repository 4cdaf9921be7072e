"""What ``--purge`` deletes: the memories, the settings and everything else in our folders."""

import atexit
import shutil
import sys
from pathlib import Path

from rembric_hooks.folders import Folders
from rembric_hooks.locations import APP
from rembric_hooks.settings import Settings
from rembric_installer import files


def purgeable(folders: Folders, settings: Settings) -> list[Path]:
    """A folder that the user chose may hold other things, so there only our databases go."""
    own = [each for each in dict.fromkeys((folders.data, folders.config, folders.state)) if each.name == APP]
    store = settings.store_path(folders)
    databases = [
        path
        for name in (f"{store.name}*", "outbox-????????.lock")
        for path in sorted(store.parent.glob(name))
    ]
    # scripts/install.py keeps this tool in the data folder, and links its programs from here.
    links = [
        path
        for path in sorted(Path.home().glob(".local/bin/rembric-*"))
        if folders.data in own and path.is_symlink() and path.readlink().is_relative_to(folders.data / "tool")
    ]
    return [path for path in (*databases, *links, *own) if path.exists()]


def purge(folders: Folders, settings: Settings) -> None:
    for path in purgeable(folders, settings):
        with files.naming(path):
            if not path.is_dir():
                path.unlink()
            elif Path(sys.prefix).resolve().is_relative_to(path.resolve()):
                atexit.register(_remove_folder, path)  # We run from it, and have yet to report.
            else:
                _remove_folder(path)


def _remove_folder(path: Path) -> None:
    shutil.rmtree(path.resolve())
    files.remove(path)
