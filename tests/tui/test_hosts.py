import threading

from rembric_hooks import __version__
from rembric_installer.apply import _lock_path
from rembric_installer.locking import locked
from rembric_installer.tui.dialogs import Confirm
from rembric_installer.tui.review import Stage
from tests.support.installer import hosts_picture, install, picture, put, status_of
from tests.support.tui import running


def installed():
    return [host for host in ("claude", "codex", "hermes") if status_of(host)["installed"]]


async def test_enter_shows_the_diff_and_enter_again_installs_into_the_hosts_found(sandbox):
    before = picture(sandbox.home)
    async with running() as tui:
        assert tui.pane.hosts.ticked == {"claude", "codex"}
        await tui.press("enter", "j", "j")
        assert "edit ~/.codex/config.toml" in tui.words
        assert "+[mcp_servers.rembric]" in tui.words
        assert picture(sandbox.home) == before
        await tui.press("enter")
        assert installed() == ["claude", "codex"]
        assert "Codex ✓ installed" in tui.words
        assert "In Codex, open /hooks" in tui.words
        await tui.press("enter")
        assert tui.words.count("✓ healthy") == 2


async def test_leaving_the_review_writes_nothing(sandbox):
    before = picture(sandbox.home)
    async with running() as tui:
        await tui.press("enter", "escape")
        assert "2 coding agents found" in tui.words
    assert picture(sandbox.home) == before


async def test_keys_choose_a_host_that_was_not_found():
    async with running() as tui:
        await tui.press("a", "G", "k", "k", "up", "space")
        assert tui.pane.hosts.ticked == {"hermes"}
        await tui.press("enter", "enter")
    assert installed() == ["hermes"]


async def test_the_mouse_alone_installs_and_changes_tabs():
    async with running() as tui:
        await tui.click("Claude Code")
        await tui.click("Enter: set up Codex")
        await tui.click("Enter: apply")
        await tui.click("Enter: done")
        await tui.click("Memory")
        assert "Nothing is remembered yet" in tui.words
    assert installed() == ["codex"]


async def test_an_uninstall_asks_and_then_restores_the_files(sandbox):
    before = hosts_picture(sandbox)
    install("--host", "all")
    async with running() as tui:
        await tui.press("x", "enter")
        assert isinstance(tui.app.screen, Confirm)
        await tui.press("enter")
        assert installed() == ["claude", "codex"]
        await tui.press("enter", "y")
    assert hosts_picture(sandbox) == before


async def test_an_update_puts_back_what_has_gone(sandbox):
    install("--host", "codex")
    (sandbox.home / ".codex" / "hooks.json").unlink()
    async with running() as tui:
        assert "✗ broken" in tui.words
        await tui.press("u", "enter")
    assert status_of("codex")["action"] == "none"
    assert installed() == ["codex"]


async def test_an_entry_that_is_not_ours_is_overwritten_only_after_a_yes(sandbox):
    theirs = '[mcp_servers.rembric]\ncommand = "their-secret"\n'
    config = put(sandbox.home / ".codex" / "config.toml", theirs)
    async with running() as tui:
        await tui.press("space", "enter")
        assert "Codex ✗ blocked" in tui.words
        assert "--yes" not in tui.words
        await tui.press("o", "j")
        assert "-command" in tui.words
        assert "secret" not in tui.words
        await tui.press("enter", "n")
        assert config.read_text() == theirs
        await tui.press("enter", "y")
    assert installed() == ["codex"]


async def test_a_host_that_was_blocked_can_be_overwritten_after_the_others_are_done(sandbox):
    put(sandbox.home / ".codex" / "config.toml", '[mcp_servers.rembric]\ncommand = "theirs"\n')
    async with running() as tui:
        await tui.press("enter", "enter")
        assert installed() == ["claude"]
        await tui.press("o", "enter", "y")
        assert "✓ Done." in tui.words
    assert installed() == ["claude", "codex"]


async def test_a_downgrade_waits_for_a_yes(sandbox):
    install("--host", "codex")
    receipt = sandbox.folders.receipt
    receipt.write_text(receipt.read_text().replace(f'"{__version__}"', '"99.0"'))
    async with running() as tui:
        assert "! newer than this" in tui.words
        await tui.press("u")
        assert "pressing o downgrades it" in tui.words
        await tui.press("o", "enter", "y")
    assert status_of("codex")["installed"] == __version__


async def test_a_broken_config_is_named_and_the_other_host_finishes(sandbox):
    put(sandbox.home / ".codex" / "config.toml", "model = [\n")
    async with running() as tui:
        await tui.press("enter")
        assert not tui.app.screen.check_action("overwrite", ())
        await tui.press("enter")
        assert "Not everything could be done" in tui.words
        assert "~/.codex/config.toml" in tui.words
    assert installed() == ["claude"]


async def test_quitting_during_an_apply_finishes_one_host_and_leaves_the_next(sandbox):
    codex, holding, release = picture(sandbox.home / ".codex"), threading.Event(), threading.Event()

    def another_installer():
        with locked(_lock_path(sandbox.folders)):
            holding.set()
            release.wait(60)

    threading.Thread(target=another_installer, daemon=True).start()
    async with running() as tui:
        await tui.until(holding.is_set)
        await tui.press("enter")
        await tui.pilot.press("enter", "escape", "j", "q")
        await tui.until(lambda: "Quitting as soon as" in tui.words)
        assert tui.app.screen.stage is Stage.APPLYING
        assert tui.app.screen.browser.current.title == "Claude Code"  # Keys still work.
        release.set()
        await tui.until(lambda: tui.app.return_code == 0)
    assert status_of("claude")["action"] == "none"
    assert picture(sandbox.home / ".codex") == codex
    assert "left as they were: Codex." in tui.app.parting_words[0]


async def test_faulty_settings_are_reported_as_plain_text_until_they_are_mended(sandbox):
    sandbox.write_settings('"[/b]\\u001b[2J" = 1\n')
    async with running() as tui:
        for key in "1245":
            tui.app.clear_notifications()
            await tui.press(key)
            assert "[/b]" in tui.screen
            assert "\x1b" not in tui.screen
        sandbox.write_settings("")
        await tui.press("1", "r")
        assert tui.pane.hosts.ticked == {"claude", "codex"}
