import json
from contextlib import suppress
from pathlib import Path

import pytest

from rembric_hooks.backends.flush import flush
from rembric_hooks.backends.rembric.api import verify
from rembric_hooks.backends.rembric.wire import base_url
from rembric_hooks.credentials import CredentialError, delete_token, load_token, record_path, save_token
from rembric_hooks.errors import RembricError
from rembric_hooks.lifecycle import stop_workers, worker_pids
from tests.support.installer import put
from tests.support.mcp_host import McpHost
from tests.support.raw_server import raw_server, whole
from tests.support.rembric_server import TOKEN, RembricServer
from tests.support.rembric_steps import SESSION, drained, held_because, next_notice, waiting, whole_session
from tests.support.sessions import eventually, files_holding, say

URL = "https://memory.example"


@pytest.mark.parametrize("tail", ["", "/", "/mcp", "/mcp/shop/", "/dashboard", "/dashboard/tokens?new=1#top"])
@pytest.mark.parametrize("base", [URL, "http://10.0.0.5:8787/rembric"])
def test_urls_as_people_paste_them(base, tail):
    assert base_url(f" {base}{tail}\n") == base


def test_verify_gives_the_version_or_the_cause(server):
    assert verify(f"{server.url}/mcp/shop", f"Bearer {TOKEN}\r\n", {}) == "0.42.0"
    with pytest.raises(RembricError, match=r"token_invalid.*dashboard/tokens"):
        verify(server.url, "another-token", {})
    with (
        raw_server(whole(b"<html>Welcome</html>")) as other,
        pytest.raises(RembricError, match="check the URL"),
    ):
        verify(other.url, TOKEN, {})


def test_a_refusal_that_repeats_the_token_is_not_quoted():
    body = json.dumps({"ok": False, "code": "forbidden", "message": f"not {TOKEN}"}).encode()
    with raw_server(whole(body, "403 No")) as other, pytest.raises(RembricError, match="forbidden") as caught:
        verify(other.url, TOKEN, {})
    assert TOKEN not in str(caught.value)


def test_with_no_keychain_the_token_is_in_a_private_file_and_bound_to_its_url(sandbox):
    folders, environ = sandbox.folders, sandbox.environ
    assert save_token(folders, "backend", URL, f"\ufeff{TOKEN}\r\n", environ) == "file"
    assert record_path(folders, "backend").stat().st_mode & 0o777 == 0o600
    assert load_token(folders, "backend", URL, environ) == TOKEN
    assert load_token(folders, "backend", URL + ".evil.example", environ) == ""
    delete_token(folders, "backend", environ)
    assert not files_holding(sandbox, TOKEN)


def test_a_token_that_a_newer_program_saved_is_not_overwritten(sandbox):
    path = put(record_path(sandbox.folders, "backend"), {"version": 2})
    with pytest.raises(CredentialError, match="newer"):
        save_token(sandbox.folders, "backend", URL, TOKEN, sandbox.environ)
    assert json.loads(path.read_text()) == {"version": 2}


@pytest.mark.parametrize(
    ("command", "seconds", "cause"),
    [
        (f"echo {TOKEN}; exit 3", 30, "status 3"),
        ("true", 30, "empty"),
        ("sleep 600 | cat", 0.2, "did not answer"),
    ],
)
def test_a_token_command_that_fails(sandbox, command, seconds, cause):
    with pytest.raises(CredentialError, match=cause) as caught:
        load_token(sandbox.folders, "backend", URL, sandbox.environ, command=command, seconds=seconds)
    assert TOKEN not in str(caught.value)


def test_a_token_command_runs_once_and_keeps_the_path_it_was_saved_with(sandbox, server, shop):
    vault = sandbox.root / "tmp" / "vault"
    vault.write_text(f"#!/bin/sh\necho run >> ~/runs; echo {TOKEN}; echo 'user: me'\n")
    vault.chmod(0o700)
    save_token(sandbox.folders, "backend", server.url, "", sandbox.environ | {"PATH": str(vault.parent)})
    sandbox.write_settings(f'[backend]\nname = "rembric"\nurl = "{server.url}"\ntoken_command = "vault"\n')
    sandbox.hook("claude", "SessionStart", shop, source="startup")
    drained(sandbox)
    whole_session(sandbox, shop)
    drained(sandbox)
    assert (sandbox.home / "runs").read_text() == "run\n" and not files_holding(sandbox, TOKEN)


@pytest.mark.real_host
def test_a_real_keychain_is_reached_from_a_scrubbed_environment(sandbox, server, shop, keychain):
    assert save_token(sandbox.folders, "backend", server.url, TOKEN, sandbox.environ | keychain) == "keychain"
    sandbox.run("rembric-install", "--host", "claude")
    payload = json.dumps({"session_id": SESSION, "cwd": str(shop)})
    hook = (sandbox.folders.launchers / "rembric-hook", "claude", "SessionEnd")
    sandbox.run(*hook, stdin=payload, env={"DBUS_SESSION_BUS_ADDRESS": "disabled:"})
    drained(sandbox)
    assert server.sessions[SESSION].status == "ended" and not files_holding(sandbox, TOKEN)
    record = record_path(sandbox.folders, "backend").read_bytes()
    delete_token(sandbox.folders, "backend", sandbox.environ)
    record_path(sandbox.folders, "backend").parent.mkdir()
    record_path(sandbox.folders, "backend").write_bytes(record)
    assert load_token(sandbox.folders, "backend", server.url, sandbox.environ) == ""


