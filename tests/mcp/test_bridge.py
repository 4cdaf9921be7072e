import json
import shutil
import socket
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from rembric_hooks.credentials import save_token
from tests.support.mcp_host import MODERN, McpHost, use_backend, wait_until
from tests.support.mcp_servers import SdkServer
from tests.support.raw_server import raw_server, whole
from tests.support.sandbox import SCRIPTS

TOKEN = "marker-5f2c9e71d04b"
CHANGED = "notifications/tools/list_changed"
either_era = pytest.mark.parametrize("modern", [False, True], ids=["legacy", "modern"])


@pytest.fixture
def shop(sandbox):
    return sandbox.repository("shop")


@pytest.fixture
def server(sandbox):
    with SdkServer() as server:
        use_backend(sandbox, url=server.url)
        yield server


def connect_with_token(sandbox, url, token=TOKEN):
    use_backend(
        sandbox, url=url, token_store=save_token(sandbox.folders, "backend", url, token, sandbox.environ)
    )


@pytest.mark.parametrize(
    ("mode", "era", "options"),
    [
        ("legacy", "legacy", {}),
        ("legacy", "legacy", {"json_response": True, "stateless_http": True}),
        ("legacy", "modern", {}),
        ("auto", "both", {}),
        (MODERN, "legacy", {"json_response": True}),
        (MODERN, "modern", {"json_response": True}),
    ],
)
async def test_the_official_client_reaches_an_official_server_across_eras(sandbox, shop, mode, era, options):
    with SdkServer(era, **options) as server:
        use_backend(sandbox, url=server.url)
        async with Client(
            StdioServerParameters(command=str(SCRIPTS / "rembric-mcp"), cwd=shop), mode=mode
        ) as client:
            assert (await client.call_tool("route", {"region": "Đông "})).content[0].text == "Đông "
            assert {"echo", "memory.doctor"} <= {tool.name for tool in (await client.list_tools()).tools}
            assert (await client.call_tool("echo", {})).is_error
            assert (await client.read_resource("notes://first")).contents[0].text == "The first note."


@either_era
def test_calls_run_at_once_and_progress_arrives(sandbox, shop, server, modern):
    with McpHost(sandbox, shop, modern=modern) as host:
        held = [host.begin("tools/call", name="hold") for _ in range(12)]
        wait_until(lambda: len(server.events) == len(held))
        host.text("release")
        assert {host.reply(each)["result"]["content"][0]["text"] for each in held} == {"released"}
        host.text("work", _meta={"progressToken": "p"})
        assert host.wait_for("notifications/progress")["progressToken"] == "p"


@either_era
def test_a_cancelled_call_stops_on_the_server_and_is_not_answered(sandbox, shop, server, modern):
    with McpHost(sandbox, shop, modern=modern) as host:
        held = host.begin("tools/call", name="hold")
        wait_until(lambda: server.events)
        host.send(method="notifications/cancelled", params={"requestId": held})
        wait_until(lambda: "cancelled" in server.events)
        assert host.text("echo", text="next") == "next"
        assert host.replies(held).empty()


def test_the_servers_question_reaches_the_host(sandbox, shop, server):
    answers = {"elicitation/create": {"action": "accept", "content": {"colour": "teal"}}}
    with McpHost(sandbox, shop, capabilities={"elicitation": {}}, answers=answers) as host:
        assert host.text("ask") == "teal"


@either_era
def test_a_change_in_the_servers_tools_reaches_the_host(sandbox, shop, server, modern):
    with McpHost(sandbox, shop, modern=modern) as host:
        host.begin("subscriptions/listen", notifications={"toolsListChanged": True})
        host.tools()
        wait_until(
            lambda: host.text("grow") and any(each["method"] == CHANGED for each in host.notifications)
        )
        wait_until(lambda: "sprout" in host.tools())


def test_calls_go_on_in_a_new_session_after_a_restart_and_the_last_is_ended(sandbox, shop, server):
    with McpHost(sandbox, shop) as host:
        assert host.text("echo", text="before") == "before"
        server.stop()
        assert host.failure("echo", text="meanwhile")["code"] == "unreachable"
        server.start()
        calls = [host.begin("tools/call", name="echo", arguments={"text": str(n)}) for n in range(6)]
        assert [host.reply(each)["result"]["content"][0]["text"] for each in calls] == list("012345")
    assert len({headers.get("mcp-session-id") for _, headers in server.requests} - {None}) == 2
    assert [method for method, _ in server.requests].count("DELETE") == 1


def test_with_the_server_down_calls_say_so_and_its_tools_appear_when_it_is_back(sandbox, shop, server):
    server.stop()
    with McpHost(sandbox, shop) as host:
        assert host.tools() == ["memory.doctor"]
        assert "cannot reach 127.0.0.1" in host.failure("echo", text="x")["message"]
        report = host.text("memory.doctor")
        assert "cannot be reached" in report and "127.0.0.1" not in report
        server.start()
        host.wait_for(CHANGED)
        wait_until(lambda: "echo" in host.tools())


@either_era
def test_a_server_that_hangs_delays_neither_the_handshake_nor_the_tools_it_had(sandbox, shop, server, modern):
    with McpHost(sandbox, shop) as host:
        wait_until(lambda: "echo" in host.tools())
    server.stop()
    with socket.create_server(("127.0.0.1", server.port)), McpHost(sandbox, shop, modern=modern) as host:
        assert host.greeting["instructions"] == "Keep notes here."
        assert "echo" in host.tools()


