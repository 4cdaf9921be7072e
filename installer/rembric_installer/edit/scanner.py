"""Finding the values in JSON or TOML text that is already known to parse."""

import re
from abc import abstractmethod
from functools import cached_property
from typing import Any

from rembric_installer.edit.brackets import BracketSource
from rembric_installer.edit.source import Span, skip

DOUBLE_QUOTED = r'"[^"\\]*+(?:\\[\s\S][^"\\]*+)*"'


class Tokens:
    """A format's patterns. Each is compiled when first used, since most runs edit nothing."""

    def __init__(self, *, string: str, comment: str, key: str, word: str) -> None:
        self._string, self._comment, self._key, self._word = string, comment, key, word
        self._blank = rf"[\s\ufeff]*+(?:(?:{comment})[\s\ufeff]*+)*"

    @cached_property
    def comment(self) -> re.Pattern[str]:
        return re.compile(self._comment)

    @cached_property
    def string_or_comment(self) -> re.Pattern[str]:
        return re.compile(f"{self._string}|({self._comment})")

    @cached_property
    def blank(self) -> re.Pattern[str]:
        return re.compile(self._blank)

    @cached_property
    def separator(self) -> re.Pattern[str]:
        return re.compile(f"{self._blank}(?:,{self._blank})?")

    @cached_property
    def key(self) -> re.Pattern[str]:
        return re.compile(f"({self._key}){self._blank}[:=]{self._blank}")

    @cached_property
    def scalar(self) -> re.Pattern[str]:
        return re.compile(f"{self._string}|{self._word}")

    @cached_property
    def to_bracket(self) -> re.Pattern[str]:
        # The bound on repeats keeps the matcher's own stack small.
        other = r"""[^][{}"'/#]*+"""
        passed = f"{other}(?:(?>{self._string}|{self._comment}){other}){{0,999}}"
        return re.compile(passed + r"(?:([\[{])|([]}]))?")


class ScannedSource(BracketSource):
    tokens: Tokens

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._ends: dict[int, int] = {}

    @abstractmethod
    def read_key(self, written: str) -> Any: ...

    @property
    def comment(self) -> re.Pattern[str]:
        return self.tokens.comment

    def comments(self, start: int, end: int) -> list[str]:
        return list(filter(None, self.tokens.string_or_comment.findall(self.text, start, end)))

    def entries(self, span: Span) -> tuple[int, list[Span]]:
        text, tokens = self.text, self.tokens
        is_keyed = text[span.start] == "{"
        entries: list[Span] = []
        lead = skip(tokens.blank, text, span.start + 1)
        while lead < span.end - 1:
            if is_keyed and (found := tokens.key.match(text, lead)):
                key, start = self.read_key(found[1]), found.end()
            else:
                key, start = len(entries), lead
            end = self.value_end(start)
            entries.append(Span(key, lead, start, end))
            lead = skip(tokens.separator, text, end)
        return span.start, entries

    def value_end(self, start: int) -> int:
        if self.text[start] not in "[{":
            return skip(self.tokens.scalar, self.text, start)
        if start not in self._ends:
            self._pair_brackets(start)
        return self._ends[start]

    def _pair_brackets(self, start: int) -> None:
        """One pass finds the ends of a container and of all those within it."""
        opened: list[int] = []
        for found in self.tokens.to_bracket.finditer(self.text, start):
            if found.lastindex == 1:
                opened.append(found.end() - 1)
            elif found.lastindex == 2:
                self._ends[opened.pop()] = found.end()
                if not opened:
                    return
