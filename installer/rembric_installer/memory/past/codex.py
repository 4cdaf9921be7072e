"""Codex: a rollout file for each session, which opens with a row about it."""

from collections.abc import Iterator
from pathlib import Path

from rembric_hooks.dialects.base import text_of
from rembric_hooks.transcripts.codex import FORMAT
from rembric_hooks.transcripts.turns import object_at
from rembric_installer.hosts.places import Places
from rembric_installer.memory.past.base import PastSession, Unreadable, each_file, opening_row, transcript


def sessions(places: Places) -> Iterator[PastSession | Unreadable]:
    patterns = ["<home>/sessions/*/*/*/rollout-*.jsonl", "<home>/archived_sessions/rollout-*.jsonl"]
    return each_file(places.existing(patterns), _session)


def _session(path: Path) -> Iterator[PastSession]:
    about = object_at(opening_row(path, FORMAT, "session_meta"), "payload")
    is_users = not {"subagent", "internal"} & object_at(about, "source").keys()
    if is_users and (session_id := text_of(about, "id")):
        yield transcript(path, session_id, text_of(about, "cwd"), FORMAT)
