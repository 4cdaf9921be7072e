"""The four commands, and the registry's skill, as one host's files."""

import json
from collections.abc import Iterator
from functools import cache

from rembric_hooks.dialects import dialect_for
from rembric_hooks.events import Json
from rembric_hooks.runtime import MANIFESTS
from rembric_hooks.settings import Settings
from rembric_installer.hosts.manifest import Host
from rembric_installer.hosts.places import PLACEHOLDER, fill
from rembric_installer.hosts.servers import SERVER, services

NO_ARGUMENTS = "the text that the user typed after the command"
STAND_INS = {"context": "search", "summary": "save"}


@cache
def command_sources() -> dict[str, tuple[str, str]]:
    """Each command's description, which is the first line of its file, and its body."""
    paths = sorted((MANIFESTS / "commands").glob("*.md"))
    parts = {path.stem: path.read_text(encoding="utf-8").partition("\n\n") for path in paths}
    return {name: (description, body) for name, (description, _, body) in parts.items()}


def command_texts(host: Host, settings: Settings) -> Iterator[tuple[str, str]]:
    """Names and file contents. A command that the backend has no tool for is left out."""
    section, dialect = host.manifest["commands"], dialect_for(host.name)
    backend, registry = services(settings)
    tools = dict(backend.get("tools", {}))
    if settings.backend.recall_tool:
        tools["search"] = settings.backend.recall_tool
    tools = {role: tools[other] for role, other in STAND_INS.items() if other in tools} | tools
    values = {role: dialect.tool_name(SERVER, tool) for role, tool in tools.items()}
    values["arguments"] = section.get("arguments", NO_ARGUMENTS)
    hint = f"\n{dialect.tools_hint}\n" if dialect.tools_hint else ""
    for name, (description, body) in command_sources().items():
        if values.keys() >= set(PLACEHOLDER.findall(body)):
            yield name, _markdown(section["front"], name, description, fill(body, values) + hint)
    if skill := registry.get("skill"):
        # Unlike a command, this one is for the model to pick up by itself.
        front = {key: value for key, value in section["front"].items() if key in ("name", "description")}
        yield skill["name"], _markdown(front, skill["name"], skill["description"], skill["body"] + hint)


def _markdown(front: Json, name: str, description: str, body: str) -> str:
    filled = fill(front, {"name": name, "description": description})
    lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in filled.items())
    return f"---\n{lines}---\n\n{body}"
