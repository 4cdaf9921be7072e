"""The settings, store, backend and registry in force, opened when first needed and kept while they hold."""

import threading
from typing import NamedTuple

from rembric_hooks.backends import open_backend, open_registry
from rembric_hooks.backends.base import Backend, Registry, Services
from rembric_hooks.folders import Folders
from rembric_hooks.problems import clear_notice, raise_notice
from rembric_hooks.settings import Settings, load_settings
from rembric_hooks.store.database import Store, is_corrupt, set_aside

BUSY_SECONDS = 0.6  # after which an event is spooled


class Opened(NamedTuple):
    services: Services
    backend: Backend
    registry: Registry


class Resources:
    def __init__(self, folders: Folders) -> None:
        self.folders = folders
        self.settings = Settings()
        self._lock = threading.RLock()
        self._stamp: object = object()
        self._store: Store | None = None
        self._opened: Opened | None = None

    def open(self) -> Opened:
        """Ask before a transaction, never inside one: a thread that is closing the store waits for it."""
        if opened := self._opened:
            return opened
        with self._lock:
            if self._opened is None:
                self._store = self._store or Store(
                    self.settings.store_path(self.folders), busy_seconds=BUSY_SECONDS
                )
                services = Services(self.folders, self.settings, self._store)
                self._opened = Opened(services, open_backend(services), open_registry(services))
            return self._opened

    def has_store(self) -> bool:
        return self._store is not None or self.settings.store_path(self.folders).exists()

    def refresh(self) -> None:
        """Notice changed settings, and a store that has moved or gone."""
        with self._lock:
            if (stamp := self._settings_stamp()) != self._stamp:
                self.settings, self._stamp = load_settings(self.folders), stamp
                clear_notice(self.folders, "settings")
                self._close_backends()
                if self._store and self._store.path != self.settings.store_path(self.folders):
                    self.close()
            if self._store and self._store.is_replaced():
                self.close()

    def set_store_aside(self) -> None:
        """Replace a store that was found corrupt, unless another thread or process already has."""
        with self._lock:
            path = self.settings.store_path(self.folders)
            self.close()
            try:
                with Store(path) as store:
                    if store.value("PRAGMA quick_check(1)") == "ok":
                        return
            except Exception as error:
                if not is_corrupt(error):
                    raise
            kept = set_aside(path)
            message = (
                f"The memory store was corrupt. It is kept as {kept}, and a new one has been started. "
                "docs/troubleshooting.md shows how to recover its memories."
            )
            raise_notice(self.folders, f"corrupt-store:{kept.name}", message)

    def close(self) -> None:
        with self._lock:
            self._close_backends()
            if self._store:
                self._store.close()
            self._store = None

    def _close_backends(self) -> None:
        opened, self._opened = self._opened, None
        if opened:
            opened.backend.close()
            opened.registry.close()

    def _settings_stamp(self) -> object:
        try:
            status = self.folders.settings.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size
