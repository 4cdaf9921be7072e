"""Claude Code."""

from collections.abc import Iterator
from pathlib import Path

from rembric_hooks.dialects.base import Dialect
from rembric_hooks.events import Json, Request, Turn
from rembric_hooks.transcripts import claude


class ClaudeDialect(Dialect):
    host = "claude"
    agent = "claude-code"
    editing_tools = claude.EDITING_TOOLS
    host_written = (*claude.HOST_WRITTEN, "<user-prompt-submit-hook>", "[SYSTEM NOTIFICATION")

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
        return claude.summary_of(super().summary(payload))

    def read_transcript(self, path: Path, offset: int) -> Iterator[tuple[Turn | str, int]]:
        return claude.read_transcript(path, offset)
