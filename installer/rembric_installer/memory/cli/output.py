"""Printing and asking."""

import json
import sys
from argparse import Namespace
from typing import NamedTuple

from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_installer.display import harmless


class Outcome(NamedTuple):
    data: Json  # for --json
    text: str
    ok: bool = True


def as_json(value: Json) -> str:
    return harmless(json.dumps(value, ensure_ascii=False))


def tell(text: str) -> None:
    print(harmless(text), file=sys.stderr)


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
