"""VS Code's two agent runtimes: Local, and the Copilot harness, which is also Copilot CLI."""

import json
from collections.abc import Iterator
from pathlib import Path

from rembric_hooks.dialects.base import Dialect, text_of
from rembric_hooks.events import Event, EventName, Json, Reply, Request, ToolCall, Turn
from rembric_hooks.transcripts import vscode as transcripts

LOCAL_SERVER_CHARACTERS = 13
SKILL_OPENING = 'The user explicitly invoked the "'
# The harness resumes a session without the text that its SessionStart added.
SOURCES = {"new": "startup", "resume": "reload"}


class VSCodeDialect(Dialect):
    host = agent = "vscode"
    # The harness names these in Claude Code's way when the hook's event name is in PascalCase.
    editing_tools = transcripts.EDITING_TOOLS | {"Edit", "Write"}
    tools_hint = "Your tool list may spell such names with mcp_ in front and _ for -."

    def tool_name(self, server: str, tool: str) -> str:
        return f"{server}-{tool.replace('.', '-')}"

    def calls(self, call: ToolCall, server: str, tool: str) -> bool:
        local = f"mcp_{server[:LOCAL_SERVER_CHARACTERS]}_{tool}"
        return _plain(call.name) in (_plain(self.tool_name(server, tool)), _plain(local))

    def parse(self, name: EventName, payload: Json, request: Request) -> list[Event]:
        source = text_of(payload, "source")
        common = {
            "session_id": text_of(payload, "parent_agent_id", "session_id", "sessionId"),
            "source": SOURCES.get(source, source),
        }
        if isinstance(result := payload.get("tool_result"), dict):
            common["tool_response"] = text_of(result, "text_result_for_llm")
        return super().parse(name, payload | common, request)

    def render(self, name: EventName, reply: Reply) -> str:
        """Local reads only the nested form, and the harness only the flat one."""
        nested = super().render(name, reply)
        return (
            json.dumps({"additionalContext": reply.context, **json.loads(nested)})
            if reply.context
            else nested
        )

    def read_transcript(self, path: Path, offset: int) -> Iterator[tuple[Turn | str, int]]:
        return transcripts.read_transcript(path, offset)

    def folder(self, payload: Json, request: Request) -> str:
        """With no folder open there is no ``cwd``, and the hook's own is not a project."""
        return text_of(payload, "cwd")

    def typed(self, prompt: str) -> str:
        """A skill arrives with its whole body; this gives back the command, as the transcript has it."""
        if not prompt.startswith(SKILL_OPENING):
            return prompt
        command = prompt.removeprefix(SKILL_OPENING).partition('"')[0]
        arguments = prompt.partition("\nARGUMENTS: ")[2].rpartition("\n</skill-context>")[0]
        return f"{command} {arguments}".strip()


def _plain(tool: str) -> str:
    return tool.replace(".", "_").replace("-", "_")
