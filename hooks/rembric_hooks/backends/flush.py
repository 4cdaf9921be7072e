"""Sending what is queued now, as before a container goes."""

import time
from collections.abc import Mapping
from contextlib import closing

from rembric_hooks.backends import open_backend
from rembric_hooks.backends.base import Services
from rembric_hooks.backends.rembric.facts import unplaced_sessions
from rembric_hooks.folders import Folders
from rembric_hooks.settings import load_settings
from rembric_hooks.store.database import Store
from rembric_hooks.store.outbox import Backlog, backlogs, release

PATIENCE_SECONDS = 3.0


def flush(folders: Folders, environ: Mapping[str, str], seconds: float = 30.0) -> list[Backlog]:
    """Returns what is left. Gives up once tries have failed for a few seconds, or after ``seconds``."""
    settings = load_settings(folders)
    if not settings.store_path(folders).exists():
        return []
    with (
        Store(settings.store_path(folders)) as store,
        closing(open_backend(Services(folders, settings, store))) as backend,
    ):
        release(store)
        backend.attend(environ)
        started = progressed = time.monotonic()
        left = None
        while (due := backend.tend()) is not None:
            now, earlier, left = time.monotonic(), left, sum(each.waiting for each in backlogs(store))
            if earlier is not None and left != earlier:
                progressed = now
            if now + due > started + seconds or (due and now - progressed > PATIENCE_SECONDS):
                break
            time.sleep(due)
        return backlogs(store) + unplaced_sessions(store)
