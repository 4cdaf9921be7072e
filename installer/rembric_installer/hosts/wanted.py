"""Turns a host's manifest into the files and entries that an install wants."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from rembric_hooks import __version__
from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.runtime import MANIFESTS
from rembric_hooks.settings import Settings
from rembric_installer.hosts.commands import command_texts
from rembric_installer.hosts.invocation import hook_values, server_argv
from rembric_installer.hosts.manifest import Host
from rembric_installer.hosts.places import Places, fill
from rembric_installer.hosts.servers import server_blocks
from rembric_installer.machine import Machine
from rembric_installer.wants import Entry, Kind, Want, WholeFile

SHIM_PLACEHOLDER = "__REMBRIC_HOOK__"
USUAL_SECTION: Json = {
    "syntax": "json",
    "keys": ["mcpServers"],
    "stdio": {"command": "<command>", "args": "<args>"},
    "remote": {"type": "http", "url": "<url>"},
}
ENTRY_KINDS = {"value": Kind.KEY, "default": Kind.DEFAULT, "join": Kind.JOIN}


def wanted(host: Host, machine: Machine, places: Places, settings: Settings) -> Iterator[Want]:
    """Whole files come first, so that no entry ever names a plugin that is not there yet."""
    manifest, values = host.manifest, places.values() | {"version": __version__}
    values |= {
        f"short_{name}": path if machine.windows else machine.short(path) for name, path in values.items()
    }
    for section in manifest.get("files", ()):
        yield from _files(
            places.expand(section["file"]), json.dumps(fill(section["json"], values), indent=2) + "\n"
        )
    if "shim" in manifest:
        yield from _shim(manifest["shim"], machine, places)
    if "commands" in manifest:
        for name, text in command_texts(host, settings):
            yield from _files(places.expand(manifest["commands"]["file"], name=name), text)
    for section in manifest["mcp"]:
        launch = partial(server_argv, machine, section.get("home", ""))
        for name, block in server_blocks(section, host.name, settings, launch).items():
            yield from _entries(section, places, [name], block)
    for section in manifest.get("entries", ()):
        yield from _stated(section, places, values)
    if "hooks" in manifest:
        yield from hook_entries(host, machine, places)


def wanted_in_project(host: Host, root: Path, settings: Settings) -> list[Want]:
    """A block for everyone who clones the repository: it names the program and no path."""
    section = host.manifest["mcp"][0]
    if "project_file" not in section:
        raise RembricError(f"{host.title} reads no MCP file from a repository; leave out --scope project")
    file = str(root / section["project_file"])
    blocks = server_blocks(section, host.name, settings, lambda arguments: ["rembric-mcp", *arguments])
    return [
        Entry(file, syntax_of(section, file), (*section["keys"], name), block)
        for name, block in blocks.items()
    ]


def pasteable_config(machine: Machine, settings: Settings, host: Host | None) -> tuple[Json, str]:
    """A whole document and its syntax. Before any install it names the program that came with this one."""
    section = host.manifest["mcp"][0] if host else USUAL_SECTION
    program = machine.launcher("mcp")
    if not program.exists():
        program = Path(shutil.which("rembric-mcp", path=os.path.dirname(sys.argv[0])) or "rembric-mcp")
    config = server_blocks(
        section, host and host.name, settings, lambda arguments: [str(program), *arguments]
    )
    for key in reversed(section["keys"]):
        config = {key: config}
    return config, syntax_of(section, section.get("file", ""))


def syntax_of(section: Json, file: str) -> str:
    return str(section.get("syntax") or os.path.splitext(file)[1][1:])


def _files(paths: list[str], text: str) -> list[Want]:
    return [WholeFile(path, text.encode(errors="surrogateescape")) for path in paths]


def _entries(
    section: Json, places: Places, keys: list[str], value: Any, kind: Kind = Kind.KEY, command: str = ""
) -> list[Entry]:
    return [
        Entry(file, syntax_of(section, file), (*section["keys"], *keys), value, kind, command)
        for file in places.expand(section["file"])
    ]


def _stated(section: Json, places: Places, values: Json) -> Iterator[Entry]:
    for item in section.get("items", ()):
        yield from _entries(section, places, [], item, Kind.ITEM)
    for key in section.keys() & ENTRY_KINDS:
        yield from _entries(section, places, [], fill(section[key], values), ENTRY_KINDS[key])


def hook_entries(host: Host, machine: Machine, places: Places) -> Iterator[Entry]:
    section = host.manifest["hooks"]
    launcher = machine.short(machine.launcher("hook")).removeprefix("~/")
    for native, event in section["events"].items():
        template = section.get("entry_for", {}).get(native, section["entry"])
        value = fill(template, hook_values(machine, host.name, event))
        yield from _entries(section, places, [native], value, Kind.ITEM, launcher)


def _shim(section: Json, machine: Machine, places: Places) -> Iterator[Want]:
    launcher = json.dumps(machine.short(machine.launcher("hook")), ensure_ascii=False)
    for source in sorted((MANIFESTS / "shims" / section["source"]).iterdir()):
        if source.is_file():
            text = source.read_text(encoding="utf-8").replace(SHIM_PLACEHOLDER, launcher)
            yield from _files(places.expand(f"{section['folder']}/{source.name}"), text)
