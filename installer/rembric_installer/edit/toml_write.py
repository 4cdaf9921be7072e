"""Writing TOML: keys, inline values, and tables under their headers."""

import re
from datetime import date, time
from typing import Any

from rembric_installer.edit.style import Style, double_quoted, unwritable
from rembric_installer.edit.values import KeyPath


def key_text(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else double_quoted(key)


def path_text(path: KeyPath) -> str:
    return ".".join(key_text(key) for key in path if isinstance(key, str))


def scalar_text(value: Any, quote: str) -> str:
    if isinstance(value, str):
        is_literal = quote == "'" or (not quote and "\\" in value)
        fits = value.isprintable() and "'" not in value
        return f"'{value}'" if is_literal and fits else double_quoted(value)
    if isinstance(value, bool | int | float):
        return str(value).lower()
    if isinstance(value, date | time):
        return value.isoformat()
    raise unwritable(value, "TOML")


INLINE = Style(key_text, scalar_text, colon=" = ", padding=" ")


def takes_header(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, dict) for item in value)
    return isinstance(value, dict)


def table_lines(path: KeyPath, value: Any) -> list[str]:
    """A table or a list of them, with a blank line above each header."""
    if isinstance(value, list):
        return [line for index, item in enumerate(value) for line in table_lines((*path, index), item)]
    lines = [INLINE.entry(key, item) for key, item in value.items() if not takes_header(item)]
    if isinstance(path[-1], int):
        lines = ["", f"[[{path_text(path)}]]", *lines]
    elif lines or not value:
        lines = ["", f"[{path_text(path)}]", *lines]
    for key, item in value.items():
        if takes_header(item):
            lines += table_lines((*path, key), item)
    return lines
