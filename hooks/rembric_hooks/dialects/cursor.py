"""Cursor. Both ``afterAgentResponse``, which has the answer, and ``stop``, which has not, arrive as Stop."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from rembric_hooks.dialects.base import Dialect, text_of
from rembric_hooks.events import Event, EventName, Json, Reply, Request, ToolCall, Turn
from rembric_hooks.transcripts import cursor as transcripts

SLASH_BEFORE_DRIVE = re.compile(r"^/(?=[A-Za-z]:)")


class CursorDialect(Dialect):
    host = agent = "cursor"
    notifies = frozenset()  # it shows a hook's message only for a blocked action
    editing_tools = transcripts.EDITING_TOOLS

    def tool_name(self, server: str, tool: str) -> str:
        return tool.replace(".", "_")

    def calls(self, call: ToolCall, server: str, tool: str) -> bool:
        return call.name.replace(".", "_") == f"MCP:{self.tool_name(server, tool)}"

    def parse(self, name: EventName, payload: Json, request: Request) -> list[Event]:
        common = {
            "session_id": text_of(payload, "conversation_id", "session_id"),
            "last_assistant_message": text_of(payload, "text", "last_assistant_message"),
            "tool_response": payload.get("tool_output"),
        }
        return super().parse(name, payload | common, request)

    def render(self, name: EventName, reply: Reply) -> str:
        verdict = {"continue": True} if name is EventName.PROMPT else {}
        return json.dumps({**verdict, "additional_context": reply.context}) if reply.context else ""

    def read_transcript(self, path: Path, offset: int) -> Iterator[tuple[Turn | str, int]]:
        return transcripts.read_transcript(path, offset)

    def folder(self, payload: Json, request: Request) -> str:
        """Never the hook's own folder, which is ``~/.cursor``."""
        roots = payload.get("workspace_roots")
        root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
        return SLASH_BEFORE_DRIVE.sub("", root or text_of(payload, "cwd"))
