"""Reading TOML, 1.1 included since Codex accepts it, and finding its statements."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import tomli

from rembric_installer.edit.scanner import DOUBLE_QUOTED, ScannedSource, Tokens
from rembric_installer.edit.source import Span, skip
from rembric_installer.edit.values import KeyPath, TextError, uncapitalised

STRING = (
    r'"""[^"\\]*+(?:(?:\\[\s\S]|"(?!""))[^"\\]*+)*"{3,5}'
    rf"|'''[\s\S]*?'{{3,5}}|{DOUBLE_QUOTED}|'[^']*+'"
)
KEY_PART = rf"[A-Za-z0-9_-]++|'[^']*+'|{DOUBLE_QUOTED}"
KEY = rf"(?:{KEY_PART})(?:[ \t]*+\.[ \t]*+(?:{KEY_PART}))*"
# A space may part a date from its time.
TOKENS = Tokens(string=STRING, comment=r"#[^\r\n]*+", key=KEY, word=r"[\w:.+-]++(?: [0-9][\w:.+-]*+)?")
HEADER = rf"\[(\[?)[ \t]*+({KEY})[ \t]*+\]\]?"


class Statement(NamedTuple):
    """A header, or a key with its value. Paths hold the indexes of arrays of tables."""

    number: int
    path: KeyPath
    table: KeyPath  # the header above it, or its own path
    span: Span

    @property
    def is_header(self) -> bool:
        return len(self.path) == len(self.table)


class TomlText(ScannedSource):
    tokens = TOKENS

    def __init__(self, text: str) -> None:
        super().__init__(text)
        try:
            self.data = tomli.loads(text)
        except tomli.TOMLDecodeError as error:
            raise TextError(uncapitalised(error.msg), error.lineno) from None
        except ValueError:
            raise TextError("a number has too many digits") from None

    def read_key(self, written: str) -> Any:
        if '"' not in written and "'" not in written:
            return tuple(map(str.strip, written.split(".")))
        parts = re.findall(f"{KEY_PART}?", written)  # with the last quote optional, no match is given up
        return tuple(tomli.loads(f"key = {part}")["key"] if part[0] in "\"'" else part for part in parts)

    def statements(self) -> Iterator[Statement]:
        text, header = self.text, re.compile(HEADER)
        last_index: dict[KeyPath, int] = {}
        table: KeyPath = ()
        end = 0
        for number in range(len(text)):
            lead = skip(TOKENS.blank, text, end)
            if found := TOKENS.key.match(text, lead):
                path = table + self.read_key(found[1])
                start, end = found.end(), self.value_end(found.end())
            elif found := header.match(text, lead):
                path = table = _indexed(self.read_key(found[2]), last_index, is_item=bool(found[1]))
                start, end = lead, found.end()
            else:
                return
            yield Statement(number, path, table, Span(path, lead, start, end))


def _indexed(keys: KeyPath, last_index: dict[KeyPath, int], *, is_item: bool) -> KeyPath:
    """A header's path: within an array of tables it means the latest item."""
    path: KeyPath = ()
    for key in keys[:-1]:
        path += (key,)
        if path in last_index:
            path += (last_index[path],)
    path += keys[-1:]
    if is_item:
        last_index[path] = last_index.get(path, -1) + 1
        path += (last_index[path],)
    return path
