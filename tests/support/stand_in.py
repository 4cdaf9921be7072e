"""The loopback server behind the stand-ins for Remembrance and Mnemoverse: strict JSON routes, and MCP."""

import json
import re
from contextlib import ExitStack
from dataclasses import dataclass
from urllib.parse import urlsplit

from tests.support.raw_server import raw_server, whole


class RejectedError(Exception):
    """Arguments: the HTTP status, and why."""


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict
    body: object


def check(value, schema, where="body"):
    """A schema is a dict (``name?`` is optional, and no other key is allowed), a list of one schema and a
    greatest length, a set of choices, a range, a pattern or a type."""
    if isinstance(schema, dict) and isinstance(value, dict):
        fields = {name.rstrip("?"): part for name, part in schema.items()}
        wrong = (value.keys() - fields.keys()) | {name for name in schema if name[-1] != "?"} - value.keys()
        if wrong:
            raise RejectedError(422, f"{where} has unknown or missing fields: {sorted(wrong)}")
        for name, item in value.items():
            check(item, fields[name], f"{where}.{name}")
    elif isinstance(schema, list) and isinstance(value, list) and len(value) <= schema[1]:
        for item in value:
            check(item, schema[0], f"{where}[]")
    elif not (
        (isinstance(schema, set | range) and not isinstance(value, dict | list) and value in schema)
        or (isinstance(schema, str) and isinstance(value, str) and re.fullmatch(schema, value, re.DOTALL))
        or (isinstance(schema, type) and isinstance(value, schema))
    ):
        raise RejectedError(422, f"{where} is not valid: {value!r}")


class StandIn:
    """``fault``, an answer for ``raw_server``, replaces every reply. A malformed request fails the test."""

    tools = ()

    def __init__(self):
        self.received, self.malformed, self.fault = [], [], None
        self._stack = ExitStack()

    def __enter__(self):
        self.url = self._stack.enter_context(raw_server(self._answer)).url
        return self

    def __exit__(self, *exception):
        self._stack.close()
        assert not self.malformed, self.malformed

    def route(self, method, path, headers, body):
        raise NotImplementedError

    def call_tool(self, name, arguments):
        raise NotImplementedError

    def bodies(self, path_ending):
        return [request.body for request in self.received if request.path.endswith(path_ending)]

    def mcp(self, method, message):
        if method != "POST":
            raise RejectedError(405, "no stream is offered")
        if "id" not in message:
            return None
        params = message.get("params", {})
        match message["method"]:
            case "initialize":
                info = {"name": type(self).__name__, "version": "1"}
                result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
            case "tools/list":
                result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in self.tools]}
            case "tools/call":
                text = json.dumps(self.call_tool(params["name"], params["arguments"]))
                result = {"content": [{"type": "text", "text": text}]}
            case _:
                return {
                    "jsonrpc": "2.0",
                    "id": message["id"],
                    "error": {"code": -32601, "message": "unknown"},
                }
        return {"jsonrpc": "2.0", "id": message["id"], "result": result}

    def _answer(self, handler):
        headers = {name.lower(): value for name, value in handler.headers.items()}
        request = Received(urlsplit(handler.path).path, headers, json.loads(handler.body or "null"))
        self.received.append(request)
        if self.fault:
            self.fault(handler)
            return
        try:
            reply = self.route(handler.command, request.path, headers, request.body)
            status = 202 if reply is None else 200
        except RejectedError as error:
            status, reply = error.args[0], {"error": error.args[1]}
            if status == 422:
                self.malformed.append(error.args[1])
        body = b"" if reply is None else json.dumps(reply).encode()
        whole(body, f"{status} -", "content-type: application/json\r\n")(handler)
