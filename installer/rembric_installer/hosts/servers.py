"""Our MCP servers, in the shape that a host's ``[[mcp]]`` section gives."""

from collections.abc import Callable
from functools import cache

from rembric_hooks.backends import backend_manifest, registry_manifest
from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.settings import Settings
from rembric_installer.hosts.invocation import argv_values
from rembric_installer.hosts.places import fill

SERVER = "rembric"


@cache
def services(settings: Settings) -> tuple[Json, Json]:
    """The manifests of the backend and the registry in force; the second is empty when none is on."""
    return backend_manifest(settings.backend.name), registry_manifest(settings.registry.name)


def server_blocks(
    section: Json, host: str | None, settings: Settings, launch: Callable[[list[str]], list[str]]
) -> Json:
    """Each server's block by its name. ``launch`` turns ``rembric-mcp``'s arguments into a whole command."""
    backend, registry = services(settings)
    arguments = ["--host", host] if host else []
    if not settings.backend.oauth:
        block = _stdio(section, launch(arguments), settings.backend.env_vars, backend)
    elif "remote" in section:
        block = fill(section["remote"], {"url": settings.backend.url or backend.get("url", "")})
    else:
        raise RembricError(
            "its config file cannot name a server with a sign-in; use a key in place of --oauth"
        )
    blocks = {SERVER: block}
    if name := registry.get("server"):
        blocks[name] = _stdio(
            section, launch([*arguments, "--server", name]), settings.registry.env_vars, registry
        )
    return blocks


def _stdio(section: Json, argv: list[str], named: tuple[str, ...], service: Json) -> Json:
    block: Json = fill(section["stdio"], argv_values(argv))
    forward = section.get("forward", {})
    if "list" in forward:
        block[forward["list"]] = list(
            dict.fromkeys([*forward["always"], *service.get("env_vars", ()), *named])
        )
    elif forward and named:
        # Such a host passes an unset variable on as its own name, or warns, so only those asked for go.
        block[forward["table"]] = {name: fill(forward["value"], {"name": name}) for name in named}
    return block
