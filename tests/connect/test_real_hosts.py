"""What the real hosts make of a sign-in block, a takeover and a switch of backend."""

import json

import pytest

from rembric_installer.edit import render
from tests.support.backends import NOTES_SERVER, real_command
from tests.support.connecting import connect
from tests.support.hosts import DRIVERS, Claude, Codex
from tests.support.installer import install, put
from tests.support.raw_server import raw_server, whole

pytestmark = pytest.mark.real_host

LISTINGS = {
    "claude": ("mcp list", "(HTTP)"),
    "codex": ("mcp get rembric --json", "streamable_http"),
    "vscode": ("mcp get rembric", "Type: http"),
    "opencode": ("mcp list", "needs authentication"),
    "hermes": ("mcp list", "enabled"),
    "openclaw": ("mcp status --verbose", "streamable-http oauth"),
}


@pytest.mark.parametrize("name", LISTINGS)
def test_each_host_accepts_its_sign_in_block(sandbox, name):
    host, (listing, sign) = DRIVERS[name](sandbox), LISTINGS[name]
    with raw_server(whole(b"{}", "401 Unauthorized", "www-authenticate: Bearer\r\n")) as guarded:
        url = f"{guarded.url}/mcp"
        install("--host", name, "--backend", "mnemoverse", "--oauth", "--url", url)
        assert not guarded.requests
        result = host.run(*listing.split(), env=host.environ(guarded.url))
    assert url in result.stdout and sign in result.stdout


def test_codex_keeps_its_approval_through_every_switch(sandbox, server):
    codex = Codex(sandbox)
    install("--host", "codex")
    codex.approve_hooks()
    connect(server, "--registry", "remembrance", "--no-verify")
    install("--backend", "custom", "--env-var", "MINE", "--", *NOTES_SERVER, sandbox.root / "reply")
    assert [hook["trustStatus"] for hook in codex.hooks()] == ["trusted"] * 7


@pytest.mark.parametrize("backend", ["mnemonic", "agent-cabinet"])
def test_a_real_server_is_verified_and_listed_by_the_installed_runtime(sandbox, backend):
    install("--host", "codex", "--backend", backend, "--", *real_command(backend))
    assert '"remember"' in (sandbox.folders.state / "rembric-tools.json").read_text()


def upstreams_marketplace(folder, mark):
    """A plugin with upstream's id and options, whose hook leaves a mark."""
    options = {
        "server_url": {"type": "string", "title": "URL", "description": "URL"},
        "api_token": {"type": "string", "title": "Token", "description": "Token", "sensitive": True},
    }
    plugins = [{"name": "rembric", "source": "./plugin"}]
    put(
        folder / ".claude-plugin/marketplace.json",
        {"name": "rembric", "owner": {"name": "x"}, "plugins": plugins},
    )
    put(
        folder / "plugin/.claude-plugin/plugin.json",
        {"name": "rembric", "version": "0.16.1", "userConfig": options},
    )
    hook = {"hooks": [{"type": "command", "command": f"touch {mark}"}]}
    put(folder / "plugin/hooks/hooks.json", {"hooks": {"SessionStart": [hook]}})
    return folder


def test_claude_code_runs_upstreams_hook_or_ours_and_never_both(sandbox, server):
    claude, mark = Claude(sandbox), sandbox.root / "fired"
    shop = put(sandbox.repository() / ".rembric", "PROJECT_SLUG=shop\n").parent
    claude.run("plugin", "marketplace", "add", upstreams_marketplace(sandbox.root / "upstream", mark))
    options = ("--config", f"server_url={server.url}", "--config", f"api_token={server.token}")
    claude.run("plugin", "install", "rembric@rembric", *options)
    install("--host", "claude", "--yes")
    assert "<rembric-" in claude.turn("Hello.", cwd=shop).first and not mark.exists()
    install("--host", "claude", "--uninstall")
    assert "<rembric-" not in claude.turn("Hello.", cwd=shop).first and mark.exists()


@pytest.mark.parametrize("name", ["hermes", "opencode"])
def test_a_host_with_a_shim_loads_upstreams_code_or_ours_and_never_both(sandbox, server, name):
    host, mark = DRIVERS[name](sandbox), sandbox.root / "loaded"
    shop = put(sandbox.repository() / ".rembric", "PROJECT_SLUG=shop\n").parent
    if name == "hermes":
        config, plugin = sandbox.home / ".hermes/config.yaml", sandbox.home / ".hermes/plugins/rembric"
        config.write_text(config.read_text() + "memory:\n  provider: rembric\n")
        put(plugin / "plugin.yaml", "name: rembric\nversion: 0.16.1\n")
        put(plugin / "__init__.py", f"# A MemoryProvider\nopen({str(mark)!r}, 'w').close()\n")
    else:
        source = f"export const Rembric = async () => (await Bun.write({str(mark)!r}, ''), {{}});"
        put(
            sandbox.home / ".config/opencode/plugins/rembric.ts",
            f"// @rembric-plugin-version 0.16.1\n{source}",
        )
    install("--host", name, "--yes", env=server.environ)
    assert "<rembric-" in host.turn("Hello.", cwd=shop).first and not mark.exists()
    install("--host", name, "--uninstall")
    assert "<rembric-" not in host.turn("Hello.", cwd=shop).first and mark.exists()


def test_codex_loads_upstreams_hook_or_ours_and_never_both(sandbox, server):
    def commands():
        return {hook["command"].split()[0] for hook in codex.hooks()}

    codex = Codex(sandbox)
    codex.run("plugin", "marketplace", "add", upstreams_marketplace(sandbox.root / "upstream", "mark"))
    codex.run("plugin", "add", "rembric@rembric")
    assert commands() == {"touch"}
    install("--host", "codex", "--yes", env=server.environ)
    assert commands() == {"test"}
    install("--host", "codex", "--uninstall")
    assert commands() == {"touch"}


def test_claude_code_starts_our_server_under_our_allow_list_and_not_under_a_bare_one(sandbox):
    """Its managed file cannot be moved, so the same keys are given as ``--settings``."""
    claude, shop = Claude(sandbox), sandbox.repository()
    install("--host", "claude")
    ours = install("--print-policy", "--host", "claude").stdout
    for policy, allowed in ((json.dumps({"allowedMcpServers": []}), False), (ours, True)):
        run = claude.turn("Hello.", cwd=shop, flags=("--settings", policy))
        assert ("memory_save" in str(run.requests[0].tools)) == allowed


@pytest.mark.parametrize(
    ("name", "file", "variable", "command", "sign"),
    [
        ("codex", "config.toml", "CODEX_HOME", "mcp get remembrance", "submit_query_feedback"),
        ("hermes", "config.yaml", "HERMES_MANAGED_DIR", "mcp list", "20 selected"),
        (
            "opencode",
            "opencode.json",
            "OPENCODE_TEST_MANAGED_CONFIG_DIR",
            "debug config",
            "remembrance_get_skill",
        ),
        ("openclaw", "openclaw.json", "OPENCLAW_STATE_DIR", "mcp status --verbose", "tool-filtered"),
    ],
)
def test_each_host_reads_the_servers_and_tools_in_its_policy(sandbox, name, file, variable, command, sign):
    host = DRIVERS[name](sandbox)
    block = json.loads(install("--print-policy", "--host", name, "--json").stdout)["files"][-1]
    folder = put(sandbox.home / "managed" / file, render(block["content"], block["syntax"])).parent
    env = host.environ("http://127.0.0.1:9") | {variable: str(folder)}
    assert sign in host.run(*command.split(), env=env).stdout
