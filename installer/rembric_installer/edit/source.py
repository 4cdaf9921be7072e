"""What the formats share: a text, where its values lie, and splicing it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

from rembric_installer.edit.hints import Hints
from rembric_installer.edit.operations import Change
from rembric_installer.edit.values import TextError

NEWLINE = re.compile(r"\r\n|\n|\r")
SPACES = re.compile(r"[ \t]*")


class Span(NamedTuple):
    """One entry of a container: it begins at ``lead``, and its value lies from ``start`` to ``end``."""

    key: Any
    lead: int
    start: int
    end: int


class Splice(NamedTuple):
    start: int
    end: int
    text: str


class Source(ABC):
    """A text that has parsed. The constructor raises TextError for one that does not."""

    data: Any
    hazard = ""  # What in this format can make an edit spread, for the message that refuses it.

    def __init__(self, text: str) -> None:
        self.text = text
        # A stray CR is not the file's line end: one of ours before an LF of theirs would read as one.
        first = re.search(r"\r?\n", text) or NEWLINE.search(text)
        self.newline = first[0] if first else "\n"

    @abstractmethod
    def edited(self, change: Change, hints: Hints) -> str:
        """The text with the change made. It may use up hints and add others."""

    @abstractmethod
    def comments(self, start: int, end: int) -> list[str]:
        """The comments within an entry. They are the user's, so they outlive it."""

    def error(self, cause: str, position: int) -> TextError:
        return TextError(cause, len(NEWLINE.findall(self.text, 0, position)) + 1)

    def line_start(self, position: int) -> int:
        start = self.text.rfind("\n", 0, position) + 1
        return self.text.rfind("\r", start, position) + 1 or start

    def next_line(self, position: int) -> int:
        found = NEWLINE.search(self.text, position)
        return found.end() if found else len(self.text)

    def line_end(self, position: int) -> str:
        found = NEWLINE.search(self.text, position)
        return found[0] if found else self.newline

    def indent_at(self, position: int) -> str:
        start = self.line_start(position)
        return self.text[start : skip(SPACES, self.text, start)]

    def starts_line(self, position: int) -> bool:
        return self.line_start(position) + len(self.indent_at(position)) == position

    def lines(self, lines: Iterable[str], indent: str = "") -> str:
        return "".join((indent + line if line else "") + self.newline for line in lines)

    def without_lines(self, start: int, end: int) -> Splice:
        """Remove an entry that has its lines to itself."""
        indent = self.indent_at(start)
        rest, stop = skip(SPACES, self.text, end), self.next_line(end)
        kept = self.lines(self.comments(start, end), indent)
        if self.text.startswith("#", rest):
            kept += indent + self.text[rest:stop]
        return Splice(self.line_start(start), stop, kept)

    def spliced_lines(self, splices: Iterable[Splice], *, may_end_open: bool = True) -> str:
        """Apply splices; those at one place keep their order. A missing final newline stays missing."""
        text = self.text
        is_open = bool(text) and text[-1] not in "\r\n"
        pieces: list[str] = []
        done = 0
        for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
            pieces.append(text[done:start])
            if is_open and start == len(text) and new.endswith(self.newline):
                last = next((piece for piece in reversed(pieces) if piece), "\n")
                pieces.append("" if last[-1] in "\r\n" else self.newline)
            pieces.append(new)
            done = max(done, end)
        result = "".join(pieces) + text[done:]
        return without_final_newline(result) if is_open and may_end_open else result


def skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def without_final_newline(text: str) -> str:
    return text.removesuffix("\n").removesuffix("\r")
