from tests.support.installer import install, load, put, status_of
from tests.support.tui import running


def failing(tui):
    return [(each.host, each.id) for each in tui.pane.findings.items if each.status == "fail"]


async def test_a_fix_is_reviewed_applied_and_checked_again(sandbox):
    install("--host", "cursor")
    hooks = sandbox.home / ".cursor" / "hooks.json"
    hooks.unlink()
    async with running() as tui:
        await tui.press("3")
        assert failing(tui) == [("cursor", "entries")]
        await tui.press("f")
        assert "Create ~/.cursor/hooks.json" in tui.words
        assert not hooks.exists()
        await tui.press("enter", "enter")
        assert failing(tui) == []
        assert "passed" in tui.words
    assert status_of("cursor")["action"] == "none"


async def test_fixing_all_closes_our_folder_and_leaves_the_users_change_until_asked(sandbox):
    install("--host", "cursor")
    sandbox.folders.data.chmod(0o755)
    config = sandbox.home / ".cursor" / "mcp.json"
    ours = load(config)
    put(config, mine := {"mcpServers": {"rembric": {"command": "mine"}}})
    async with running() as tui:
        await tui.press("3", "F")
        assert sandbox.folders.data.stat().st_mode & 0o777 == 0o700
        assert tui.pane.findings.current.repair.overwrites
        await tui.press("f", "enter")
        assert "Overwrite?" in tui.words
        assert load(config) == mine
        await tui.press("y")
    assert load(config) == ours
