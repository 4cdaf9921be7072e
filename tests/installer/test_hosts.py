"""Where each host's files go, and what is written there."""

import json
import shutil
import tomllib

import json5
import pytest
import yaml

from rembric_hooks.dialects import dialect_for
from rembric_hooks.settings import Settings
from rembric_installer.apply import apply_plan
from rembric_installer.host_plan import Action, Request
from rembric_installer.hosts.manifest import Host
from rembric_installer.machine import this_machine
from rembric_installer.plan import make_plan
from tests.support.installer import (
    SEVEN,
    hosts_picture,
    install,
    lay_out_case,
    load,
    picture,
    plan_for,
    put,
    status_of,
)
from tests.support.sandbox import REPOSITORY


def written(plan):
    return {change.path: change.after.decode() for host in plan.hosts for change in host.changes}


@pytest.mark.parametrize(
    ("host", "variable", "value", "file"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "{home}/alt", "alt/settings.json"),
        ("codex", "CODEX_HOME", "{home}/alt [1]", "alt [1]/config.toml"),
        ("codex", "CODEX_HOME", "", ".codex/config.toml"),
        ("hermes", "HERMES_HOME", "~/alt", "alt/config.yaml"),
        ("opencode", "XDG_CONFIG_HOME", "{home}/alt", "alt/opencode/opencode.json"),
        ("openclaw", "OPENCLAW_STATE_DIR", "{home}/alt", "alt/extensions/rembric/index.js"),
        ("openclaw", "OPENCLAW_CONFIG_PATH", "{home}/alt/claw.json5", "alt/claw.json5"),
        ("openclaw", "OPENCLAW_HOME", "{home}/alt", "alt/.openclaw/openclaw.json"),
        ("openclaw", "OPENCLAW_PROFILE", "work", ".openclaw-work/openclaw.json"),
        ("openclaw", "OPENCLAW_PROFILE", "default", ".openclaw/openclaw.json"),
        ("vscode", "COPILOT_HOME", "{home}/alt", "alt/hooks/rembric.json"),
        ("vscode", "VSCODE_PORTABLE", "{home}/alt", "alt/user-data/User/mcp.json"),
    ],
)
def test_home_variables_are_honoured_and_remembered(sandbox, host, variable, value, file):
    install("--host", host, env={variable: value.format(home=sandbox.home)})
    assert "rembric" in (sandbox.home / file).read_text()
    installed = hosts_picture(sandbox)
    install("--update")
    assert hosts_picture(sandbox) == installed
    install("--host", host, "--uninstall")
    assert picture(sandbox.home) == {}


def test_a_second_home_of_one_host_is_added_beside_the_first(sandbox):
    work = {"CLAUDE_CONFIG_DIR": "work"}
    install("--host", "claude")
    assert status_of("claude", env=work)["action"] == "install"
    install("--host", "claude", env=work)
    assert load(sandbox.home / "work/settings.json") == load(sandbox.home / ".claude/settings.json")
    install("--host", "claude", "--uninstall")
    assert picture(sandbox.home) == {}


@pytest.mark.parametrize("ours", [True, False])
def test_claude_codes_note_of_our_marketplace_goes_but_not_one_added_from_elsewhere(sandbox, ours):
    install("--host", "claude")
    location = str(sandbox.folders.data / "marketplace") if ours else "/srv/clone"
    known = {"team": {"installLocation": "/srv/team"}, "rembric-install": {"installLocation": location}}
    path = put(sandbox.home / ".claude/plugins/known_marketplaces.json", known)
    install("--host", "claude", "--uninstall")
    assert list(load(path)) == (["team"] if ours else list(known))


def test_hermes_gets_it_in_the_active_profile(sandbox):
    put(sandbox.home / ".hermes/active_profile", "work\n")
    config = put(sandbox.home / ".hermes/profiles/work/config.yaml", "model: x\n")
    install("--host", "hermes")
    assert yaml.safe_load(config.read_text())["plugins"] == {"enabled": ["rembric"]}
    assert not (sandbox.home / ".hermes/config.yaml").exists()


def test_byte_code_that_hermes_left_beside_the_shim_goes_too(sandbox):
    install("--host", "hermes")
    put(sandbox.home / ".hermes/plugins/rembric/__pycache__/__init__.pyc", "")
    install("--host", "hermes", "--uninstall")
    assert picture(sandbox.home) == {}


