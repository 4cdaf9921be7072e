"""Claude Code: a transcript for each session, under a folder for each project."""

from collections.abc import Iterator
from pathlib import Path

from rembric_hooks.dialects.base import text_of
from rembric_hooks.transcripts.claude import FORMAT
from rembric_installer.hosts.places import Places
from rembric_installer.memory.past.base import DamageError, PastSession, Unreadable, each_file, transcript


def sessions(places: Places) -> Iterator[PastSession | Unreadable]:
    return each_file(places.existing(["<home>/projects/*/*.jsonl"]), _session)


def _session(path: Path) -> Iterator[PastSession]:
    damage: list[bool] = []
    # The first row's folder is where the session began; later ones follow the model's ``cd``.
    for row, _, _ in FORMAT.rows(path, 0, lambda: damage.append(True)):
        if folder := text_of(row, "cwd"):
            if not row.get("isSidechain"):
                yield transcript(path, path.stem, folder, FORMAT)
            return
    if damage:
        raise DamageError("no row of it can be read")
