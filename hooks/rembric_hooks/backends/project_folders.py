"""A folder for each project, for a server that would otherwise keep its notes in the repository."""

import re
from hashlib import sha256
from pathlib import Path

from rembric_hooks.folders import make_private
from rembric_hooks.store.database import Store

NAME = "SELECT name FROM project_folders WHERE project_id = ?"


def project_folder(store: Store, backend: str, project_id: int) -> Path:
    name = store.value(NAME, (project_id,)) or _claim_a_name(store, project_id)
    return make_private(make_private(store.path.parent / backend) / name)


def _claim_a_name(store: Store, project_id: int) -> str:
    """After the key and not the row, so that a new store finds the folder again."""
    with store.transaction():
        name = _folder_name(store.value("SELECT key FROM projects WHERE id = ?", (project_id,)))
        for choice in (name, f"{name}-{project_id}"):  # an earlier project may have had the same key
            store.execute("INSERT OR IGNORE INTO project_folders VALUES (?, ?)", (project_id, choice))
        return str(store.value(NAME, (project_id,)))


def _folder_name(key: str) -> str:
    words = re.findall(r"[a-z0-9]+", Path(key).name.lower()[:40])
    return "-".join([*words, sha256(key.encode(errors="replace")).hexdigest()[:10]])
