"""Finds the separate notes in what a recall tool returned."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise
from typing import Any

from rembric_hooks.backends.relevance import MOST_READ, Hit, hit_of
from rembric_hooks.events import Json
from rembric_hooks.mcp.client import ToolResult

TITLE_FIELDS = ("title", "name")
TEXT_FIELDS = ("statement", "content", "text", "memory", "body", "summary", "description", "observations")
ITEM_BREAK = re.compile(r"\n[ \t]*+\n|\n(?=[-*] |\d{1,3}\. )")
# A line about the search, which repeats its words and so would look relevant.
COMMENTARY = re.compile(
    r"\s*+(?:no|nothing|found|showing|\d+)\b.{0,40}\b(?:match|result|found|memor|entr|note)", re.IGNORECASE
)


def read_hits(result: ToolResult, query: str, recall: Json) -> Iterator[Hit]:
    """``recall`` is the manifest's table, which may give a ``pattern`` for the head of each note."""
    if "pattern" in recall:
        return _by_pattern(result.text, recall["pattern"], recall["trailer"])
    text = wrapped if isinstance(wrapped := result.structured.get("result"), str) else result.text
    items = _first_list(result.structured)
    if items is None:
        with suppress(ValueError, RecursionError):
            items = _first_list(json.loads(text))
    if items is None:
        for quoted in (repr(query), json.dumps(query, ensure_ascii=False), f"'{query}'", f'"{query}"'):
            text = text.replace(quoted, "")
        items = [
            part for part in ITEM_BREAK.split(text, MOST_READ) if not _is_commentary(part.strip(), query)
        ]
    return map(_hit, items)


def _is_commentary(part: str, query: str) -> bool:
    return "\n" not in part and bool(COMMENTARY.match(part) or part.endswith((":", f": {query}")))


def _by_pattern(text: str, head: str, trailer: str) -> Iterator[Hit]:
    heads = islice(re.finditer(head, text, re.MULTILINE), MOST_READ + 1)
    for this, following in pairwise(chain(heads, [None])):
        assert this
        body = text[this.end() : following.start() if following else None]
        body = re.split(trailer, body, maxsplit=1, flags=re.MULTILINE)[0].strip()
        yield Hit(f"{this['title']}: {body}", this["id"], float(this["score"] or 0))


def _first_list(value: Any) -> list[Any] | None:
    fields = value.values() if isinstance(value, dict) else [value]
    lists = [each for each in fields if isinstance(each, list)]
    return next((each for each in lists if each and isinstance(each[0], dict)), lists[0] if lists else None)


def _hit(item: Any) -> Hit:
    if not isinstance(item, dict):
        return Hit(str(item))
    parts = [next(filter(None, map(item.get, names)), "") for names in (TITLE_FIELDS, TEXT_FIELDS)]
    title, text = ("; ".join(map(str, part)) if isinstance(part, list) else str(part) for part in parts)
    return hit_of(
        item, ": ".join(filter(None, (title, text))) or json.dumps(item, ensure_ascii=False), "id", "score"
    )