def test_a_refused_token_is_tried_once_told_once_and_replaced_without_loss(sandbox, server, shop):
    server.tokens = {"the-new-token": "*"}
    told = whole_session(sandbox, shop, "ok") or next_notice(sandbox, shop)
    assert "refused the token" in told
    for number in range(3):
        stop_workers(sandbox.folders)
        assert not whole_session(sandbox, shop, session=f"later-{number}-session")
    with McpHost(sandbox, shop) as host:
        assert "refused the token" in str(host.failure("memory.search", query="cart"))
    assert len(server.failed_logins) <= 2  # the brief may have been under way
    stop_workers(sandbox.folders)
    sandbox.run("rembric-install", "--backend", "rembric", "--token-stdin", stdin="the-new-token")
    assert [row.status for row in server.sessions.values()] == ["ended"] * 4


def test_a_session_outlives_a_change_of_token(sandbox, server, shop):
    say(sandbox, shop, "First step.")
    drained(sandbox)
    server.tokens["the-new-token"] = "*"
    save_token(sandbox.folders, "backend", server.url, "the-new-token", sandbox.environ)
    say(sandbox, shop, "Second step.")
    drained(sandbox)
    with McpHost(sandbox, shop, "--host", "claude") as host:
        host.call("memory.save", type="project", title="T", content="C", tags=["t"])
    _, row = server.sessions.values()
    assert row.token == "the-new-token" and "First step." in row.summary and "Second step." in row.summary
    assert row.id in {seen.headers.get("x-rembric-session") for seen in server.requests}


def test_the_two_variables_are_enough_at_run_time_and_are_never_stored(sandbox, shop):
    sandbox.write_settings('[backend]\nname = "rembric"\n')
    assert "REMBRIC_SERVER_URL" in whole_session(sandbox, shop, session="unconnected")
    with RembricServer() as server:
        server.stop()
        whole_session(sandbox, shop, env=server.environ)
        stop_workers(sandbox.folders)
        server.start()
        assert flush(sandbox.folders, sandbox.environ)[0].waiting
        assert flush(sandbox.folders, sandbox.environ | server.environ) == []
    assert [row.status for row in server.sessions.values()] == ["ended"] and not files_holding(sandbox, TOKEN)


def test_projects_with_tokens_of_their_own_share_one_worker(sandbox, server, shop):
    server.projects.add("blog")
    server.tokens["blog-token"] = "blog"
    blog = server.environ | {"REMBRIC_API_TOKEN": "blog-token", "REMBRIC_PROJECT_SLUG": "blog"}
    server.fault = "500"
    whole_session(sandbox, shop)
    whole_session(sandbox, sandbox.repository("blog"), session="session-2", env=blog)
    server.fault = None
    drained(sandbox)
    assert {row.slug: row.token for row in server.sessions.values()} == {"shop": TOKEN, "blog": "blog-token"}


def test_a_saved_token_and_its_queue_never_go_to_another_server(sandbox, server, shop):
    with RembricServer(token="other-token") as other:
        server.stop()
        assert "ignored" in whole_session(sandbox, shop, env={"REMBRIC_SERVER_URL": other.url})
        assert not other.requests
        whole_session(sandbox, shop, "Elsewhere.", env=other.environ)
        eventually(lambda: SESSION in other.sessions and other.sessions[SESSION].status == "ended")
        sandbox.write_settings(sandbox.folders.settings.read_text().replace(server.url, other.url))
        whole_session(sandbox, shop, "ok", session="session-2")
        assert waiting(sandbox) and "session-2" not in other.sessions
    assert not any(TOKEN in str(seen) or b"cart" in seen.body for seen in other.requests)
    server.start()


def test_the_token_shows_nowhere_and_follows_no_redirect(sandbox, server, shop):
    printed = sandbox.run("rembric-install", "--host", "claude,codex,cursor,opencode", "--dry-run").stdout
    printed += sandbox.run("rembric-install", "--host", "claude,codex,cursor,opencode").stdout
    with raw_server(whole()) as elsewhere, McpHost(sandbox, shop) as host:
        server.fault = elsewhere.url
        printed += whole_session(sandbox, shop) + str(host.failure("memory.search", query="cart"))
        eventually(lambda: "redirect" in held_because(sandbox))
        for pid in (host.process.pid, *worker_pids(sandbox.folders)):
            printed += "".join(Path(f"/proc/{pid}/{name}").read_text() for name in ("cmdline", "environ"))
        server.fault, server.tokens = None, {}
        for command in (
            ("rembric-memory", "flush"),
            *(("rembric-install", f) for f in ("--status", "--print-config")),
        ):
            result = sandbox.run(*command, cwd=shop, check=False)
            printed += result.stdout + result.stderr
    assert server.failed_logins and not elsewhere.requests
    assert TOKEN not in printed and TOKEN.encode() not in host.stderr
    holders = []
    for path in sandbox.root.rglob("*"):
        with suppress(OSError):
            holders += [path] * (TOKEN.encode() in path.read_bytes())
    assert holders == [record_path(sandbox.folders, "backend")]
