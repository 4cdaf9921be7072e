"""HTTP, and the only module that uses httpx.

Requests go straight to httpcore, its transport, so no redirect is followed, no cookie kept and nothing
unpacked. The rest of httpx takes 25 ms and 4 MB, and is loaded only to read a proxy's URL or a non-ASCII one.
"""

import json as jsonlib
import socket
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from rembric_hooks import __version__
from rembric_hooks.limits import REPLY_BYTES
from rembric_hooks.responses import (
    CancelledError,
    ConnectError,
    DeadlineError,
    NetworkError,
    Response,
    ServerEvent,
    TooLargeError,
    server_events,
)
from rembric_hooks.urls import check_url, is_loopback, is_private, proxy_for

if TYPE_CHECKING:
    import ssl

    import httpcore

IDLE_LINES = 8
IDLE_SECONDS = 5.0


@dataclass(frozen=True)
class _Route:
    scheme: str
    netloc: str
    proxy: str
    certificate_file: str
    certificate_folder: str


def _httpx() -> Any:
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]  # its CLI would load rich
    import httpx

    return httpx


def _proxy(url: str, context: "ssl.SSLContext") -> "httpcore.Proxy":
    import httpcore

    with suppress(ValueError, _httpx().InvalidURL):
        proxy = _httpx().Proxy(url)
        if proxy.url.scheme in ("http", "https"):
            secure = context if proxy.url.scheme == "https" else None
            return httpcore.Proxy(str(proxy.url), proxy.raw_auth, ssl_context=secure)
    raise ConnectError("the proxy variable must hold an http:// or https:// URL")


class _Line:
    """One connection. It has a transport to itself, so that we know which socket to cut."""

    def __init__(self, route: _Route) -> None:
        import ssl

        import httpcore

        from rembric_hooks.certificates import trusting

        if route.scheme == "https" or route.proxy.startswith("https:"):
            context = trusting(route.certificate_file, route.certificate_folder)
        else:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # never used, so it loads no certificate
        proxy = _proxy(route.proxy, context) if route.proxy else None
        self.transport = httpcore.ConnectionPool(context, proxy, keepalive_expiry=IDLE_SECONDS)
        self.route = route
        self.socket: socket.socket | None = None


class Network:
    """A pool of connections that threads may share."""

    def __init__(self, *, private_http: bool = False) -> None:
        self.private_http = private_http
        self._idle: list[_Line] = []
        self._lock = threading.Lock()

    def request(self, method: str, url: str, **options: Any) -> Response:
        """Any status is a response. Takes the options of ``exchange``."""
        with self.exchange(method, url, **options) as reply:
            return reply.read()

    def exchange(
        self,
        method: str,
        url: str,
        *,
        environ: Mapping[str, str],
        seconds: float | None,
        token: str = "",
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        body: bytes = b"",
    ) -> "Exchange":
        """A request that is sent on entering it. ``seconds`` covers everything, to the reply's last byte."""
        check_url(url, private_http=self.private_http)
        if json is not None:
            body = jsonlib.dumps(json, ensure_ascii=False).encode(errors="replace")
        sent = {"user-agent": f"rembric-install/{__version__}", "accept": "application/json"}
        sent |= {"content-type": "application/json", "content-length": str(len(body))} if body else {}
        sent |= {"authorization": f"Bearer {token}"} if token else {}
        sent |= {name.lower(): value for name, value in (headers or {}).items()}
        parts = urlsplit(url)
        certificates = environ.get("SSL_CERT_FILE", ""), environ.get("SSL_CERT_DIR", "")
        route = _Route(parts.scheme, parts.netloc, proxy_for(url, environ), *certificates)
        return Exchange(self, route, method, url, sent, body, seconds)

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().transport.close()

    def _borrow(self, route: _Route) -> _Line:
        with self._lock:
            if line := next((each for each in reversed(self._idle) if each.route == route), None):
                self._idle.remove(line)
        return line or _Line(route)

    def _give_back(self, line: _Line) -> None:
        with self._lock:
            self._idle.append(line)
            if len(self._idle) > IDLE_LINES:
                self._idle.pop(0).transport.close()


