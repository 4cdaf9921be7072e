"""Reads ``manifests/hosts/``. ``docs/adding-a-host.md`` describes the keys."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import tomli  # compiled, and so several times as fast as tomllib

from rembric_hooks.errors import UsageError
from rembric_hooks.events import Json
from rembric_hooks.runtime import MANIFESTS


class Host(NamedTuple):
    name: str
    manifest: Json

    @property
    def title(self) -> str:
        return str(self.manifest["title"])

    @property
    def has_hooks(self) -> bool:
        return "hooks" in self.manifest or "shim" in self.manifest


@cache
def host_names() -> list[str]:
    return sorted(path.stem for path in (MANIFESTS / "hosts").glob("*.toml"))


@cache
def load_host(name: str, platform: str) -> Host:
    """A table named after the platform overrides keys in the manifest's other tables."""
    manifest = tomli.loads((MANIFESTS / "hosts" / f"{name}.toml").read_text(encoding="utf-8"))
    for table, overrides in manifest.get(platform, {}).items():
        manifest[table] |= overrides
    return Host(name, manifest)


def all_hosts(platform: str) -> list[Host]:
    return [load_host(name, platform) for name in host_names()]


def hosts_named(names: Iterable[str], platform: str) -> list[Host]:
    hosts = [_named(name.strip().lower(), platform) for name in names]
    return list({host.name: host for host in hosts}.values())


def _named(name: str, platform: str) -> Host:
    if name in host_names():
        return load_host(name, platform)
    aliases = {alias: host for host in all_hosts(platform) for alias in host.manifest.get("aliases", ())}
    if name in aliases:
        return aliases[name]
    from difflib import get_close_matches

    hint = "".join(f" Did you mean {close}?" for close in get_close_matches(name, host_names(), 1))
    raise UsageError(f"there is no host named {name!r}.{hint} The hosts are {', '.join(host_names())}.")
