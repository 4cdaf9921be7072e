"""Plain data as the parsers give it: comparing it, and naming it in errors."""

import json
from collections.abc import Sequence
from itertools import compress, count
from operator import ne
from typing import Any

from rembric_hooks.errors import RembricError
from rembric_hooks.limits import CONFIG_DEPTH

Key = str | int
KeyPath = tuple[Key, ...]

TOO_DEEP = f"nested more than {CONFIG_DEPTH} levels deep"


class EditError(RembricError):
    """A file cannot be read, or cannot be changed without harm."""


class TextError(Exception):
    """An EditError that does not yet know its file's name."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line

    def naming(self, name: str) -> EditError:
        return EditError(f"{name}:{self.line}: {self}" if self.line else f"{name}: {self}")


def same(left: Any, right: Any) -> bool:
    """Equality as a config means it: ``true`` is not 1, NaN is NaN, and the order of keys is free."""
    if left is right:
        return True
    if type(left) is str:
        return bool(left == right)
    if isinstance(left, dict):
        return (
            isinstance(right, dict)
            and left.keys() == right.keys()
            and all(map(same, left.values(), map(right.__getitem__, left)))
        )
    if isinstance(left, list | tuple):
        return isinstance(right, list | tuple) and len(left) == len(right) and all(map(same, left, right))
    if left == right:
        return isinstance(left, bool) == isinstance(right, bool)
    return bool(left != left and right != right)


def common_ends(left: Sequence[Any], right: Sequence[Any]) -> tuple[int, int]:
    """How many items the two share at their start, and how many more at their end."""

    def shared(one: Sequence[Any], other: Sequence[Any]) -> int:
        return next(compress(count(), map(ne, one, other)), min(len(one), len(other)))

    head = shared(left, right)
    return head, shared(left[head:][::-1], right[head:][::-1])


def check_depth(data: Any) -> None:
    level = [data]
    for _ in range(CONFIG_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    raise TextError(TOO_DEEP)


def dotted(path: KeyPath) -> str:
    """A path as messages show it, such as ``"hooks.Stop[0]"``."""
    text = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)
    return json.dumps(text.removeprefix("."), ensure_ascii=False) if path else "the top level"


def uncapitalised(message: str) -> str:
    return message[0].lower() + message[1:] if message[1].islower() else message


def kind_of(value: Any) -> str:
    kinds = {dict: "a section of keys", list: "a list", str: "text", bool: "true or false"}
    return "null" if value is None else kinds.get(type(value), "a single value")
