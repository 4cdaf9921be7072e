"""Removing secrets from text, before it is cut, stored, logged or sent."""

from itertools import chain
from typing import Any

from rembric_hooks.redact.named import is_secret_field, named_secrets
from rembric_hooks.redact.passages import secret_passages
from rembric_hooks.redact.patterns import REDACTED, Span, compiled
from rembric_hooks.redact.shapes import shaped_secrets

__all__ = ["REDACTED", "redact", "redact_ends", "redact_json"]

MAX_PASSES = 5
MARGIN = 8000  # characters read beyond a cut, which is further than any rule looks for a name or an ending
CLOSING_QUOTES = """ \\""'`”"""
VALUE_ENDS = (r"""[^!-~]|["'`]|$""", *(rf"{quote}(?<!\\.)(?!\w)" for quote in "\"'`”’"))


def redact(text: str) -> str:
    """The text with each secret and ``<private>`` passage replaced. A second call changes nothing."""
    # Removing one secret can bare the edge of the next. Text that keeps yielding more is given up whole.
    for _ in range(MAX_PASSES):
        cleaned = _without(text, _secrets(text))
        if cleaned == text:
            return text
        text = cleaned
    return REDACTED


def redact_ends(text: str, characters: int) -> str:
    """Redacts a text of any length quickly, by leaving out all but so many characters at each end."""
    window = characters + MARGIN
    if len(text) > 2 * window:
        text = _without(text, sorted(secret_passages(text)))
    if len(text) <= 2 * window:
        return redact(text)
    head, tail = text[:window] + CLOSING_QUOTES, text[-window:]
    head = _without(head[:characters], [span for span in _secrets(head) if span[0] < characters])
    unread = (0, max(MARGIN, _end_of_any_value(tail, MARGIN // 2)))
    tail = _without(tail, sorted([unread, *_secrets(tail)])).removeprefix(REDACTED)
    return redact(f"{head} … {tail}")


def redact_json(value: Any, name: str = "") -> Any:
    """A copy of decoded JSON with every string redacted, and the values of fields named like secrets."""
    if isinstance(value, dict):
        fields = ((redact_json(key), item) for key, item in value.items())
        return {key: redact_json(item, str(key)) for key, item in fields}
    if isinstance(value, list | tuple):
        return [redact_json(item, name) for item in value]
    cleaned = redact(value) if isinstance(value, str) else value
    if name and isinstance(value, str | int) and any(is_secret_field(name, str(v)) for v in {value, cleaned}):
        return REDACTED
    return cleaned


def _secrets(text: str) -> list[Span]:
    lowered = text.replace("İ", "I").lower()  # the one letter whose lower case is longer
    return sorted(chain(secret_passages(text), shaped_secrets(text, lowered), named_secrets(text, lowered)))


def _end_of_any_value(text: str, position: int) -> int:
    """How far a value whose name is out of sight could reach: to the end of its word, or of its quotes."""
    line = text[position:].partition("\n")[0]
    ends = (compiled(end).search(line) for end in VALUE_ENDS)
    return position + max(end.start() for end in ends if end)


def _without(text: str, spans: list[Span]) -> str:
    pieces, position = [], 0
    for start, end in spans:
        if start >= position:
            pieces += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join([*pieces, text[position:]])
