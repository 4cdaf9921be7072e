"""Each host installs the plugin from a copy of the repository, with its own commands."""

import json

import pytest

from rembric_hooks.lifecycle import stop_workers
from tests.support.hosts import DRIVERS, Claude, Codex
from tests.support.hosts_memory import BRIEF, exchanges, install, memories
from tests.support.marketplace import export
from tests.support.sandbox import Sandbox
from tests.support.sessions import logged, say, stored

pytestmark = pytest.mark.real_host

QUEUE = "We decided that checkout retries go through the Zanzibar queue, never inline."
TURN = ("Add backoff to the checkout retries", "The backoff for checkout retries is capped at 47 seconds.")
SAVED = "The staging database listens on port 6543 behind Pelican."
RECALL = {"claude": "/rembric:recall", "codex": "$rembric:recall"}


@pytest.fixture
def sandbox(sandbox):
    awkward = Sandbox(sandbox.root / "Zoë O'Neil")
    yield awkward
    stop_workers(awkward.folders)


def add_plugin(host, repository):
    host.run("plugin", "marketplace", "add", repository)
    host.run("plugin", "add" if isinstance(host, Codex) else "install", "rembric@rembric-install")


def turn_with_save(host, shop):
    flags = ["--allowedTools=mcp__plugin_rembric_rembric"] if isinstance(host, Claude) else []
    run = host.turn(TURN[0], host.call("memory.save", content=SAVED), TURN[1], cwd=shop, flags=flags)
    assert run.first.count(BRIEF) == 1
    (save,) = [tool for tool in run.requests[0].tools if tool.replace("-", "_").endswith("memory_save")]
    assert f"save it with {save}." in run.first
    return run


@pytest.mark.parametrize("target", [".", ".claude-plugin/plugin.json"])
def test_claude_code_finds_the_catalogue_and_plugin_valid(sandbox, target):
    said = Claude(sandbox).run("plugin", "validate", "--strict", export(sandbox) / target).stdout
    assert "Validation passed" in said and "rembric:recall" in said


@pytest.mark.parametrize("name", ["claude", "codex", "vscode"])
def test_a_host_recalls_and_saves_with_no_installer_run_and_once_beside_one(sandbox, name):
    host, shop = DRIVERS[name](sandbox), sandbox.repository("shop")
    add_plugin(host, export(sandbox))
    if name == "codex":
        host.approve_hooks()
    say(sandbox, shop, QUEUE, host="cursor")

    assert "Zanzibar" in turn_with_save(host, shop).first
    assert exchanges(sandbox, name) == [TURN]
    assert "Pelican" in say(sandbox, shop, "Which port does the staging database use?", host="claude")
    if name in RECALL:
        assert "Search the shared memory with" in host.turn(f"{RECALL[name]} marmots", cwd=shop).first
    else:  # Copilot CLI expands a command only on its own screen
        assert "rembric-recall" in host.run("skill", "list", env={"COPILOT_OFFLINE": "true"}).stdout
    assert not sandbox.folders.receipt.exists()
    report = json.loads(sandbox.run("rembric-install", "--doctor", "--json", "--host", name).stdout)
    assert {"install", "events"} <= {check["id"] for check in report["checks"] if check["status"] == "pass"}

    if name == "codex":  # the byte code that the hooks left in the plugin costs no approval
        assert any((sandbox.home / ".codex/plugins").rglob("client.*.pyc"))
        assert {hook["trustStatus"] for hook in host.hooks()} == {"trusted"}
    if name != "claude":  # there the installer replaces the plugin
        install(sandbox, host)
        before = len(memories(sandbox, "turn", name))
        turn_with_save(host, shop)
        assert len(memories(sandbox, "turn", name)) == before + 1
    assert not logged(sandbox)


def test_codex_saves_into_the_right_project_before_its_hooks_are_approved(sandbox):
    codex, shop = Codex(sandbox), sandbox.repository("shop")
    add_plugin(codex, export(sandbox))
    assert BRIEF not in codex.turn(TURN[0], codex.call("memory.save", content=SAVED), TURN[1], cwd=shop).first
    assert [memory.content for memory in stored(sandbox)] == [SAVED]
    assert "Pelican" in say(sandbox, shop, "Which port does the staging database use?")


def test_the_installer_takes_over_claude_codes_plugin_when_told_to_and_gives_it_back(sandbox):
    claude, shop, repository = Claude(sandbox), sandbox.repository("shop"), export(sandbox)
    add_plugin(claude, repository)
    settings = sandbox.home / ".claude/settings.json"
    before = settings.read_bytes()

    def source():
        turn_with_save(claude, shop)
        known = json.loads((sandbox.home / ".claude/plugins/known_marketplaces.json").read_bytes())
        return known["rembric-install"]["installLocation"]

    refused = sandbox.run("rembric-install", "--host", "claude", check=False)
    assert refused.returncode == 1 and "--yes" in refused.stdout + refused.stderr
    assert settings.read_bytes() == before

    sandbox.run("rembric-install", "--host", "claude", "--yes")
    assert source() == str(sandbox.folders.data / "marketplace")
    sandbox.run("rembric-install", "--host", "claude", "--uninstall")
    assert settings.read_bytes() == before
    assert source() == str(repository)


def test_claude_code_keeps_its_memory_when_the_plugin_is_added_over_an_install(sandbox):
    claude = Claude(sandbox)
    install(sandbox, claude)
    add_plugin(claude, export(sandbox))
    turn_with_save(claude, sandbox.repository("shop"))
    assert exchanges(sandbox, "claude") == [TURN]
