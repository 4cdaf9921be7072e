"""Real mnemonic and real agent-cabinet, by the hook commands and the bridge."""

import socket
import subprocess
from pathlib import Path

import pytest

from rembric_hooks.backends import backend_manifest
from rembric_hooks.backends.children import resolve_command
from rembric_hooks.backends.tools_upstream import verify
from rembric_hooks.errors import RembricError
from rembric_hooks.settings import load_settings
from tests.support.backends import Chat, bridge, configure, note_for, real_command, write_script
from tests.support.hosts_programs import program
from tests.support.sessions import eventually

NOTE = "Invoices are rounded with banker's rounding."
PROMPT = "How should we round invoices?"
# Its own HTTP mode crashes, so a running server is one that was started like this.
CABINET_OVER_HTTP = """
import sys
from agent_cabinet import Cabinet, mcp_server
server = mcp_server.build_server(Cabinet(sys.argv[1], namespace="team"))
server.run(transport="streamable-http", host="127.0.0.1", port=int(sys.argv[2]))
"""


def remember(sandbox, folder, backend, text, env=None, **arguments):
    with bridge(sandbox, folder, env=env) as tools:
        result = tools.call_tool("remember", note_for(backend, text) | arguments, seconds=120)
    assert not result.is_error, result.text


def recalled(chat):
    """On a busy machine the child may miss the first prompt."""
    return eventually(lambda: chat.prompt(PROMPT), seconds=30)


@pytest.mark.real_host
@pytest.mark.parametrize("backend", ["mnemonic", "agent-cabinet"])
def test_a_note_saved_while_the_child_is_warm_is_recalled_and_no_other(sandbox, shop, chat, backend):
    configure(sandbox, "backend", backend, command=real_command(backend))
    verify(sandbox.folders, load_settings(sandbox.folders), "", sandbox.environ)
    remember(sandbox, shop, backend, "We should keep the logo teal.")
    chat.start()
    assert "teal" in eventually(lambda: chat.prompt("Which colour is the logo?"))
    remember(sandbox, shop, backend, NOTE)
    chat.event("SessionStart", source="clear")
    lines = [line for line in recalled(chat).splitlines() if line.startswith("- ")]
    assert len(lines) == 1 and lines[0].endswith(NOTE)
    assert chat.prompt("How should we reconnect the websocket?") == ""
    assert [path.name for path in shop.iterdir()] == [".git"]


@pytest.mark.real_host
def test_each_project_has_a_cabinet_which_it_keeps_when_it_gains_a_remote(sandbox, shop, chat):
    configure(sandbox, "backend", "agent-cabinet", command=real_command("agent-cabinet"))
    blog = sandbox.repository("blog")
    remember(sandbox, shop, "agent-cabinet", NOTE)
    remember(sandbox, blog, "agent-cabinet", "The blog has no invoices to round.")
    sandbox.run("git", "remote", "add", "origin", "git@git.example:acme/shop.git", cwd=shop)
    chat.start()
    ours = recalled(chat)
    assert NOTE in ours and "blog" not in ours
    assert NOTE not in recalled(Chat(sandbox, blog, session="session-2"))

    shop.rename(sandbox.home / "moved")
    remember(sandbox, sandbox.repository("shop"), "agent-cabinet", "The new shop has no invoices to round.")
    assert NOTE not in recalled(Chat(sandbox, shop, session="session-3"))


@pytest.mark.real_host
def test_a_cabinet_that_is_already_running_is_reached_by_its_url(sandbox, shop, chat):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    configure(sandbox, "backend", "agent-cabinet", url=f"http://127.0.0.1:{port}/mcp")
    python = Path(program("agent-cabinet")).with_name("python")
    command = [python, "-c", CABINET_OVER_HTTP, sandbox.home, str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any(str(port) in line for line in server.stderr)
            remember(sandbox, shop, "agent-cabinet", NOTE)
            assert NOTE in chat.prompt(PROMPT)
        finally:
            server.kill()
    assert chat.prompt(PROMPT) == chat.prompt(PROMPT) == ""
    (notice,) = chat.notices
    assert f"127.0.0.1:{port}" in notice


@pytest.mark.real_host
def test_recall_after_a_change_of_branch_pushes_nothing(sandbox, shop, chat):
    configure(sandbox, "backend", "mnemonic", command=real_command("mnemonic"))
    (sandbox.home / ".gitconfig").write_text("[user]\nname = dev\nemail = dev@example.org\n")
    origin = sandbox.home / "origin.git"
    sandbox.run("git", "init", "-q", "--bare", origin)
    sandbox.run("git", "remote", "add", "origin", origin, cwd=shop)
    for branch in ("one", "two"):
        sandbox.run("git", "switch", "-qc", branch, cwd=shop)
        sandbox.run("git", "commit", "--allow-empty", "-m", "Shared", cwd=shop)
        sandbox.run("git", "push", "-qu", "origin", branch, cwd=shop)
        sandbox.run("git", "commit", "--allow-empty", "-m", "Not ready", cwd=shop)
    remember(sandbox, shop, "mnemonic", NOTE, cwd=str(shop), scope="project")
    pushed = sandbox.run("git", "show-ref", cwd=origin).stdout
    chat.start()
    assert NOTE in recalled(chat)
    for branch in ("one", "two"):
        sandbox.run("git", "switch", "-q", branch, cwd=shop)
        chat.prompt(PROMPT)
    assert sandbox.run("git", "show-ref", cwd=origin).stdout == pushed


@pytest.mark.real_host
def test_a_wrapper_that_sets_a_variable_and_execs_serves_the_tools_and_the_hooks(sandbox, shop):
    wrapper = write_script(
        sandbox.home / "envconsul", 'export VAULT_PATH="$HOME/$TEAM vault"; shift 2; exec "$@"'
    )
    command = [str(wrapper), "-config=/etc/consul.hcl", "-once", *real_command("mnemonic")]
    configure(sandbox, "backend", "mnemonic", command=command, env_vars=["TEAM"])
    remember(sandbox, shop, "mnemonic", NOTE, {"TEAM": "red"})
    assert NOTE in recalled(Chat(sandbox, shop, {"TEAM": "red"}))
    assert [path.name for path in sandbox.home.glob("*vault")] == ["red vault"]


def test_programs_are_found_once_so_that_a_bare_path_will_do(sandbox):
    manifest, environ = backend_manifest("mnemonic"), {"PATH": str(sandbox.home)}
    with pytest.raises(RembricError, match=r"needs npx.*install Node\.js"):
        resolve_command(manifest, (), environ)
    npx = str(write_script(sandbox.home / "npx", ""))
    assert resolve_command(manifest, (), environ)[:3] == (
        npx,
        "--yes",
        "--package=@danielmarbach/mnemonic-mcp@0.45.1",
    )
    with pytest.raises(RembricError, match="needs envconsul"):
        resolve_command(manifest, ("envconsul", "-once", "npx"), environ)
    wrapper = str(write_script(sandbox.home / "envconsul", ""))
    command = resolve_command(manifest, ("envconsul", "-once", "npx"), environ)
    assert resolve_command(manifest, command, {"PATH": ""}) == command == (wrapper, "-once", npx)
