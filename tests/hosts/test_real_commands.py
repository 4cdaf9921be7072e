"""The four commands, typed into the real hosts that expand them outside their interactive screens."""

import pytest

from tests.support.hosts import Claude, Codex, Opencode
from tests.support.hosts_memory import exchanges, install, memories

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
