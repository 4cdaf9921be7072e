"""Cursor: its transcripts name no folder, but lie under one whose name is made from the folder's path."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from rembric_hooks.dialects.base import text_of
from rembric_hooks.transcripts.cursor import FORMAT
from rembric_installer.hosts.places import Places
from rembric_installer.memory.past.base import (
    DamageError,
    PastSession,
    Unreadable,
    each_file,
    small_json,
    transcript,
)

PATTERNS = ["<home>/projects/*/agent-transcripts/*/*.jsonl", "<home>/projects/*/agent-transcripts/*.jsonl"]


def sessions(places: Places) -> Iterator[PastSession | Unreadable]:
    folder_of = cache(_folder_of)

    def session(path: Path) -> Iterator[PastSession]:
        bucket = next(each.parent for each in path.parents if each.name == "agent-transcripts")
        # A guess could file a session under the wrong project, or under one that is switched off.
        if not (folder := folder_of(bucket)):
            raise DamageError("the folder it worked in cannot be found")
        yield transcript(path, path.stem, folder, FORMAT)

    return each_file(places.existing(PATTERNS), session)


def _folder_of(bucket: Path) -> str:
    if trusted := text_of(small_json(bucket / ".workspace-trusted"), "workspacePath"):
        return trusted
    slug, root = _slug(bucket.name), os.sep
    if os.name == "nt":
        drive, _, slug = slug.partition("-")
        root = f"{drive}:\\"
    found = {os.path.realpath(folder) for folder in _spelled(root, slug)}
    return found.pop() if len(found) == 1 else ""


def _spelled(parent: str, slug: str) -> Iterator[str]:
    """The folders beneath ``parent`` whose paths give this slug."""
    with suppress(OSError):
        for name in os.listdir(parent):
            part, folder = _slug(name), os.path.join(parent, name)
            if part == slug and os.path.isdir(folder):
                yield folder
            elif part and slug.startswith(f"{part}-"):
                yield from _spelled(folder, slug[len(part) + 1 :])


def _slug(name: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", name.lower()))
