"""The managed policy that lets a host run our hooks, our servers and the recommended tools."""

import os
import tomllib
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from rembric_hooks.dialects import dialect_for
from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.runtime import MANIFESTS
from rembric_hooks.settings import Settings
from rembric_installer.hosts.invocation import server_argv
from rembric_installer.hosts.manifest import Host
from rembric_installer.hosts.places import current_places, fill
from rembric_installer.hosts.servers import SERVER, server_blocks, services
from rembric_installer.hosts.wanted import hook_entries
from rembric_installer.machine import Machine

REGISTRY = "remembrance"
NOTE = "The registry is allowed here, but stays off for each user until they choose it with --registry."


class PolicyFile(NamedTuple):
    file: str
    syntax: str
    content: Json


def policy_for(machine: Machine, settings: Settings, host: Host) -> tuple[list[PolicyFile], list[str]]:
    """The blocks, and what the administrator should know before merging them in."""
    policies = tomllib.loads((MANIFESTS / "policies.toml").read_text(encoding="utf-8"))
    if host.name not in policies:
        raise RembricError(
            f"{host.title} has no managed policy that we know; these do: {', '.join(policies)}"
        )
    policy = policies[host.name]
    values = _values(
        machine, replace(settings, registry=replace(settings.registry, name=REGISTRY)), host, policy
    )
    blocks = [
        PolicyFile(each["file"], os.path.splitext(each["file"])[1][1:], fill(each["content"], values))
        for each in policy["files"]
    ]
    return blocks, [*policy["notes"], NOTE]


def _values(machine: Machine, settings: Settings, host: Host, policy: Json) -> Json:
    backend, registry = services(settings)
    section, dialect = host.manifest["mcp"][0], dialect_for(host.name)
    recommended = registry["tool_groups"]["recommended"]
    memory_tools = filter(None, [*backend.get("tools", {}).values(), settings.backend.recall_tool])
    tools = [dialect.tool_name(SERVER, tool) for tool in memory_tools]
    tools += [dialect.tool_name(registry["server"], tool) for tool in recommended]

    launch = partial(server_argv, machine, section.get("home", policy.get("home", "")))
    servers = server_blocks(section, host.name, settings, launch)
    servers[registry["server"]] |= fill(policy.get("tool_filter", {}), {"registry_tools": recommended})
    hooks = hook_entries(host, machine, current_places(host, machine)) if "hooks" in host.manifest else ()
    return {
        "hooks": {entry.keys[-1]: [entry.value] for entry in hooks},
        "servers": servers,
        "allowed_servers": [_allowed(block) for block in servers.values()],
        "identities": {name: {"identity": _identity(block)} for name, block in servers.items()},
        "tools": tools,
        "allowed_tools": dict.fromkeys(tools, "allow"),
    }


def _allowed(block: Json) -> Json:
    if "url" in block:
        return {"serverUrl": block["url"]}
    return {"serverCommand": [block["command"], *block.get("args", ())]}


def _identity(block: Json) -> Json:
    """The arguments count too: the program may be the shell."""
    if "url" in block:
        return {"url": block["url"]}
    arguments = [{"match": "exact", "value": word} for word in block.get("args", ())]
    return {"command": {"executable": block["command"], "args": arguments}}
