import pytest

from rembric_hooks.credentials import load_token
from rembric_hooks.settings import load_settings
from tests.support.installer import install
from tests.support.rembric_server import TOKEN, RembricServer
from tests.support.tui import running


@pytest.fixture
def server():
    with RembricServer() as started:
        yield started


async def open_form(tui, choice):
    await tui.press("2")
    await tui.click(choice)
    await tui.press("enter")


async def test_a_server_is_tested_reviewed_and_saved_and_its_token_never_shows(sandbox, server):
    install("--host", "codex")
    async with running((120, 40)) as tui:
        await open_form(tui, "Rembric server")
        await tui.paste(server.url, TOKEN)
        await tui.press("ctrl+t")
        assert "✓ The connection works." in tui.words
        assert "•" * len(TOKEN) in tui.screen
        assert load_settings(sandbox.folders).backend.name == "local"
        await tui.press("ctrl+s", "enter")
        shown = [section.body.plain for section in tui.app.screen.browser.items]
        assert "Prompts and final answers go to this server" in shown[0]
        assert server.url in shown[-1]
        assert TOKEN not in "".join(shown)
        await tui.press("enter")
        assert "● Rembric server" in tui.words
        assert "saved; blank keeps it" in tui.words
    assert load_token(sandbox.folders, "backend", server.url, sandbox.environ) == TOKEN


async def test_a_refused_token_saves_nothing(sandbox, server):
    async with running() as tui:
        await open_form(tui, "Rembric server")
        await tui.paste(server.url)
        await tui.press("ctrl+s")
        assert "✗ Rembric server needs “Token” or" in tui.words
        await tui.paste("wrong-token-value")
        await tui.press("ctrl+s")
        assert "✗ Rembric server:" in tui.words
        assert "wrong-token" not in tui.words
    assert not sandbox.folders.settings.exists()


async def test_a_server_that_hangs_holds_up_neither_the_keys_nor_quitting(server):
    server.fault = "hang"
    async with running() as tui:
        await open_form(tui, "Rembric server")
        await tui.paste(server.url, TOKEN)
        await tui.pilot.press("ctrl+t")
        await tui.until(lambda: server.requests)
        await tui.pilot.press("escape", "q")
        await tui.until(lambda: tui.app.return_code == 0)
        assert "Asking the server" in tui.pane.query_one("Form").outcome.content.plain


async def test_the_registry_is_saved_untested_beside_the_backend(sandbox):
    async with running() as tui:
        await open_form(tui, "Remembrance")
        await tui.click("Save without a test")
        await tui.click("Use this…")
        await tui.press("enter")
        assert "No host is set up yet" in tui.words
    settings = load_settings(sandbox.folders)
    assert (settings.backend.name, settings.registry.name) == ("local", "remembrance")


async def test_a_command_with_an_open_quote_is_refused():
    async with running() as tui:
        await open_form(tui, "Another MCP server")
        await tui.press("down", "down", "down")
        await tui.paste("serve 'notes")
        await tui.press("ctrl+t")
        assert "✗ Command: No closing quotation" in tui.words


async def test_a_servers_files_are_written_after_a_yes_and_its_token_never_shows(sandbox):
    dotenv = sandbox.home / "rembric-server" / ".env"
    async with running((120, 40)) as tui:
        await open_form(tui, "Prepare a server")
        await tui.paste("", "9000")
        await tui.click("Write the files…")
        assert "create ~/rembric-server/.env" in tui.words
        assert not dotenv.parent.exists()
        await tui.press("y")
        values = dict(line.split("=") for line in dotenv.read_text().splitlines())
        assert values["REMBRIC_PORT"] == "9000"
        assert "http://127.0.0.1:9000/dashboard" in tui.words
        assert values["REMBRIC_ADMIN_TOKEN"][:12] not in tui.screen


async def test_starting_a_server_without_docker_says_so(sandbox, monkeypatch):
    monkeypatch.setenv("PATH", str(sandbox.root))
    async with running() as tui:
        await open_form(tui, "Prepare a server")
        await tui.click("Write and start…")
        await tui.press("y")
        assert "✗ the files are ready, but Docker Compose was not" in tui.words
