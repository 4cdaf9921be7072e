"""A strict stand-in for the Rembric server, which itself ships only as a container image."""

import asyncio
import json
import socket
import struct
import threading
from dataclasses import dataclass

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, RedirectResponse

from rembric_hooks.credentials import save_token
from tests.support.rembric_api import RefusalError, RembricState
from tests.support.rembric_tools import tool_server

TOKEN = "marker4c1d9e7b2a6f4e08"  # of no vendor's shape, so that redaction cannot hide a leak


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    body: bytes
    status: int = 0  # of an answer from outside MCP


class RembricServer(RembricState):
    """Use as a context manager. ``stop`` closes the port, and ``start`` opens it again with the data kept.

    ``fault`` is ``hang``, ``pause`` (answer when lifted), ``reset``, ``lose`` (act, then reset), ``429``,
    ``500``, a URL to redirect to, or a function that picks one of these for each ``Seen``.
    """

    def __init__(self, mode="new", token=TOKEN, certificates=None):
        super().__init__(mode, token)
        self.token, self.fault, self.retry_after = token, None, 1
        self.requests = []
        self._tls = {}
        if certificates:  # a folder that ``make_authority`` has filled
            self._tls = {
                "ssl_certfile": certificates / "server.pem",
                "ssl_keyfile": certificates / "server.key",
            }
        self._port, self._thread = 0, None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    @property
    def url(self):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self._port}"

    @property
    def environ(self):
        return {"REMBRIC_SERVER_URL": self.url, "REMBRIC_API_TOKEN": self.token}

    def connect(self, sandbox):
        """Leave the settings and token that the installer would."""
        store = save_token(sandbox.folders, "backend", self.url, self.token, sandbox.environ)
        sandbox.write_settings(f'[backend]\nname = "rembric"\nurl = "{self.url}"\ntoken_store = "{store}"\n')

    def seen(self, ending):
        return [request for request in self.requests if request.path.endswith(ending)]

    def start(self):
        listener = socket.create_server(("127.0.0.1", self._port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._port, self._stopping = listener.getsockname()[1], threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(listener),), daemon=True)
        self._thread.start()

    def stop(self):
        self._stopping.set()
        self._thread.join()

    async def _serve(self, listener):
        self._mcp = StreamableHTTPSessionManager(
            tool_server(self), json_response=self.new, stateless=self.new
        )
        config = uvicorn.Config(
            self._app, interface="asgi3", lifespan="off", log_config=None, log_level="critical", **self._tls
        )
        server = uvicorn.Server(config)
        async with self._mcp.run():
            serving = asyncio.create_task(server.serve([listener]))
            while not (server.started and self._stopping.is_set()):
                await asyncio.sleep(0.02)
            server.servers[0].close()
            await asyncio.sleep(0.01)  # for connections just accepted
            for connection in list(server.server_state.connections):
                connection.transport.abort()
            serving.cancel()

    async def _app(self, scope, receive, send):
        request = Request(scope, receive)
        try:
            seen = Seen(request.method, request.url.path, dict(request.headers), await request.body())
        except ClientDisconnect:
            return
        self.requests.append(seen)
        while (fault := self.fault(seen) if callable(self.fault) else self.fault) == "pause":
            await asyncio.sleep(0.01)
        if fault == "hang":
            while self.fault:
                await asyncio.sleep(0.05)
        response = None if fault in ("hang", "reset") else self._respond(seen, fault)
        if fault in ("hang", "reset", "lose"):
            transport = send.__self__.transport
            if not transport.is_closing():
                linger = struct.pack("ii", 1, 0)
                transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
                transport.abort()
            await receive()
        elif response:
            seen.status = response.status_code
            await response(scope, receive, send)
        else:
            replayed = [{"type": "http.request", "body": seen.body}]

            async def replay():
                return replayed.pop() if replayed else await receive()

            await self._mcp.handle_request(scope, replay, send)

    def _respond(self, seen, fault):
        """None for what the SDK answers."""
        if fault and fault.startswith("http"):
            return RedirectResponse(fault + seen.path)
        try:
            if fault == "429":
                raise RefusalError(429, "rate_limited", self.retry_after)
            if fault == "500":
                raise RefusalError(500, "internal_error")
            token = self.authenticate(seen.headers.get("authorization", ""))
            if len(seen.body) > 4 * 2**20:
                raise RefusalError(413, "payload_too_large")
            if seen.path.split("/")[1] != "mcp":
                return JSONResponse({"ok": True, **self.answer(seen.method, seen.path, token, seen.body)})
        except RefusalError as refusal:
            headers = {"Retry-After": str(refusal.retry_after)} if refusal.retry_after else {}
            return JSONResponse(refusal.body, refusal.status, headers)
        if not self.new and b'"server/discover"' in seen.body:  # it predates the stateless protocol
            error = {"code": -32000, "message": "Bad Request: Server not initialized"}
            return JSONResponse({"jsonrpc": "2.0", "id": json.loads(seen.body)["id"], "error": error}, 400)
        return None
