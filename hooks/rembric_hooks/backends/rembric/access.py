"""Which server a request's environment means, with which token, and whether that token is refused."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path

from rembric_hooks.backends.rembric.wire import base_url
from rembric_hooks.credentials import SECONDS, TokenCache, check_token, record_path
from rembric_hooks.errors import RembricError, UsageError
from rembric_hooks.folders import Folders, make_private
from rembric_hooks.problems import clear_notice, raise_notice
from rembric_hooks.settings import BackendSettings
from rembric_hooks.steering import stated

URL_VARIABLE = "REMBRIC_SERVER_URL"
TOKEN_VARIABLE = "REMBRIC_API_TOKEN"
CONNECT = "`rembric-install --backend rembric --url URL --token-stdin`"
SET_UP = f"run {CONNECT}, or set {URL_VARIABLE} and {TOKEN_VARIABLE}"
REFUSED_SECONDS = 3600  # then one more try, in case the fault was the server's
RELOAD_SECONDS = 10


class AccessError(RembricError):
    """There is no server or no usable token, so nothing was sent."""


@dataclass(frozen=True)
class Server:
    url: str
    stated_token: str = field(default="", repr=False)  # from the environment; else the saved one is meant
    environ: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)


class Access:
    def __init__(self, folders: Folders, settings: BackendSettings) -> None:
        self._folders = folders
        self._url = settings.url and base_url(settings.url)
        self._reloaded_at = 0.0
        self.saved = TokenCache(folders, "backend", self._url, settings.token_command)
        self.has_saved = bool(settings.token_store or settings.token_command)

    def server(self, environ: Mapping[str, str]) -> Server:
        """Touches neither the keychain nor a network."""
        url, token = (stated(environ, name) for name in (URL_VARIABLE, TOKEN_VARIABLE))
        try:
            if url and token:
                return Server(base_url(url), check_token(token), environ)
            if self.is_overridden(environ):
                message = f"{URL_VARIABLE} is ignored, because {TOKEN_VARIABLE} is not set beside it."
                raise_notice(self._folders, "lone-url", message)
        except UsageError as error:
            raise AccessError(f"{URL_VARIABLE} and {TOKEN_VARIABLE} cannot be used: {error}") from None
        if not self._url:
            raise AccessError(f"no Rembric server is set: {SET_UP}")
        return Server(self._url, "", environ)

    def is_overridden(self, environ: Mapping[str, str]) -> bool:
        """Whether the variable names another server than the saved one."""
        url = stated(environ, URL_VARIABLE)
        return bool(url) and base_url(url) != self._url

    def token(self, server: Server, seconds: float = SECONDS) -> str:
        """Never one that the server has refused: ten failures lock the user's address out."""
        token = server.stated_token or self.saved.get(server.environ, seconds)
        if not token:
            raise AccessError(f"no token is saved for {server.url}: {SET_UP}")
        if self._is_refused(server, token):
            if time.monotonic() - self._reloaded_at > RELOAD_SECONDS:
                self._reloaded_at = time.monotonic()
                self.saved.forget()
            raise AccessError(_refusal(server))
        return token

    def refused(self, server: Server, token: str) -> AccessError:
        """Notes a 401 for all our processes, and tells the user once."""
        mark = self._mark(server, token)
        with suppress(OSError):
            make_private(make_private(self._folders.state) / mark.parent.name)
            mark.touch()
        self.saved.forget()
        raise_notice(
            self._folders, f"token-refused:{mark.name}", f"{_refusal(server)}. Sessions stay queued."
        )
        return AccessError(_refusal(server))

    def accepted(self, server: Server, token: str) -> None:
        mark = self._mark(server, token)
        with suppress(OSError):
            mark.unlink()
            clear_notice(self._folders, f"token-refused:{mark.name}")

    def _is_refused(self, server: Server, token: str) -> bool:
        refused_at = _modified(self._mark(server, token))
        saved_at = _modified(record_path(self._folders, "backend"))
        return refused_at >= max(saved_at, time.time() - REFUSED_SECONDS)

    def _mark(self, server: Server, token: str) -> Path:
        name = blake2b(f"{server.url} {token}".encode(), digest_size=6).hexdigest()
        return self._folders.state / "refused" / name


def _refusal(server: Server) -> str:
    remedy = f"set {TOKEN_VARIABLE} to it" if server.stated_token else f"run {CONNECT}"
    return f"the server refused the token. Make a new one at {server.url}/dashboard/tokens, and {remedy}"


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0
