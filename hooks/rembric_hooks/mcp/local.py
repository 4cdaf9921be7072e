"""Serves the embedded store's tools."""

from collections.abc import Callable

from rembric_hooks.events import Json
from rembric_hooks.mcp.arguments import checked_arguments
from rembric_hooks.mcp.protocol import json_result, member
from rembric_hooks.mcp.provider import Provider
from rembric_hooks.mcp.tools import INSTRUCTIONS, LOCAL_TOOLS
from rembric_hooks.mcp.transport import Call
from rembric_hooks.mcp.upstream import Caller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rembric_hooks.store.database import Store


class Local(Provider):
    def __init__(self, open_store: "Callable[[], Store]") -> None:
        self._open_store = open_store

    def greeting(self, caller: Caller) -> Json:
        return {"instructions": INSTRUCTIONS}

    def tools(self, caller: Caller, *, patient: bool = False) -> list[Json]:
        return LOCAL_TOOLS

    def request(self, caller: Caller, method: str, params: Json, call: Call) -> Json:
        tool = next((each for each in LOCAL_TOOLS if each["name"] == params.get("name")), None)
        if method != "tools/call" or tool is None:
            return super().request(caller, method, params, call)
        # Only now, since a host waits for the list of tools and most sessions never call one.
        from rembric_hooks.mcp.memory import run_tool

        arguments = checked_arguments(tool, member(params, "arguments"))
        return json_result(run_tool(self._open_store(), caller, tool["name"], arguments))
