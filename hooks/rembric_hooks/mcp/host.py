"""The host at the other end of our standard streams: what it said of itself, and how to reach it."""

import os
import threading
from contextlib import suppress
from itertools import count
from typing import IO

from rembric_hooks.events import Json
from rembric_hooks.mcp import protocol
from rembric_hooks.mcp.protocol import RequestId, RpcError, member, objects
from rembric_hooks.mcp.transport import Call
from rembric_hooks.mcp.upstream import UpstreamError

ROOTS_SECONDS = 2.0
ANSWER_SECONDS = 600.0  # a person may have a form to fill in
ROOTS_INPUT = "rembric-roots"


class Host:
    def __init__(self, output: IO[bytes]) -> None:
        self.modern = False
        self.capabilities: Json = {}
        self.name = ""
        self.ready = False  # a host of the handshake era may be asked nothing until it says so
        self.subscriptions: dict[RequestId, set[str]] = {}
        self._output = output
        self._writing = threading.Lock()
        self._ids = count(1)
        self._asked: dict[RequestId, Call] = {}
        self._roots: list[str] | None = None

    def introduce(self, *, modern: bool, capabilities: Json, client: Json) -> None:
        self.modern = modern
        self.capabilities = capabilities
        self.name = str(client.get("name", ""))

    def send(self, message: Json) -> None:
        frame = protocol.encode(message)
        with self._writing, suppress(OSError):  # a host that has gone also closes our input
            self._output.write(frame)
            self._output.flush()

    def tell(self, method: str, params: Json) -> None:
        """A modern host hears of changes only through its subscriptions."""
        params = {key: value for key, value in params.items() if key != "_meta"}
        if method in ("notifications/progress", "notifications/message") or self.ready:
            self.send(protocol.notification(method, params))
        for request_id, methods in self.subscriptions.copy().items():
            if method in methods:
                self._send_on(request_id, method, params)

    def subscribe(self, request_id: RequestId, wanted: Json) -> None:
        granted = {key: method for key, method in protocol.LIST_CHANGES.items() if wanted.get(key)}
        acknowledgement = {"notifications": dict.fromkeys(granted, True)}
        self._send_on(request_id, "notifications/subscriptions/acknowledged", acknowledgement)
        self.subscriptions[request_id] = set(granted.values())

    def ask(self, method: str, params: Json, seconds: float = ANSWER_SECONDS) -> Json:
        if self.modern:
            raise RpcError(protocol.METHOD_NOT_FOUND, "this host takes no requests")
        request_id = f"rembric-{next(self._ids)}"
        call = self._asked[request_id] = Call(seconds)
        try:
            self.send(protocol.request(request_id, method, params))
            return call.wait()
        except UpstreamError:
            raise RpcError(protocol.INTERNAL_ERROR, "the host did not answer") from None
        finally:
            del self._asked[request_id]

    def answered(self, message: Json) -> None:
        if call := self._asked.get(message.get("id", "")):
            call.settle(protocol.outcome_of(message))

    @property
    def owes_roots(self) -> bool:
        return self._roots is None and "roots" in self.capabilities

    def roots(self) -> list[str]:
        if self.owes_roots and self.ready:
            try:
                self._take_roots(self.ask("roots/list", {}, ROOTS_SECONDS))
            except RpcError:
                self._roots = []
        return self._roots or []

    def roots_changed(self) -> None:
        self._roots = None

    def roots_wanted(self) -> Json:
        """The result that makes a modern host repeat its call, with its roots."""
        return {"resultType": "input_required", "inputRequests": {ROOTS_INPUT: {"method": "roots/list"}}}

    def take_inputs(self, params: Json) -> None:
        if ROOTS_INPUT in member(params, "inputResponses"):
            self._take_roots(member(params.pop("inputResponses"), ROOTS_INPUT))

    def _take_roots(self, result: Json) -> None:
        self._roots = [_folder_of(str(root.get("uri"))) for root in objects(result, "roots")]

    def _send_on(self, subscription: RequestId, method: str, params: Json) -> None:
        self.send(
            protocol.notification(method, {**params, "_meta": {protocol.SUBSCRIPTION_KEY: subscription}})
        )


def _folder_of(uri: str) -> str:
    from urllib.parse import unquote

    path = unquote(uri.removeprefix("file://").removeprefix("localhost"), errors="surrogateescape")
    return path.removeprefix("/") if os.name == "nt" else path
