"""Folding a session's messages into turns, the same way for every host."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from rembric_hooks.events import Json, Turn

Entries = Iterator[tuple[Turn | str, int]]

LAST_SECOND = 32_503_680_000  # of the year 2999; a larger number counts milliseconds


class Kind(Enum):
    PROMPT = auto()  # with no text if the host wrote it: that still ends the turn before
    COMMAND = auto()  # a prompt, unless the host handles it without the model
    ANSWER = auto()  # the last one of a turn is kept
    FILE = auto()
    SUMMARY = auto()
    END = auto()


class Message(NamedTuple):
    kind: Kind
    text: str = ""
    at: float = 0.0


def fold(messages: Iterable[tuple[Message, int, int]]) -> Entries:
    """Turns and summaries, from messages with the positions at which their rows start and end.

    A last turn that has not ended comes with the position of its own start, so it is read again.
    """
    opening: Message | None = None
    opened_at, answer = 0, ""
    files: dict[str, None] = {}

    def close(resume: int) -> Entries:
        if opening and (answer or (opening.text and opening.kind is Kind.PROMPT)):
            turn = Turn(opening.text.strip(), answer, tuple(files), opening.at)
            yield turn, resume

    for message, start, end in messages:
        kind = message.kind
        if kind is Kind.SUMMARY:
            if message.text:
                yield message.text, opened_at if opening else end
        elif kind in (Kind.PROMPT, Kind.COMMAND, Kind.END):
            yield from close(end if kind is Kind.END else start)
            opening, opened_at, answer, files = None if kind is Kind.END else message, start, "", {}
        else:
            if opening is None:
                opening, opened_at = Message(Kind.PROMPT, at=message.at), start
            if kind is Kind.FILE:
                files[message.text] = None
            else:
                answer = message.text.strip() or answer
    yield from close(opened_at)


def object_at(value: Any, *keys: str) -> Json:
    """The object at that path; an empty one if the host wrote anything else."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def objects_in(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def texts_in(content: Any) -> list[str]:
    """The texts of a message's content, which is a string or a list of blocks."""
    if isinstance(content, str):
        return [content]
    blocks = (block for block in objects_in(content) if block.get("type") in ("text", "Text"))
    return [text for block in blocks if isinstance(text := block.get("text"), str)]


def between(text: str, tag: str) -> str | None:
    """What stands between the first opening and the last closing of a tag."""
    _, opened, rest = text.partition(f"<{tag}>")
    inside, closed, _ = rest.rpartition(f"</{tag}>")
    return inside.strip() if opened and closed else None


def seconds_of(stamp: Any) -> float:
    """An ISO 8601 date (UTC unless it says), or seconds or milliseconds since 1970; 0 for anything else."""
    if isinstance(stamp, str):
        try:
            moment = datetime.fromisoformat(stamp)
        except ValueError:
            return 0.0
        stamp = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if not isinstance(stamp, int | float) or not 0 < stamp < LAST_SECOND * 1000:
        return 0.0
    return float(stamp) if stamp < LAST_SECOND else stamp / 1000
