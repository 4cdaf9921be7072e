"""Claude Code's transcripts."""

from collections.abc import Iterator

from rembric_hooks.dialects.base import changed_files, text_of
from rembric_hooks.events import Json
from rembric_hooks.transcripts.rows import RowFormat
from rembric_hooks.transcripts.turns import (
    Kind,
    Message,
    between,
    object_at,
    objects_in,
    seconds_of,
    texts_in,
)

EDITING_TOOLS = frozenset({"Edit", "MultiEdit", "NotebookEdit", "Write"})
HOST_WRITTEN = (
    "<local-command-",
    "<bash-",
    "<task-notification>",
    "<teammate-message",
    "<system-reminder>",
    "<ide_",
    "[Request interrupted by user",
    "Stop hook feedback:",
)
SUMMARY_ENDINGS = (
    "\n\nIf you need specific details from before compaction",
    "\n\nRecent messages are preserved verbatim",
    "\nContinue the conversation from where it left off",
    "\nPlease continue the conversation from where",
)


def summary_of(text: str) -> str:
    """A compaction's summary without the model's reasoning or the host's wrapping."""
    text = text.rpartition("</analysis>")[2]
    tagged = between(text, "summary")
    if tagged is not None:
        return tagged
    for ending in SUMMARY_ENDINGS:
        text = text.partition(ending)[0]
    return text.strip()


def _is_noise(head: bytes) -> bool:
    """Bookkeeping, attachments and tool results. A quote inside a text is escaped, so no text matches."""
    is_other = head.startswith(b'{"type":"') and not head.startswith((b'user"', b'assistant"'), 9)
    if is_other or b'"attachment":{' in head:
        return b'"queued_command"' not in head
    return b'"content":[{"tool_use_id"' in head


def _messages(row: Json) -> Iterator[Message]:
    if row.get("isSidechain") or row.get("isApiErrorMessage"):
        return
    kind, message, at = row.get("type"), object_at(row, "message"), seconds_of(row.get("timestamp"))
    attachment = object_at(row, "attachment")
    if kind == "assistant" and message.get("model") != "<synthetic>":
        yield from _reply(message, at)
    elif attachment.get("type") == "queued_command" and attachment.get("commandMode") == "prompt":
        yield _prompt(texts_in(attachment.get("prompt")), at)  # typed while the model was working
    elif kind == "user" and not row.get("isMeta") and (texts := texts_in(message.get("content"))):
        if row.get("isCompactSummary"):
            preamble, _, summary = "\n".join(texts).partition("\nSummary:\n")
            yield Message(Kind.SUMMARY, summary_of(summary or preamble))
        elif not any(block.get("type") == "tool_result" for block in objects_in(message.get("content"))):
            yield _prompt(texts, at)


def _prompt(texts: list[str], at: float) -> Message:
    typed = "\n".join(text for text in texts if not text.lstrip().startswith(HOST_WRITTEN))
    if typed.startswith("<command-") and (name := between(typed, "command-name")):
        return Message(Kind.COMMAND, f"{name} {between(typed, 'command-args') or ''}", at)
    return Message(Kind.PROMPT, typed, at)


def _reply(message: Json, at: float) -> Iterator[Message]:
    for block in objects_in(message.get("content")):
        if block.get("type") == "tool_use" and text_of(block, "name") in EDITING_TOOLS:
            yield from (Message(Kind.FILE, path, at) for path in changed_files(block.get("input")))
    if texts := texts_in(message.get("content")):
        yield Message(Kind.ANSWER, "\n".join(texts), at)
        if message.get("stop_reason") == "end_turn":
            yield Message(Kind.END)


FORMAT = RowFormat(_messages, _is_noise)
read_transcript = FORMAT.read
