"""Backends, found through their manifests. A driver's module is imported only when it is in force."""

import tomllib
from importlib import import_module
from typing import TYPE_CHECKING, Any

from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.runtime import MANIFESTS

if TYPE_CHECKING:
    from rembric_hooks.backends.base import Backend, Registry, Services

DRIVERS = {
    "none": "base:Backend",
    "local": "local:LocalBackend",
    "rembric": "rembric.backend:RembricBackend",
    "mnemoverse": "mnemoverse:MnemoverseBackend",
    "tools": "tools:ToolsBackend",
}
REGISTRIES = {"none": "base:Registry", "remembrance": "remembrance.registry:RemembranceRegistry"}


def backend_names() -> list[str]:
    return sorted(path.stem for path in (MANIFESTS / "backends").glob("*.toml"))


def backend_manifest(name: str) -> Json:
    if name not in backend_names():
        raise RembricError(f"there is no backend named {name!r}; choose from {', '.join(backend_names())}")
    return _manifest("backends", name)


def registry_manifest(name: str) -> Json:
    """Empty for ``none``."""
    if name not in REGISTRIES:
        raise RembricError(f"there is no registry named {name!r}; choose from {', '.join(REGISTRIES)}")
    return {} if name == "none" else _manifest("registries", name)


def open_backend(services: "Services") -> "Backend":
    manifest = backend_manifest(services.settings.backend.name)
    driver: type[Backend] = driver_class(DRIVERS[manifest["driver"]])
    return driver(services, manifest)


def open_registry(services: "Services") -> "Registry":
    name = services.settings.registry.name
    manifest = registry_manifest(name)
    driver: type[Registry] = driver_class(REGISTRIES[name])
    return driver(services, manifest)


def _manifest(folder: str, name: str) -> Json:
    return tomllib.loads((MANIFESTS / folder / f"{name}.toml").read_text(encoding="utf-8"))


def driver_class(reference: str) -> Any:
    """The class that ``module:Name`` means, within this package."""
    module, _, name = reference.partition(":")
    return getattr(import_module(f"{__name__}.{module}"), name)
