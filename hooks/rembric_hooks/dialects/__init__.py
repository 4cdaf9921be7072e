"""Per host: payload to events, reply to output. A host's module is imported only when it is used."""

from functools import cache
from importlib import import_module

from rembric_hooks.dialects.base import Dialect, PayloadError

DIALECTS = {
    "claude": "ClaudeDialect",
    "codex": "CodexDialect",
    "cursor": "CursorDialect",
    "vscode": "VSCodeDialect",
    "opencode": "OpencodeDialect",
    "hermes": "HermesDialect",
    "openclaw": "OpenClawDialect",
}
ALIASES = {"claude-code": "claude"}


@cache
def dialect_for(host: str) -> Dialect:
    host = ALIASES.get(host, host)
    if host not in DIALECTS:
        raise PayloadError(f"no hooks for a host named {host!r}")
    dialect: Dialect = getattr(import_module(f"{__name__}.{host}"), DIALECTS[host])()
    return dialect
