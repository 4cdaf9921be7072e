"""Finding the sessions that hosts have kept. Each host's module offers ``sessions(places)``."""

from collections.abc import Iterator
from importlib import import_module

from rembric_installer.hosts.manifest import load_host
from rembric_installer.hosts.places import current_places
from rembric_installer.machine import Machine
from rembric_installer.memory.past.base import PastSession, Unreadable

HOSTS = ("claude", "codex", "cursor", "vscode", "opencode", "hermes", "openclaw")


def sessions_of(host: str, machine: Machine) -> Iterator[PastSession | Unreadable]:
    places = current_places(load_host(host, machine.platform), machine)
    yield from import_module(f"{__name__}.{host}").sessions(places)
