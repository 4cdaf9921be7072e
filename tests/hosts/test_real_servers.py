"""Hosts that take a minute to start. These need ``.ci/install-hosts --slow`` and Chromium."""

import json
import shutil

import pytest

from tests.support.hosts import OpenClaw
from tests.support.hosts_memory import BRIEF, exchanges, install, memories, query
from tests.support.hosts_programs import NODE_PATH, ROOT, program
from tests.support.hosts_servers import free_port, serving
from tests.support.model import ScriptedModel, Step
from tests.support.sandbox import REPOSITORY
from tests.support.sessions import logged

pytestmark = [pytest.mark.real_host, pytest.mark.slow]

# As VS Code's own list words them. Its Local runtime has no SessionEnd.
EVENTS = {
    "Session Start": "SessionStart",
    "User Prompt Submit": "UserPromptSubmit",
    "Post-Tool Use": "PostToolUse",
    "Pre-Compact": "PreCompact",
    "Stop": "Stop",
}


def test_vs_codes_workbench_starts_our_server_and_lists_our_hooks_and_commands(sandbox):
    code_server, chromium = program("code-server"), shutil.which("chromium") or pytest.skip("no chromium")
    (sandbox.home / ".local/share/code-server/User").mkdir(parents=True)
    install(sandbox, "vscode")
    address = f"127.0.0.1:{free_port()}"
    options = ["--auth=none", "--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"]
    env = {"PATH": f"{ROOT}/code-server/bin:{NODE_PATH}"}
    with serving(sandbox, code_server, *options, f"--bind-addr={address}", ready="listening on", env=env):
        script = REPOSITORY / "tests/support/hosts_workbench.mjs"
        arguments = ROOT / "npm/node_modules", chromium, f"http://{address}/?folder={sandbox.repository()}"
        listed = json.loads(sandbox.run(program("node"), script, *arguments, *EVENTS, timeout=600).stdout)

    assert any(row.startswith("rembric, Running") for row in listed["servers"])
    for label, event in EVENTS.items():
        assert sum(f"vscode {event}" in row for row in listed["hooks"][label]) == 1
    for name in ("remember", "recall", "context", "summary"):
        assert any(f"/rembric-{name}" in row for row in listed["commands"])


def test_openclaws_gateway_records_saves_runs_a_command_and_ends_its_session(sandbox):
    host, shop = OpenClaw(sandbox), sandbox.repository()
    config = sandbox.home / ".openclaw/openclaw.json"
    gateway = {
        "mode": "local",
        "port": free_port(),
        "bind": "loopback",
        "auth": {"mode": "token", "token": "x"},
    }
    config.write_text(json.dumps(json.loads(config.read_bytes()) | {"gateway": gateway}))
    install(sandbox, host)
    steps = host.call("memory.save", content="The mascot is an okapi."), Step("Saved."), Step("Found.")
    with ScriptedModel(*steps) as model:
        env = host.environ(model.url) | {"AGENT_FOLDER": str(shop)}
        with serving(sandbox, host.program, "gateway", "run", ready="[gateway] ready", env=env):
            for number, message in enumerate(("Pick a mascot", "/rembric_recall mascot")):
                params = {"sessionKey": "agent:main:chat", "message": message, "idempotencyKey": str(number)}
                host.run("gateway", "call", "chat.send", "--params", json.dumps(params), env=env)
                waiting = json.dumps({"runId": str(number), "timeoutMs": 200_000})
                host.run("gateway", "call", "agent.wait", "--timeout=200000", "--params", waiting, env=env)

    asked = [request.text for request in model.requests if request.step]
    assert [text.count(BRIEF) for text in asked] == [1, 1, 1]
    assert "rembric-recall/SKILL.md" in asked[-1]
    assert exchanges(sandbox, "openclaw") == [
        ("Pick a mascot", "Saved."),
        ("/rembric_recall mascot", "Found."),
    ]
    (session,) = query(sandbox, "SELECT * FROM sessions")
    assert session["ended_at"] and session["folder"] == str(shop)
    assert [each.project_id for each in memories(sandbox, "memory", "openclaw")] == [session["project_id"]]
    assert not logged(sandbox)
