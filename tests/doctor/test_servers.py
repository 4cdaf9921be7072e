"""Backends and the registry. A fault of theirs is named once, and no host is blamed for it."""

import sys

import pytest

from rembric_hooks import health
from rembric_hooks.backends.remembrance.access import config_path
from rembric_hooks.credentials import record_path
from rembric_hooks.limits import REPLY_BYTES
from tests.support import mnemoverse, remembrance
from tests.support.backends import NOTES_SERVER, configure
from tests.support.doctor import PRIVATE, checks, names_only, troubles
from tests.support.installer import install, put
from tests.support.raw_server import make_authority, raw_server, whole
from tests.support.rembric_server import RembricServer

JSON = "content-type: application/json\r\n"


def connect(sandbox, section, name, **fields):
    configure(sandbox, section, name, **fields)
    install("--host", "claude,cursor")


@pytest.fixture
def rembric(sandbox, monkeypatch):
    monkeypatch.chdir(sandbox.repository(PRIVATE))
    with RembricServer() as server:
        connect(sandbox, "backend", "rembric", url=server.url, token=server.token)
        yield server


def test_a_rembric_server_and_the_projects_that_it_takes(sandbox, rembric):
    names_only(troubles(), ("warn - rembric-project", "no project is named"))
    assert troubles(env={"REMBRIC_PROJECT_SLUG": "shop"}) == []
    names_only(
        troubles(env={"REMBRIC_PROJECT_SLUG": PRIVATE}), ("fail - rembric-project", "project_not_found")
    )
    rembric.archived.add("shop")
    names_only(troubles(env={"REMBRIC_PROJECT_SLUG": "shop"}), ("fail - rembric-project", "project_archived"))
    assert not rembric.sessions and not rembric.memories


@pytest.mark.parametrize("slug", ["shop", ""])
def test_a_rembric_server_that_refuses_the_token_then_stops(sandbox, rembric, slug):
    env = {"REMBRIC_PROJECT_SLUG": slug}
    rembric.tokens.clear()
    names_only(troubles(env=env), ("fail - backend", "refused the token"))
    assert len(rembric.failed_logins) == 1  # ten lock the user's address out
    rembric.stop()
    names_only(troubles(env=env), ("fail - backend", "cannot be reached"))
    record_path(sandbox.folders, "backend").unlink()
    names_only(troubles(env=env), ("fail - backend", "no token saved"))


def test_a_wrong_key_for_mnemoverse(sandbox):
    with mnemoverse.Mnemoverse() as service:
        connect(sandbox, "backend", "mnemoverse", url=f"{service.url}/mcp", token=f"mk_live_{PRIVATE}")
        names_only(troubles(), ("fail - backend", "--backend mnemoverse --token-stdin"))
        sandbox.run("rembric-install", "--backend", "mnemoverse", "--token-stdin", stdin=mnemoverse.KEY)
        assert not [line for line in troubles() if line.startswith("fail")]


def test_replies_that_are_of_no_use(sandbox, monkeypatch):
    replies = {
        "does not speak MCP": whole(f"<html>{PRIVATE}".encode()),
        "over the size limit": whole(b" " * (REPLY_BYTES + 1), headers=JSON),
        "answered HTTP 502": whole(f"{PRIVATE}: the keychain".encode(), "502 Bad Gateway"),
    }
    with mnemoverse.Mnemoverse() as service:
        connect(sandbox, "backend", "custom", url=f"{service.url}/mcp")
        for phrase, service.fault in replies.items():
            names_only(troubles(), ("fail - backend", phrase))
        monkeypatch.setattr(health, "ANSWER_SECONDS", 0.3)
        service.fault = lambda _: None
        names_only(troubles(), ("fail - backend", "no MCP answer in time"))


def test_a_certificate_that_is_not_trusted(sandbox):
    with raw_server(whole(), make_authority(sandbox.root)[0]) as server:
        connect(sandbox, "backend", "custom", url=server.url)
        names_only(troubles(), ("fail - backend", "SSL_CERT_FILE"))


def test_a_token_command_that_fails(sandbox):
    with raw_server(whole()) as server:
        connect(sandbox, "backend", "custom", url=server.url, token_command=f"echo {PRIVATE}; false")
        names_only(troubles(), ("fail - backend", "token command"))
    assert not server.requests


def test_children_that_are_of_no_use(sandbox, monkeypatch):
    notes = [*NOTES_SERVER, str(sandbox.root / "reply.json")]
    connect(sandbox, "backend", "custom", command=notes, recall_tool="find")
    assert troubles() == []
    assert len((sandbox.root / "reply.json.starts").read_text().splitlines()) == 1
    for command, tool, phrase in (
        (notes, PRIVATE, "--recall-tool"),
        ([*notes, "exit"], "find", "exits when it is started"),
        ([f"/{PRIVATE}/envconsul", *notes], "find", "needs envconsul"),
    ):
        configure(sandbox, "backend", "custom", command=command, recall_tool=tool)
        install("--update")
        names_only(troubles(), ("fail - backend", phrase))
    monkeypatch.setattr(health, "ANSWER_SECONDS", 0.3)
    chatter = [sys.executable, "-c", f"import sys; [print('{PRIVATE}', flush=True) for _ in sys.stdin]"]
    configure(sandbox, "backend", "custom", command=chatter, recall_tool="find")
    names_only(troubles(), ("fail - backend", "no MCP answer"))


def test_the_registrys_key_and_configuration(sandbox):
    with remembrance.Remembrance() as registry:
        connect(sandbox, "registry", "remembrance", url=registry.url)
        assert [check["status"] for check in checks() if check["id"] == "registry"] == ["pass"]
        shared = config_path(sandbox.environ)
        for content, mode, phrase in (
            ({"apiKey": PRIVATE, "apiUrl": registry.url}, 0o600, "refused the token"),
            ({"apiKey": remembrance.KEY, "apiUrl": registry.url}, 0o644, "chmod 600 ~/.config/remembrance/"),
            ({"apiKey": PRIVATE, "apiUrl": f"https://{PRIVATE}.example"}, 0o600, "another registry"),
            (f'{{"apiKey": {PRIVATE}', 0o600, "config.json is not valid"),
        ):
            put(shared, content).chmod(mode)
            names_only(troubles(), ("fail - registry", phrase))
