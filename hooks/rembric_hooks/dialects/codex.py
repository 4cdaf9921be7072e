"""Codex."""

from collections.abc import Iterator
from pathlib import Path

from rembric_hooks.dialects.base import Dialect
from rembric_hooks.events import Turn


class CodexDialect(Dialect):
    host = "codex"
    agent = "codex-cli"
    editing_tools = frozenset({"apply_patch"})
    host_written = (
        "<subagent_notification>",
        "<turn_aborted>",
        "<user_shell_command>",
        "<environment_context>",
        "<hook_prompt",
    )

    def read_transcript(self, path: Path, offset: int) -> Iterator[tuple[Turn | str, int]]:
        from rembric_hooks.transcripts.codex import read_transcript

        return read_transcript(path, offset)
