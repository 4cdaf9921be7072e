import json
import os
import subprocess
import sys
import tomllib

import pytest
import yaml

from rembric_hooks import __version__
from rembric_hooks.settings import load_settings
from rembric_installer.settings_file import update_settings
from tests.support.installer import SEVEN, install, picture, put, status_of
from tests.support.sandbox import SCRIPTS

SECRET = "hunter2-Zq81"


def test_no_arguments_and_no_terminal_gives_the_status_and_how_to_script(sandbox):
    output = sandbox.run("rembric-install").stdout
    assert "codex" in output and "--host all" in output and "\x1b" not in output
    assert picture(sandbox.home) == {}


def test_a_terminal_gets_colour(sandbox):
    ours, theirs = os.openpty()
    subprocess.run([SCRIPTS / "rembric-install", "--status"], stdout=theirs, env=sandbox.environ, check=True)
    assert b"\x1b[" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)


def test_the_status_keeps_upstreams_shape(sandbox):
    install("--agent=claude-code", "--action=install", "--noninteractive", "-y")
    status = json.loads(install("--status", "--json").stdout)
    assert (status["version"], status["backend"]) == (__version__, "local")
    assert status["server"].keys() >= {"state", "version", "latest_release"}
    agents = {agent["agent"]: agent for agent in status["agents"]}
    assert (agents["claude"]["installed"], agents["claude"]["action"]) == (__version__, "none")
    assert (agents["codex"]["installed"], agents["codex"]["action"]) == (None, "install")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--host cluade", "Did you mean claude?"),
        ("--host ,", "needs a name"),
        ("--uninstall", "needs --host"),
        ("--host codex --purge", "--purge goes with"),
        ("--host codex --install --uninstall", "not allowed"),
        ("--status --dry-run", "--dry-run"),
        ("--host codex --scope project", "git repository"),
        ("--print-config --host codex,claude", "one host"),
        ("--hots codex", "--help"),
    ],
)
def test_a_usage_error_exits_2_and_writes_nothing(sandbox, arguments, message):
    result = install(*arguments.split(), "--json", code=2)
    assert message in result.stderr and message in json.loads(result.stdout)["error"]
    assert picture(sandbox.home) == {}


def test_all_means_the_hosts_that_were_found(sandbox):
    assert "no host was found" in install("--host", "all", code=1).stderr
    (sandbox.home / ".codex").mkdir()
    assert [each["host"] for each in json.loads(install("--host", "all", "--json").stdout)["hosts"]] == [
        "codex"
    ]


def test_with_nothing_installed_update_and_uninstall_leave_no_trace(sandbox):
    assert "Nothing is installed" in install("--update").stdout
    assert "not installed" in install("--update", "--host", "codex", code=1).stderr
    install("--uninstall", "--host", SEVEN)
    assert picture(sandbox.home) == {}


def test_a_run_ends_with_what_is_left_to_the_user_and_json_says_the_same():
    ending = install("--host", "claude,codex").stdout.partition("Left for you")[2]
    assert "Restart Claude Code" in ending and "/hooks" in ending
    result = json.loads(install("--host", "codex,openclaw", "--json").stdout)
    assert [(host["status"], bool(host["steps"])) for host in result["hosts"]] == [
        ("unchanged", False),
        ("installed", True),
    ]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_a_dry_run_writes_nothing_and_shows_no_secret(sandbox, indent, flags):
    servers = {"other": {"env": {"KEY": SECRET}}, "rembric": {"headers": {"Authorization": SECRET}}}
    put(sandbox.home / ".cursor/mcp.json", json.dumps({"mcpServers": servers, "z": SECRET}, indent=indent))
    put(sandbox.home / ".hermes/config.yaml", f"mcp_servers: {{a: {{key: {SECRET}}}}}  # {SECRET}")
    put(sandbox.home / ".codex/skills/rembric-recall/SKILL.md", SECRET)
    before = picture(sandbox.home)
    output = install("--host", SEVEN, "--dry-run", "--yes", *flags).stdout
    for shown in (
        "${userHome}/.local",
        "allowConversationAccess",
        "mcp__plugin_rembric_rembric__memory_save",
    ):
        assert shown in output
    assert picture(sandbox.home) == before
    install("--host", SEVEN, "--yes")
    output += install("--host", SEVEN, "--dry-run", "--uninstall", *flags).stdout
    assert not any(part in output for part in SECRET.split("-"))


def test_uninstall_keeps_the_memories_and_purge_needs_yes(sandbox):
    volume = sandbox.root / "volume"
    other = put(volume / "outbox.txt", "not ours")
    install("--host", "claude,codex", env={"REMBRIC_DATA_DIR": str(volume)})
    store = put(load_settings(sandbox.folders).store_path(sandbox.folders), "memories")
    assert store.parent == volume

    assert "claude" in install("--host", "codex", "--uninstall", "--purge", "--yes", code=2).stderr
    refusal = install("--host", "all", "--uninstall", "--purge", code=1).stderr
    assert str(store) in refusal and "--yes" in refusal and status_of("codex")["installed"]
    assert str(store) in install("--host", "all", "--uninstall").stdout
    assert store.exists()

    install("--host", "all", "--uninstall", "--purge", "--yes")
    assert list(volume.iterdir()) == [other]
    assert not any("rembric" in path for path in picture(sandbox.home))


def test_print_config_gives_each_hosts_own_shape(sandbox):
    install("--host", "devin")
    launcher = str(sandbox.folders.launchers / "rembric-mcp")
    assert json.loads(install("--print-config").stdout) == {
        "mcpServers": {"rembric": {"command": launcher, "args": []}}
    }
    for host, read in (("codex", tomllib.loads), ("hermes", yaml.safe_load)):
        block = read(install("--print-config", "--host", host).stdout)["mcp_servers"]["rembric"]
        assert (block["command"], block["args"]) == (launcher, ["--host", host])


def test_bash_completes_host_names(sandbox):
    script = install("--completions", "bash").stdout
    line = (
        "COMP_WORDS=(rembric-install --host cl); COMP_CWORD=2; _shtab_rembric_install; echo ${COMPREPLY[@]}"
    )
    assert sandbox.run("bash", stdin=f"{script}\n{line}").stdout.split() == ["claude", "claude-desktop"]


def test_settings_keep_what_people_wrote_in_them(sandbox):
    update_settings(sandbox.folders, {("projects", "off"): ["/a"]})
    path = sandbox.folders.settings
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_text("# mine\n" + path.read_text())
    update_settings(sandbox.folders, {("projects", "off"): None, ("budget", "brief_tokens"): 9})
    assert path.read_text().startswith("# mine\nversion = 1\n")
    settings = load_settings(sandbox.folders)
    assert (settings.projects.off, settings.budget.brief_tokens) == ((), 9)


@pytest.mark.parametrize("command", ["--status", "--update"])
def test_a_run_with_nothing_to_do_loads_no_library(sandbox, command):
    sandbox.run("rembric-install", "--host", SEVEN)
    code = (
        f"import sys; from rembric_installer.cli.main import main; main([{command!r}]); print(*sys.modules)"
    )
    loaded = set(sandbox.run(sys.executable, "-c", code).stdout.split())
    assert not loaded & {"textual", "rich", "yaml", "filelock", "httpx", "packaging", "sqlite3"}
