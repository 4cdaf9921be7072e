"""What stands behind ``rembric-mcp``: the local tools, a relay, or nothing."""

from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.mcp import protocol
from rembric_hooks.mcp.transport import Call
from rembric_hooks.mcp.upstream import Caller


class ToolError(RembricError):
    """A failure that the model should read, with a code as Rembric's errors have."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Provider:
    """Has no tools; the others override."""

    settled = True  # false while the tools last listed may not be the true ones

    def greeting(self, caller: Caller) -> Json:
        """``instructions`` and ``capabilities``, both optional. Never keeps the host waiting."""
        return {}

    def tools(self, caller: Caller, *, patient: bool = False) -> list[Json]:
        """``patient`` when no host waits for the answer."""
        return []

    def request(self, caller: Caller, method: str, params: Json, call: Call) -> Json:
        if method == "tools/call":
            raise unknown_tool(params["name"])
        raise protocol.RpcError(protocol.METHOD_NOT_FOUND, f"{method} is not supported")

    def close(self) -> None:
        pass


def unknown_tool(name: str) -> protocol.RpcError:
    return protocol.RpcError(protocol.INVALID_PARAMS, f"there is no tool named {name[:100]!r} here")
