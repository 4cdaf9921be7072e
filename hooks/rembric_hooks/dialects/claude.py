"""Claude Code."""

from collections.abc import Iterator
from pathlib import Path

from rembric_hooks.dialects.base import Dialect, text_of
from rembric_hooks.events import Json, Request, Turn


class ClaudeDialect(Dialect):
    host = "claude"
    agent = "claude-code"
    editing_tools = frozenset({"Edit", "MultiEdit", "NotebookEdit", "Write"})
    host_written = (
        "<task-notification>",
        "<system-reminder>",
        "<local-command-",
        "<bash-input>",
        "<user-prompt-submit-hook>",
        "[SYSTEM NOTIFICATION",
    )

    def tool_name(self, server: str, tool: str) -> str:
        return super().tool_name(f"plugin_rembric_{server}", tool)

    def sender(self, payload: Json, request: Request) -> str:
        """Cursor and VS Code run Claude Code's hooks too, with payloads of their own."""
        if "cursor_version" in payload:
            return "cursor"
        if "timestamp" in payload and request.environ.get("CLAUDE_CODE_SESSION_ID", 0) != payload.get(
            "session_id"
        ):
            return "vscode"
        return self.host

    def folder(self, payload: Json, request: Request) -> str:
        # The payload's cwd follows the model's ``cd``; the MCP server stays where the session began.
        return request.environ.get("CLAUDE_PROJECT_DIR") or super().folder(payload, request)

    def summary(self, payload: Json) -> str:
        """The field holds the model's whole reply, with its notes to itself."""
        reply = text_of(payload, "compact_summary", "compaction_summary").rpartition("</analysis>")[2]
        return reply.replace("<summary>", "").replace("</summary>", "")

    def read_transcript(self, path: Path, offset: int) -> Iterator[tuple[Turn | str, int]]:
        from rembric_hooks.transcripts.claude import read_transcript

        return read_transcript(path, offset)
