"""The ``server`` of ``--status``. Asking Docker takes longer than all the rest, so it looks at the port."""

import json
from contextlib import suppress
from pathlib import Path

from rembric_hooks.events import Json
from rembric_hooks.folders import Folders, make_private
from rembric_hooks.settings import Settings
from rembric_installer import files

RECORD_VERSION = 1
KNOCK_SECONDS = 0.05


def remember_server(folders: Folders, folder: Path, url: str, version: str | None = None) -> None:
    """``version`` is what it said when we last started it."""
    known = _record(folders)
    version = version or (known["server_version"] if known.get("url") == url else None)
    record = {"version": RECORD_VERSION, "folder": str(folder), "url": url, "server_version": version}
    files.write(make_private(folders.state) / "server.json", json.dumps(record).encode())


def server_status(folders: Folders, settings: Settings) -> Json:
    """Upstream's keys and two more. Only a server that ``--server`` prepared is running or stopped."""
    url = settings.backend.url or None
    status = {"state": "configured" if url else "none", "version": None, "latest_release": None}
    known = _record(folders)
    if not (known and Path(known["folder"], ".env").exists()):
        return status | {"url": url, "folder": None}
    state = "running" if _listens(known["url"]) else "stopped"
    return status | {
        "state": state,
        "version": known["server_version"],
        "url": known["url"],
        "folder": known["folder"],
    }


def _record(folders: Folders) -> Json:
    with suppress(OSError, ValueError, LookupError, TypeError):
        record = json.loads((folders.state / "server.json").read_bytes())
        if record["version"] == RECORD_VERSION:
            return {key: record[key] for key in ("folder", "url", "server_version")}
    return {}


def _listens(url: str) -> bool:
    import socket
    from urllib.parse import urlsplit

    parts = urlsplit(url)
    with suppress(OSError), socket.create_connection((parts.hostname, parts.port or 0), KNOCK_SECONDS):
        return True
    return False
