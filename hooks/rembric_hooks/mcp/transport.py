"""What the client asks of a transport, and one request's wait for its answer."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.limits import MB, REPLY_BYTES
from rembric_hooks.mcp.upstream import UpstreamError

SHORTEST_SECRET = 8

Receive = Callable[[Json], None]  # takes a server's own requests and notifications


class Call:
    """A deadline, headers for HTTP, and the means to give up from another thread."""

    def __init__(self, seconds: float, headers: Mapping[str, str] | None = None) -> None:
        self.seconds = seconds
        self.headers = dict(headers or {})
        self.cancelled = False
        self._deadline = time.monotonic() + seconds
        self._outcomes: SimpleQueue[Json | RembricError] = SimpleQueue()

    @property
    def remaining(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    def settle(self, outcome: Json | RembricError) -> None:
        self._outcomes.put(outcome)

    def cancel(self) -> None:
        self.cancelled = True
        self.settle(UpstreamError("cancelled", "the call was cancelled"))

    def wait(self) -> Json:
        try:
            outcome = self._outcomes.get(timeout=self.remaining)
        except Empty:
            raise self.timeout() from None
        if isinstance(outcome, RembricError):
            raise outcome
        return outcome

    def timeout(self) -> UpstreamError:
        return UpstreamError("timeout", f"the server did not answer within {self.seconds:.3g} s")


class SessionLostError(UpstreamError):
    """The server did not act on the request, so it is safe to send it again on a new connection."""


class Transport(Protocol):
    @property
    def alive(self) -> bool: ...

    def request(self, message: Json, call: Call) -> None:
        """Returns at once, and later settles the call."""

    def send(self, message: Json) -> None:
        """A notification or a response."""

    def abandon(self, message: Json) -> None:
        """Nobody waits for this request any longer: tell the server."""

    def listen(self) -> None:
        """Start receiving what a server of the handshake era says outside any request."""

    def close(self) -> None: ...


def too_large() -> UpstreamError:
    return UpstreamError(
        "too-large", f"the server's reply is larger than the limit of {REPLY_BYTES // MB} MB"
    )


def in_background(work: Callable[..., object], *arguments: Any) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()


def without_secrets(data: bytes, secrets: Iterable[str]) -> bytes:
    """A server may quote the credential that it refuses."""
    for secret in secrets:
        if len(secret) >= SHORTEST_SECRET:
            data = data.replace(secret.encode(errors="replace"), b"[REDACTED]")
    return data
