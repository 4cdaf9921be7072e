"""Which registry to call, and with which key, by Remembrance's own rules.

Its ``config.json`` is shared with its other clients. Our settings come between its variables and that file.
"""

import json
import os
import socket
import stat
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_network
from pathlib import Path
from urllib.parse import urlsplit

from rembric_hooks.credentials import TOKEN
from rembric_hooks.errors import RembricError, UsageError
from rembric_hooks.events import Json
from rembric_hooks.limits import KB
from rembric_hooks.locations import home_of
from rembric_hooks.settings import RegistrySettings
from rembric_hooks.steering import stated
from rembric_hooks.urls import check_url, is_loopback

CONFIG_BYTES = 64 * KB
PRIVATE_SUFFIXES = (".local", ".internal")
PRIVATE_NETWORKS = (
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"),
    *("198.18.0.0/15", "224.0.0.0/3", "::/128", "fc00::/7", "fe80::/10"),
)
SAVED = "saved key"


class ConfigurationError(RembricError):
    """Calls are paused. They never fall back to another URL, or to going without the key."""


@dataclass(frozen=True)
class Access:
    url: str
    source: str  # of the key
    key: str = field(default="", repr=False)  # a saved one is fetched only when it is needed

    @property
    def destination(self) -> str:
        """Names an outbox, so that what one identity asked is never reported under another."""
        return f"{self.url} ({self.source})"


def variable(environ: Mapping[str, str], name: str) -> str:
    return stated(environ, f"REMEMBRANCE_{name}")


def switched_on(environ: Mapping[str, str], name: str) -> bool:
    return variable(environ, name).lower() not in ("0", "false", "no")


def number(environ: Mapping[str, str], name: str, default: int, lowest: int, highest: int) -> int:
    text = variable(environ, name)
    return int(text) if text.isdecimal() and len(text) < 9 and lowest <= int(text) <= highest else default


def config_path(environ: Mapping[str, str]) -> Path:
    root = environ.get("XDG_CONFIG_HOME", "").strip()
    # A relative one would let a repository supply the file.
    return Path(root if os.path.isabs(root) else f"{home_of(environ)}/.config", "remembrance", "config.json")


def resolve_access(settings: RegistrySettings, public_url: str, environ: Mapping[str, str]) -> Access:
    path = config_path(environ)
    shared = _read_shared(path)
    urls = {
        "REMEMBRANCE_API_URL": variable(environ, "API_URL"),
        "registry.url in the settings": settings.url,
        f"apiUrl in {path}": shared.get("apiUrl"),
        "the public registry": public_url,
    }
    url = next(_checked(url, where, environ) for where, url in urls.items() if url)
    if key := variable(environ, "API_KEY"):
        access, origin = Access(url, "REMEMBRANCE_API_KEY", key), variable(environ, "API_KEY_ORIGIN")
        remedy = "set REMEMBRANCE_API_KEY_ORIGIN to the registry that issued it"
    elif settings.token_store:
        access, origin = Access(url, SAVED), settings.url
        remedy = "run rembric-install --registry remembrance --url URL --token-stdin"
    elif key := shared.get("apiKey", "").strip():
        access, origin = Access(url, "key in config.json", key), shared.get("apiUrl", "")
        remedy = f"set apiUrl in {path} to the registry that issued it"
    else:
        return Access(url, "anonymous")
    if _trimmed(origin or public_url) != url:
        raise ConfigurationError(
            f"the {access.source} belongs to another registry than the one in force; {remedy}"
        )
    if key and not TOKEN.fullmatch(key):
        raise ConfigurationError(f"the {access.source} is not one word of printable ASCII")
    return access


def _read_shared(path: Path) -> Json:
    try:
        _check_safe(path, path.lstat(), path.parent.lstat())
        shared = json.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise ConfigurationError(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise ConfigurationError(f"{path} is not JSON in UTF-8: {error}") from None
    if not isinstance(shared, dict):
        raise ConfigurationError(f"{path} must hold one JSON object")
    for name in shared.keys() & {"apiKey", "apiUrl"}:
        if not (isinstance(shared[name], str) and shared[name].strip()):
            raise ConfigurationError(f"{name} in {path} is blank or not a string; fill it in or remove it")
    return shared


def _check_safe(path: Path, file: os.stat_result, folder: os.stat_result) -> None:
    faults = {
        f"{path} must be a plain file, not a link": not stat.S_ISREG(file.st_mode),
        f"{path.parent} must be a plain folder, not a link": not stat.S_ISDIR(folder.st_mode),
        f"{path} is larger than {CONFIG_BYTES // KB} KB": file.st_size > CONFIG_BYTES,
    }
    if sys.platform != "win32":
        faults |= {
            f"{path} and its folder must belong to you": {file.st_uid, folder.st_uid} != {os.getuid()},
            f"{path} is open to others; chmod 600 it": bool(file.st_mode & 0o077),
            f"{path.parent} can be changed by others; chmod 700 it": bool(folder.st_mode & 0o022),
        }
    for message, found in faults.items():
        if found:
            raise ConfigurationError(message)


def _checked(url: str, where: str, environ: Mapping[str, str]) -> str:
    try:
        host = urlsplit(check_url(url)).hostname or ""
    except UsageError as error:
        raise ConfigurationError(f"{where}: {error}") from None
    if "?" in url or "#" in url:
        raise ConfigurationError(f"{where}: the URL must have no query or fragment")
    if _is_private(host) and environ.get("REMEMBRANCE_ALLOW_PRIVATE_REGISTRY") != "true":
        raise ConfigurationError(
            f"{where} names a private host; set REMEMBRANCE_ALLOW_PRIVATE_REGISTRY=true to allow it"
        )
    return _trimmed(url)


def _is_private(host: str) -> bool:
    """Judged by the text alone, in any spelling of an address that a resolver would take."""
    address: IPv4Address | IPv6Address
    try:
        address = IPv6Address(host) if ":" in host else IPv4Address(socket.inet_aton(host.rstrip(".")))
    except (OSError, ValueError):
        return host.rstrip(".").endswith(PRIVATE_SUFFIXES)
    address = getattr(address, "ipv4_mapped", None) or address
    return not is_loopback(host) and any(address in ip_network(network) for network in PRIVATE_NETWORKS)


def _trimmed(url: str) -> str:
    return url.strip().rstrip("/")
