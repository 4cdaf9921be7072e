"""The URL and token that upstream's plugin uses. A token is only ever paired with the URL found beside it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from rembric_hooks.backends.rembric.access import TOKEN_VARIABLE, URL_VARIABLE
from rembric_hooks.backends.rembric.wire import base_url
from rembric_hooks.credentials import TOKEN
from rembric_hooks.errors import RembricError
from rembric_installer import files
from rembric_installer.connect.dotenv import dotenv_values
from rembric_installer.connect.upstream import Trace, footprints, value_in
from rembric_installer.hosts.manifest import Host
from rembric_installer.hosts.places import Places

REFERENCE = re.compile(r"\$\{(\w+)\}|\{env:(\w+)\}")
BEARER = re.compile(r"(?i)bearer (\S+)")


@dataclass(frozen=True)
class Login:
    url: str
    token: str = field(repr=False)  # empty when it is out of our reach


def upstream_login(
    host: Host, places: Places, traces: Sequence[Trace], environ: Mapping[str, str]
) -> Login | None:
    """The first source that names a server decides which; a later one may have that server's token."""
    logins = []
    for url, token in _sources(host, places, traces, environ):
        with suppress(RembricError):
            usable = isinstance(token, str) and TOKEN.fullmatch(token)
            logins.append(Login(base_url(str(url)), token if usable else ""))
    complete = (each for each in logins if each.token and each.url == logins[0].url)
    return next(complete, logins[0] if logins else None)


def _sources(
    host: Host, places: Places, traces: Sequence[Trace], environ: Mapping[str, str]
) -> Iterator[tuple[Any, Any]]:
    secrets, stated = footprints()[host.name].get("secrets", {}), {}
    if "url" in secrets:
        rules = secrets["url"], secrets["token"]
        url, token = (value_in(places.expand(rule["file"])[0], "json", rule["keys"]) for rule in rules)
        yield url, token
    if "dotenv" in secrets:
        stated = dotenv_values(files.read(places.expand(secrets["dotenv"])[0]))
        yield _pair(stated)
    yield from (_of_server(trace.server, {**environ, **stated}) for trace in traces if trace.server)
    yield _pair(environ)


def _pair(variables: Mapping[str, str]) -> tuple[Any, Any]:
    return variables.get(URL_VARIABLE), variables.get(TOKEN_VARIABLE)


def _of_server(block: dict[str, Any], environ: Mapping[str, str]) -> tuple[Any, Any]:
    """A block names them as its bridge's variables, or as a URL and a header."""
    named = [
        (key, REFERENCE.sub(lambda match: environ.get(match[1] or match[2], ""), text))
        for key, text in _strings("", block)
    ]
    url, token = _pair(dict(named))
    urls = (text for _, text in named if text.startswith(("http://", "https://")))
    bearers = (match[1] for _, text in named if (match := BEARER.search(text)))
    by_name = environ.get(str(block.get("bearer_token_env_var", "")))
    return url or next(urls, None), token or next(bearers, by_name)


def _strings(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(str(name), item)
