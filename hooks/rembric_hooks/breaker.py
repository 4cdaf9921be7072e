"""Remembers that a service is down, in a file, so that no process of ours waits on it again."""

import time
import zlib
from contextlib import suppress

from rembric_hooks.folders import Folders, make_private

FIRST_SECONDS = 60
LONGEST_SECONDS = 240


class Breaker:
    """The file's time is the latest failure, and its size the number of failures in a row."""

    def __init__(self, folders: Folders, service: str) -> None:
        self._path = folders.state / "down" / f"{zlib.crc32(service.encode()):08x}"

    @property
    def is_down(self) -> bool:
        try:
            marks = self._path.stat()
        except OSError:
            return False
        pause = min(FIRST_SECONDS * marks.st_size, LONGEST_SECONDS)
        return abs(time.time() - marks.st_mtime) < pause

    def failed(self) -> None:
        with suppress(OSError):
            make_private(make_private(self._path.parents[1]) / self._path.parent.name)
            with self._path.open("ab") as marks:
                marks.write(b".")

    def succeeded(self) -> None:
        with suppress(OSError):
            self._path.unlink()
