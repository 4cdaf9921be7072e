"""The forms and sizes that every version of the server accepts."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import urlsplit

from rembric_hooks.events import Json
from rembric_hooks.urls import check_url

SESSION_ID = re.compile(r"[A-Za-z0-9_-]{8,128}")
PASTED_PAGE = re.compile(r"/(?:mcp(?:/[^/]+)?|dashboard(?:/(?s:.*))?|healthz)$")
MEMORY_TYPES = ("user", "feedback", "project", "reference")
TYPE_FOR = {"preference": "user", "procedural": "reference"}

# In UTF-16 units, as the server counts.
SUMMARY_UNITS = 10_000
TITLE_UNITS = 100
AGENT_UNITS = 120
FOLDER_UNITS = 4096
TOPIC_UNITS = 128
MOST_TAGS = 64


@lru_cache(maxsize=16)
def base_url(pasted: str) -> str:
    """The server's URL, from that of any of its pages. A path that it is mounted under stays."""
    parts = urlsplit(check_url(pasted, private_http=True))
    return f"{parts.scheme}://{parts.netloc}{PASTED_PAGE.sub('', parts.path)}"


def wire_id(host_id: str) -> str:
    """The host's own session id where the server takes it, as upstream's plugin sends it."""
    return host_id if SESSION_ID.fullmatch(host_id) else derived_id(host_id, "")


def derived_id(stem: str, salt: str) -> str:
    checksum = zlib.crc32((stem + salt).encode(errors="replace"))
    return f"{re.sub(r'[^A-Za-z0-9_-]', '-', stem)[-119:]}-{checksum:08x}"


def units(text: str) -> int:
    return len(text.encode("utf-16-le", errors="replace")) // 2


def cut(text: str, most_units: int) -> str:
    return text.encode("utf-16-le", errors="replace")[: 2 * most_units].decode("utf-16-le", errors="ignore")


def one_line(text: str, most_units: int) -> str:
    return cut(" ".join(text.split()), most_units).strip()


def save_arguments(type: str, title: str, content: str, tags: Sequence[str], topic_key: str = "") -> Json:
    """A note of ours, as ``memory.save`` takes it."""
    arguments = {
        "type": type if type in MEMORY_TYPES else TYPE_FOR.get(type, "project"),
        "title": one_line(title, TITLE_UNITS) or one_line(content, TITLE_UNITS),
        "content": content,
        "tags": list(tags[:MOST_TAGS]) or [type or "note"],
    }
    return arguments | ({"topic_key": cut(topic_key, TOPIC_UNITS)} if topic_key else {})
