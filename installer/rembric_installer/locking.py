"""One writer at a time among our own programs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rembric_hooks.errors import RembricError
from rembric_hooks.folders import make_private
from rembric_installer.files import naming

WAIT_SECONDS = 120


@contextmanager
def locked(path: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(path, timeout=WAIT_SECONDS, mode=0o600)
    with naming(path):
        make_private(path.parent)
        try:
            lock.acquire()
        except Timeout:
            raise RembricError(
                f"another rembric-install has held {path} for two minutes; try again"
            ) from None
    try:
        yield
    finally:
        lock.release()
