"""Removing secrets from text, before it is cut, stored, logged or sent."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from rembric_hooks.redact.named import is_secret_field, named_secrets
from rembric_hooks.redact.patterns import REDACTED, Span, compiled
from rembric_hooks.redact.shapes import shaped_secrets

__all__ = ["REDACTED", "redact", "redact_json"]

MAX_PASSES = 5


def redact(text: str) -> str:
    """The text with each secret and ``<private>`` passage replaced. A second call changes nothing."""
    # Removing one secret can bare the edge of the next. Text that keeps yielding more is given up whole.
    for _ in range(MAX_PASSES):
        cleaned = _without(text, _secrets(text))
        if cleaned == text:
            return text
        text = cleaned
    return REDACTED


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
    return sorted(chain(_private(lowered), shaped_secrets(text, lowered), named_secrets(text, lowered)))


def _private(lowered: str) -> Iterator[Span]:
    if "<" not in lowered:
        return
    start = depth = 0
    for tag in compiled(r"<(/?)private\s*+>").finditer(lowered):
        if not tag[1]:
            start, depth = start if depth else tag.start(), depth + 1
        elif depth:
            depth -= 1
            if not depth:
                yield start, tag.end()
    if depth:
        yield start, len(lowered)


def _without(text: str, spans: list[Span]) -> str:
    pieces, position = [], 0
    for start, end in spans:
        if start >= position:
            pieces += [text[position:start], REDACTED]
        position = max(position, end)
    return "".join([*pieces, text[position:]])
