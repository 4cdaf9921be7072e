"""What follows from one state of the settings: the store, and the provider that is in force."""

import os
import threading
from contextlib import suppress

from rembric_hooks.events import Json
from rembric_hooks.folders import Folders
from rembric_hooks.mcp.host import Host
from rembric_hooks.mcp.local import Local
from rembric_hooks.mcp.provider import Provider
from rembric_hooks.mcp.upstream import UPSTREAMS, Upstream, driver_of, open_upstream
from rembric_hooks.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rembric_hooks.store.database import Store

MEMORY_SERVER = "rembric"


class Setup:
    """``server`` is ``MEMORY_SERVER`` or a registry's name. Nothing is opened until it is used."""

    def __init__(self, folders: Folders, settings: Settings, server: str, host: Host) -> None:
        self.folders = folders
        self.settings = settings
        self._store: Store | None = None
        self._lock = threading.Lock()
        self.provider = Provider()
        if server in (MEMORY_SERVER, settings.registry.name):
            registry = "" if server == MEMORY_SERVER else server
            driver, manifest = driver_of(settings, registry)
            if driver == "local":
                self.provider = Local(self.store)
            # The doctor asks the server once itself, and not through the command of every host.
            elif driver in UPSTREAMS and "REMBRIC_PROBE" not in os.environ:
                self._relay(
                    server, host, driver, manifest, settings.registry if registry else settings.backend
                )

    def store(self) -> "Store":
        from rembric_hooks.store.database import Store

        with self._lock:
            self._store = self._store or Store(self.settings.store_path(self.folders))
            return self._store

    def existing_store(self) -> "Store | None":
        """None too if it cannot be opened, which is for the tools that need it to say."""
        if self.settings.store_path(self.folders).exists():
            with suppress(Exception):
                return self.store()
        return None

    def holds_for(self, settings: Settings) -> bool:
        return settings == self.settings and not (self._store and self._store.is_replaced())

    def close(self) -> None:
        self.provider.close()
        if self._store:
            self._store.close()

    def _relay(self, server: str, host: Host, driver: str, manifest: Json, section: object) -> None:
        from rembric_hooks.mcp.catalog import Catalog
        from rembric_hooks.mcp.relay import Relay

        def upstream() -> Upstream:
            from rembric_hooks.backends.base import Services

            return open_upstream(driver, Services(self.folders, self.settings, self.store()), manifest)

        self.provider = Relay(
            host, upstream, Catalog(self.folders.state / f"{server}-tools.json", repr(section))
        )
