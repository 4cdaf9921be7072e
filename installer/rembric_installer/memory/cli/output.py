"""Printing and asking. Stored text may hold anything, so none of it reaches a terminal as it is."""

import json
import re
import sys
from argparse import Namespace
from datetime import datetime
from typing import NamedTuple

from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json

# Controls, and the marks that reorder or break a line.
UNSAFE = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Outcome(NamedTuple):
    data: Json  # for --json
    text: str
    ok: bool = True


def harmless(text: str) -> str:
    """The escapes are JSON's, so JSON stays valid and means the same."""
    return UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def as_json(value: Json) -> str:
    return harmless(json.dumps(value, ensure_ascii=False))


def tell(text: str) -> None:
    print(harmless(text), file=sys.stderr)


def counted(number: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def local_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).strftime("%Y-%m-%d %H:%M")


def table(rows: list[tuple[str, ...]]) -> str:
    cells = [[harmless(" ".join(cell.split())) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def can_ask(arguments: Namespace) -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty() and not (arguments.json or arguments.yes)


def ask(question: str) -> str:
    print(harmless(question), end=" ", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower()


def agrees(question: str) -> bool:
    return ask(f"{question} [y/N]") in ("y", "yes")


def require_consent(arguments: Namespace, action: str) -> None:
    if can_ask(arguments):
        if not agrees(f"This will {action}. Go on?"):
            raise RembricError("nothing was changed")
    elif not arguments.yes:
        raise RembricError(f"this would {action}; add --yes to do it")
