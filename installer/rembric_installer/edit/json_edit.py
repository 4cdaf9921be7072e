"""Editing JSON, JSONC and JSON5."""

import json
import re
from typing import Any

from rembric_installer.edit.hints import Hints
from rembric_installer.edit.json_read import JSON5, JSONC, read_extended, read_json, read_name
from rembric_installer.edit.operations import Change
from rembric_installer.edit.scanner import ScannedSource
from rembric_installer.edit.source import NEWLINE, Span, skip, without_final_newline
from rembric_installer.edit.style import Style, double_quoted, unwritable


class JsonSource(ScannedSource):
    tokens = JSONC

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.data = self.read()

    def read(self) -> Any:
        return read_json(self.text)

    def read_key(self, written: str) -> str:
        return read_name(written)

    def edited(self, change: Change, hints: Hints) -> str:
        text = self.text
        style = Style(double_quoted, _scalar, step="  ", margin=self.newline, on_own_line=True)
        start = skip(self.tokens.blank, text, 0)
        if start == len(text):
            hints.note("absent", ())
            if text and not text.endswith(("\n", "\r")):
                return text + self.newline + style.value(change.new)
            return text + style.value(change.new) + self.newline
        root = Span(None, start, start, self.value_end(start))
        value = self.rewritten(root, change, self._house_style(root, style), hints)
        before, after = text[:start], text[root.end :]
        if not change.new and hints.take("absent", ()) is not None and value == "{}":
            if line_end := NEWLINE.match(after):
                return before + after[line_end.end() :]
            return before + after if after else without_final_newline(before)
        return before + value + after

    def _house_style(self, root: Span, style: Style) -> Style:
        """The file's first entry and first string show how it is written."""
        lead = skip(self.tokens.blank, self.text, root.start + 1)
        first = self.tokens.key.match(self.text, lead)
        if not first:
            return style
        if self.starts_line(lead):
            style = style._replace(step=self.indent_at(lead).removeprefix(self.indent_at(root.start)))
        colon = self.text[first.end(1) : first.end()]
        if colon in (":", " : "):
            style = style._replace(colon=colon, space="" if colon == ":" else " ")
        if first[1][0] == '"':
            return style
        strings = (found[0] for found in self.tokens.string_or_comment.finditer(self.text) if not found[1])
        quote = next(strings, '"')[0]
        may_be_bare = first[1][0] != "'"

        def key(name: str) -> str:
            is_bare = may_be_bare and name.isascii() and name.isidentifier()
            return name if is_bare else _scalar(name, quote)

        return style._replace(key=key, quote=quote)


class JsoncSource(JsonSource):
    def read(self) -> Any:
        return read_extended(self.text, self.tokens)


class Json5Source(JsoncSource):
    tokens = JSON5


SOURCES = {"json": JsonSource, "jsonc": JsoncSource, "json5": Json5Source}


def _scalar(value: Any, quote: str) -> str:
    if not isinstance(value, str):
        try:
            return json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            raise unwritable(value, "JSON") from None
    text = double_quoted(value)
    if quote != "'":
        return text
    swapped = {'\\"': '"', "'": "\\'"}
    return "'" + re.sub(r"\\.|'", lambda found: swapped.get(found[0], found[0]), text[1:-1]) + "'"
