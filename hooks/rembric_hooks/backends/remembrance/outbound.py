"""What must not reach a registry that strangers share, beyond the secrets that ``redact`` removes."""

import re
from collections.abc import Mapping
from typing import Any

from rembric_hooks.locations import home_of
from rembric_hooks.redact import redact
from rembric_hooks.urls import is_loopback, is_private

# Each pattern starts only at the edge of a word, which keeps it linear.
URL = re.compile(
    r"(?<![a-z0-9+])([a-z][a-z0-9+]*+)://(?:[^\s/@]{0,256}@)?(\[[0-9a-f:.]{2,45}\]|[\w.-]*+)[^\s\"'<>`)]*+",
    re.IGNORECASE,
)
HOST = re.compile(r"(?<![\w.-])[\w-]++(?:\.[\w-]++)++")
EMAIL = re.compile(r"(?<![\w.+%-])[\w.+%-]++@[\w-]++(?:\.[\w-]++)*\.[^\W\d_]{2,}+(?::[\w./~-]++)?")
HOME = re.compile(
    r"(?:(?<![\w.])/(?:home|Users)/|[a-z]:[\\/]{1,2}Users[\\/]{1,2}|/mnt/[a-z]/Users/)[^\s/\\\"'`]++",
    re.IGNORECASE,
)
ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
INTERNAL_SUFFIXES = (".internal", ".corp", ".onion", ".lan", ".intranet", ".home.arpa")


def scrub(text: str, environ: Mapping[str, str]) -> str:
    text = URL.sub(
        lambda url: url[0] if _is_public(url[1].lower(), url[2].lower()) else "[private-url]", text
    )
    text = EMAIL.sub("[e-mail]", redact(text))
    text = HOST.sub(lambda host: "[private-host]" if _is_internal(host[0].lower()) else host[0], text)
    if len(home := home_of(environ).rstrip("/\\")) > 1:
        text = re.sub(rf"(?<![\w.]){re.escape(home)}(?![\w-])", "~", text)
    return HOME.sub("~", text)


def scrub_json(value: Any, environ: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: scrub_json(item, environ) for key, item in value.items()}
    if isinstance(value, list):
        return [scrub_json(item, environ) for item in value]
    return scrub(value, environ) if isinstance(value, str) else value


def _is_public(scheme: str, host: str) -> bool:
    """A database's or a broker's URL is private wherever it leads."""
    if scheme == "remembrance":
        return True
    host = host.strip("[].")
    return scheme in ("http", "https") and not (is_loopback(host) or is_private(host) or _is_internal(host))


def _is_internal(name: str) -> bool:
    """Outside a URL, ``.local`` is more often a file such as ``env.local``."""
    return is_private(name) if ADDRESS.fullmatch(name) else name.endswith(INTERNAL_SUFFIXES)
