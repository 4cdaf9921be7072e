"""Each limit, through the real commands. Input far past it must be refused within a small cap on memory
and CPU time, and ordinary input just under it must work."""

import gzip
import json
import sys
from contextlib import contextmanager

import pytest

from rembric_hooks.limits import (
    CONFIG_BYTES,
    CONFIG_DEPTH,
    MB,
    MEMORY_BYTES,
    OUTBOX_BYTES,
    PAYLOAD_BYTES,
    REPLY_BYTES,
)
from rembric_hooks.store.outbox import ROW_BYTES, Item, backlogs, discard, enqueue
from tests.support.installer import put
from tests.support.mcp_host import McpHost, use_backend
from tests.support.raw_server import whole
from tests.support.rembric_server import RembricServer
from tests.support.rembric_steps import next_notice, whole_session
from tests.support.sandbox import SCRIPTS
from tests.support.sessions import eventually, logged, stored
from tests.support.stand_in import StandIn

HUGE = 1024 * MB
TIGHT = ("prlimit", f"--data={200 * MB}", "--cpu=5")
ROOMY = ("prlimit", f"--data={2048 * MB}", "--cpu=120")

# For each format: a host, its file, the file around a nested value, and around and between many entries.
CONFIGS = {
    "json": ("cursor", ".cursor/hooks.json", '{"a": %s}', "{%s}", '"k%d": "%s"', ",\n"),
    "jsonc": ("opencode", ".config/opencode/opencode.jsonc", '{"a": %s,}', "{%s,}", '"k%d": "%s"', ",\n"),
    "json5": ("openclaw", ".openclaw/openclaw.json", "{a: %s}", "{%s}", "k%d: '%s'", ",\n"),
    "toml": ("codex", ".codex/config.toml", "a = %s\n", "%s\n", 'k%d = "%s"', "\n"),
    "yaml": ("hermes", ".hermes/config.yaml", "a: %s\n", "%s\n", "k%d: %s", "\n"),
}
each_format = pytest.mark.parametrize("format", CONFIGS)

TALKER = """
import json, sys
for message in map(json.loads, sys.stdin):
    if message["method"] == "tools/call":
        sys.stdout.write('{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"'
                         % json.dumps(message["id"]))
        for _ in range(int(sys.argv[1]) // 1024):
            sys.stdout.write("x" * 1024)
        print('"}]}}', flush=True)
    elif "id" in message:
        tools = [{"name": "talk", "inputSchema": {"type": "object"}}]
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "tools": tools}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


def capped(sandbox, program, *arguments, cap=TIGHT, code=0, piped=None, **options):
    """``piped`` is a shell command that writes the program's input."""
    source = ("sh", "-c", f'{piped} | "$@"', "sh") if piped else ()
    result = sandbox.run(*cap, *source, SCRIPTS / program, *arguments, check=False, **options)
    assert result.returncode == code and "Traceback" not in result.stderr, result.stderr
    return result


def sparse(path):
    with put(path, "").open("wb") as file:
        file.truncate(HUGE)
    return path


def server_for(sandbox):
    return McpHost(sandbox, sandbox.repository(), command=[*TIGHT, SCRIPTS / "rembric-mcp"])


@each_format
def test_a_config_past_its_size_is_refused(sandbox, format):
    host, file, *_ = CONFIGS[format]
    path = sparse(sandbox.home / file)
    assert (
        f"{path.name}: larger than 32 MB" in capped(sandbox, "rembric-install", "--host", host, code=1).stderr
    )
    assert path.stat().st_size == HUGE