def test_every_vs_code_variant_and_profile_gets_the_server(sandbox):
    users = [
        ".config/Code - Insiders/User",
        ".config/Code - Insiders/User/profiles/-1f",
        ".vscode-server/data/User",
    ]
    linked = sandbox.home / ".config/VSCodium/User/mcp.json"
    for folder in (*users, linked.parent):
        (sandbox.home / folder).mkdir(parents=True)
    linked.symlink_to(put(sandbox.home / users[0] / "mcp.json", "{}"))
    before = picture(sandbox.home)
    install("--host", "all")
    assert all("rembric" in load(sandbox.home / user / "mcp.json")["servers"] for user in users)
    assert not (sandbox.home / ".config/Code").exists()
    install("--host", "all", "--uninstall")
    assert picture(sandbox.home) == before


@pytest.mark.parametrize("case", ["opencode--jsonc-comments", "opencode--json-and-jsonc"])
def test_opencode_gets_the_server_in_the_file_that_wins(sandbox, case):
    lay_out_case(case, sandbox.home)
    install("--host", "opencode")
    configs = (sandbox.home / ".config/opencode").glob("*.json*")
    assert [path.name for path in configs if "rembric" in path.read_text()] == ["opencode.jsonc"]


@pytest.mark.parametrize("plugins", [{}, {"slots": {"memory": "memory-core"}}])
def test_openclaws_memory_slot_never_names_us_since_an_absent_plugin_there_stops_the_gateway(
    sandbox, plugins
):
    config = put(sandbox.home / ".openclaw/openclaw.json", {"plugins": plugins})
    install("--host", "openclaw")
    installed = json5.loads(config.read_text())["plugins"]
    assert "rembric" in installed["entries"] and installed.get("slots") == plugins.get("slots")


def test_openclaw_entries_follow_includes_and_join_an_allow_list_but_never_start_one(sandbox):
    lay_out_case("openclaw--include", sandbox.home)
    folder = sandbox.home / ".openclaw"
    install("--host", "openclaw")
    config = json5.loads((folder / "openclaw.json").read_text())
    assert config["mcp"] == {"$include": "./mcp.json5"} and "allow" not in config["plugins"]
    assert json5.loads((folder / "mcp.json5").read_text())["servers"].keys() == {"calendar", "rembric"}

    install("--host", "openclaw", "--uninstall")
    put(folder / "openclaw.json", {"plugins": {"$include": ["a.json", "b.json"]}})
    put(folder / "a.json", {"allow": ["memory-core"]})
    put(folder / "b.json", {})
    install("--host", "openclaw")
    assert load(folder / "a.json") == {"allow": ["memory-core", "rembric"]}


@pytest.mark.parametrize(
    ("platform", "files"),
    [
        ("darwin", ["Library/Application Support/Code/User/mcp.json", ".hermes/config.yaml"]),
        (
            "win32",
            ["Roaming/Code/User/mcp.json", "Local/hermes/config.yaml", "Roaming/devin/mcp_config.json"],
        ),
    ],
)
def test_other_platforms_get_their_own_paths(sandbox, platform, files):
    home = sandbox.home
    environ = {"HOME": str(home), "USERPROFILE": str(home)}
    if platform == "win32":
        environ |= {"APPDATA": f"{home}/Roaming", "LOCALAPPDATA": f"{home}/Local"}
    plan = plan_for(f"{SEVEN},devin,claude-desktop", machine=this_machine(environ, platform))
    assert plan.succeeds and written(plan).keys() >= {str(home / file) for file in files}
    (hook,) = json.loads(written(plan)[f"{home}/.copilot/hooks/rembric.json"])["hooks"]["Stop"]
    assert ("rembric-hook.cmd" in hook["powershell"]) if platform == "win32" else ("Support" in hook["bash"])


def test_detection_reads_versions_and_starts_nothing(sandbox):
    script = f"#!/bin/sh\ntouch {sandbox.root}/started\n"
    package, programs = sandbox.root / "npm/@openai/codex", sandbox.root / "env/bin"
    put(package / "package.json", {"name": "@openai/codex", "version": "0.180.1"})
    put(sandbox.root / "env/lib/python3.12/site-packages/hermes_agent-0.19.2.dist-info/METADATA", "")
    for path in (package / "bin/codex.js", programs / "hermes", sandbox.root / "versions/2.1.400"):
        put(path, script).chmod(0o755)
    (programs / "codex").symlink_to(package / "bin/codex.js")
    (programs / "claude").symlink_to(sandbox.root / "versions/2.1.400")

    agents = json.loads(install("--status", "--json", env={"PATH": str(programs)}).stdout)["agents"]
    found = {agent["agent"]: agent["host_version"] for agent in agents if agent["present"]}
    assert found == {"claude": "2.1.400", "codex": "0.180.1", "hermes": "0.19.2"}
    assert not (sandbox.root / "started").exists()


