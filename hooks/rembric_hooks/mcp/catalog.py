"""What a server said of itself last time, so that a host need not wait for it to start or come back."""

import json
import os
import threading
import zlib
from contextlib import suppress
from pathlib import Path

from rembric_hooks.events import Json
from rembric_hooks.folders import make_private

CATALOG_VERSION = 1


class Catalog:
    """``source`` tells one server from another; only a checksum of it is kept."""

    def __init__(self, path: Path, source: str) -> None:
        self._path = path
        self._stamp = {"version": CATALOG_VERSION, "source": zlib.crc32(source.encode(errors="replace"))}
        self._lock = threading.Lock()
        self.known: Json = {}
        with suppress(OSError, ValueError, KeyError, TypeError):
            saved = json.loads(path.read_bytes())
            if saved["stamp"] == self._stamp:
                self.known = dict(saved["known"])

    def update(self, facts: Json) -> None:
        with self._lock, suppress(OSError):
            if (known := self.known | facts) != self.known:
                self.known = known
                draft = make_private(self._path.parent) / f"{self._path.name}.{os.getpid()}"
                draft.write_bytes(json.dumps({"stamp": self._stamp, "known": known}).encode())
                draft.replace(self._path)
