"""The Streamable HTTP transport."""

import threading
from contextlib import suppress
from dataclasses import dataclass

from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.mcp import protocol
from rembric_hooks.mcp.endpoint import SESSION, Endpoint
from rembric_hooks.mcp.headers import routing_headers
from rembric_hooks.mcp.protocol import RequestId, RpcError, member, objects
from rembric_hooks.mcp.transport import (
    Call,
    Receive,
    SessionLostError,
    in_background,
)
from rembric_hooks.mcp.upstream import Remote, UpstreamError
from rembric_hooks.network import Exchange

SEND_SECONDS = 10.0
GOODBYE_SECONDS = 0.5
SHORTEST_RETRY_SECONDS = 0.1


@dataclass
class _Position:
    """Where a stream that broke off can be taken up again, and how soon."""

    last_id: str = ""
    retry: float = 1.0

    @property
    def headers(self) -> dict[str, str]:
        return {"last-event-id": self.last_id} if self.last_id else {}


class HttpTransport:
    def __init__(self, target: Remote, receive: Receive) -> None:
        self._receive = receive
        self._endpoint = Endpoint(target)
        self._schemas: dict[str, Json] = {}
        self._waiting: set[RequestId] = set()
        self._closed = threading.Event()

    @property
    def alive(self) -> bool:
        return not (self._closed.is_set() or self._endpoint.session_lost)

    def request(self, message: Json, call: Call) -> None:
        self._waiting.add(message["id"])
        in_background(self._settle, message, call)

    def send(self, message: Json) -> None:
        with suppress(RpcError), self._endpoint.exchange("POST", SEND_SECONDS, {}, message) as reply:
            reply.read()

    def abandon(self, message: Json) -> None:
        """A modern server takes the closed connection for the cancellation."""
        self._waiting.discard(message["id"])
        self._endpoint.cut(message["id"])
        if self._endpoint.session:
            in_background(self._send_quietly, protocol.cancellation(message))

    def listen(self) -> None:
        if SESSION in self._endpoint.session:
            in_background(self._listen)

    def close(self) -> None:
        was_alive = self.alive
        self._closed.set()
        # After a lost session, the calls under way are about to learn of it, and can then be repeated.
        for request_id in (None, *(self._waiting.copy() if was_alive else ())):
            self._endpoint.cut(request_id)
        if was_alive and SESSION in self._endpoint.session:
            with suppress(RembricError), self._endpoint.exchange("DELETE", GOODBYE_SECONDS, {}):
                pass
        self._endpoint.close()

    def _send_quietly(self, message: Json) -> None:
        with suppress(UpstreamError):
            self.send(message)

    def _settle(self, message: Json, call: Call) -> None:
        try:
            outcome = self._outcome(message, call)
            if isinstance(outcome, dict):
                self._learn(message["method"], outcome)
            call.settle(outcome)
        except RembricError as error:
            call.settle(error)
        finally:
            self._waiting.discard(message["id"])

    def _outcome(self, message: Json, call: Call) -> Json | RpcError:
        position = _Position()
        headers = {**call.headers, **routing_headers(message, self._schemas)}
        with self._endpoint.exchange("POST", call.remaining, headers, message, message["id"]) as reply:
            if message["method"] == "initialize" and SESSION in reply.headers:
                self._endpoint.session[SESSION] = reply.headers[SESSION]
            answer = self._answer_in(reply, position)
        while not answer and position.last_id:
            if self._closed.wait(position.retry) or message["id"] not in self._waiting:
                break
            try:
                with self._endpoint.exchange(
                    "GET", call.remaining, position.headers, None, message["id"]
                ) as reply:
                    answer = self._answer_in(reply, position)
            except SessionLostError:  # the server may have acted, so this must not be sent again
                break
        if not answer:
            raise UpstreamError("protocol", "the server ended its reply without an answer")
        return protocol.outcome_of(answer)

    def _answer_in(self, reply: Exchange, position: _Position) -> Json | None:
        """Passes on whatever comes before the answer."""
        if not reply.headers.get("content-type", "").lower().startswith("text/event-stream"):
            if answer := self._endpoint.decoded(reply.read().body):
                return answer
            raise UpstreamError(
                "protocol", "the reply is not MCP; check the server's URL", status=reply.status
            )
        for event in reply.events():
            position.last_id = event.id or position.last_id
            position.retry = max(event.retry or position.retry, SHORTEST_RETRY_SECONDS)
            if event.name == "message" and (message := self._endpoint.decoded(event.data.encode())):
                if "method" not in message:
                    return message
                self._receive(message)
        return None

    def _learn(self, method: str, result: Json) -> None:
        if method == "initialize":
            self._endpoint.session["mcp-protocol-version"] = str(result.get("protocolVersion"))
        elif method == "tools/list":
            self._schemas |= {
                str(tool.get("name")): member(tool, "inputSchema") for tool in objects(result, "tools")
            }

    def _listen(self) -> None:
        position = _Position()
        with suppress(RembricError):  # a server need not offer this stream
            while True:
                with self._endpoint.exchange("GET", None, position.headers) as reply:
                    self._answer_in(reply, position)
                if self._closed.wait(position.retry):
                    return