def test_folders_that_we_made_are_no_sign_of_a_host(sandbox):
    assert install("--host", SEVEN).stdout.count("was not found here") == 7
    assert not any(agent["present"] for agent in json.loads(install("--status", "--json").stdout)["agents"])


@pytest.mark.parametrize("host", SEVEN.split(","))
def test_the_four_commands_name_the_tools_as_that_host_does(host):
    texts = [text for path, text in written(plan_for(host)).items() if path.endswith(".md")]
    assert len(texts) == 4 and not any("<" in text for text in texts)
    assert all(yaml.safe_load(text.split("---")[1])["description"] for text in texts)
    for tool in ("memory.save", "memory.search", "memory.context", "memory.session_summary"):
        assert any(dialect_for(host).tool_name("rembric", tool) in text for text in texts)


def test_a_change_of_backend_changes_the_commands_and_no_hook(sandbox):
    install("--host", "codex,hermes")
    hooks = (sandbox.home / ".codex/hooks.json").read_bytes()
    sandbox.write_settings('[backend]\nname = "mnemonic"\nenv_vars = ["VAULT_TOKEN"]\n')
    assert "/hooks" not in install("--update").stdout
    assert (sandbox.home / ".codex/hooks.json").read_bytes() == hooks
    assert "mcp__rembric__remember" in (sandbox.home / ".codex/skills/rembric-summary/SKILL.md").read_text()
    codex = tomllib.loads((sandbox.home / ".codex/config.toml").read_text())
    assert "VAULT_TOKEN" in codex["mcp_servers"]["rembric"]["env_vars"]
    hermes = yaml.safe_load((sandbox.home / ".hermes/config.yaml").read_text())
    assert hermes["mcp_servers"]["rembric"]["env"] == {"VAULT_TOKEN": "${VAULT_TOKEN}"}

    sandbox.write_settings('[backend]\nname = "none"\n')
    install("--update")
    assert not (sandbox.home / ".codex/skills").exists()


def test_the_registry_is_a_second_server_and_a_sign_in_is_the_hosts_own_block(sandbox):
    sandbox.write_settings('[backend]\nname = "mnemoverse"\noauth = true\n[registry]\nname = "remembrance"\n')
    plan = plan_for("vscode,claude-desktop")
    servers = json.loads(written(plan)[f"{sandbox.home}/.config/Code/User/mcp.json"])["servers"]
    assert servers["rembric"] == {"type": "http", "url": "https://mcp.mnemoverse.com/mcp"}
    assert servers["remembrance"]["args"] == ["--host", "vscode", "--server", "remembrance"]
    assert any("remembrance/SKILL.md" in path for path in written(plan))
    assert "sign-in" in plan.hosts[1].error


def test_project_scope_writes_a_portable_block_and_takes_it_out_again(sandbox, monkeypatch):
    root = sandbox.repository()
    (root / "src").mkdir()
    monkeypatch.chdir(root / "src")
    before = picture(sandbox.home)
    install("--host", "claude,codex,cursor,vscode", "--scope", "project")
    for file in (".mcp.json", ".codex/config.toml", ".cursor/mcp.json", ".vscode/mcp.json"):
        text = (root / file).read_text()
        assert '"rembric-mcp"' in text and "/" not in text
    assert not status_of("claude")["installed"]
    assert "no MCP file" in install("--host", "hermes", "--scope", "project", code=1).stderr
    install("--host", "all", "--scope", "project", "--uninstall")
    assert picture(sandbox.home) == before


def test_a_home_of_the_host_that_was_deleted_is_not_made_again(sandbox):
    install("--host", "codex", env={"CODEX_HOME": str(sandbox.home / "old")})
    install("--host", "codex")
    shutil.rmtree(sandbox.home / "old")
    install("--update")
    assert not any(path.startswith("old") for path in hosts_picture(sandbox))


def test_the_worked_manifest_in_the_docs_is_a_whole_host(sandbox):
    page = (REPOSITORY / "docs/adding-a-host.md").read_text(encoding="utf-8")
    host = Host("gemini", tomllib.loads(page.split("```toml")[1].split("```")[0]))
    machine = this_machine()
    assert apply_plan(make_plan(machine, Settings(), Request(Action.INSTALL, [host]))).succeeds
    assert load(sandbox.home / ".gemini/settings.json")["mcpServers"]["rembric"]["args"] == [
        "--host",
        "gemini",
    ]
    assert apply_plan(make_plan(machine, Settings(), Request(Action.UNINSTALL, [host]))).succeeds
    assert picture(sandbox.home) == {}
