"""Finds upstream Rembric's plugin in a host, from files alone. Every status runs it, so it parses little."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.runtime import MANIFESTS
from rembric_installer import files
from rembric_installer.hosts.manifest import Host
from rembric_installer.hosts.places import Places
from rembric_installer.reconcile import parsed
from rembric_installer.wants import Entry, Want, WholeFile

BRIDGES = r"rembric-bridge\.mjs|@rembric/mcp-bridge|rembric/bin/cli\.mjs"
# In a server named after Rembric, these mean one that the user pointed at their server by hand.
BY_HAND = r"mcp-remote|[Bb]earer"


class Trace(NamedTuple):
    """One thing that makes upstream's plugin fire."""

    file: str
    off: Want | None = None  # what switches it off; None where our own file takes its place
    server: Any = None  # its block, if it is an MCP server: it may hold a token
    beyond_us: bool = False  # only the user can switch it off


@cache
def footprints() -> Json:
    return tomllib.loads((MANIFESTS / "upstream.toml").read_text(encoding="utf-8"))


def removal(host: Host) -> str:
    """How the user removes it for good."""
    return str(footprints()[host.name]["removal"])


def find_upstream(host: Host, places: Places) -> list[Trace]:
    """Empty when it is not there, or is switched off."""
    footprint = footprints().get(host.name, {})
    found: list[Trace] = []
    for kind, finder in (("switches", _switches), ("plugins", _plugins), ("servers", _servers)):
        for rule in footprint.get(kind, ()):
            for file in places.expand(rule["file"]):
                with suppress(RembricError):  # Planning reports a file that it needs and cannot read.
                    found += finder(file, rule)
    return found + list(_in_projects(footprint, places))


def value_in(file: str, syntax: str, keys: list[str], sign: str = "") -> Any:
    """None also for a file that cannot be read, or in which the pattern ``sign`` is not found."""
    with suppress(RembricError):
        content = files.read(file)
        if content and re.search(sign.encode(), content):
            from rembric_installer.merge import lookup

            return lookup(parsed(file, content, syntax).data, keys)
    return None


def _switches(file: str, rule: Json) -> Iterator[Trace]:
    *parents, key = rule["keys"]
    sign = r"rembric@rembric(?!-)" if "off" in rule else rf"{key}\W+{rule['on']}"
    table = value_in(file, rule["syntax"], parents, sign)
    if isinstance(table, dict) and table.get(key, rule.get("on_by_default")) == rule["on"]:
        yield Trace(file, Entry(file, rule["syntax"], tuple(rule["keys"]), rule.get("off"), held=True))


def _plugins(file: str, rule: Json) -> Iterator[Trace]:
    if re.search(rule["pattern"].encode(), files.read(file) or b""):
        yield Trace(file, WholeFile(file, None) if rule.get("aside") else None)


def _servers(file: str, rule: Json) -> Iterator[Trace]:
    servers = value_in(file, rule["syntax"], rule["keys"], f"{BRIDGES}|{BY_HAND}")
    for name, block in servers.items() if isinstance(servers, dict) else ():
        signs = f"{BRIDGES}|{BY_HAND}" if "rembric" in str(name).lower() else BRIDGES
        if isinstance(block, dict) and block.get("enabled") is not False and re.search(signs, repr(block)):
            yield Trace(file, Entry(file, rule["syntax"], (*rule["keys"], name), None, held=True), block)


def _in_projects(footprint: Json, places: Places) -> Iterator[Trace]:
    if "projects" not in footprint:
        return
    listing = footprint["projects"]["listed_in"]
    installs = value_in(places.expand(listing["file"])[0], "json", listing["keys"], "rembric@rembric(?!-)")
    for each in installs if isinstance(installs, list) else ():
        root = each.get(listing["field"]) if isinstance(each, dict) else None
        for name in footprint["projects"]["files"] if isinstance(root, str) else ():
            file = os.path.join(str(root), name)
            if os.path.dirname(file) != places.home and any(_switches(file, footprint["switches"][0])):
                yield Trace(file, beyond_us=True)
