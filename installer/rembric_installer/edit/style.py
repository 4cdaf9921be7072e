"""Writing values between brackets: all of JSON, TOML's inline values and YAML's flow style."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from rembric_installer.edit.values import Key, TextError

# What JSON may hold raw, but some other format or UTF-8 itself may not.
UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


class Style(NamedTuple):
    key: Callable[[str], str]
    scalar: Callable[[Any, str], str]  # Takes the value and the quote to prefer.
    quote: str = ""
    colon: str = ": "
    space: str = " "  # after a comma
    padding: str = ""  # inside the braces of a one-line section
    step: str | None = None  # one level of indentation; None puts everything on one line
    margin: str = "\n"  # the line end and indentation before the current entry
    last_comma: str = ""
    on_own_line: bool = False  # whether an entry added here starts a line

    def entry(self, key: Key, value: Any) -> str:
        return ("" if isinstance(key, int) else self.key(key) + self.colon) + self.value(value)

    def value(self, value: Any) -> str:
        if not isinstance(value, dict | list):
            return self.scalar(value, self.quote)
        opener, closer = "{}" if isinstance(value, dict) else "[]"
        if not value:
            return opener + closer
        inner = self._replace(margin=self.margin + (self.step or ""))
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        entries = [inner.entry(key, item) for key, item in pairs]
        if self.step is None or not self.on_own_line:
            padding = self.padding if opener == "{" else ""
            return opener + padding + f",{self.space}".join(entries) + padding + closer
        body = f",{inner.margin}".join(entries)
        return opener + inner.margin + body + self.last_comma + self.margin + closer


def double_quoted(text: str) -> str:
    """A string that all five formats read alike."""
    return UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False))


def unwritable(value: Any, format: str) -> TextError:
    return TextError(f"{format} cannot hold {value!r}")
