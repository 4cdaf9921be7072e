import io
import json
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters

from rembric_hooks.limits import PAYLOAD_BYTES
from rembric_hooks.mcp.protocol import decode, encode, read_frames, request
from tests.fuzz.mcp_frames import check
from tests.support.mcp_host import META, MODERN, McpHost
from tests.support.sandbox import SCRIPTS

TOOLS = {"save", "search", "context", "session_summary", "get_batch", "archive", "doctor"}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)
PIECES = [
    b"\n",
    b"\r",
    b"\r\n",
    b"data:",
    b"data: ",
    b"id:1",
    b"retry:",
    b":",
    b"{",
    b"}",
    b"\xff",
    b" ",
    b"9",
]
PIECES += [b'{"jsonrpc":"2.0","id":1,', b'"method":"ping"}', b'"result":{}}', b'"error":[]}']


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", MODERN), (MODERN, MODERN)])
async def test_the_official_client_lists_and_calls_the_tools(sandbox, mode, version):
    server = StdioServerParameters(command=str(SCRIPTS / "rembric-mcp"), cwd=sandbox.repository())
    async with Client(server, mode=mode) as client:
        assert client.protocol_version == version
        assert {tool.name for tool in (await client.list_tools()).tools} == {
            f"memory.{name}" for name in TOOLS
        }
        saved = await client.call_tool("memory.save", {"content": "Prices are kept in cents."})
        found = await client.call_tool("memory.search", {"query": "cents"})
        assert found.structured_content["memories"][0]["id"] == saved.structured_content["id"]
        assert (await client.call_tool("memory.save", {})).is_error


async def test_the_official_modern_client_hears_that_the_tools_changed(sandbox):
    server = StdioServerParameters(command=str(SCRIPTS / "rembric-mcp"), cwd=sandbox.repository())
    async with Client(server, mode=MODERN) as client, client.listen(tools_list_changed=True) as changes:
        await client.list_tools()
        sandbox.write_settings('[backend]\nname = "none"')
        await anext(changes)
        assert len((await client.list_tools()).tools) == 1


def test_versions_are_negotiated_in_both_eras(sandbox):
    with McpHost(sandbox, sandbox.home, modern=True) as host:
        refusal = host.request("tools/list", _meta={META + "protocolVersion": "2099-01-01"})["error"]
        assert (refusal["code"], refusal["data"]["supported"]) == (-32022, [MODERN])
        host.modern = False
        for asked, agreed in [("2024-11-05", "2024-11-05"), ("2025-06-18", "2025-06-18"), ([], "2025-11-25")]:
            assert host.request("initialize", protocolVersion=asked)["result"]["protocolVersion"] == agreed
        assert "resultType" not in host.request("tools/list")["result"]


def test_text_is_utf8_whatever_the_locale(sandbox):
    legacy_locale = {
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONIOENCODING": "cp1252",
    }
    content = "Đà Nẵng 数据库 🙂\u2028done"
    with McpHost(sandbox, sandbox.repository(), env=legacy_locale) as host:
        call = request("raw", "tools/call", {"name": "memory.save", "arguments": {"content": content}})
        host.write(json.dumps(call, ensure_ascii=False).encode() + b"\r\n")
        assert not host.reply("raw")["result"]["isError"]
        assert host.call("memory.search", query="Đà Nẵng")["memories"][0]["content"] == content


def test_each_bad_frame_gets_an_error_and_the_server_goes_on(sandbox):
    frames = [
        (b"hello", None, -32700),
        (b"[" * 100_000, None, -32700),
        (b'{"jsonrpc":"2.0","id":1e999,"method":"ping"}', None, -32700),
        (b'[{"jsonrpc":"2.0","id":1,"method":"ping"}]', None, -32600),
        (b'{"jsonrpc":"2.0","id":{},"method":"ping"}', None, -32600),
        (b"x" * (PAYLOAD_BYTES + 1000), None, -32600),
        (b'{"jsonrpc":"2.0","id":"a","method":"ping","params":[1]}', "a", -32602),
        (b'{"jsonrpc":"2.0","id":"b","method":"resources/list"}', "b", -32601),
        (b'{"jsonrpc":"2.0","id":"c","method":"tools/call","params":{"name":7}}', "c", -32602),
        (b'{"jsonrpc":"2.0","id":"d","method":"tools/call","params":{"name":"nope"}}', "d", -32602),
    ]
    with McpHost(sandbox, sandbox.home) as host:
        for frame, request_id, code in frames:
            host.write(b"\n" + frame + b"\n")
            assert host.reply(request_id)["error"]["code"] == code, frame[:60]
        host.send(method="notifications/cancelled", params={"requestId": []})
        assert host.request("ping")["result"] == {}
        assert host.replies(None).empty()
    assert (host.process.returncode, host.stderr) == (0, b"")


def test_a_request_piped_in_is_answered_before_the_exit(sandbox):
    printed = sandbox.run("rembric-mcp", stdin=encode(request(1, "tools/list", {})).decode()).stdout
    assert len(json.loads(printed)["result"]["tools"]) == len(TOOLS)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_quietly(sandbox, number):
    with McpHost(sandbox, sandbox.home) as host:
        host.process.send_signal(number)
        assert host.process.wait(60) == 0
    assert host.stderr == b""


def test_listing_the_tools_loads_nothing_heavy_and_writes_nothing(sandbox):
    with McpHost(sandbox, sandbox.repository(), env={"PYTHONPROFILEIMPORTTIME": "1"}) as host:
        host.tools()
    loaded = {line.rpartition("|")[2].strip() for line in host.stderr.decode().splitlines()}
    assert "rembric_hooks.mcp.server" in loaded
    assert not loaded & {"sqlite3", "httpx", "subprocess", "mcp", "rembric_installer", "rembric_hooks.redact"}
    assert not (sandbox.home / ".local").exists()


@given(st.lists(st.dictionaries(st.text(), VALUES, max_size=3), max_size=3))
def test_any_messages_survive_framing(all_params):
    messages = [request(number, "m", params) for number, params in enumerate(all_params)]
    stream = io.BytesIO(b"".join(map(encode, messages)))
    assert [decode(frame) for frame in read_frames(stream, PAYLOAD_BYTES)] == messages


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=40).map(b"".join))
def test_any_bytes_are_framed_as_by_a_plain_split_however_they_arrive(data):
    check(data)