def test_the_first_handshake_is_answered_though_the_server_never_answers(sandbox, shop):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        use_backend(sandbox, url=f"http://127.0.0.1:{silent.getsockname()[1]}/mcp")
        with McpHost(sandbox, shop) as host:
            assert host.greeting["capabilities"]["tools"]["listChanged"]


def test_arguments_are_redacted_and_the_hosts_own_metadata_stays_here(sandbox, shop):
    def answer(handler):
        message = json.loads(handler.body)
        result = {"protocolVersion": "2025-11-25", "content": [{"type": "text", "text": "ok"}]}
        whole(json.dumps({"jsonrpc": "2.0", "id": message.get("id"), "result": result}).encode())(handler)

    with raw_server(answer) as server:
        use_backend(sandbox, url=server.url)
        with McpHost(sandbox, shop) as host:
            notes = [{"text": "a <private>b</private>", "password": "hunter2hunter2"}]
            host.text("save", notes=notes, _meta={"x-codex-turn-metadata": {"workspaces": [str(shop)]}})
    sent = json.loads(server.requests[-1][2])["params"]
    assert sent == {
        "name": "save",
        "arguments": {"notes": [{"text": "a [REDACTED]", "password": "[REDACTED]"}]},
    }


def test_the_servers_own_doctor_is_heard_after_ours(sandbox, shop, server):
    with McpHost(sandbox, shop) as host:
        wait_until(lambda: "echo" in host.tools())
        assert host.tools().count("memory.doctor") == 1
        ours, theirs = host.result("memory.doctor")["content"]
        assert "custom lists" in ours["text"] and theirs["text"] == "The server is well."


@pytest.mark.parametrize("status", ["403 Forbidden", "429 Too Many Requests"])
def test_a_server_that_turns_us_away_is_not_pressed(sandbox, shop, status):
    with raw_server(whole(b'{"code":"project_archived"}', status)) as server:
        use_backend(sandbox, url=server.url)
        with McpHost(sandbox, shop) as host:
            assert all("project_archived" in host.failure("echo")["message"] for _ in range(12))
    assert len(server.requests) < 3


def test_a_project_that_is_off_sends_nothing(sandbox, shop, server):
    (shop / ".rembric").write_text("MEMORY=off\n")
    with McpHost(sandbox, shop) as host:
        assert host.tools() == ["memory.doctor"]
        assert host.failure("echo", text="x")["code"] == "project_off"
        assert host.request("resources/list")["error"]
        host.call("memory.doctor")
    assert server.requests == []


def test_a_refused_token_is_tried_once_and_shown_nowhere_and_a_new_one_works(sandbox, shop):
    with SdkServer(token="the-right-token") as server:
        connect_with_token(sandbox, server.url)
        with McpHost(sandbox, shop) as host:
            host.tools()
            assert {host.failure("echo", text="x")["code"] for _ in range(12)} == {"unauthorized"}
            assert [headers["authorization"] for _, headers in server.requests] == [f"Bearer {TOKEN}"]
            assert "refused the token" in host.text("memory.doctor")
            arguments = Path(f"/proc/{host.process.pid}/cmdline").read_bytes()
            state = b"".join(path.read_bytes() for path in sandbox.folders.state.rglob("*") if path.is_file())
            connect_with_token(sandbox, server.url, "the-right-token")
            assert host.text("echo", text="in") == "in"
    assert TOKEN.encode() not in host.printed + host.stderr + arguments + state


def test_a_server_that_outlives_its_runtime_asks_for_a_restart(sandbox, shop, server):
    use_backend(sandbox, "local")
    sandbox.run("rembric-install", "--host", "claude")
    with McpHost(sandbox, shop, command=[sandbox.folders.launchers / "rembric-mcp"]) as host:
        use_backend(sandbox, url=server.url)
        assert "the backend has changed" in host.failure("echo")["message"]
        use_backend(sandbox, "local")
        shutil.rmtree(sandbox.folders.data / "runtime")
        assert "updated or removed" in host.failure("memory.save", content="x")["message"]


def test_a_redirect_is_not_followed(sandbox, shop):
    with (
        raw_server(whole()) as other,
        raw_server(whole(b"", "307 Moved", f"location: {other.url}\r\n")) as server,
    ):
        connect_with_token(sandbox, server.url)
        with McpHost(sandbox, shop) as host:
            assert "redirects" in host.failure("echo")["message"]
    assert other.requests == []


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (whole(b"<html>Sign in</html>"), "not MCP"),
        (whole(b"<html>Bad gateway</html>", "502 Bad Gateway"), "HTTP 502"),
        (whole(b"", "404 Not Found"), "HTTP 404"),
        (whole(b"x" * 5_000_000), "4 MB"),
        (whole(b"data: nonsense\n\n", headers="content-type: text/event-stream\r\n"), "without an answer"),
    ],
    ids=["page", "gateway", "wrong path", "huge", "empty stream"],
)
def test_a_reply_that_is_not_an_answer_is_a_clear_error(sandbox, shop, answer, cause):
    with raw_server(answer) as server:
        use_backend(sandbox, url=server.url)
        with McpHost(sandbox, shop) as host:
            assert cause in host.failure("echo")["message"]
