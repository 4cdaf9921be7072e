"""The whole product on whichever system runs the tests: nothing here may assume POSIX."""

import json
import pkgutil
import sys
from importlib import import_module

import pytest

from rembric_hooks.lifecycle import stop_workers
from tests.support.hosts_memory import BRIEF
from tests.support.installer import SEVEN, load, picture, put
from tests.support.mcp_host import McpHost, use_backend
from tests.support.sandbox import FIXTURES, Sandbox
from tests.support.sessions import context_of, eventually, logged, stored

QUEUE = "We decided that checkout retries go through the Žanzibar queue, never inline."


@pytest.fixture(params=["plain", "Zoë O'Neil (work)"])
def box(sandbox, request):
    box = Sandbox(sandbox.root / request.param)
    yield box
    stop_workers(box.folders)


def project(box):
    return put(box.home / "shop/.git/config", "").parents[1]


def commands(box, host):
    (agent,) = json.loads(box.run("rembric-install", "--status", "--json", "--host", host).stdout)["agents"]
    return agent["hook_command"], agent["mcp_command"]


def send(box, command, event, session, **fields):
    payload = json.dumps({"session_id": session, "cwd": str(project(box)), **fields}, ensure_ascii=False)
    result = box.run(*command, event, stdin=payload, cwd=project(box))
    assert not result.stderr
    return result.stdout


@pytest.mark.parametrize("package", ["rembric_hooks", "rembric_installer"])
def test_every_module_can_be_imported(package):
    modules = pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
    names = [module.name for module in modules if ".manifests" not in module.name]
    assert len([import_module(name) for name in names]) > 50


def test_an_install_is_settled_at_once_and_an_uninstall_leaves_the_home_as_it_was(box):
    put(box.home / ".codex/config.toml", '# Zoë’s\nmodel = "x"\n')
    put(box.home / ".cursor/mcp.json", {"mcpServers": {"other": {"command": "x"}}})
    before = picture(box.home)
    box.run("rembric-install", "--host", f"{SEVEN},claude-desktop,devin")
    installed = picture(box.home)
    assert "rembric" in load(box.home / ".cursor/mcp.json")["mcpServers"]
    box.run("rembric-install", "--update")
    assert picture(box.home) == installed
    box.run("rembric-install", "--host", f"{SEVEN},claude-desktop,devin", "--uninstall")
    assert picture(box.home) == before


def test_what_one_host_hears_reaches_another_the_tools_and_the_command_line(box):
    box.run("rembric-install", "--host", "claude,codex")
    (claude, _), (codex, server) = commands(box, "claude"), commands(box, "codex")
    put(project(box) / "chcp.bat", "@echo Windows looks for a program here first\n")
    assert BRIEF in context_of(send(box, claude, "SessionStart", "one"))
    send(box, claude, "UserPromptSubmit", "one", prompt=QUEUE)
    send(box, claude, "Stop", "one", last_assistant_message="Understood.")

    recalled = send(box, codex, "UserPromptSubmit", "two", prompt="Add backoff to the checkout retries")
    assert "Žanzibar" in context_of(recalled)
    with McpHost(box, project(box), command=server) as tools:
        tools.call("memory.save", content="The mascot is an ōkapi.")
        assert "Žanzibar" in str(tools.call("memory.search", query="checkout retries"))
    assert b"\r" not in tools.printed
    assert "ōkapi" in box.run("rembric-memory", "search", "mascot", cwd=project(box)).stdout
    assert not logged(box)


def test_a_transcript_is_read_after_the_hook_has_returned(sandbox):
    transcript = FIXTURES / "payloads/claude-code/transcript.jsonl"
    sandbox.hook("claude", "PreCompact", project(sandbox), transcript_path=str(transcript))
    assert eventually(lambda: stored(sandbox))
    assert not logged(sandbox)


def test_a_backend_that_is_a_program_is_started_and_ended(sandbox):
    folders = {"REMBRIC_INSTALL_CONFIG": str(sandbox.root / "its own")}
    script = f"import os; os.environ.update({folders!r}); from rembric_hooks.mcp.main import main; main()"
    use_backend(sandbox, command=[sys.executable, "-c", script])
    with McpHost(sandbox, project(sandbox)) as tools:
        tools.call("memory.save", content="The mascot is an okapi.")
    assert tools.process.returncode == 0 and len(stored(sandbox)) == 1


def test_purge_leaves_nothing_of_ours(sandbox):
    sandbox.run("rembric-install", "--host", "claude")
    sandbox.hook("claude", "UserPromptSubmit", project(sandbox), prompt=QUEUE)
    sandbox.run("rembric-install", "--host", "claude", "--uninstall", "--purge", "--yes")
    assert not [folder for folder in vars(sandbox.folders).values() if folder.exists()]


def test_the_doctor_starts_the_server_and_finds_the_runtime_whole(box):
    box.run("rembric-install", "--host", "codex")
    checks = json.loads(box.run("rembric-install", "--doctor", "--json", check=False).stdout)["checks"]
    found = {check["id"]: check["status"] for check in checks}
    assert (found["runtime"], found["mcp"]) == ("pass", "pass"), checks
