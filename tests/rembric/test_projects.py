import pytest

from rembric_hooks.backends.flush import flush
from tests.support.backends import write_script
from tests.support.mcp_host import McpHost
from tests.support.rembric_steps import SESSION, both_modes, drained, next_notice, waiting, whole_session
from tests.support.sessions import eventually, files_holding, say

NOTE = {"type": "project", "title": "Tabs", "content": "We use tabs.", "tags": ["style"]}


@pytest.fixture
def unnamed(sandbox):
    """A repository whose folder and remote are both called like a project on the server."""
    folder = sandbox.repository("shop", "https://me:hunter2@Git.example.com/acme/shop.git")
    for message in ("first", "second"):
        identity = ("-c", "user.name=dev", "-c", "user.email=dev@example.com")
        sandbox.run("git", *identity, "commit", "--allow-empty", "-m", message, cwd=folder)
    return folder


def first_commit(sandbox, folder):
    return sandbox.run("git", "rev-parse", "HEAD~", cwd=folder).stdout.strip()


@both_modes
def test_with_no_slug_nothing_is_sent_or_queued_and_the_user_is_told_once(sandbox, server, unnamed):
    told = whole_session(sandbox, unnamed) or next_notice(sandbox, unnamed)
    assert "rembric-memory project set" in told
    assert not whole_session(sandbox, unnamed, session="session-2")
    assert not waiting(sandbox) and {seen.path for seen in server.requests} == {"/api/repositories/resolve"}
    assert not any(b"hunter2" in seen.body or b"cart" in seen.body for seen in server.requests)


@both_modes
def test_with_no_slug_the_bridge_does_as_upstreams(sandbox, server, unnamed):
    with McpHost(sandbox, unnamed) as host:
        if server.new:
            assert host.failure("memory.save", **NOTE)["code"] == "project_unbound"
            assert server.seen("/mcp")[-1].headers["x-rembric-repo-fingerprint"] == first_commit(
                sandbox, unnamed
            )
        else:
            host.call("memory.save", **NOTE)
    assert [memory["slug"] for memory in server.memories] == ([] if server.new else [""])


def test_outside_git_the_server_is_not_even_asked(sandbox, server):
    (folder := sandbox.home / "shop").mkdir()
    assert "no project is named" in whole_session(sandbox, folder)
    assert not server.requests and not files_holding(sandbox, "Renamed it.")


def test_a_bound_repository_needs_no_slug_even_for_a_session_that_ended_offline(sandbox, server, unnamed):
    server.bindings[first_commit(sandbox, unnamed)] = "shop"
    server.stop()
    whole_session(sandbox, unnamed)
    assert not waiting(sandbox)
    assert [backlog.waiting for backlog in flush(sandbox.folders, sandbox.environ, seconds=0)] == [1]
    server.start()
    assert sandbox.run("rembric-memory", "flush").returncode == 0
    row = server.sessions[SESSION]
    assert (row.slug, row.status) == ("shop", "ended") and "Renamed it." in row.summary
    assert b'["git.example.com/acme/shop"]' in server.seen("/resolve")[0].body
    with McpHost(sandbox, unnamed) as host:
        host.call("memory.save", **NOTE)
    assert server.memories[0]["slug"] == "shop"


def test_an_unknown_slug_is_explained_once_and_waits_while_others_go(sandbox, server, shop):
    blog, env = sandbox.repository("blog"), {"REMBRIC_PROJECT_SLUG": "blog"}
    told = whole_session(sandbox, blog, session="blog-session", env=env) or next_notice(sandbox, shop)
    assert f"no project blog. Create it at {server.url}/dashboard" in told
    assert not whole_session(sandbox, shop)
    eventually(lambda: SESSION in server.sessions and server.sessions[SESSION].status == "ended")
    with McpHost(sandbox, blog, env=env) as host:
        assert "project_not_found" in host.text("memory.doctor")
    server.projects.add("blog")
    sandbox.run("rembric-memory", "flush")
    assert server.sessions["blog-session"].status == "ended"


def test_an_archived_project_does_not_lock_the_user_out(sandbox, server, shop):
    server.archived.add("shop")
    told = "".join(whole_session(sandbox, shop, session=f"session-{number}") for number in range(6))
    assert "archived" in (told or next_notice(sandbox, shop))
    assert len(server.failed_logins) < 6


def test_a_session_whose_slug_changes_carries_nothing_across(sandbox, server, shop):
    server.projects.add("blog")
    say(sandbox, shop, "About the shop.")
    (shop / ".rembric").write_text("PROJECT_SLUG=blog\n")
    say(sandbox, shop, "About the blog.")
    drained(sandbox)
    summaries = {row.slug: row.summary for row in server.sessions.values()}
    assert "blog" not in summaries["shop"] and "shop" not in summaries["blog"] and "blog" in summaries["blog"]


def test_a_project_switched_off_sends_nothing_that_was_queued(sandbox, server, shop):
    server.stop()
    whole_session(sandbox, shop)
    (shop / ".rembric").write_text("PROJECT_SLUG=shop\nMEMORY=off\n")
    server.start()
    drained(sandbox)
    assert not server.sessions


def test_a_repositorys_config_cannot_make_the_fingerprint_run_a_program(sandbox, server, unnamed):
    ran = sandbox.home / "ran"
    program = write_script(sandbox.home / "program", f"touch {ran}")
    commands = ("core.fsmonitor", "core.pager", "core.sshCommand", "gpg.program", "remote.origin.uploadpack")
    config = dict.fromkeys(commands, str(program)) | {
        "extensions.partialClone": "origin",
        "remote.origin.promisor": "true",
        "remote.origin.url": str(unnamed),
        "log.showSignature": "true",
    }
    missing = first_commit(sandbox, unnamed)  # which a partial clone would fetch
    sandbox.run("git", "add", ".", cwd=unnamed)
    for name, value in config.items():
        sandbox.run("git", "config", name, value, cwd=unnamed)
    (unnamed / ".git" / "objects" / missing[:2] / missing[2:]).unlink()
    whole_session(sandbox, unnamed)
    eventually(lambda: server.seen("/resolve"))
    assert not ran.exists()


def test_the_bridge_follows_variables_that_only_the_hooks_were_given(sandbox, server, unnamed):
    say(sandbox, unnamed, "ok", env={"REMBRIC_PROJECT_SLUG": "shop"})
    with McpHost(sandbox, unnamed) as host:
        host.call("memory.save", **NOTE)
        elsewhere = {"REMBRIC_SERVER_URL": f"{server.url}/other", "REMBRIC_API_TOKEN": "another-token"}
        say(sandbox, unnamed, "ok", env=elsewhere)
        assert "REMBRIC_API_TOKEN" in host.failure("memory.save", **NOTE)["message"]
    assert [memory["slug"] for memory in server.memories] == ["shop"]
    assert not files_holding(sandbox, "another-token")
