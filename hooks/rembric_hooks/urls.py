"""Which addresses we talk to, and through which proxy."""

import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

from rembric_hooks.errors import UsageError

DEFAULT_PORTS = {"http": 80, "https": 443}
PRIVATE_SUFFIXES = (".local", ".lan", ".internal", ".home.arpa")


def check_url(url: str, *, private_http: bool = False) -> str:
    """One spelling of a server's URL, with no trailing slash, or a ``UsageError`` that does not repeat it.

    With ``private_http`` any host name passes, since only connecting shows where it leads.
    """
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname or "", parts.port
        host.encode("idna")
    except ValueError:
        raise UsageError("the URL's host or port is not valid") from None
    if parts.scheme not in DEFAULT_PORTS or not host:
        raise UsageError("the URL must start with https:// or http:// and name a host")
    if "@" in parts.netloc:
        raise UsageError("the URL must not hold a user name or password; give a token instead")
    if " " in url.strip() or not url.strip().isprintable():
        raise UsageError("the URL must not hold spaces or control characters")
    may_be_private = private_http and (is_private(host) or _address(host) is None)
    if parts.scheme == "http" and not (is_loopback(host) or may_be_private):
        allowed = "this machine and private networks" if private_http else "this machine"
        raise UsageError(f"plain HTTP is only for {allowed}; use https:// for {host}")
    netloc = f"[{host}]" if ":" in host else host
    if port not in (None, DEFAULT_PORTS[parts.scheme]):
        netloc += f":{port}"
    return parts._replace(netloc=netloc, path=parts.path.rstrip("/"), fragment="").geturl()


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost" or host.endswith(".localhost")


def is_private(host: str) -> bool:
    """An address that the internet does not route, or a name that only a local network can answer for."""
    if address := _address(host):
        return not address.is_global
    return "." not in host or host.endswith(PRIVATE_SUFFIXES)


def proxy_for(url: str, environ: Mapping[str, str]) -> str:
    """The proxy that the usual variables name, or nothing. Loopback never has one."""

    def variable(name: str) -> str:
        return (environ.get(name) or environ.get(name.upper(), "")).strip()

    parts = urlsplit(url)
    host = parts.hostname or ""
    exempt = variable("no_proxy").lower().replace(",", " ").split()
    if is_loopback(host) or any(entry == parts.netloc or _covers(entry, host) for entry in exempt):
        return ""
    proxy = variable(f"{parts.scheme}_proxy") or variable("all_proxy")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _covers(entry: str, host: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        return entry == "*" or f".{host}".endswith("." + entry.lstrip("*."))


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
