"""A marker token, looked for in all that the installer prints, writes and starts."""

import subprocess

import pytest

from rembric_hooks.credentials import record_path
from tests.support.connecting import backend_of, connect, saved_token, with_token
from tests.support.installer import SEVEN, install
from tests.support.keychain import keychain_holds
from tests.support.raw_server import raw_server, whole
from tests.support.rembric_server import TOKEN

REMOTE = ("--backend rembric", "--backend mnemoverse", "--backend custom", "--registry remembrance")


@pytest.fixture
def started(monkeypatch):
    """The arguments and environment of each process that the installer starts."""
    seen = []

    class Watched(subprocess.Popen):
        def __init__(self, command, *arguments, **options):
            seen.append((command, options.get("env")))
            super().__init__(command, *arguments, **options)

    monkeypatch.setattr(subprocess, "Popen", Watched)
    return seen


def holders(sandbox):
    return [
        path for path in sandbox.root.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()
    ]


def test_the_token_is_in_its_own_file_and_nowhere_else(sandbox, server, started):
    results = [
        connect(server, "--host", SEVEN, *flags.split()) for flags in ("--dry-run", "--dry-run --json", "")
    ]
    for flags in ("--status --json", "--print-config", "--print-policy --host codex", "--update --json"):
        results.append(install(*flags.split()))
    assert holders(sandbox) == [record_path(sandbox.folders, "backend")]
    results.append(install("--host", "all", "--uninstall", "--purge", "--yes"))
    assert started and TOKEN not in repr([results, started]) and not holders(sandbox)


def test_with_a_keychain_it_is_in_no_file_and_goes_when_unused(sandbox, server, keychain):
    for leaving in ("--backend local", "--host all --uninstall --purge --yes"):
        assert "in the keychain" in connect(server, "--host", "codex", env=keychain).stdout
        assert backend_of(sandbox).token_store == "keychain" and not holders(sandbox)
        assert saved_token(sandbox, server.url) == TOKEN and keychain_holds(sandbox, keychain, server.url)
        # The installed bridge got this list with the runtime's own copy of keyring.
        catalog = sandbox.folders.state / "rembric-tools.json"
        assert "memory.save" in catalog.read_text()
        catalog.unlink()
        install(*leaving.split())
        assert not keychain_holds(sandbox, keychain, server.url)


@pytest.mark.parametrize("choice", REMOTE)
def test_it_follows_no_redirect(choice):
    with (
        raw_server(whole()) as elsewhere,
        raw_server(whole(b"", "307 Moved", f"location: {elsewhere.url}/\r\n")) as moved,
    ):
        with_token(TOKEN, *choice.split(), "--url", moved.url, code=1)
    assert TOKEN in repr(moved.requests) and not elsewhere.requests


@pytest.mark.parametrize("choice", REMOTE)
def test_a_server_that_quotes_it_does_not_get_it_printed(choice):
    body = f'{{"ok": false, "code": "invalid_input", "message": "{TOKEN}", "error": "{TOKEN}"}}'.encode()
    with raw_server(whole(body, "400 Bad", "content-type: application/json\r\n")) as rude:
        result = with_token(TOKEN, *choice.split(), "--url", rude.url, "--json", code=1)
    assert TOKEN not in result.stdout + result.stderr
