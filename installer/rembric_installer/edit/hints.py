"""The little that an edit must remember for a later one to undo it byte for byte."""

import json
from typing import Any

from rembric_installer.edit.values import KeyPath


class Hints:
    """Maps a fact and a path to a scrap of layout, as in ``{'null ["mcp_servers"]': ' ~'}``.

    Only values that say nothing are remembered (null, a boolean, an empty container, an alias), so no secret.
    """

    def __init__(self, stored: dict[str, str]) -> None:
        self.stored = dict(stored)

    def note(self, fact: str, path: KeyPath, text: str = "") -> None:
        self.stored[_name(fact, path)] = text

    def get(self, fact: str, path: KeyPath) -> str | None:
        return self.stored.get(_name(fact, path))

    def paths(self, fact: str) -> list[KeyPath]:
        """Those of which the fact is known, oldest first."""
        names = (name.partition(" ") for name in self.stored)
        return [tuple(json.loads(path)) for known, _, path in names if known == fact]

    def take(self, fact: str, path: KeyPath) -> str | None:
        return self.stored.pop(_name(fact, path), None)

    def note_spelling(self, value: Any, path: KeyPath, text: str) -> None:
        if _says_nothing(value) and "#" not in text:
            self.note(json.dumps(value), path, text)

    def swap(self, path: KeyPath, old: Any, old_text: str | None, new: Any) -> str | None:
        """How ``new`` was spelled, if it is coming back. If not, remembers how ``old`` is."""
        spelling = self.take_spelling(new, path)
        if spelling is None and old_text is not None:
            self.note_spelling(old, path, old_text)
        return spelling

    def take_spelling(self, value: Any, path: KeyPath) -> str | None:
        return self.take(json.dumps(value), path) if _says_nothing(value) else None

    def forget(self, path: KeyPath) -> None:
        """Drop what is known of ``path`` and all below it."""
        stem = json.dumps(path, default=str)[:-1]
        self.stored = {
            name: text
            for name, text in self.stored.items()
            if not name.partition(" ")[2].startswith((stem + "]", stem + ","))
        }


def _name(fact: str, path: KeyPath) -> str:
    return f"{fact} {json.dumps(path, default=str)}"


def _says_nothing(value: Any) -> bool:
    return value is None or isinstance(value, bool) or value in ({}, [])
