"""One conversation with a server, in whichever era it speaks."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from rembric_hooks.events import Json
from rembric_hooks.mcp import protocol
from rembric_hooks.mcp.protocol import RpcError, member
from rembric_hooks.mcp.transport import Call, Transport, in_background
from rembric_hooks.mcp.upstream import Remote, Target, UpstreamError

HANDSHAKE_SECONDS = 120.0  # npx may have a package to download
WRONG_ERA_STATUSES = (400, 404, 405, 422, 500, 501)
LISTEN_SECONDS = 365 * 86400.0


def _refuse(method: str, params: Json) -> Json:
    raise RpcError(protocol.METHOD_NOT_FOUND, f"{method} is not supported")


@dataclass(frozen=True)
class Peer:
    """Whom the client speaks for. By default nobody, who can be asked and told nothing."""

    modern: bool = False
    capabilities: Json = field(default_factory=dict)
    ask: Callable[[str, Json], Json] = _refuse
    tell: Callable[[str, Json], None] | None = None


class Connection:
    def __init__(self, target: Target, peer: Peer) -> None:
        self.modern = False
        self.greeting: Json = {}  # the server's capabilities and instructions
        self._target = target
        self._peer = peer
        self._ids = count(1)
        self.transport: Transport
        # Each transport brings heavy imports that the other has no use for.
        if isinstance(target, Remote):
            from rembric_hooks.mcp.http import HttpTransport

            self.transport = HttpTransport(target, self._receive)
        else:
            from rembric_hooks.mcp.child import ChildTransport

            self.transport = ChildTransport(target, self._receive)

    def open(self, headers: Mapping[str, str]) -> None:
        """Over HTTP the peer's era comes first, to spare translating. An old child may ignore a probe."""
        first, second = self._initialize, self._discover
        if self._peer.modern and isinstance(self._target, Remote):
            first, second = second, first
        try:
            first(Call(HANDSHAKE_SECONDS, headers))
        except (RpcError, UpstreamError) as error:
            if isinstance(error, UpstreamError) and error.status not in WRONG_ERA_STATUSES:
                raise
            try:
                second(Call(HANDSHAKE_SECONDS, headers))
            except RpcError:
                raise UpstreamError("protocol", f"the server refused the handshake: {error}") from None
        if self._peer.tell:
            self._listen()

    def request(self, method: str, params: Json, call: Call) -> Json:
        message = self._message(method, params)
        if call.cancelled:
            return call.wait()
        self.transport.request(message, call)
        try:
            return call.wait()
        except UpstreamError as error:
            if error.kind in ("timeout", "cancelled") and self.greeting:
                self.transport.abandon(message)
            raise

    def _message(self, method: str, params: Json) -> Json:
        # Of ``_meta`` only what the protocol defines goes on: hosts put their paths and remotes there.
        given = member(params, "_meta")
        meta = {key: value for key, value in given.items() if key == "progressToken"}
        if self.modern:
            meta[protocol.VERSION_KEY] = protocol.MODERN_VERSION
            meta[protocol.CAPABILITIES_KEY] = self._peer.capabilities if self._peer.modern else {}
            meta[protocol.CLIENT_KEY] = protocol.CLIENT_INFO
            meta |= {key: value for key, value in given.items() if key.startswith(protocol.META)}
        rest = {key: value for key, value in params.items() if key != "_meta"}
        return protocol.request(next(self._ids), method, {**rest, "_meta": meta} if meta else rest)

    def _initialize(self, call: Call) -> None:
        self.modern = False
        hello = {
            "protocolVersion": protocol.HANDSHAKE_VERSIONS[-1],
            "capabilities": {} if self._peer.modern else self._peer.capabilities,
            "clientInfo": protocol.CLIENT_INFO,
        }
        greeting = self.request("initialize", hello, call)
        if greeting.get("protocolVersion") not in protocol.HANDSHAKE_VERSIONS:
            raise RpcError(protocol.UNSUPPORTED_VERSION, "it speaks no version of MCP that we do")
        self.transport.send(protocol.notification("notifications/initialized", {}))
        self.greeting = greeting

    def _discover(self, call: Call) -> None:
        self.modern = True
        greeting = self.request("server/discover", {}, call)
        versions = greeting.get("supportedVersions")
        if not (isinstance(versions, list) and protocol.MODERN_VERSION in versions):
            raise RpcError(protocol.UNSUPPORTED_VERSION, "it speaks no version of MCP that we do")
        self.greeting = greeting

    def _listen(self) -> None:
        if not self.modern:
            self.transport.listen()
        elif member(member(self.greeting, "capabilities"), "tools").get("listChanged"):
            wanted = {"notifications": dict.fromkeys(protocol.LIST_CHANGES, True)}
            self.transport.request(self._message("subscriptions/listen", wanted), Call(LISTEN_SECONDS))

    def _receive(self, message: Json) -> None:
        if message.get("id") is not None:
            in_background(self._answer, message)
        elif self._peer.tell:
            self._peer.tell(message["method"], member(message, "params"))

    def _answer(self, message: Json) -> None:
        outcome: Json | RpcError
        try:
            method = message["method"]
            outcome = {} if method == "ping" else self._peer.ask(method, member(message, "params"))
        except RpcError as error:
            outcome = error
        with suppress(UpstreamError):
            self.transport.send(protocol.response(message["id"], outcome))
