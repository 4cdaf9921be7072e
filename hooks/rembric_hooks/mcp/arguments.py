"""Checks a call's arguments against the few JSON Schema keywords that our tools use."""

import json
from contextlib import suppress
from typing import Any

from rembric_hooks.events import Json
from rembric_hooks.mcp.provider import ToolError

KINDS = {
    "string": (str, "a string"),
    "integer": (int, "a whole number"),
    "boolean": (bool, "true or false"),
    "array": (list, "a list of strings"),
}


def checked_arguments(tool: Json, given: Json) -> Json:
    """With defaults filled in. Models write an optional argument that they do not want as null or ""."""
    properties = tool["inputSchema"]["properties"]
    if unknown := given.keys() - properties:
        takes = ", ".join(properties) or "none"
        raise invalid(f"{min(unknown)[:60]!r} is not an argument of {tool['name']}, which takes {takes}")
    arguments = {name: schema["default"] for name, schema in properties.items() if "default" in schema}
    for name, value in given.items():
        if value not in (None, ""):
            arguments[name] = _checked(name, properties[name], value)
    for name in tool["inputSchema"].get("required", ()):
        if name not in arguments:
            raise invalid(f"{name} is required")
    return arguments


def invalid(message: str) -> ToolError:
    return ToolError("invalid_input", message)


def _checked(name: str, schema: Json, value: Any) -> Any:
    kind, described = KINDS[schema["type"]]
    value = _as_meant(value, schema)
    if type(value) is not kind:
        raise invalid(f"{name} must be {described}")
    if "enum" in schema and value not in schema["enum"]:
        raise invalid(f"{name} must be one of {', '.join(schema['enum'])}")
    if isinstance(value, str):
        if len(value) > schema.get("maxLength", len(value)):
            raise invalid(f"{name} holds at most {schema['maxLength']:,} characters, and has {len(value):,}")
        return value.encode(errors="replace").decode()  # JSON can spell half a surrogate pair
    if isinstance(value, list):
        if len(value) > schema["maxItems"]:
            raise invalid(f"{name} holds at most {schema['maxItems']} items")
        return [_checked(f"each of {name}", schema["items"], item) for item in value]
    if "maximum" in schema and not schema["minimum"] <= value <= schema["maximum"]:
        raise invalid(f"{name} must be from {schema['minimum']} to {schema['maximum']}")
    return value


def _as_meant(value: Any, schema: Json) -> Any:
    """Models quote numbers and whole lists, and capitalise a choice. Nothing doubtful is guessed at."""
    if isinstance(value, str) and "enum" in schema:
        return value.strip().lower()
    if isinstance(value, str) and schema["type"] != "string":
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    is_whole = schema["type"] == "integer" and isinstance(value, float) and value.is_integer()
    return int(value) if is_whole else value
