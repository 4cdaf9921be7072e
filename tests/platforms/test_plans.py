"""What an install would write on Windows and macOS, worked out on any system."""

import json
import os

import pytest

from rembric_installer.apply import apply_plan
from rembric_installer.host_plan import Action
from rembric_installer.launchers import launcher_text
from rembric_installer.machine import this_machine
from tests.support.installer import SEVEN, picture, plan_for

EVERYWHERE = {
    "claude": ".claude/settings.json",
    "codex": ".codex/config.toml",
    "cursor": ".cursor/mcp.json",
    "opencode": ".config/opencode/opencode.json",
    "openclaw": ".openclaw/openclaw.json",
}
CONFIGS = {
    "darwin": EVERYWHERE
    | {
        "vscode": "Library/Application Support/Code/User/mcp.json",
        "hermes": ".hermes/config.yaml",
        "claude-desktop": "Library/Application Support/Claude/claude_desktop_config.json",
        "devin": ".config/devin/mcp_config.json",
    },
    "win32": EVERYWHERE
    | {
        "vscode": "AppData/Roaming/Code/User/mcp.json",
        "hermes": "AppData/Local/hermes/config.yaml",
        "claude-desktop": "AppData/Roaming/Claude/claude_desktop_config.json",
        "devin": "AppData/Roaming/devin/mcp_config.json",
    },
}


def machine_at(home, platform):
    return this_machine({"HOME": str(home), "USERPROFILE": str(home)}, platform)


def written(host, machine):
    plan = plan_for(host, machine=machine)
    assert plan.succeeds
    return {change.path: change.after.decode() for change in plan.hosts[0].changes}


@pytest.mark.parametrize(("platform", "host"), [(each, host) for each in CONFIGS for host in CONFIGS[each]])
def test_each_hosts_config_is_where_that_system_keeps_it(sandbox, platform, host):
    files = written(host, machine_at(sandbox.home, platform))
    assert str(sandbox.home / CONFIGS[platform][host]) in files
    text = "".join(files.values())
    if platform == "win32":
        assert "rembric-mcp.cmd" in text and "/bin/sh" not in text and "exec " not in text
        assert text.count("rembric-hook.cmd") == text.count("rembric-hook")
    else:
        assert "Application Support" in text and ".cmd" not in text


def test_claude_code_on_windows_gets_a_shell_line_since_it_cannot_exec_a_batch_file(sandbox):
    files = written("claude", machine_at(sandbox.home, "win32"))
    (hooks,) = [json.loads(text)["hooks"] for path, text in files.items() if path.endswith("hooks.json")]
    (handler,) = hooks["Stop"][0]["hooks"]
    assert "args" not in handler and " claude Stop" in handler["command"]


@pytest.mark.parametrize("platform", CONFIGS)
def test_an_uninstall_is_exact_where_our_three_folders_are_one(sandbox, platform):
    machine = machine_at(sandbox.home, platform)
    assert len(set(vars(machine.folders).values())) == 1
    assert apply_plan(plan_for(SEVEN, machine=machine)).succeeds
    assert machine.launcher("hook").exists()
    assert apply_plan(plan_for(SEVEN, Action.UNINSTALL, machine)).succeeds
    assert picture(sandbox.home) == {}


def test_a_batch_launcher_is_ascii_whatever_the_home_is_called(sandbox):
    machine = machine_at(sandbox.home / "José 100%", "win32")
    text = launcher_text(machine, "hook", machine.folders.data / "runtime" / "1")
    assert text.isascii() and "chcp" not in text and text.count("\n") == text.count("\r\n")
    assert f'"%~dp0{os.path.join("..", "runtime", "1", "rembric_hooks", "start.py")}"' in text
