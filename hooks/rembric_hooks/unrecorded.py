"""Marks the sessions in which memory was off, so that what they said then is never picked up later.

A mark is a file named by a digest and dated at the session's last event while off. It tells nothing of
the session or its project, and needs neither a store nor its lock.
"""

import os
from contextlib import suppress
from pathlib import Path

from rembric_hooks.folders import Folders, make_private
from rembric_hooks.store.records import digest

BY_CHOICE, BY_DEFAULT = ".off", ".opt-in"


def mark_off(folders: Folders, host: str, session: str, until: float, *, by_default: bool) -> None:
    """``by_default`` is for opt-in mode, in a project that nobody switched either way."""
    path = _path(folders, host, session, BY_DEFAULT if by_default else BY_CHOICE)
    with suppress(OSError):
        make_private(folders.state)
        make_private(path.parent)
        path.touch(0o600)
        os.utime(path, (until, until))


def off_until(folders: Folders, host: str, session: str, *, by_choice: bool = False) -> float:
    """0 if memory has never been off in this session."""
    times = [0.0]
    for kind in (BY_CHOICE,) if by_choice else (BY_CHOICE, BY_DEFAULT):
        with suppress(OSError):
            times.append(os.stat(_path(folders, host, session, kind)).st_mtime)
    return max(times)


def _path(folders: Folders, host: str, session: str, kind: str) -> Path:
    return folders.state / f"unrecorded/{digest(host, session).hex()}{kind}"
