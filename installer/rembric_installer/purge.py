"""What ``--purge`` deletes: the memories, the settings and everything else in our folders."""

import shutil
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
    return [path for path in (*databases, *own) if path.exists()]


def purge(folders: Folders, settings: Settings) -> None:
    for path in purgeable(folders, settings):
        with files.naming(path):
            if not path.is_dir():
                path.unlink()
            elif path.exists():
                shutil.rmtree(path.resolve())
                files.remove(path)
