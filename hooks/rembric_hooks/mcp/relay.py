"""Relays a host's requests to a backend's own server, over HTTP or to a child."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec

from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.mcp.catalog import Catalog
from rembric_hooks.mcp.client import Client, Clients
from rembric_hooks.mcp.connection import Peer
from rembric_hooks.mcp.host import Host
from rembric_hooks.mcp.protocol import LIST_CHANGES, member, objects
from rembric_hooks.mcp.provider import Provider, ToolError, unknown_tool
from rembric_hooks.mcp.transport import Call, in_background
from rembric_hooks.mcp.upstream import Caller, Remote, Upstream, UpstreamError

GLANCE_SECONDS = 0.3  # what a host is kept waiting for an answer that we can do without
FIRST_LIST_SECONDS = 4.0  # some hosts never ask twice, and others give up at five
CONNECT_SECONDS = 10.0
LIST_SECONDS = 30.0
RELAYED_CAPABILITIES = ("prompts", "resources", "completions", "logging")
REDACTED_PARAMS = ("arguments", "argument", "context", "inputResponses")


class Relay(Provider):
    def __init__(self, host: Host, open_upstream: Callable[[], Upstream], catalog: Catalog) -> None:
        self._host = host
        self._open_upstream = open_upstream
        self._upstream: Upstream | None = None
        self._catalog = catalog
        self._clients = Clients()  # a gateway's sessions may span projects
        self._lock = threading.Lock()

    @property
    def upstream(self) -> Upstream:
        with self._lock:
            self._upstream = self._upstream or self._open_upstream()
            return self._upstream

    def greeting(self, caller: Caller) -> Json:
        known = self._catalog.known
        # Instructions may name the project, and so hold only for the one they were given for.
        holds = "project" in known and (known["project"] == caller.project.key or not known["instructions"])
        if not holds and (caller.folder or not self._host.owes_roots):
            _give(GLANCE_SECONDS, lambda: self._greet(caller))
        known = self._catalog.known
        instructions = known.get("instructions") if known.get("project") == caller.project.key else ""
        return {"capabilities": member(known, "capabilities"), "instructions": instructions}

    def tools(self, caller: Caller, *, patient: bool = False) -> list[Json]:
        known = self._catalog.known
        wait = GLANCE_SECONDS if "tools" in known else FIRST_LIST_SECONDS
        if patient:
            wait = LIST_SECONDS
        elif known.get("day") == _today():
            wait = 0  # a list confirmed today is given at once, and checked afterwards
        self.settled = not caller.project.off_because and _give(wait, lambda: self._list(caller))
        return objects(self._catalog.known, "tools")

    def request(self, caller: Caller, method: str, params: Json, call: Call) -> Json:
        from rembric_hooks.redact import redact_json

        params = params | {key: redact_json(params[key]) for key in REDACTED_PARAMS if key in params}
        if method == "tools/call":
            if not self.upstream.offers(params["name"]):
                raise unknown_tool(params["name"])
            params["arguments"] = self.upstream.arguments(caller, params["name"], member(params, "arguments"))
        client = self._client(caller, call)
        if client is None:
            return super().request(caller, method, params, call)
        try:
            connection = client.connect(Call(CONNECT_SECONDS, call.headers))
            if method == "logging/setLevel" and connection.modern:
                return {}  # that era has no such request
            return client.request(method, params, call)
        except UpstreamError as error:
            raise ToolError(error.kind.replace("-", "_"), self.upstream.explain(caller, error)) from None

    def close(self) -> None:
        self._clients.close()
        with self._lock:
            if self._upstream:
                self._upstream.close()

    def _greet(self, caller: Caller) -> None:
        call = Call(LIST_SECONDS)
        if client := self._client(caller, call):
            greeting = client.connect(call).greeting
            offered, instructions = member(greeting, "capabilities"), greeting.get("instructions")
            self._catalog.update(
                {
                    "project": caller.project.key,
                    "instructions": instructions if isinstance(instructions, str) else "",
                    "capabilities": {key: offered[key] for key in RELAYED_CAPABILITIES if key in offered},
                }
            )

    def _list(self, caller: Caller) -> None:
        call = Call(LIST_SECONDS)
        if client := self._client(caller, call):
            tools = client.list_tools(call.remaining, call.headers)
            offered = [self.upstream.described(tool) for tool in tools if self.upstream.offers(tool["name"])]
            self._catalog.update({"tools": offered, "day": _today()})
            self._greet(caller)

    def _client(self, caller: Caller, call: Call) -> Client | None:
        """Also gives the call this caller's headers."""
        target = None if caller.project.off_because else self.upstream.reach(caller)
        if target is None:
            return None
        if isinstance(target, Remote):
            if not find_spec("httpcore"):  # a runtime has it only if it was built for such a backend
                raise RembricError(
                    "the backend has changed: run rembric-install --update, and restart the agent"
                )
            call.headers = dict(target.headers)
            target = replace(target, headers={})
        return self._clients.get(
            target, Peer(self._host.modern, self._host.capabilities, self._ask, self._tell)
        )

    def _ask(self, method: str, params: Json) -> Json:
        from rembric_hooks.redact import redact_json

        answer: Json = redact_json(self._host.ask(method, params))
        return answer

    def _tell(self, method: str, params: Json) -> None:
        if method in LIST_CHANGES.values() or method.endswith(
            ("/progress", "/message", "/updated", "/complete")
        ):
            self._host.tell(method, params)


def _today() -> int:
    return int(time.time() // 86400)


def _give(seconds: float, work: Callable[[], None]) -> bool:
    """Whether the work succeeded in that time. If it is still under way, it goes on."""
    call = Call(seconds)

    def attempt() -> None:
        try:
            work()
            call.settle({})
        except Exception:  # the next call meets the same fault, and has someone to tell
            call.cancel()

    in_background(attempt)
    with suppress(RembricError):
        call.wait()
        return True
    return False
