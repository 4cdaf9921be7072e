"""Sending what is queued now, as before a container goes."""

import time
from collections.abc import Mapping, Sequence
from contextlib import closing

from rembric_hooks.backends import open_backend, open_registry
from rembric_hooks.backends.base import Backend, Registry, Services
from rembric_hooks.backends.rembric.facts import unplaced_sessions
from rembric_hooks.folders import Folders
from rembric_hooks.settings import load_settings
from rembric_hooks.store.database import Store
from rembric_hooks.store.delivery import await_sender
from rembric_hooks.store.outbox import Backlog, backlogs, release

PATIENCE_SECONDS = 3.0


def flush(folders: Folders, environ: Mapping[str, str], seconds: float = 30.0) -> list[Backlog]:
    """Returns what is left. Gives up once tries have failed for a few seconds, or after ``seconds``."""
    settings, deadline = load_settings(folders), time.monotonic() + seconds
    if not settings.store_path(folders).exists():
        return []
    with Store(settings.store_path(folders)) as store:
        for backlog in backlogs(store):
            await_sender(store, backlog.destination, max(0.0, deadline - time.monotonic()))
        release(store)
        services = Services(folders, settings, store)
        with closing(open_backend(services)) as backend, closing(open_registry(services)) as registry:
            backend.attend(environ)
            registry.attend(environ)
            _tend_until_done(store, (backend, registry), deadline)
        return backlogs(store) + unplaced_sessions(store)


def _tend_until_done(store: Store, senders: Sequence[Backend | Registry], deadline: float) -> None:
    progressed, left = time.monotonic(), None
    while dues := [due for sender in senders if (due := sender.tend()) is not None]:
        now, earlier, left = time.monotonic(), left, sum(each.waiting for each in backlogs(store))
        if earlier is not None and left != earlier:
            progressed = now
        if now + (due := min(dues)) > deadline or (due and now - progressed > PATIENCE_SECONDS):
            return
        time.sleep(due)
