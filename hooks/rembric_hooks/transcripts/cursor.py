"""Cursor's agent transcripts, whose rows carry no time."""

from collections.abc import Iterator

from rembric_hooks.dialects.base import changed_files, text_of
from rembric_hooks.events import Json
from rembric_hooks.transcripts.rows import RowFormat
from rembric_hooks.transcripts.turns import Kind, Message, between, object_at, objects_in, texts_in

EDITING_TOOLS = frozenset({"ApplyPatch", "Delete", "Edit", "MultiEdit", "StrReplace", "Write"})


def _messages(row: Json) -> Iterator[Message]:
    content = object_at(row, "message").get("content")
    text = "\n".join(texts_in(content))
    if row.get("type") == "turn_ended":
        yield Message(Kind.END)
    elif row.get("role") == "user":
        # Cursor wraps all that it adds in tags, so a row with none is as the user typed it.
        yield Message(
            Kind.PROMPT, between(text, "user_query") or ("" if text.lstrip().startswith("<") else text)
        )
    elif row.get("role") == "assistant":
        for block in objects_in(content):
            if block.get("type") == "tool_use" and text_of(block, "name") in EDITING_TOOLS:
                yield from (Message(Kind.FILE, path) for path in changed_files(block.get("input")))
        yield Message(Kind.ANSWER, text)


FORMAT = RowFormat(_messages)
read_transcript = FORMAT.read
