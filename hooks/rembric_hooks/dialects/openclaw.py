"""OpenClaw. It keeps nothing that a plugin adds to a turn, and hides MCP tools behind ``tool_call``."""

import re

from rembric_hooks.dialects.base import text_of
from rembric_hooks.dialects.shim import ShimDialect
from rembric_hooks.events import Event, EventName, Json, Request

TIME_STAMP = re.compile(r"^\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]{0,40}\] ")
CONTEXT_MARKER = "⟦openclaw:ctx⟧"  # ends the first line of each paragraph about the sender or the channel
SKILL_OPENING = "Use the following explicitly referenced skills"
WRAPPER_TOOL = "tool_call"  # reported as well as the tool that it calls


class OpenClawDialect(ShimDialect):
    host = agent = "openclaw"
    injects = frozenset({EventName.PROMPT})
    forgets_recall = True
    editing_tools = frozenset({"apply_patch", "edit", "write"})
    tools_hint = 'If such a tool is not in your list, use tool_call with {"id": NAME, "args": {...}}.'

    def tool_name(self, server: str, tool: str) -> str:
        return f"{server}__{tool.replace('.', '-')}"

    def parse(self, name: EventName, payload: Json, request: Request) -> list[Event]:
        # Heartbeats, cron jobs, memory flushes and subagents run the same hooks as the user's turns.
        is_users = (
            text_of(payload, "trigger") in ("", "user")
            and text_of(payload, "origin") in ("", "external_user")
            and ":subagent:" not in text_of(payload, "session_key")
        )
        if not is_users or text_of(payload, "tool_name") == WRAPPER_TOOL:
            return []
        return super().parse(name, payload, request)

    def typed(self, prompt: str) -> str:
        """The message without what the gateway wraps it in."""
        paragraphs = prompt.split("\n\n")
        prompt = "\n\n".join(
            each for each in paragraphs if not each.partition("\n")[0].endswith(CONTEXT_MARKER)
        )
        prompt = TIME_STAMP.sub("", prompt)
        return prompt.partition("\nUser request:\n")[2] if prompt.startswith(SKILL_OPENING) else prompt
