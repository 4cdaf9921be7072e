"""The event logs that both of VS Code's agent runtimes write."""

import re
from collections.abc import Iterator
from typing import Any

from rembric_hooks.dialects.base import changed_files, text_of
from rembric_hooks.events import Json
from rembric_hooks.transcripts.claude import summary_of
from rembric_hooks.transcripts.rows import RowFormat, decode_row
from rembric_hooks.transcripts.turns import Kind, Message, object_at, objects_in, seconds_of

EDITING_TOOLS = frozenset(
    {"apply_patch", "create", "create_file", "edit", "edit_notebook_file", "insert_edit_into_file"}
    | {"multi_replace_string_in_file", "replace_string_in_file"}
)
NOISE = re.compile(rb'\{"type":"(?:tool|hook|system|model)\.')


def _messages(row: Json) -> Iterator[Message]:
    data, at = object_at(row, "data"), seconds_of(row.get("timestamp"))
    if row.get("agentId") or data.get("parentToolCallId"):
        return
    match row.get("type"):
        case "user.message" if not text_of(data, "source").startswith("skill"):
            is_typed = text_of(data, "source") in ("", "user") and not data.get("isAutopilotContinuation")
            yield Message(Kind.PROMPT, text_of(data, "content") if is_typed else "", at)
        case "assistant.message":
            calls, answer = objects_in(data.get("toolRequests")), text_of(data, "content")
            yield from (Message(Kind.FILE, path, at) for call in calls for path in _files(call))
            yield Message(Kind.ANSWER, answer, at)
            if answer and not calls and data.get("phase") != "commentary":
                yield Message(Kind.END)
        case "session.compaction_complete":
            yield Message(Kind.SUMMARY, summary_of(text_of(data, "summaryContent")))


def _files(call: Json) -> Iterator[str]:
    if text_of(call, "name") in EDITING_TOOLS:
        arguments: Any = call.get("arguments")
        if isinstance(arguments, str):
            arguments = decode_row(arguments) or arguments
        for edit in objects_in(object_at(arguments).get("replacements")) or [arguments]:
            yield from changed_files(edit)


FORMAT = RowFormat(_messages, NOISE.match)
read_transcript = FORMAT.read
