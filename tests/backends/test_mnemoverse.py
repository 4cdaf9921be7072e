import time

import pytest

from rembric_hooks.backends.mnemoverse import verify
from rembric_hooks.errors import RembricError
from rembric_hooks.mcp.client import Client
from rembric_hooks.mcp.upstream import Child
from rembric_hooks.settings import load_settings
from tests.support.backends import bridge, configure, failed_checks, log_text
from tests.support.hosts_programs import NODE_PATH, program
from tests.support.mnemoverse import KEY, Mnemoverse
from tests.support.raw_server import whole

NOTE = "Refunds go through the ledger service."
PROMPT = "Where do refunds go?"


@pytest.fixture
def service(sandbox):
    with Mnemoverse() as stand_in:
        stand_in.memories += ["The office plant is a fern.", NOTE]
        configure(sandbox, "backend", "mnemoverse", url=f"{stand_in.url}/mcp", token=KEY)
        yield stand_in


@pytest.mark.real_host
def test_the_vendors_own_server_works_against_the_stand_in_and_asks_as_we_do(sandbox, service, chat):
    environ = {"PATH": NODE_PATH, "MNEMOVERSE_API_URL": f"{service.url}/api/v1", "MNEMOVERSE_API_KEY": KEY}
    with Client(Child((program("mcp-memory-server"),), sandbox.environ | environ)) as vendor:
        assert "atom-3" in vendor.call_tool("memory_write", {"content": "Ship on Tuesdays."}, seconds=60).text
        read = vendor.call_tool("memory_read", {"query": PROMPT}, seconds=60)
        assert NOTE in read.text and "id: atom-2" in read.text
        assert not vendor.call_tool("memory_stats", {}, seconds=60).is_error
    chat.prompt(PROMPT)
    theirs, ours = service.bodies("/memory/read")
    assert ours == theirs


def test_a_session_only_reads_and_injects_what_is_relevant(service, chat):
    assert "memory_write" in chat.start()
    recalled = chat.prompt(PROMPT)
    assert NOTE in recalled and "atom-2" in recalled and "fern" not in recalled
    assert chat.prompt("Explain the websocket reconnect logic") == chat.prompt("ok, thanks") == ""
    chat.stop()
    assert [request.path for request in service.received] == ["/api/v1/memory/read"] * 2


def test_the_bridge_sends_the_key_as_a_bearer(sandbox, service, shop):
    with bridge(sandbox, shop) as tools:
        assert not tools.call_tool("memory_write", {"content": "Ship on Tuesdays."}, seconds=60).is_error
    assert service.memories[-1] == "Ship on Tuesdays."


def test_with_a_sign_in_the_hooks_only_nudge(sandbox, service, chat):
    configure(sandbox, "backend", "mnemoverse", url=f"{service.url}/mcp", oauth=True)
    assert "memory_read" in chat.start()
    assert chat.prompt(PROMPT) == ""
    assert not service.received and not chat.notices


def test_recall_stops_at_the_days_budget_and_resumes_the_next_day(sandbox, service, chat):
    chat.start()
    today = sandbox.folders.state / "mnemoverse-calls" / time.strftime("%Y-%m-%d", time.gmtime())
    today.parent.mkdir()
    today.write_text("earlier\n" * 249)
    for _ in range(3):
        chat.prompt(PROMPT)
    assert len(service.received) == 1
    (notice,) = chat.notices
    assert "250" in notice
    today.rename(today.with_name("2020-01-01"))
    chat.prompt(PROMPT)
    assert len(service.received) == 2 and list(today.parent.iterdir()) == [today]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (whole(status="429 Slow Down"), "rate limit"),
        (whole(b"<html>"), "not the JSON expected"),
        (whole(b" " * 5_000_000), "4 MB"),
        (whole(status="307 Moved", headers="location: /elsewhere\r\n"), "HTTP 307"),
        (lambda handler: None, "did not answer"),
    ],
    ids=["limit", "malformed", "huge", "redirect", "hung"],
)
def test_a_bad_reply_is_waited_for_once_and_told_of_once(sandbox, service, chat, fault, cause):
    service.fault = fault
    chat.start()
    assert [chat.prompt(PROMPT) for _ in range(3)] == [""] * 3
    (notice,) = chat.notices
    assert cause in notice and cause in log_text(sandbox)
    assert len(service.received) == 1


def test_a_wrong_key_is_told_of_and_a_new_one_works_at_once(sandbox, service, chat):
    configure(sandbox, "backend", "mnemoverse", url=f"{service.url}/mcp", token="mk_live_wrong")
    chat.start()
    assert chat.prompt(PROMPT) == "" and "refused the key" in chat.notices[0]
    assert "refused the token" in failed_checks(sandbox)
    configure(sandbox, "backend", "mnemoverse", url=f"{service.url}/mcp", token=KEY)
    assert NOTE in chat.prompt(PROMPT)


def test_verifying_tells_a_good_key_from_a_wrong_one_and_sends_no_placeholder(sandbox, service):
    settings = load_settings(sandbox.folders)
    verify(sandbox.folders, settings, KEY, {})
    for key, complaint in (("mk_live_wrong", "refused the key"), ("mk_live_YOUR_KEY", "example")):
        with pytest.raises(RembricError, match=complaint):
            verify(sandbox.folders, settings, key, {})
    assert len(service.received) == 2
