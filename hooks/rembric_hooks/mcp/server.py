"""Reads the host's messages, and answers each request in its own thread and in the era that it came in."""

import threading
import time
from typing import IO

from rembric_hooks import __version__
from rembric_hooks.events import Json
from rembric_hooks.limits import MB, PAYLOAD_BYTES
from rembric_hooks.mcp import protocol
from rembric_hooks.mcp.host import Host
from rembric_hooks.mcp.protocol import RequestId, RpcError, member
from rembric_hooks.mcp.service import Service
from rembric_hooks.mcp.transport import Call

CALL_SECONDS = 55.0  # hosts give up at 60, with no word of the cause
DRAIN_SECONDS = 2.0
MOST_IN_FLIGHT = 256
CACHEABLE = ("/list", "resources/read", "server/discover")


class Server:
    def __init__(self, host: Host, service: Service) -> None:
        self._host = host
        self._service = service
        self._info = {"name": service.name, "version": __version__}
        self._running: dict[RequestId, tuple[Call, threading.Thread]] = {}

    def serve(self, stream: IO[bytes]) -> None:
        """Until the input ends; what is then under way gets a moment to finish."""
        for frame in protocol.read_frames(stream, PAYLOAD_BYTES):
            message: Json = {}
            try:
                if len(frame) > PAYLOAD_BYTES:
                    raise RpcError(protocol.INVALID_REQUEST, f"a message is at most {PAYLOAD_BYTES // MB} MB")
                message = protocol.decode(frame)
                self._receive(message)
            except RpcError as error:
                self._host.send(protocol.response(message.get("id"), error))
        deadline = time.monotonic() + DRAIN_SECONDS
        for _, thread in self._running.copy().values():
            thread.join(max(0.0, deadline - time.monotonic()))

    def _receive(self, message: Json) -> None:
        if "method" not in message:
            self._host.answered(message)
        elif message.get("id") is None:
            self._notified(message["method"], member(message, "params"))
        elif not isinstance(message.get("params") or {}, dict):
            raise RpcError(protocol.INVALID_PARAMS, "params must be an object")
        else:
            self._requested(message["id"], message["method"], member(message, "params"))

    def _notified(self, method: str, params: Json) -> None:
        if method == "notifications/initialized":
            self._host.ready = True
        elif method == "notifications/roots/list_changed":
            self._host.roots_changed()
        elif method == "notifications/cancelled" and isinstance(
            request_id := params.get("requestId"), RequestId
        ):
            self._host.subscriptions.pop(request_id, None)
            if running := self._running.get(request_id):
                running[0].cancel()

    def _requested(self, request_id: RequestId, method: str, params: Json) -> None:
        modern = self._note_era(method, params)
        if request_id in self._running:
            raise RpcError(protocol.INVALID_REQUEST, "that id belongs to a request still under way")
        if len(self._running) + len(self._host.subscriptions) >= MOST_IN_FLIGHT:
            raise RpcError(protocol.INTERNAL_ERROR, f"{MOST_IN_FLIGHT} requests are under way already")
        if method == "subscriptions/listen":
            self._host.subscribe(request_id, member(params, "notifications"))
            return
        call = Call(CALL_SECONDS)
        thread = threading.Thread(
            target=self._answer, args=(request_id, method, params, call, modern), daemon=True
        )
        self._running[request_id] = call, thread
        thread.start()
        if method == "initialize":
            thread.join()  # no other answer may overtake this one

    def _note_era(self, method: str, params: Json) -> bool:
        """Whether the request is modern. A host that probes in one era may go on in the other."""
        meta = member(params, "_meta")
        if method == "initialize":
            capabilities, client = member(params, "capabilities"), member(params, "clientInfo")
            self._host.introduce(modern=False, capabilities=capabilities, client=client)
            return False
        if protocol.VERSION_KEY not in meta:
            return method == "server/discover"
        if (version := meta[protocol.VERSION_KEY]) != protocol.MODERN_VERSION:
            versions = {"supported": [protocol.MODERN_VERSION], "requested": str(version)}
            raise RpcError(protocol.UNSUPPORTED_VERSION, "Unsupported protocol version", versions)
        capabilities, client = member(meta, protocol.CAPABILITIES_KEY), member(meta, protocol.CLIENT_KEY)
        self._host.introduce(modern=True, capabilities=capabilities, client=client)
        return True

    def _answer(self, request_id: RequestId, method: str, params: Json, call: Call, modern: bool) -> None:
        outcome: Json | RpcError
        try:
            result = self._result(method, params, call)
            outcome = self._modernised(method, result) if modern else result
        except RpcError as error:
            outcome = error
        except Exception as error:  # one request's fault must not leave the host waiting
            outcome = RpcError(protocol.INTERNAL_ERROR, self._service.report(error))
        try:
            if not call.cancelled:
                self._host.send(protocol.response(request_id, outcome))
        finally:
            del self._running[request_id]

    def _result(self, method: str, params: Json, call: Call) -> Json:
        match method:
            case "initialize":
                asked, known = params.get("protocolVersion"), protocol.HANDSHAKE_VERSIONS
                version = asked if asked in known else known[-1]
                return {"protocolVersion": version, "serverInfo": self._info, **self._service.greeting()}
            case "server/discover":
                return {"supportedVersions": [protocol.MODERN_VERSION], **self._service.greeting()}
            case "ping":
                return {}
            case "tools/list":
                return {"tools": self._service.list_tools()}
            case "tools/call":
                return self._service.call_tool(params, call)
        return self._service.forward(method, params, call)

    def _modernised(self, method: str, result: Json) -> Json:
        caching = {"ttlMs": 0, "cacheScope": "private"} if method.endswith(CACHEABLE) else {}
        meta = {**member(result, "_meta"), protocol.SERVER_KEY: self._info}
        return {"resultType": "complete", **caching, **result, "_meta": meta}
