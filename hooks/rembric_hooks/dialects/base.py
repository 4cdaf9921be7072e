"""The payload and reply shapes that most hosts share. A host's module overrides what differs."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from rembric_hooks.errors import RembricError
from rembric_hooks.events import Event, EventName, Json, Reply, Request, ToolCall, Turn

PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\r\n]+)", re.MULTILINE)
PATH_ARGUMENTS = ("file_path", "filePath", "path", "notebook_path")


class PayloadError(RembricError):
    pass


def text_of(payload: Json, *keys: str) -> str:
    """The first of these fields that holds text."""
    return next((value for key in keys if isinstance(value := payload.get(key), str) and value), "")


class Dialect:
    host: ClassVar[str]
    agent: ClassVar[str]  # the host's name on a Rembric server
    # Events whose reply reaches the model, and those whose reply can reach the user. Text that is due at
    # any other event waits for the next of these.
    injects: ClassVar = frozenset({EventName.SESSION_START, EventName.PROMPT, EventName.TOOL})
    notifies: ClassVar = frozenset({EventName.SESSION_START, EventName.PROMPT})
    resends_brief: ClassVar = False  # the host forgets the brief each turn: it goes in ``Reply.standing``
    forgets_recall: ClassVar = False  # nor does it keep what was recalled for an earlier prompt
    editing_tools: ClassVar[frozenset[str]] = frozenset()
    host_written: ClassVar[tuple[str, ...]] = ()  # how prompts that the host wrote itself begin
    tools_hint: ClassVar = ""  # a sentence for the brief, where the model must be told how to reach tools

    def tool_name(self, server: str, tool: str) -> str:
        """What this host's model calls an MCP tool."""
        return f"mcp__{server}__{tool.replace('.', '_')}"

    def calls(self, call: ToolCall, server: str, tool: str) -> bool:
        """Whether a reported call is to that MCP tool."""
        return call.name == self.tool_name(server, tool)

    def sender(self, payload: Json, request: Request) -> str:
        """The host that really sent a payload: some run the hooks that were registered for another."""
        return self.host

    def parse(self, name: EventName, payload: Json, request: Request) -> list[Event]:
        """Usually one event; none for a payload to ignore; several where one stands in for others."""
        session_id = text_of(payload, "session_id")
        if not session_id:
            raise PayloadError("the payload names no session")
        event = Event(
            name,
            session_id,
            folder=self.folder(payload, request),
            source=text_of(payload, "source"),
            subagent=bool(payload.get("agent_id")),
            prompt=self.typed(text_of(payload, "prompt")),
            answer=text_of(payload, "last_assistant_message"),
            summary=self.summary(payload),
            tool=self.tool_call(payload) if name is EventName.TOOL else None,
            transcript=text_of(payload, "transcript_path"),
        )
        return [event]

    def render(self, name: EventName, reply: Reply) -> str:
        """Exactly what to print, for an empty reply too."""
        output: Json = {}
        if reply.context:
            output["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": reply.context}
        if reply.notice:
            output["systemMessage"] = reply.notice
        return json.dumps(output) if output else ""

    def read_transcript(self, path: Path, offset: int) -> Iterator[tuple[Turn | str, int]]:
        """Turns and compaction summaries from ``offset`` on, each with the offset to resume from."""
        return iter(())

    def folder(self, payload: Json, request: Request) -> str:
        return text_of(payload, "cwd") or request.cwd

    def typed(self, prompt: str) -> str:
        """The prompt, or nothing if the user did not write it."""
        return "" if prompt.lstrip().startswith(self.host_written) else prompt

    def summary(self, payload: Json) -> str:
        return text_of(payload, "compact_summary", "compaction_summary")

    def tool_call(self, payload: Json) -> ToolCall:
        name, arguments = text_of(payload, "tool_name"), payload.get("tool_input")
        files = changed_files(arguments) if name in self.editing_tools else ()
        return ToolCall(name, arguments, payload.get("tool_response"), files)


def changed_files(arguments: Any) -> tuple[str, ...]:
    """The files that an editing tool's arguments name, outright or in a patch."""
    if isinstance(arguments, dict):
        if path := text_of(arguments, *PATH_ARGUMENTS):
            return (path,)
        arguments = text_of(arguments, "command", "input", "patch", "patchText")
    return tuple(PATCHED_FILE.findall(arguments)) if isinstance(arguments, str) else ()