@pytest.mark.slow
@each_format
def test_a_config_near_its_size_is_edited_and_restored(sandbox, format):
    host, file, _, frame, entry, between = CONFIGS[format]
    entries = (entry % (number, "some words " * 20 + "end") for number in range(CONFIG_BYTES // 242))
    text = frame % between.join(entries)
    assert 0.95 * CONFIG_BYTES < len(text) < CONFIG_BYTES
    path = put(sandbox.home / file, text)
    capped(sandbox, "rembric-install", "--host", host, cap=ROOMY)
    assert "rembric" in path.read_text()
    capped(sandbox, "rembric-install", "--host", host, "--uninstall", cap=ROOMY)
    assert hash(path.read_text()) == hash(text)  # a diff of the two would take minutes


@each_format
def test_a_config_is_edited_up_to_its_depth_and_refused_past_it(sandbox, format):
    host, file, frame, *_ = CONFIGS[format]

    def install(levels, code):
        path = put(sandbox.home / file, frame % ("[" * (levels - 1) + "]" * (levels - 1)))
        error = capped(sandbox, "rembric-install", "--host", host, code=code).stderr
        assert ("rembric" in path.read_text()) == (code == 0)
        return error

    for levels in (CONFIG_DEPTH + 1, 5_000_000):
        assert "more than 200 levels" in install(levels, code=1)
    install(CONFIG_DEPTH, code=0)


def test_a_payload_past_the_limit_is_logged_and_one_near_it_is_recorded(sandbox):
    shop = sandbox.repository()
    refused = capped(sandbox, "rembric-hook", "claude", "UserPromptSubmit", piped=f"head -c {HUGE} /dev/zero")
    assert (refused.stdout, refused.stderr, logged(sandbox)) == ("", "", ["payload"])
    prompt = "Why? " + "key=a pw " * (PAYLOAD_BYTES // 9 - 100) + "Fix it."  # as dear to redact as any
    payload = json.dumps({"session_id": "a", "cwd": str(shop), "prompt": prompt})
    capped(sandbox, "rembric-hook", "claude", "UserPromptSubmit", stdin=payload)
    [turn] = eventually(lambda: stored(sandbox))
    assert turn.exchange[0].startswith("Why?") and turn.exchange[0].endswith("Fix it.")


def test_a_memory_is_saved_by_mcp_up_to_the_limit(sandbox):
    with server_for(sandbox) as host:
        for size in (MEMORY_BYTES + 1, PAYLOAD_BYTES - MB):
            refused = host.result("memory.save", content="x" + "key=a pw" * (size // 8))
            assert refused["isError"] and "64 KB" in refused["content"][0]["text"]
        host.call("memory.save", content="a word. " * (MEMORY_BYTES // 8))
    assert [len(memory.content) for memory in stored(sandbox)] == [MEMORY_BYTES - 1]


def test_a_memory_is_added_up_to_the_limit(sandbox):
    shop = sandbox.repository()
    for source in ("yes", f"yes | head -c {MEMORY_BYTES + 1}"):
        assert "64 KB" in capped(sandbox, "rembric-memory", "add", "-", piped=source, cwd=shop, code=1).stderr
    capped(sandbox, "rembric-memory", "add", "-", stdin="a word. " * (MEMORY_BYTES // 8), cwd=shop)
    assert [len(memory.content) for memory in stored(sandbox)] == [MEMORY_BYTES - 1]


def test_a_memory_is_imported_up_to_the_limit(sandbox):
    shop = sandbox.repository()
    over, near = (
        put(sandbox.root / f"{size}.jsonl", json.dumps({"content": "é" * (size // 2)}))
        for size in (MEMORY_BYTES + 2, MEMORY_BYTES)
    )
    for file in (over, sparse(sandbox.root / "huge.jsonl")):
        assert "64 KB" in capped(sandbox, "rembric-memory", "import", file, cwd=shop, code=1).stderr
    capped(sandbox, "rembric-memory", "import", near, cwd=shop)
    assert [len(memory.content.encode()) for memory in stored(sandbox)] == [MEMORY_BYTES]


class Talker(StandIn):
    """An MCP server whose tool answers with so many bytes, and never says beforehand how many."""

    tools = ("talk",)

    def __init__(self, route, size):
        super().__init__()
        self.way, self.size = route, size

    def route(self, method, path, headers, body):
        return self.mcp(method, body)

    def _answer(self, handler):
        if b"tools/call" not in handler.body:
            return super()._answer(handler)
        result = {"content": [{"type": "text", "text": "@"}]}
        reply = json.dumps({"jsonrpc": "2.0", "id": json.loads(handler.body)["id"], "result": result})
        start, end = (f"data: {reply}\n\n" if self.way == "sse" else reply).encode().split(b"@")
        kind = "content-type: " + ("text/event-stream" if self.way == "sse" else "application/json")
        if self.way == "gzip":
            body = gzip.compress(start) + gzip.compress(b"x" * MB) * (self.size // MB) + gzip.compress(end)
            return whole(body, headers=f"{kind}\r\ncontent-encoding: gzip\r\n")(handler)
        handler.close_connection = True
        handler.wfile.write(f"HTTP/1.1 200 OK\r\n{kind}\r\nconnection: close\r\n\r\n".encode() + start)
        for _ in range(self.size // 1024):
            handler.wfile.write(b"x" * 1024)
        return handler.wfile.write(end)


@contextmanager
def bridged(sandbox, route, size):
    with Talker(route, size) as talker:
        if route == "stdio":
            use_backend(sandbox, command=[sys.executable, "-c", TALKER, str(size)])
        else:
            use_backend(sandbox, url=talker.url)
        with server_for(sandbox) as host:
            yield host


@pytest.mark.parametrize("route", ["http", "sse", "stdio"])
def test_a_reply_is_relayed_up_to_the_limit(sandbox, route):
    with bridged(sandbox, route, REPLY_BYTES - 1024) as host:
        assert len(host.text("talk")) == REPLY_BYTES - 1024
    for size in (REPLY_BYTES, HUGE):
        with bridged(sandbox, route, size) as host:
            refused = host.result("talk")
            assert refused["isError"] and "limit of 4 MB" in refused["content"][0]["text"]


def test_a_compressed_reply_is_never_unpacked(sandbox):
    with bridged(sandbox, "gzip", HUGE) as host:
        assert host.result("talk")["isError"]
        assert "talk" in host.tools()


@pytest.mark.slow
def test_a_full_outbox_is_reported_and_one_nearly_full_still_delivers(sandbox):
    shop = sandbox.repository()
    put(shop / ".rembric", "PROJECT_SLUG=shop\n")
    with RembricServer() as server:
        server.connect(sandbox)
        with sandbox.store() as store:
            for number in range(OUTBOX_BYTES // MB):
                body = "x" * (MB - ROW_BYTES - 2)
                enqueue(store, Item("https://earlier.example", f"s{number}", "turn", body, "old", ""))
            assert backlogs(store)[0].bytes == OUTBOX_BYTES
        payload = json.dumps({"session_id": "a", "cwd": str(shop), "prompt": "Rename the cart module."})
        told = capped(sandbox, "rembric-hook", "claude", "UserPromptSubmit", stdin=payload).stdout
        assert "limit of 256 MB" in (told if "limit" in told else next_notice(sandbox, shop))
        with sandbox.store() as store:
            assert discard(store, stream="s0") == 1
        whole_session(sandbox, shop, session="session-2")
        eventually(lambda: "session-2" in server.sessions)
