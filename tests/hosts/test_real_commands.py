"""The four commands, typed into the real hosts."""

import shutil

import pytest

from tests.support.hosts import Claude, Codex, Copilot, Hermes, Opencode
from tests.support.hosts_memory import exchanges, install, memories
from tests.support.hosts_programs import NODE_PATH
from tests.support.model import ScriptedModel, Step
from tests.support.sessions import eventually

pytestmark = pytest.mark.real_host

FACT = "Deploys are frozen on Fridays because of the Okapi audit."


def type_command(host, name, text, *steps, cwd):
    if isinstance(host, Opencode):
        return host.turn(text, *steps, cwd=cwd, flags=["--command", f"rembric-{name}"])
    return host.turn(
        f"{'$rembric-' if isinstance(host, Codex) else '/rembric:'}{name} {text}", *steps, cwd=cwd
    )


@pytest.mark.parametrize("driver", [Claude, Codex, Opencode])
def test_each_command_names_a_tool_that_the_model_has_and_may_call(sandbox, driver):
    host, shop = driver(sandbox), sandbox.repository()
    install(sandbox, host)
    commands = {
        "remember": ("Save this to the shared memory with `", "memory.save", {"content": FACT}),
        "recall": ("Search the shared memory with `", "memory.search", {"query": "deploys"}),
        "context": ("Call `", "memory.context", {}),
        "summary": ("Save the summary with `", "memory.session_summary", {"summary": "Planned the freeze."}),
    }
    for name, (words, tool, arguments) in commands.items():
        run = type_command(host, name, "wombat", host.call(tool, **arguments), "Done.", cwd=shop)
        named = run.first.rpartition(words)[2].partition("`")[0]
        assert named in run.requests[0].tools and named.endswith(tool.replace(".", "_"))
        assert "wombat" in run.first
        if name in ("recall", "context"):
            assert run.last.count("Okapi") > run.first.count("Okapi")

    assert [each.content for each in memories(sandbox, "memory", host.name)] == [FACT]
    assert [each.content for each in memories(sandbox, "summary", host.name)] == ["Planned the freeze."]
    assert not any("shared memory with" in prompt for prompt, _ in exchanges(sandbox, host.name))


@pytest.mark.parametrize(
    ("driver", "screens"),
    [(Hermes, ["❯"]), (Copilot, ["Do you trust the files", "1 server connected"])],
    ids=["hermes", "vscode"],
)
def test_a_host_that_expands_commands_only_on_its_own_screen(sandbox, driver, screens):
    host, shop = driver(sandbox), sandbox.repository()
    tmux_program = shutil.which("tmux") or pytest.skip("no tmux")
    install(sandbox, host)
    command = "/rembric-recall wombat"

    def tmux(*arguments):
        env = host.environ(model.url) | {"PATH": NODE_PATH}
        return sandbox.run(
            tmux_program, "-u", "-S", sandbox.root / "tmux", *arguments, cwd=shop, env=env
        ).stdout

    def wait_for(text):
        eventually(lambda: text in tmux("capture-pane", "-p"), seconds=180)

    with ScriptedModel(host.call("memory.search", query="wombat"), Step("Nothing is known.")) as model:
        tmux("new-session", "-d", "-x", "150", "-y", "50", host.program)
        try:
            for screen, keys in zip(screens, [*["Enter"] * (len(screens) - 1), command], strict=True):
                wait_for(screen)
                tmux("send-keys", keys)
            wait_for(command)
            tmux("send-keys", "Enter")
            wait_for("Nothing is known.")
            eventually(lambda: any(answer for _, answer in exchanges(sandbox, host.name)))
        finally:
            tmux("kill-server")

    request = model.requests[0]
    assert request.text.rpartition("Search the shared memory with `")[2].partition("`")[0] in request.tools
    assert exchanges(sandbox, host.name) == [(command, "Nothing is known.")]
