"""Where a server of the ``tools`` driver is, for the bridge, the hooks and the installer alike."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from rembric_hooks.backends import backend_manifest
from rembric_hooks.backends.base import Services
from rembric_hooks.backends.children import child, resolve_command
from rembric_hooks.backends.live import TOKEN_REMEDY, VERIFY_SECONDS, required_token
from rembric_hooks.backends.project_folders import project_folder
from rembric_hooks.credentials import SECONDS, TokenCache
from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.folders import Folders
from rembric_hooks.mcp.client import Client
from rembric_hooks.mcp.connection import HANDSHAKE_SECONDS
from rembric_hooks.mcp.protocol import member
from rembric_hooks.mcp.upstream import Caller, Child, Remote, Target, Upstream, UpstreamError
from rembric_hooks.settings import BackendSettings, Settings
from rembric_hooks.store.projects import project_id


class ToolsUpstream(Upstream):
    def __init__(self, services: Services, manifest: Json) -> None:
        super().__init__(services, manifest)
        self._settings = settings = services.settings.backend
        self._url: str = settings.url or manifest.get("url", "")
        self.token = TokenCache(services.folders, "backend", self._url, settings.token_command)

    def target(self, caller: Caller) -> Target | None:
        return None if self._settings.oauth else self.server(caller, SECONDS)

    def server(self, caller: Caller, token_seconds: float) -> Target:
        settings, store = self._settings, self.services.store
        if self._url:
            needs_token = settings.token_store or settings.token_command or not settings.url
            token = required_token(self.token, caller.environ, token_seconds) if needs_token else ""
            return _remote(self._url, token, caller.environ)

        def folder() -> Path:
            return project_folder(
                store, settings.name, caller.project_id or project_id(store, caller.project)
            )

        return _child(settings, self.manifest, caller.environ, caller.project.root, folder)

    def described(self, tool: Json) -> Json:
        if tool["name"] == self._settings.recall_tool:  # which the hooks call unasked at each prompt
            return {"annotations": {"readOnlyHint": True}} | tool
        return super().described(tool)

    def explain(self, caller: Caller, error: UpstreamError) -> str:
        if error.kind != "unauthorized":
            return str(error)
        self.token.forget()
        return f"{error}; {TOKEN_REMEDY}"


def recall_call(settings: BackendSettings, manifest: Json) -> tuple[str, str]:
    """The tool that hooks call, if there is one, and the argument that takes the prompt."""
    tool = settings.recall_tool or member(manifest, "tools").get("search", "")
    return tool, settings.query_argument or manifest["recall"]["query_argument"]


def verify(folders: Folders, settings: Settings, token: str, environ: Mapping[str, str]) -> None:
    """Raises unless the server answers, and has a recall tool that takes our arguments. Calls no tool."""
    backend, manifest = settings.backend, backend_manifest(settings.backend.name)
    with tempfile.TemporaryDirectory() as scratch:
        target: Target
        if backend.url:
            target = _remote(backend.url, token, environ)
        else:
            target = _child(backend, manifest, environ, None, lambda: Path(scratch))
        seconds = VERIFY_SECONDS if backend.url else HANDSHAKE_SECONDS
        with Client(target) as client:
            schemas = {tool["name"]: member(tool, "inputSchema") for tool in client.list_tools(seconds)}
    tool, argument = recall_call(backend, manifest)
    if not tool:
        return
    if tool not in schemas:
        raise RembricError(f"the server has no tool {tool}; it has {', '.join(schemas) or 'none'}")
    known, required = member(schemas[tool], "properties"), schemas[tool].get("required")
    if known and argument not in known:
        raise RembricError(
            f"{tool} has no argument {argument}; give --query-argument one of {', '.join(known)}"
        )
    given = (argument, *member(manifest["recall"], "arguments"))
    if isinstance(required, list) and (missing := [str(name) for name in required if name not in given]):
        raise RembricError(f"{tool} also requires {', '.join(missing)}, so the hooks cannot call it")


def _remote(url: str, token: str, environ: Mapping[str, str]) -> Remote:
    return Remote(url, {"authorization": f"Bearer {token}"} if token else {}, environ=environ)


def _child(
    settings: BackendSettings,
    manifest: Json,
    environ: Mapping[str, str],
    root: Path | None,
    folder: Callable[[], Path],
) -> Child:
    command = resolve_command(manifest, settings.command, environ)
    variable = manifest.get("project_folder_variable")
    if variable and not (variable in settings.env_vars and environ.get(variable)):
        environ = {**environ, variable: str(folder())}
    return child(command, environ, str(root) if root and manifest.get("runs_in_project") else "")
