"""Writing YAML, in block style and in flow style."""

import re
from datetime import date
from typing import Any, NamedTuple

import yaml

from rembric_installer.edit.style import Style, double_quoted, unwritable

# Narrower than YAML allows, so that it is safe between brackets too.
PLAIN = re.compile(r"(?:-{0,2}[A-Za-z_]|[/$]|~/)[\w./@$=+~ -]*+(?<! )", re.ASCII)
WORDS = {"true", "false", "yes", "no", "on", "off", "y", "n", "null"}


class Raw(str):
    """Text that is YAML already."""


def scalar_text(value: Any, quote: str = "") -> str:
    if isinstance(value, Raw):
        return value
    if isinstance(value, str):
        if quote == "'" and value.isprintable():
            return "'" + value.replace("'", "''") + "'"
        is_plain = not quote and PLAIN.fullmatch(value) and value.lower() not in WORDS
        return value if is_plain else double_quoted(value)
    if value is None or isinstance(value, bool | int | float | date):
        return str(yaml.representer.SafeRepresenter().represent_data(value).value)
    raise unwritable(value, "YAML")


FLOW = Style(scalar_text, scalar_text)


def is_nested(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


class Blocks(NamedTuple):
    """Block style, by how far a section and a list stand in from their key."""

    section_step: int = 2
    list_step: int = 2

    def step(self, value: Any) -> int:
        return self.section_step if isinstance(value, dict) else self.list_step

    def lines(self, value: Any) -> list[str]:
        if isinstance(value, dict):
            return [line for key, item in value.items() for line in self._pair(key, item)]
        if isinstance(value, list):
            return [line for item in value for line in self._item(item)]
        return []

    def _pair(self, key: str, value: Any) -> list[str]:
        if not is_nested(value):
            return [FLOW.entry(key, value)]
        return [f"{scalar_text(key)}:", *(" " * self.step(value) + line for line in self.lines(value))]

    def _item(self, value: Any) -> list[str]:
        first, *rest = self.lines(value) or [FLOW.value(value)]
        return [f"- {first}", *(f"  {line}" for line in rest)]
