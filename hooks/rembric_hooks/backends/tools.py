"""Any MCP memory server, run as a child or reached by URL. Its manifest says how to recall from it."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from queue import SimpleQueue

from rembric_hooks.backends.base import Backend, Note, Scope, Services
from rembric_hooks.backends.hits import read_hits
from rembric_hooks.backends.live import RECALL_SECONDS, attempt, breaker
from rembric_hooks.backends.relevance import Topic
from rembric_hooks.backends.tools_upstream import ToolsUpstream, recall_call
from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.locations import home_of
from rembric_hooks.mcp.client import Client, ToolResult
from rembric_hooks.mcp.connection import HANDSHAKE_SECONDS
from rembric_hooks.mcp.protocol import RpcError, member
from rembric_hooks.mcp.transport import Call, in_background
from rembric_hooks.mcp.upstream import Caller, Child, UpstreamError
from rembric_hooks.problems import log_problem

START_SECONDS = 5.0  # a session's first prompt may come before its child is up
MOST_CLIENTS = 3


class ToolsBackend(Backend):
    def __init__(self, services: Services, manifest: Json) -> None:
        super().__init__(services, manifest)
        self._settings = services.settings.backend
        self._upstream = ToolsUpstream(services, manifest)
        self._recall = member(manifest, "recall")
        self._tool, self._query_argument = recall_call(self._settings, manifest)
        self._recalls = bool(self._tool) and not self._settings.oauth
        self._clients: dict[object, Client] = {}  # the latest used last
        self._chores: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._lock = threading.Lock()
        self._closed = False

    def tools(self, scope: Scope) -> Mapping[str, str]:
        return {**super().tools(scope), **({"search": self._tool} if self._tool else {})}

    def session_started(self, scope: Scope) -> None:
        if self._recalls and not self._settings.url:
            self._chores.put(partial(self._client, scope))

    def recall(self, scope: Scope, prompt: str) -> Sequence[Note]:
        if not self._recalls or not (topic := Topic(prompt)).is_searchable:
            return ()
        title = self.manifest["title"]
        ask = partial(self._ask, scope, topic.query)
        result = attempt(self.services.folders, "backend", title, self._identity(scope), ask)
        if result is None:
            return ()
        hits = read_hits(result, topic.query, self._recall)
        return topic.notes(hits, title, self._recall.get("confident_score"))

    def tend(self) -> float | None:
        while not self._chores.empty():
            in_background(_quietly, self._chores.get())
        return None

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._clients:
                self._clients.popitem()[1].close()

    def _ask(self, scope: Scope, query: str) -> ToolResult:
        client = self._client(scope)
        arguments = self._filled(member(self._recall, "arguments"), scope) | {self._query_argument: query}
        try:
            if isinstance(client.target, Child):
                client.connect(Call(START_SECONDS))
            result = client.call_tool(self._tool, arguments, seconds=RECALL_SECONDS)
        except UpstreamError as error:
            raise RembricError(self._upstream.explain(_caller(scope), error)) from None
        except RpcError as error:
            result = ToolResult(str(error), {}, is_error=True)
        if result.is_error:
            # A notice may be relayed by the model, so the server's own words go only to the log.
            log_problem(self.services.folders, "backend", f"{self._tool} said: {result.text}")
            raise RembricError(f"its tool {self._tool} failed; {self.services.folders.log} says why")
        if afterwards := self._recall.get("afterwards"):
            arguments = self._filled(afterwards["arguments"], scope)
            self._chores.put(partial(client.call_tool, afterwards["tool"], arguments, seconds=START_SECONDS))
        return result

    def _filled(self, arguments: Json, scope: Scope) -> Json:
        folders = {
            "root": scope.project.root or home_of(scope.environ),
            "elsewhere": self.services.folders.data,
        }
        return {
            name: value.format(**folders) if isinstance(value, str) else value
            for name, value in arguments.items()
        }

    def _identity(self, scope: Scope) -> object:
        """Sessions that agree on this share a server, and its faults."""
        settings, manifest = self._settings, self.manifest
        if settings.url:
            return settings, self._upstream.token.stamp()
        variables = tuple(map(scope.environ.get, (*manifest.get("env_vars", ()), *settings.env_vars)))
        project = scope.session.project_id if "project_folder_variable" in manifest else None
        return settings, variables, project, manifest.get("runs_in_project") and scope.project.root

    def _client(self, scope: Scope) -> Client:
        identity = self._identity(scope)
        with self._lock:
            if self._closed:
                raise RembricError("the settings have just changed")
            client = self._clients.pop(identity, None)
            if client is None or not isinstance(client.target, Child):
                client = self._connected(scope, identity, client)
            self._clients[identity] = client
            if len(self._clients) > MOST_CLIENTS:
                in_background(self._clients.pop(next(iter(self._clients))).close)
            return client

    def _connected(self, scope: Scope, identity: object, earlier: Client | None) -> Client:
        target = self._upstream.server(_caller(scope), RECALL_SECONDS)
        if earlier and earlier.target == target:
            return earlier
        if earlier:  # its token was refused, and there is another now
            in_background(earlier.close)
        if not isinstance(target, Child):
            return Client(target)
        client = Client(replace(target, environ={**target.environ, **member(self._recall, "environ")}))
        in_background(_quietly, partial(self._await_start, client, identity))
        return client

    def _await_start(self, client: Client, identity: object) -> None:
        """A child that was too slow for one prompt serves the next as soon as it is up."""
        client.connect(Call(HANDSHAKE_SECONDS))
        breaker(self.services.folders, identity).succeeded()


def _caller(scope: Scope) -> Caller:
    session = scope.session
    return Caller(session.host, session.id, session.folder, scope.project, scope.environ, session.project_id)


def _quietly(chore: Callable[[], object]) -> None:
    with suppress(RembricError, OSError):  # the next prompt meets the same fault, and reports it
        chore()
