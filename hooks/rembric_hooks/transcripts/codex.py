"""Codex's rollout files. Only their events are read: the other rows mix in text that the host wrote."""

import re
from collections.abc import Iterator

from rembric_hooks.dialects.base import text_of
from rembric_hooks.events import Json
from rembric_hooks.transcripts.rows import RowFormat
from rembric_hooks.transcripts.turns import Kind, Message, object_at, seconds_of, texts_in

NOISE = re.compile(
    rb'"type":"(?:(?:response_item|world_state|turn_context|token_usage_record)","payload"'
    rb'|token_count"|CommandExecution"|McpToolCall")'
)
# The editor extension puts its open files before the prompt.
IDE_CONTEXT, IDE_REQUEST = "# Context from my IDE setup:", "## My request for Codex:"


def _messages(row: Json) -> Iterator[Message]:
    payload, at = object_at(row, "payload"), seconds_of(row.get("timestamp"))
    if row.get("type") == "compacted":
        _preamble, _, summary = text_of(payload, "message").partition("\n")
        yield Message(Kind.SUMMARY, summary.strip())
    if row.get("type") != "event_msg":
        return
    # Versions before item events wrote the same things under the second name of each pair.
    item = object_at(payload, "item") if payload.get("type") == "item_completed" else payload
    text = "\n".join(texts_in(item.get("content"))) or text_of(item, "message")
    match item.get("type"):
        case "UserMessage" | "user_message":
            typed = text.partition(IDE_REQUEST)[2] if text.startswith(IDE_CONTEXT) else text
            yield Message(Kind.PROMPT, typed, at)
        case "HookPrompt":
            yield Message(Kind.PROMPT, "", at)
        case "AgentMessage" | "agent_message":
            yield Message(Kind.ANSWER, text, at)
        case "FileChange" | "patch_apply_end" if item.get("status") not in ("failed", "declined"):
            yield from (Message(Kind.FILE, path, at) for path in object_at(item, "changes"))
        case "task_complete" | "turn_aborted":
            yield Message(Kind.END)


FORMAT = RowFormat(_messages, NOISE.search)
read_transcript = FORMAT.read
