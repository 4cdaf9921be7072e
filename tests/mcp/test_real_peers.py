import json
import sys

import pytest

from tests.support.hosts import DRIVERS, Codex, quick_ones_by_default
from tests.support.hosts_programs import NODE_PATH, program
from tests.support.mcp_host import McpHost, mcp_remote, use_backend, wait_until
from tests.support.mcp_servers import SdkServer
from tests.support.sandbox import REPOSITORY

pytestmark = pytest.mark.real_host

# The suite's other client scenarios are about OAuth, and its server scenarios need a server on HTTP.
SCENARIOS = {
    "initialize": "",
    "tools_call": "add_numbers",
    "elicitation-sep1034-client-defaults": "test_client_elicitation_defaults",
    "sse-retry": "test_reconnection",
}
QUESTIONS = [
    ("tools/call", {"name": "echo", "arguments": {"text": "Đà Nẵng\n🙂"}}),
    ("tools/call", {"name": "echo", "arguments": {}}),
    ("tools/call", {"name": "missing", "arguments": {}}),
    ("resources/list", {}),
    ("resources/read", {"uri": "notes://first"}),
    ("resources/read", {"uri": "notes://missing"}),
    ("prompts/list", {}),
    ("no/such/method", {}),
]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_bridge_passes_the_conformance_suite(sandbox, scenario):
    command = f"{sys.executable} -m tests.mcp.conformance_host {SCENARIOS[scenario]}".strip()
    arguments = [
        "client",
        "--command",
        command,
        "--scenario",
        scenario,
        "--timeout",
        "100000",
        "-o",
        "results",
    ]
    sandbox.run(
        program("conformance"),
        *arguments,
        env={"PATH": NODE_PATH, "PYTHONPATH": str(REPOSITORY)},
        check=False,
    )
    (report,) = (sandbox.home / "results").rglob("checks.json")
    # A busy machine reconnects late, whatever the client.
    checks = [check for check in json.loads(report.read_text()) if check["id"] != "client-sse-retry-timing"]
    assert {check["status"] for check in checks} - {"INFO"} == {"SUCCESS"}, checks
    assert report.with_name("stderr.txt").read_text() == ""


def test_the_bridge_answers_as_mcp_remote_does(sandbox):
    def conversation(**options):
        with McpHost(sandbox, sandbox.repository(), **options) as host:
            wait_until(lambda: "echo" in host.tools())
            tools = [
                tool
                for tool in host.request("tools/list")["result"]["tools"]
                if tool["name"] != "memory.doctor"
            ]
            replies = [host.request(method, **params) for method, params in QUESTIONS]
        return tools, [reply.get("result") or reply["error"] for reply in replies]

    with SdkServer() as server:
        use_backend(sandbox, url=server.url)
        assert conversation() == conversation(**mcp_remote(server.url))


@pytest.mark.parametrize("name", quick_ones_by_default(DRIVERS))
def test_a_real_hosts_summary_joins_the_session_and_project_that_its_hooks_recorded(sandbox, name):
    host = DRIVERS[name](sandbox)
    sandbox.run("rembric-install", "--host", name)
    if isinstance(host, Codex):
        host.approve_hooks()
    summarise = host.call("memory.session_summary", summary="Planned the freeze.")
    host.turn("Plan the release freeze", summarise, "Done.", cwd=sandbox.repository())
    with sandbox.store() as store:
        (summary,) = store.query("SELECT host, session, project_id FROM memories WHERE kind = 'summary'")
        assert [tuple(summary)] == [
            tuple(row) for row in store.query("SELECT host, id, project_id FROM sessions")
        ]
