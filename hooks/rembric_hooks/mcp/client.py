"""Calls a server's tools under a deadline, from any thread, over a connection that is kept warm."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from rembric_hooks.events import Json
from rembric_hooks.limits import REPLY_BYTES
from rembric_hooks.mcp.connection import Connection, Peer
from rembric_hooks.mcp.protocol import encode, member, objects
from rembric_hooks.mcp.transport import Call, SessionLostError, in_background, too_large
from rembric_hooks.mcp.upstream import Remote, Target, UpstreamError

# How long a failure to connect stands before another try, by HTTP status or kind. Rembric locks out an
# address that keeps being refused. A new token makes a new target, and so a new client.
HOLD_SECONDS: dict[int | str, float] = {401: 600.0, 403: 60.0, 429: 15.0, "exited": 5.0}
MOST_CLIENTS = 4


@dataclass(frozen=True)
class ToolResult:
    text: str
    structured: Json  # empty if the server gave none
    is_error: bool


class _Attempt:
    """One try at connecting, which outlasts the deadline of any call that waits for it."""

    def __init__(self) -> None:
        self.done = threading.Event()
        self.connection: Connection | None = None
        self.error: UpstreamError | None = None
        self.held_until = 0.0

    def fail(self, error: UpstreamError) -> None:
        self.held_until = time.monotonic() + HOLD_SECONDS.get(error.status or error.kind, 0.0)
        self.error = error

    @property
    def spent(self) -> bool:
        if self.error:
            return time.monotonic() >= self.held_until
        return self.done.is_set() and not (self.connection and self.connection.transport.alive)


class Client:
    """Failures are ``UpstreamError``, or ``RpcError`` where the server refused. Nothing is redacted here."""

    def __init__(self, target: Target, peer: Peer | None = None) -> None:
        self.target = target
        self._peer = peer or Peer()
        self._lock = threading.Lock()
        self._attempt: _Attempt | None = None
        self._closed = False
        self._listed: Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def call_tool(
        self, name: str, arguments: Json, *, seconds: float, headers: Mapping[str, str] | None = None
    ) -> ToolResult:
        result = self.request("tools/call", {"name": name, "arguments": arguments}, Call(seconds, headers))
        texts = [block["text"] for block in objects(result, "content") if isinstance(block.get("text"), str)]
        return ToolResult("\n".join(texts), member(result, "structuredContent"), bool(result.get("isError")))

    def list_tools(self, seconds: float, headers: Mapping[str, str] | None = None) -> list[Json]:
        call = Call(seconds, headers)
        tools: list[Json] = []
        params: Json = {}
        size = 0
        while True:
            page = self.request("tools/list", params, call)
            tools += [tool for tool in objects(page, "tools") if isinstance(tool.get("name"), str)]
            if not page.get("nextCursor"):
                self._listed = self.connect(call)
                return tools
            params = {"cursor": page["nextCursor"]}
            if (size := size + len(encode(page))) > REPLY_BYTES:
                raise too_large()

    def request(self, method: str, params: Json, call: Call) -> Json:
        try:
            return self._request(method, params, call)
        except SessionLostError:
            return self._request(method, params, call)

    def connect(self, call: Call) -> Connection:
        attempt = self._current_attempt(call.headers)
        if not attempt.done.wait(call.remaining):
            raise call.timeout()
        if error := attempt.error:
            raise UpstreamError(error.kind, str(error), status=error.status)
        assert attempt.connection
        return attempt.connection

    def close(self) -> None:
        with self._lock:
            self._closed = True
            connection = self._attempt.connection if self._attempt else None
        if connection:
            connection.transport.close()

    def _request(self, method: str, params: Json, call: Call) -> Json:
        connection = self.connect(call)
        mirrors_arguments = connection.modern and isinstance(self.target, Remote)
        if method == "tools/call" and mirrors_arguments and self._listed is not connection:
            self.list_tools(call.remaining, call.headers)  # the schemas say which arguments become headers
        try:
            return connection.request(method, params, call)
        except UpstreamError as error:
            if error.kind == "unauthorized" and self._attempt:
                self._attempt.fail(error)
            raise

    def _current_attempt(self, headers: Mapping[str, str]) -> _Attempt:
        with self._lock:
            previous = self._attempt
            if previous and not (previous.spent or self._closed):
                return previous
            self._attempt = _Attempt()
            in_background(self._open, self._attempt, previous, headers)
            return self._attempt

    def _open(self, attempt: _Attempt, previous: _Attempt | None, headers: Mapping[str, str]) -> None:
        try:
            if previous and previous.connection:
                previous.connection.transport.close()
            with self._lock:  # so that ``close`` cannot miss a child that is just starting
                if self._closed:
                    raise UpstreamError("cancelled", "the connection is closed")
                attempt.connection = Connection(self.target, self._peer)
            attempt.connection.open(headers)
        except UpstreamError as error:
            attempt.fail(error)
            if attempt.connection:
                attempt.connection.transport.close()
        except Exception as error:  # nobody else would hear of a fault in this thread
            attempt.fail(UpstreamError("protocol", f"cannot connect: {type(error).__name__}"))
        finally:
            attempt.done.set()


class Clients:
    """The few that were used last, each kept warm for its target."""

    def __init__(self) -> None:
        self._kept: list[Client] = []  # the latest used last
        self._closed = False
        self._lock = threading.Lock()

    def get(self, target: Target, peer: Peer | None = None) -> Client:
        with self._lock:
            if self._closed:
                raise UpstreamError("cancelled", "the settings have just changed; try again")
            client = next((each for each in self._kept if each.target == target), None) or Client(
                target, peer
            )
            self._kept = [*(each for each in self._kept if each is not client), client]
            evicted = self._kept.pop(0) if len(self._kept) > MOST_CLIENTS else None
        if evicted:
            evicted.close()
        return client

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for client in self._kept:
            client.close()
