"""A server built on the official SDK, over HTTP in a thread or, when run as a program, over stdio."""

import asyncio
import socket
import threading
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel, Field
from starlette.datastructures import Headers
from starlette.responses import JSONResponse

MODERN = "2026-07-28"


class Colour(BaseModel):
    colour: str


def build(events):
    """``events`` learns of each ``hold`` that starts or is cancelled."""
    server = MCPServer("notes", instructions="Keep notes here.", log_level="CRITICAL")
    released = threading.Event()

    @server.tool()
    def echo(text: str) -> str:
        return text

    @server.tool()
    def route(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
        return region

    @server.tool()
    async def hold() -> str:
        events.append("held")
        try:
            while not released.is_set():
                await asyncio.sleep(0.01)
        except asyncio.CancelledError:
            events.append("cancelled")
            raise
        return "released"

    @server.tool()
    def release() -> str:
        released.set()
        return "done"

    @server.tool()
    async def work(context: Context) -> str:
        await context.report_progress(1, 2)
        return "worked"

    @server.tool()
    async def ask(context: Context) -> str:
        return (await context.elicit("Which colour?", Colour)).data.colour

    @server.tool()
    async def grow(context: Context) -> str:
        server.add_tool(lambda: "new", name="sprout")
        await context.notify_tools_changed()
        if context.protocol_version != MODERN:
            await context.session.send_tool_list_changed()
        return "grown"

    server.add_tool(lambda: "The server is well.", name="memory.doctor")

    @server.resource("notes://first")
    def first() -> str:
        return "The first note."

    return server


class SdkServer:
    """``era`` is ``both``, ``legacy`` or ``modern``. Its port is held, and refuses, while it is stopped."""

    def __init__(self, era="both", token="", **options):
        self.era, self.token, self.options = era, token, options
        self.events = []
        self.requests = []  # (HTTP method, headers)
        self._server = None
        self._bind(0)
        self.url = f"http://127.0.0.1:{self.port}/mcp"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        self._socket.close()

    def start(self):
        self._app = build(self.events).streamable_http_app(**self.options)
        config = uvicorn.Config(
            self._gate, interface="asgi3", log_level="critical", ws="none", timeout_graceful_shutdown=0
        )
        self._server = uvicorn.Server(config)
        self._socket.listen()
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)
        self._thread.start()

    def stop(self):
        if self._server:
            self._server.should_exit = True
            self._thread.join()
            self._server = None
            self._socket.close()
            self._bind(self.port)

    def _bind(self, port):
        self._socket = socket.socket(proto=socket.IPPROTO_TCP)  # or asyncio leaves Nagle's delay on
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind(("127.0.0.1", port))
        self.port = self._socket.getsockname()[1]

    async def _gate(self, scope, receive, send):
        refusal = self._refusal(scope["method"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, method, headers):
        self.requests.append((method, headers))
        if self.token and headers.get("authorization") != f"Bearer {self.token}":
            return JSONResponse({"message": f"{headers.get('authorization')} is not valid"}, 401)
        is_modern = headers.get("mcp-protocol-version") == MODERN
        if self.era == "legacy" and is_modern:
            error = {"code": -32000, "message": "Bad Request: Server not initialized"}
        elif self.era == "modern" and not is_modern:
            error = {
                "code": -32022,
                "message": "Unsupported",
                "data": {"supported": [MODERN], "requested": ""},
            }
        else:
            return None
        return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 400)


if __name__ == "__main__":
    build([]).run()