class Exchange:
    """Entering waits for ``status`` and ``headers``. Any thread may ``cancel``, before or after that.

    A thread of its own connects and then keeps the deadline: a name lookup cannot be interrupted, and a
    timeout on each read never catches a server that drips.
    """

    status: int
    headers: Mapping[str, str]  # names in lower case

    def __init__(
        self,
        network: Network,
        route: _Route,
        method: str,
        url: str,
        headers: dict[str, str],
        body: bytes,
        seconds: float | None,
    ) -> None:
        self._network, self._route, self._seconds = network, route, seconds
        self._method, self._url, self._sent_headers, self._body = method, url, headers, body
        self._line: _Line | None = None
        self._failure: NetworkError | None = None
        self._lock = threading.Lock()
        self._answered, self._left, self._released = (threading.Event() for _ in range(3))

    def __enter__(self) -> Self:
        threading.Thread(target=self._run, daemon=True).start()
        if not self._answered.wait(self._seconds):
            self._fail(self._late())
        if self._failure:
            self._left.set()
            raise self._failure
        return self

    def __exit__(self, *exception: object) -> None:
        self._left.set()
        self._released.wait()

    def cancel(self) -> None:
        self._fail(CancelledError("the request was cancelled"))

    def read(self) -> Response:
        length = self.headers.get("content-length", "")
        if length.isdecimal() and int(length) > REPLY_BYTES:
            raise TooLargeError
        body = bytearray()
        for chunk in self.chunks():
            body += chunk
            if len(body) > REPLY_BYTES:
                raise TooLargeError
        return Response(self.status, self.headers, bytes(body))

    def events(self) -> Iterator[ServerEvent]:
        return server_events(self.chunks())

    def chunks(self) -> Iterator[bytes]:
        """The body as it arrives, with no limit on its size."""
        try:
            yield from self._response.iter_stream()
        except Exception as error:
            self._fail(self._explained(error))
        if self._failure:
            raise self._failure

    def _run(self) -> None:
        started = time.monotonic()
        try:
            self._line = self._network._borrow(self._route)
            self._response = self._send(self._line)
            self.status = self._response.status
            self.headers = {
                name.decode().lower(): value.decode("latin-1") for name, value in self._response.headers
            }
            self._answered.set()
            if not self._left.wait(self._seconds and self._seconds - (time.monotonic() - started)):
                self._fail(self._late())
                self._left.wait()
            self._response.close()
            del self._response  # it refers back to us, and the cycle would keep both bodies in memory
        except Exception as error:
            self._fail(self._explained(error))
        with self._lock:
            line, self._line = self._line, None
            if line and self._failure:
                line.transport.close()
            elif line:
                self._network._give_back(line)
        self._released.set()

    def _send(self, line: _Line) -> "httpcore.Response":
        import httpcore

        host = urlsplit(self._url).hostname or ""

        def watch(step: str, details: dict[str, Any]) -> None:
            if step.endswith(("connect_tcp.complete", "start_tls.complete")):
                line.socket = details["return_value"].get_extra_info("socket")
            elif step.endswith("send_request_headers.started") and line.socket:
                peer = host if self._route.proxy else line.socket.getpeername()[0]
                allowed = is_private if self._network.private_http else is_loopback
                if self._route.scheme == "http" and not allowed(peer):
                    raise ConnectError(f"{host} is on a public network, so it needs https://")
                if self._failure:
                    raise self._failure

        extensions = {"trace": watch, "timeout": {"connect": self._seconds}}
        url = self._url if self._url.isascii() else str(_httpx().URL(self._url))
        headers = {"host": urlsplit(url).netloc, **self._sent_headers}
        request = httpcore.Request(
            self._method, url, headers=list(headers.items()), content=self._body, extensions=extensions
        )
        return line.transport.handle_request(request)

    def _late(self) -> DeadlineError:
        return DeadlineError(f"{self._route.netloc} did not answer within {self._seconds:.3g} s")

    def _fail(self, failure: NetworkError) -> None:
        with self._lock:
            self._failure = self._failure or failure
            if self._line and self._line.socket:
                with suppress(OSError):
                    # The plain socket's method, which leaves the TLS state to the thread that is reading.
                    socket.socket.shutdown(self._line.socket, socket.SHUT_RDWR)
        self._answered.set()

    def _explained(self, error: Exception) -> NetworkError:
        if isinstance(error, NetworkError):
            return error
        kind, cause = type(error).__name__, str(error)
        if kind == "ConnectTimeout":
            return self._late()
        if isinstance(error, ImportError):
            cause = f"{error}; run rembric-install --update"
        elif "CERTIFICATE_VERIFY_FAILED" in cause:
            from rembric_hooks.certificates import trusting

            trusting.cache_clear()  # the user may be about to mend the file
            cause += "; add its authority to the system's certificates, or name that file in SSL_CERT_FILE"
        elif kind == "RemoteProtocolError":  # httpcore quotes the bytes at fault, here and below
            cause = "it closed the connection early, or does not speak HTTP"
        elif kind in ("LocalProtocolError", "TypeError"):
            cause = "the token or another header holds a character that HTTP does not allow"
        through = " through the proxy" if self._route.proxy else ""
        failure = ConnectError if kind in ("ConnectError", "ProxyError") else NetworkError
        return failure(f"cannot reach {self._route.netloc}{through}: {cause or kind}")
