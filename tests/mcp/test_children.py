import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from rembric_hooks.mcp.client import Client
from rembric_hooks.mcp.upstream import Child, UpstreamError
from tests.support import mcp_servers
from tests.support.mcp_host import PATIENCE, McpHost, use_backend, wait_until

UNRULY = (sys.executable, "-I", "-S", str(Path(__file__).with_name("unruly_child.py")))


def client_of(*command, **environ):
    return Client(Child(command, {**os.environ, **environ}))


def call(client, tool, seconds=PATIENCE, **arguments):
    return json.loads(client.call_tool(tool, arguments, seconds=seconds).text)


def failure(client, tool, seconds=PATIENCE, **arguments):
    with pytest.raises(UpstreamError) as caught:
        call(client, tool, seconds, **arguments)
    return caught.value


def is_running(pid):
    with suppress(OSError):
        return b") Z " not in Path(f"/proc/{pid}/stat").read_bytes()
    return False


def test_threads_share_one_child_that_prints_garbage_and_pages_its_tools():
    with client_of(*UNRULY) as client, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: call(client, "echo", n=n)["n"], range(40))) == list(range(40))
        assert len(client.list_tools(PATIENCE)) == 7
        assert call(client, "pids")[0] == call(client, "pids")[0]


def test_a_missed_deadline_does_not_abort_a_slow_start(sandbox):
    with client_of(*UNRULY, str(sandbox.home / "go")) as client:
        assert failure(client, "echo", 0.05).kind == "timeout"
        (sandbox.home / "go").touch()
        assert call(client, "echo", a=1) == {"a": 1}


def test_a_call_past_its_deadline_is_cancelled_and_a_huge_reply_is_refused():
    with client_of(*UNRULY) as client:
        assert call(client, "cancelled") == []
        assert failure(client, "ignore", 0.05).kind == "timeout"
        assert failure(client, "flood").kind == "too-large"
        assert len(call(client, "cancelled")) == 1


def test_a_child_that_exits_is_quoted_without_its_key_and_started_again():
    with client_of(*UNRULY, VAULT_KEY="plain-words-only") as client:
        pids = call(client, "pids")
        message = str(failure(client, "exit"))
        assert "status 1" in message and "the vault is locked" in message and "plain-words" not in message
        assert call(client, "pids")[0] != pids[0]
        wait_until(lambda: not any(map(is_running, pids)))


def test_a_program_that_is_missing_or_never_starts_is_named_and_not_run_in_a_loop(sandbox):
    with client_of("no-such-program") as client:
        assert "cannot start no-such-program" in str(failure(client, "echo"))
    with client_of("sh", "-c", "echo run >> runs; exit 3") as client:
        assert all("status 3" in str(failure(client, "echo")) for _ in range(5))
    assert (sandbox.home / "runs").read_text() == "run\n"


def test_a_child_that_stops_reading_blocks_nobody_and_is_killed():
    with client_of(*UNRULY) as client:
        pids = call(client, "pids")
        call(client, "go-deaf")
        assert failure(client, "echo", 0.1, text="x" * 1_000_000).kind == "timeout"
    wait_until(lambda: not any(map(is_running, pids)))
    assert failure(client, "echo").kind == "cancelled"


@pytest.mark.parametrize("number", [None, signal.SIGINT, signal.SIGTERM], ids=["input closed", "INT", "TERM"])
def test_the_relay_leaves_no_child_behind(sandbox, number):
    use_backend(sandbox, command=UNRULY)
    with McpHost(sandbox, sandbox.repository()) as host:
        pids = host.call("pids")
        if number:
            host.process.send_signal(number)
    wait_until(lambda: not any(map(is_running, pids)))
    assert host.stderr == b""


def test_a_slow_childs_tools_are_listed_before_it_has_started(sandbox):
    gate, shop = sandbox.home / "go", sandbox.repository()
    use_backend(sandbox, command=[*UNRULY, str(gate)])
    with McpHost(sandbox, shop) as host:
        gate.touch()
        wait_until(lambda: "echo" in host.tools())
    gate.unlink()
    with McpHost(sandbox, shop, modern=True) as host:
        assert "echo" in host.tools()
        waiting = host.begin("tools/call", name="echo", arguments={"a": 1})
        gate.touch()
        assert host.reply(waiting)["result"]["content"][0]["text"] == '{"a": 1}'


def test_an_official_server_on_stdio_is_relayed(sandbox):
    use_backend(sandbox, command=[sys.executable, "-P", mcp_servers.__file__])
    with McpHost(sandbox, sandbox.repository(), modern=True) as host:
        wait_until(lambda: "echo" in host.tools())
        assert host.text("echo", text="Đ <private>x</private>") == "Đ [REDACTED]"
