"""A folder for each project, for a server that would otherwise keep its notes in the repository."""

import re
from hashlib import sha256
from pathlib import Path

from rembric_hooks.folders import make_private
from rembric_hooks.store.database import Store


def project_folder(store: Store, backend: str, project_id: int) -> Path:
    """Named after a key and not the row, so that it outlasts the store; and kept when the key changes."""
    keys = store.query("SELECT key FROM project_keys WHERE project_id = ? ORDER BY key", (project_id,))
    folders = [store.path.parent / backend / _folder_name(key) for (key,) in keys]
    if existing := next(filter(Path.is_dir, folders), None):
        return existing
    make_private(folders[0].parent)
    return make_private(folders[0])


def _folder_name(key: str) -> str:
    words = re.findall(r"[a-z0-9]+", Path(key).name.lower()[:40])
    return "-".join([*words, sha256(key.encode(errors="replace")).hexdigest()[:10]])
