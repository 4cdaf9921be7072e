"""Plays the host to an MCP server on stdio, message by message."""

import json
import queue
import subprocess
import tempfile
import threading
import time
from itertools import count

from tests.support.hosts_programs import NODE_PATH, program
from tests.support.sandbox import SCRIPTS

PATIENCE = 60
MODERN = "2026-07-28"
META = "io.modelcontextprotocol/"


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def use_backend(sandbox, name="custom", extra="", **backend):
    lines = [f"{key} = {json.dumps(value)}" for key, value in {"name": name, **backend}.items()]
    sandbox.write_settings("\n".join(["[backend]", *lines, extra]))


def mcp_remote(url):
    """The arguments of ``McpHost`` that start the real ``mcp-remote``."""
    command = [program("mcp-remote"), url, "--allow-http", "--transport", "http-only"]
    return {"command": command, "env": {"PATH": NODE_PATH}}


class McpHost:
    """``answers`` holds this host's results, or functions that give them, for the server's own requests."""

    def __init__(self, sandbox, cwd, *arguments, command=None, env=None, modern=False, **hello):
        self.modern = modern
        self.answers = hello.get("answers", {})
        self.capabilities = hello.get("capabilities", {})
        self.client = {"name": hello.get("name", "test-host"), "version": "1"}
        self.notifications = []
        self.printed = b""
        self._ids = count(1)
        self._replies = {}
        self._errors = tempfile.TemporaryFile(dir=sandbox.root)  # noqa: SIM115
        self.process = subprocess.Popen(
            [*(command or [SCRIPTS / "rembric-mcp"]), *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            cwd=cwd,
            env=sandbox.environ | (env or {}),
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        if self.modern:
            self.greeting = self.request("server/discover")["result"]
        else:
            hello = {"capabilities": self.capabilities, "clientInfo": self.client}
            self.greeting = self.request("initialize", protocolVersion="2025-11-25", **hello)["result"]
            self.send(method="notifications/initialized")
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self.process.stdin.close()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
        self._reader.join(PATIENCE)
        with self._errors:
            self._errors.seek(0)
            self.stderr = self._errors.read()

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def begin(self, method, **params):
        """Send a request, and return its id."""
        if self.modern:
            envelope = {
                "protocolVersion": MODERN,
                "clientCapabilities": self.capabilities,
                "clientInfo": self.client,
            }
            params["_meta"] = {META + key: value for key, value in envelope.items()} | params.get("_meta", {})
        request_id = next(self._ids)
        self.send(id=request_id, method=method, params=params)
        return request_id

    def replies(self, request_id):
        return self._replies.setdefault(request_id, queue.Queue())

    def reply(self, request_id):
        return self.replies(request_id).get(timeout=PATIENCE)

    def request(self, method, **params):
        return self.reply(self.begin(method, **params))

    def tools(self):
        return [tool["name"] for tool in self.request("tools/list")["result"]["tools"]]

    def result(self, tool, /, _meta=None, **arguments):
        meta = {"_meta": _meta} if _meta else {}
        return self.request("tools/call", name=tool, arguments=arguments, **meta)["result"]

    def text(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert not result.get("isError"), result
        return result["content"][0]["text"]

    def call(self, tool, /, **arguments):
        return json.loads(self.text(tool, **arguments))

    def failure(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert result["isError"], result
        return json.loads(result["content"][0]["text"])

    def wait_for(self, method):
        wait_until(lambda: any(each["method"] == method for each in self.notifications))
        found = next(each for each in self.notifications if each["method"] == method)
        self.notifications.remove(found)
        return found.get("params")

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                self.printed = (self.printed + line)[-1_000_000:]
                message = json.loads(line)
                if "method" not in message:
                    self.replies(message["id"]).put(message)
                elif "id" not in message:
                    self.notifications.append(message)
                elif message["method"] in self.answers:
                    answer = self.answers[message["method"]]
                    self.send(
                        id=message["id"], result=answer(message["params"]) if callable(answer) else answer
                    )
