"""The HTTP headers in which a modern request repeats parts of its body, for gateways to route by."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from rembric_hooks.events import Json
from rembric_hooks.mcp.protocol import VERSION_KEY, member

NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def routing_headers(message: Json, schemas: Mapping[str, Json]) -> dict[str, str]:
    """Empty for a message of the handshake era. ``schemas`` holds the tools' input schemas."""
    params = member(message, "params")
    if not (version := member(params, "_meta").get(VERSION_KEY)):
        return {}
    method = message["method"]
    values = {"mcp-protocol-version": version, "mcp-method": method}
    if method in NAMED_BY:
        values["mcp-name"] = str(params.get(NAMED_BY[method]))
    if method == "tools/call":
        values.update(_marked_arguments(schemas.get(values["mcp-name"], {}), member(params, "arguments")))
    return {name: _header_value(value) for name, value in values.items()}


def _marked_arguments(schema: Json, arguments: Json) -> Iterator[tuple[str, Any]]:
    for name, value in arguments.items():
        described = member(member(schema, "properties"), name)
        header = described.get("x-mcp-header")
        if isinstance(value, dict):
            yield from _marked_arguments(described, value)
        elif isinstance(header, str) and TOKEN.fullmatch(header) and isinstance(value, str | int | float):
            yield f"mcp-param-{header}", value


def _header_value(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    if text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?base64?"):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="
