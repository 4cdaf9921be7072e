"""JSON-RPC messages and their framing, and the constants of MCP's two eras.

Up to 2025-11-25 a connection opens with ``initialize``. From 2026-07-28, the "modern" era, there is no
handshake: each request carries its version in ``_meta``.
"""

import json
import math
from collections.abc import Iterator
from typing import IO, Any

from rembric_hooks import __version__
from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
MODERN_VERSION = "2026-07-28"

META = "io.modelcontextprotocol/"
VERSION_KEY = META + "protocolVersion"
CAPABILITIES_KEY = META + "clientCapabilities"
CLIENT_KEY = META + "clientInfo"
SERVER_KEY = META + "serverInfo"
SUBSCRIPTION_KEY = META + "subscriptionId"

CLIENT_INFO = {"name": "rembric-install", "version": __version__}

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
UNSUPPORTED_VERSION = -32022

# The notification that each key of a ``subscriptions/listen`` filter asks for.
LIST_CHANGES = {
    f"{kind}ListChanged": f"notifications/{kind}/list_changed" for kind in ("tools", "prompts", "resources")
}

RequestId = int | str


class RpcError(RembricError):
    """A JSON-RPC error, received or to be sent."""

    def __init__(self, code: int, message: str, data: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data


def request(request_id: RequestId, method: str, params: Json) -> Json:
    return {**notification(method, params), "id": request_id}


def notification(method: str, params: Json) -> Json:
    return {"jsonrpc": "2.0", "method": method, "params": params}


def cancellation(message: Json) -> Json:
    return notification("notifications/cancelled", {"requestId": message["id"]})


def response(request_id: RequestId | None, outcome: Json | RpcError) -> Json:
    if not isinstance(outcome, RpcError):
        return {"jsonrpc": "2.0", "id": request_id, "result": outcome}
    data = {} if outcome.data is None else {"data": outcome.data}
    return {
        "jsonrpc": "2.0",
        "id": request_id,
        "error": {"code": outcome.code, "message": str(outcome), **data},
    }


def outcome_of(message: Json) -> Json | RpcError:
    """What a response holds."""
    if isinstance(result := message.get("result"), dict):
        return result
    error = member(message, "error")
    code = error["code"] if isinstance(error.get("code"), int) else INTERNAL_ERROR
    return RpcError(code, str(error.get("message", "the reply holds no result")), error.get("data"))


def member(value: Json, key: str) -> Json:
    """An object inside one from a peer; empty if it is missing or anything else."""
    found = value.get(key)
    return found if isinstance(found, dict) else {}


def objects(value: Json, key: str) -> list[Json]:
    """The objects in a list inside one from a peer."""
    found = value.get(key)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def text_result(text: str, *, is_error: bool = False) -> Json:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


def json_result(payload: Json, *, is_error: bool = False) -> Json:
    """As Rembric answers: the payload as text, and on success again as structured content."""
    result = text_result(json.dumps(payload, ensure_ascii=False, separators=(",", ":")), is_error=is_error)
    return result if is_error else {**result, "structuredContent": payload}


def encode(message: Json) -> bytes:
    """One line of ASCII, which no locale can misread and no character can break."""
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def decode(frame: bytes) -> Json:
    """A message whose ``id`` and ``method``, where present, have the right types."""
    try:
        text = frame.decode("utf-8-sig", "replace")
        message = json.loads(text, parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError) as error:
        raise RpcError(PARSE_ERROR, f"not JSON: {error}") from None
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        raise RpcError(INVALID_REQUEST, "a message is one JSON-RPC 2.0 object; batches are not supported")
    if type(message.get("id")) not in (int, str, type(None)):
        raise RpcError(INVALID_REQUEST, "id must be a string or an integer")
    if not (
        isinstance(message["method"], str) if "method" in message else message.keys() & {"result", "error"}
    ):
        raise RpcError(INVALID_REQUEST, "a message needs a method, a result or an error")
    return message


def read_frames(stream: IO[bytes], limit: int) -> Iterator[bytes]:
    """The lines that are not blank. One past the limit comes cut to ``limit + 1`` bytes, and at once."""
    while line := stream.readline(limit + 1):
        frame = line.removesuffix(b"\n")
        if frame.strip() or len(frame) > limit:
            yield frame
        while line and not line.endswith(b"\n"):
            line = stream.readline(limit + 1)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is out of range")
    return number
