"""The generated files, and the plugin's commands run as a host runs them."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

from rembric_hooks.lifecycle import stop_workers, worker_pids
from tests.support.hosts_memory import BRIEF, install, payload
from tests.support.installer import load, put
from tests.support.marketplace import PYTHON, export, hook_line, plugin_environ
from tests.support.mcp_host import McpHost
from tests.support.sandbox import REPOSITORY
from tests.support.sessions import logged, stored

HOSTS = ("claude", "codex", "cursor", "vscode")


@pytest.fixture
def root(sandbox):
    return export(sandbox)


def start_session(sandbox, root, host, session="one", **env):
    fields = {"session_id": session, "cwd": str(sandbox.repository())}
    if host == "cursor":
        fields = payload("cursor/sessionStart", conversation_id=session, workspace_roots=[fields["cwd"]])
    line, env = hook_line(root, host, "SessionStart"), plugin_environ(root) | env
    result = sandbox.run("/bin/sh", "-c", line, stdin=json.dumps(fields), env=env)
    assert not result.stderr
    return result.stdout


def cursors_server(sandbox, root):
    block = load(root / "marketplace/cursor/mcp.json")["mcpServers"]["rembric"]
    words = [word.replace("${CURSOR_PLUGIN_ROOT}", str(root)) for word in block["args"]]
    return McpHost(sandbox, sandbox.repository(), command=[block["command"], *words])


def test_the_committed_files_are_what_the_manifests_give():
    generated = runpy.run_path(str(REPOSITORY / "scripts/marketplace.py"))["generated"]()
    paths = {*map(REPOSITORY.joinpath, generated), *REPOSITORY.glob("marketplace/*/**/*")}
    present = {
        path.relative_to(REPOSITORY).as_posix(): path.read_text("utf-8") for path in paths if path.is_file()
    }
    assert present == generated, "run scripts/marketplace.py"


def test_the_root_holds_nothing_that_a_host_would_load_unasked():
    defaults = (".mcp.json", "mcp.json", "hooks/hooks.json", "commands", "skills", "agents", "rules", "bin")
    defaults += ("plugin.json",)  # Codex prefers it to its own manifest, and then runs no hook
    assert not [name for name in defaults if (REPOSITORY / name).exists()]


@pytest.mark.parametrize("host", HOSTS)
def test_a_hook_works_alone_and_beside_an_install_into_other_hosts(sandbox, root, host):
    assert BRIEF in start_session(sandbox, root, host)
    stop_workers(sandbox.folders)

    install(sandbox, "opencode")
    shutil.rmtree(root / "hooks")  # the installed runtime answers now
    assert BRIEF in start_session(sandbox, root, host, "two")
    assert not logged(sandbox)


@pytest.mark.parametrize("host", HOSTS[1:])
def test_a_hook_is_silent_for_as_long_as_its_host_has_an_install(sandbox, root, host):
    install(sandbox, host)
    assert start_session(sandbox, root, host) == ""
    sandbox.run("rembric-install", "--host", host, "--uninstall")
    assert BRIEF in start_session(sandbox, root, host)


def test_cursors_server_has_tools_until_cursor_has_an_install(sandbox, root):
    with cursors_server(sandbox, root) as server:
        server.call("memory.save", content="The mascot is an okapi.")
    assert [memory.content for memory in stored(sandbox)] == ["The mascot is an okapi."]
    install(sandbox, "cursor")
    with cursors_server(sandbox, root) as server:
        assert server.tools() == [] and "instructions" not in server.greeting


def test_an_old_python3_is_passed_over_and_asked_only_once(sandbox, root):
    programs, asked = sandbox.root / "bin", sandbox.root / "asked"
    put(programs / "python3", f"#!/bin/sh\necho >>{asked}\necho 'No module named tomllib' >&2\nexit 1\n")
    (programs / "python3").chmod(0o755)
    (programs / "python3.14").symlink_to(PYTHON)
    for session in ("one", "two"):
        assert BRIEF in start_session(sandbox, root, "claude", session, PATH=f"{programs}:/usr/bin:/bin")
    assert asked.read_text() == "\n"
    assert len(worker_pids(sandbox.folders)) == 1


def test_a_python_that_has_gone_is_replaced(sandbox, root):
    note = put(sandbox.folders.state / "plugin-python", f"{sandbox.root}/gone/python3\n")
    assert BRIEF in start_session(sandbox, root, "claude")
    assert Path(note.read_text().strip()).exists()


def test_with_no_python_a_hook_is_silent_and_the_server_says_why(sandbox, root):
    script = root / "marketplace/run"
    script.write_text(script.read_text().replace("import os, sys, tomllib", "import too_new"))
    assert start_session(sandbox, root, "claude") == ""
    assert "Python 3.11" in sandbox.run("sh", script, "mcp").stderr
    assert not sandbox.folders.state.exists()
