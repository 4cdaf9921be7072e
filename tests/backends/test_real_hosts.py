"""Installed in real hosts. Text counts as injected when it is in the model's request."""

import pytest

from tests.support.backends import note_for, real_command
from tests.support.hosts import DRIVERS, Claude, Codex, quick_ones_by_default
from tests.support.sessions import eventually

pytestmark = pytest.mark.real_host

NOTE = "Invoices are rounded with banker's rounding."


def installed(driver, sandbox):
    """The host, and the flags with which it calls tools without asking."""
    host = driver(sandbox)
    sandbox.run("rembric-install", "--host", host.name)
    if driver is Codex:
        host.approve_hooks()
    flags = {
        Claude: ["--allowedTools=mcp__plugin_rembric_rembric,mcp__plugin_rembric_remembrance"],
        Codex: ['--config=mcp_servers.rembric.default_tools_approval_mode="approve"'],
    }
    return host, flags.get(driver, [])


@pytest.mark.parametrize("backend", ["mnemonic", "agent-cabinet"])
def test_each_host_saves_a_note_and_is_given_the_others(sandbox, shop, backend):
    sandbox.environ["VAULT_PATH"] = str(sandbox.home / "notes")  # which Codex passes on only if told to
    (claude, claude_flags), (codex, codex_flags) = installed(Claude, sandbox), installed(Codex, sandbox)
    sandbox.run("rembric-install", "--backend", backend, "--", *real_command(backend))
    logo = "The logo is teal."
    claude.turn(
        "Take a note",
        claude.call("remember", **note_for(backend, NOTE)),
        "Done.",
        cwd=shop,
        flags=claude_flags,
    )
    save = codex.call("remember", **note_for(backend, logo))
    assert (
        NOTE in codex.turn("How should we round invoices?", save, "Done.", cwd=shop, flags=codex_flags).first
    )
    run = claude.turn("Which colour is the logo?", cwd=shop)
    assert logo in run.first and NOTE not in run.first
    assert [path.name for path in shop.iterdir()] == [".git"]


@pytest.mark.parametrize("name", quick_ones_by_default(DRIVERS))
def test_the_remembrance_loop(sandbox, registry, shop, name):
    driver = DRIVERS[name]
    host, flags = installed(driver, sandbox)
    flags = [flag.replace("servers.rembric", "servers.remembrance") for flag in flags]
    ids = {"query_id": "qry_1", "result_id": "res_vercel-previews"}
    opening = host.call("get_skill", "remembrance", slug="vercel-previews", **ids)
    run = host.turn("Deploy the shop to Vercel", opening, "Deployed.", cwd=shop, flags=flags)
    assert all(text in run.first for text in ids.values()) and "Pin the Node version." in run.last
    (outcome,) = eventually(lambda: registry.taken("task-outcomes"))
    assert outcome["result_ids"] == [ids["result_id"]]
    rating = host.call("submit_feedback", "remembrance", skill_slug="vercel-previews", useful=True, **ids)
    run = host.turn("Rename that variable", rating, "Renamed.", cwd=shop, flags=flags, resume=True)
    assert "Remembrance awaits feedback" in run.first
    assert len(registry.taken("feedback")) == len(registry.taken("query")) == 1
    assert len(registry.bodies("/task-outcomes")) == 1
