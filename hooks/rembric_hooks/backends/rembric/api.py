"""The server's HTTP routes."""

import re
import time
from collections.abc import Mapping
from contextlib import closing

from rembric_hooks.backends.base import Services
from rembric_hooks.backends.rembric.access import Access, Server
from rembric_hooks.backends.rembric.facts import Facts
from rembric_hooks.backends.rembric.wire import base_url, one_line
from rembric_hooks.breaker import Breaker
from rembric_hooks.credentials import check_token
from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.network import Network
from rembric_hooks.responses import NetworkError, Response

SECONDS = 10.0
LACKING_SECONDS = 3600  # the server may be upgraded
NO_ROUTE = (404, 405, 501)
CODE = re.compile(r"[a-z_]{1,40}")


class ApiError(RembricError):
    """``code`` is empty when the answer is not Rembric's: a gateway's page, or a redirect."""

    def __init__(self, response: Response, token: str) -> None:
        reply = response.json()
        said = reply if isinstance(reply, dict) and reply.get("ok") is False else {}
        code, message = (str(said.get(key, "")).replace(token, "…") for key in ("code", "message"))
        self.code = code if CODE.fullmatch(code) else ""
        self.status, self.retry_after = response.status, response.retry_after
        if self.code:
            detail = ": ".join(filter(None, (self.code, one_line(message, 200))))
        elif 300 <= self.status < 400:
            detail = "a redirect, which is not followed; give the final URL"
        else:
            detail = "not Rembric's answer" + ("; check the URL" if self.status < 429 else "")
        super().__init__(f"HTTP {self.status} ({detail})")


class Api:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.access = Access(services.folders, services.settings.backend)
        self._network = Network(private_http=True)
        self._lacking = Facts(services.store, "lacks")

    def post(self, server: Server, path: str, body: Json, seconds: float = SECONDS) -> Json:
        """Keeps the breaker, and the record of a refused token, up to date."""
        started = time.monotonic()
        token = self.access.token(server, seconds)
        seconds = max(0.05, seconds - (time.monotonic() - started))
        breaker = self.breaker(server)
        try:
            response = self._network.request(
                "POST",
                f"{server.url}/api/{path}",
                environ=server.environ,
                seconds=seconds,
                token=token,
                json=body,
            )
        except NetworkError:
            breaker.failed()
            raise
        if response.status == 401:
            raise self.access.refused(server, token)
        if response.status in (429, 502, 503, 504):
            breaker.failed()
        else:
            breaker.succeeded()
        reply = _success(response, token)
        self.access.accepted(server, token)
        return reply

    def post_if_offered(self, server: Server, path: str, body: Json, seconds: float = SECONDS) -> Json | None:
        """None if this server is too old for the route, which is then not asked for a while."""
        route = path.rpartition("/")[2]
        if self.lacks(server, route):
            return None
        try:
            return self.post(server, path, body, seconds)
        except ApiError as error:
            # A gateway that lets only some routes through answers as it does when the server is away.
            is_barred = not error.code and error.status in NO_ROUTE and self._is_up(server, seconds)
            if not (error.code == "not_found" or is_barred):
                raise
        self._lacking.put((server.url, route), True)
        return None

    def lacks(self, server: Server, route: str) -> bool:
        return bool(self._lacking.get((server.url, route), within=LACKING_SECONDS))

    def breaker(self, server: Server) -> Breaker:
        return Breaker(self.services.folders, server.url)

    def close(self) -> None:
        self._network.close()

    def _is_up(self, server: Server, seconds: float) -> bool:
        token = self.access.token(server, seconds)
        return _is_success(_health(self._network, server.url, token, server.environ, seconds))


def verify(url: str, token: str, environ: Mapping[str, str]) -> str:
    """The server's version, or an error that says why this URL and token do not work."""
    url, token = base_url(url), check_token(token)
    with closing(Network(private_http=True)) as network:
        response = _health(network, url, token, environ, SECONDS)
    try:
        return one_line(str(_success(response, token).get("version", "unknown")).replace(token, "…"), 40)
    except ApiError as error:
        remedies = {
            401: f"; make an agent token at {url}/dashboard/tokens",
            429: f"; try again in {error.retry_after or 60:.0f} s",
        }
        raise RembricError(f"{url} answered {error}{remedies.get(error.status, '')}") from None


def _health(network: Network, url: str, token: str, environ: Mapping[str, str], seconds: float) -> Response:
    return network.request("GET", f"{url}/healthz", environ=environ, seconds=seconds, token=token)


def _is_success(response: Response) -> bool:
    reply = response.json()
    return response.status < 300 and isinstance(reply, dict) and reply.get("ok") is True


def _success(response: Response, token: str) -> Json:
    if not _is_success(response):
        raise ApiError(response, token)
    reply: Json = response.json()
    return reply
