import json

import pytest

from rembric_hooks.lifecycle import stop_workers
from tests.support.past_sessions import memory
from tests.support.rembric_server import RembricServer
from tests.support.sessions import files_holding, say


@pytest.fixture
def server():
    with RembricServer() as running:
        yield running


@pytest.fixture
def named(shop):
    (shop / ".rembric").write_text("PROJECT_SLUG=shop\n")
    return shop


def sent(server):
    return [each["content"] for each in server.memories]


def failing(sandbox, *arguments, cwd):
    result = sandbox.run("rembric-memory", *arguments, cwd=cwd, check=False)
    assert result.returncode == 1
    return result.stdout + result.stderr


def test_push_sends_only_this_projects_saved_memories_and_only_once(sandbox, server, named, blog):
    say(sandbox, named, "a recorded turn")
    memory(sandbox, "add", "We deploy on Tuesdays", cwd=named)
    memory(sandbox, "add", "I like short answers", "--type", "user", cwd=named)
    memory(sandbox, "add", "Another project's", cwd=blog)
    server.connect(sandbox)

    assert f"1 saved memory of shop to {server.url}/mcp/shop; add --yes" in failing(
        sandbox, "push", cwd=named
    )
    assert sent(server) == []
    assert [memory(sandbox, "push", "--yes", cwd=named)["sent"] for _ in range(2)] == [1, 0]
    assert sent(server) == ["We deploy on Tuesdays"]


def test_a_push_that_is_cut_off_goes_on_where_it_stopped(sandbox, server, named):
    for text in ("First", "Second"):
        memory(sandbox, "add", text, cwd=named)
    server.connect(sandbox)
    server.fault = lambda request: "500" if b"Second" in request.body else None
    assert "the other 1" in failing(sandbox, "push", "--yes", cwd=named)
    server.fault = None
    memory(sandbox, "push", "--yes", cwd=named)
    assert sent(server) == ["First", "Second"]


def test_push_refuses_with_no_server_no_slug_or_memory_off(sandbox, server, named, blog):
    for folder in (named, blog):
        memory(sandbox, "add", "A note", cwd=folder)
    assert "--backend rembric" in failing(sandbox, "push", "--yes", cwd=named)
    server.connect(sandbox)
    assert "project set" in failing(sandbox, "push", "--yes", cwd=blog)
    memory(sandbox, "project", "off", cwd=named)
    assert "memory is off" in failing(sandbox, "push", "--yes", cwd=named)
    assert sent(server) == []


@pytest.fixture
def queued(sandbox, server, named):
    server.connect(sandbox)
    server.stop()
    say(sandbox, named, "the xylophone launch")
    stop_workers(sandbox.folders)


def test_flush_says_what_waits_and_sends_it_once_the_server_is_back(sandbox, server, named, queued):
    left = json.loads(sandbox.run("rembric-memory", "flush", "--json", check=False).stdout)["outbox"]
    server.start()
    assert left[0]["waiting"] and left[0]["reason"]
    assert memory(sandbox, "flush")["outbox"] == []
    assert any(b"xylophone" in request.body for request in server.requests)


@pytest.mark.parametrize(
    "change",
    [("project", "off", "--erase", "--yes"), ("forget", "--session", "session-1"), ("project", "off")],
)
def test_what_was_queued_is_never_sent_after(sandbox, server, named, queued, change):
    memory(sandbox, *change, cwd=named)
    server.start()
    memory(sandbox, "flush")
    assert not any(b"xylophone" in request.body for request in server.requests)
    assert change == ("project", "off") or not files_holding(sandbox, "xylophon")
