"""Applies the settings and the caller's project to each request, so that a change holds at once."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.folders import Folders
from rembric_hooks.mcp import protocol
from rembric_hooks.mcp.caller import Locator
from rembric_hooks.mcp.host import Host
from rembric_hooks.mcp.protocol import RpcError, json_result, member
from rembric_hooks.mcp.provider import ToolError
from rembric_hooks.mcp.setup import MEMORY_SERVER, Setup
from rembric_hooks.mcp.tools import DOCTOR
from rembric_hooks.mcp.transport import Call, in_background
from rembric_hooks.mcp.upstream import Caller
from rembric_hooks.runtime import PACKAGE
from rembric_hooks.settings import ProjectSettings, load_settings

WATCH_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 30.0


class Service:
    def __init__(self, name: str, host: Host, host_name: str, environ: Mapping[str, str]) -> None:
        self.name = name
        self._host = host
        self._environ = environ
        self._folders = Folders.resolve(environ)
        self._locator = Locator(host, host_name, environ)
        self._own_tools = [DOCTOR] if name == MEMORY_SERVER else []
        self._setup: Setup | None = None
        self._listed: list[Json] | None = None
        self._settled = True
        self._lock = threading.Lock()

    def greeting(self) -> Json:
        said: Json = {}
        with suppress(Exception):  # whatever is wrong, the host must get as far as a call that says so
            setup, caller = self._situation({})
            if not _is_known_off(caller):
                said = setup.provider.greeting(caller)
        instructions = {"instructions": said["instructions"]} if said.get("instructions") else {}
        return {
            "capabilities": {**member(said, "capabilities"), "tools": {"listChanged": True}},
            **instructions,
        }

    def list_tools(self) -> list[Json]:
        stamp = self._settings_stamp()
        tools = self._tools(patient=False)
        with self._lock:
            if self._listed is None:
                in_background(self._watch, stamp)
            self._listed = tools
        return tools

    def call_tool(self, params: Json, call: Call) -> Json:
        if not isinstance(params.get("name"), str) or not isinstance(params.get("arguments") or {}, dict):
            raise RpcError(
                protocol.INVALID_PARAMS, "a call needs a tool's name, and its arguments as an object"
            )
        self._host.take_inputs(params)
        try:
            if params["name"] == DOCTOR["name"] and self._own_tools:
                return self._doctor(params, call)
            setup, caller = self._situation(params)
            if not caller.folder and self._host.modern and self._host.owes_roots:
                return self._host.roots_wanted()
            return setup.provider.request(_switched_on(caller), "tools/call", params, call)
        except RpcError:
            raise
        except Exception as error:  # a full disk or a damaged store is for the model to pass on, too
            code = error.code if isinstance(error, ToolError) else "unavailable"
            return json_result({"ok": False, "code": code, "message": self.report(error)}, is_error=True)

    def forward(self, method: str, params: Json, call: Call) -> Json:
        setup, caller = self._situation(params)
        return setup.provider.request(_switched_on(caller), method, params, call)

    def report(self, error: Exception) -> str:
        """The message for the host. An unexpected fault is logged as well."""
        if not PACKAGE.exists():
            return "rembric-install was updated or removed after this server started; restart the agent"
        if isinstance(error, RembricError):
            return str(error)
        from rembric_hooks.problems import log_bug
        from rembric_hooks.redact import redact

        log_bug(self._folders, error)
        return f"{type(error).__name__}: {redact(str(error))[:300]}; run rembric-install --doctor"

    def close(self) -> None:
        with self._lock:
            if self._setup:
                self._setup.close()

    def _situation(self, params: Json) -> tuple[Setup, Caller]:
        with self._lock:
            settings = load_settings(self._folders)
            lasting = replace(settings, projects=ProjectSettings())  # a switch is no reason to reconnect
            if not (self._setup and self._setup.holds_for(lasting)):
                if self._setup:
                    self._setup.provider.close()
                self._setup = Setup(self._folders, lasting, self.name, self._host)
            setup = self._setup
        return setup, self._locator.locate(member(params, "_meta"), settings.projects, setup.existing_store())

    def _tools(self, *, patient: bool) -> list[Json]:
        tools: list[Json] = []
        settled = False
        with suppress(Exception):  # the doctor is still listed, and says what is wrong
            setup, caller = self._situation({})
            if not _is_known_off(caller):
                tools = setup.provider.tools(caller, patient=patient)
                settled = setup.provider.settled
        self._settled = settled
        taken = [tool["name"] for tool in self._own_tools]
        return [*(tool for tool in tools if tool["name"] not in taken), *self._own_tools]

    def _watch(self, stamp: int) -> None:
        """Tell the host when its list goes stale: a server is back, or the settings have changed."""
        pause, due = WATCH_SECONDS, 0.0
        while True:
            time.sleep(WATCH_SECONDS)
            earlier, stamp = stamp, self._settings_stamp()
            if stamp == earlier and (self._settled or time.monotonic() < due):
                continue
            if (tools := self._tools(patient=True)) != self._listed:
                self._listed = tools
                self._host.tell(protocol.LIST_CHANGES["toolsListChanged"], {})
            pause = WATCH_SECONDS if self._settled else min(pause * 1.5, LONGEST_RETRY_SECONDS)
            due = time.monotonic() + pause

    def _settings_stamp(self) -> int:
        with suppress(OSError):
            return self._folders.settings.stat().st_mtime_ns
        return 0

    def _doctor(self, params: Json, call: Call) -> Json:
        from rembric_hooks import health

        try:
            setup, caller = self._situation(params)
        except Exception:  # the checks name it
            setup, caller = None, self._locator.locate({}, ProjectSettings(), None)
        checks = health.run_checks(self._folders, caller)
        status, more = health.worst(checks), "For hosts, hooks and launchers, run: rembric-install --doctor"
        result = json_result({"status": status, "checks": [vars(check) for check in checks], "more": more})
        if (
            setup
            and status != "fail"
            and any(tool["name"] == DOCTOR["name"] for tool in setup.provider.tools(caller))
        ):
            with suppress(RembricError):  # a Rembric server has a doctor of its own, whose name we have taken
                theirs = setup.provider.request(_switched_on(caller), "tools/call", params, call)
                result["content"] += protocol.objects(theirs, "content")
        return result


def _is_known_off(caller: Caller) -> bool:
    """A gateway lists tools once, before it has a session and so a project; its calls are still checked."""
    return bool(caller.folder and caller.project.off_because)


def _switched_on(caller: Caller) -> Caller:
    if reason := caller.project.off_because:
        raise ToolError(
            "project_off", f"memory is off here ({reason}), so nothing was stored, sent or recalled"
        )
    return caller
