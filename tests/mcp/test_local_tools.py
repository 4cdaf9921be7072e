import json

import pytest

from rembric_hooks.mcp.tools import TYPES
from rembric_hooks.store import records
from tests.support.mcp_host import McpHost, use_backend

SECRET = "ghp_" + "aB3dE5fG7hJ9kL1mN3pQ5rS7tU9vW1xY3zA5"
DOCTOR_ALONE = ["memory.doctor"]


@pytest.fixture
def shop(sandbox):
    return sandbox.repository("shop")


@pytest.fixture
def host(sandbox, shop):
    with McpHost(sandbox, shop, "--host", "claude") as host:
        yield host


def found(host, **arguments):
    return [row["id"] for row in host.call("memory.search", **arguments)["memories"]]


def test_a_saved_memory_is_found_read_and_archived(host):
    saved = host.call("memory.save", content="Invoices are rounded half to even.", tags=["billing"])["id"]
    other = host.call("memory.save", content="Deploys happen on Tuesdays.", type="procedural")["id"]
    assert found(host, query="how do we round invoices?") == found(host, tag="billing") == [saved]
    assert found(host, type="procedural") == [other]
    assert found(host) == [other, saved]
    assert found(host, limit=1, offset=1) == [saved]
    batch = host.call("memory.get_batch", ids=[saved, "missing"])
    assert batch["memories"][0]["content"] == "Invoices are rounded half to even."
    assert [error["id"] for error in batch["errors"]] == ["missing"]
    assert host.call("memory.archive", id=saved)["ok"]
    assert found(host, query="invoices") == []
    assert found(host, query="invoices", status="archived") == [saved]


def test_a_reused_topic_key_supersedes(host):
    old, new = (
        host.call("memory.save", content=f"The database is {name}.", topic_key="db")["id"]
        for name in ("MySQL", "Postgres")
    )
    assert found(host, topic_key="db") == [new]
    assert found(host, status="superseded") == [old]


def test_a_long_memory_is_cut_in_a_search_and_whole_in_a_batch(host):
    content = "Rollout notes. " + "word " * 2000 + "The end."
    saved = host.call("memory.save", content=content)["id"]
    (row,) = host.call("memory.search", query="rollout")["memories"]
    assert row["truncated"] and len(row["content"]) < 2000
    assert host.call("memory.get_batch", ids=[saved])["memories"][0]["content"] == content


def test_a_period_is_read_in_pages(host):
    ids = [host.call("memory.save", content=f"Note {number}")["id"] for number in range(3)]
    first = host.call("memory.get_batch", limit=2, **{"from": "2020-01-01"})
    rest = host.call("memory.get_batch", offset=first["nextOffset"], **{"from": "2020-01-01T00:00:00Z"})
    assert {row["id"] for row in first["memories"] + rest["memories"]} == set(ids)
    assert (first["total"], rest["nextOffset"]) == (3, None)
    assert host.call("memory.get_batch", to="2021-01-01", **{"from": "2020-01-01"})["total"] == 0


def test_context_shows_other_hosts_sessions_and_our_latest_summary(sandbox, shop, host):
    sandbox.hook("codex", "UserPromptSubmit", shop, session="earlier", prompt="Move the queue to Redis")
    sandbox.hook("claude", "SessionStart", shop, session="now", source="startup")
    host.call("memory.session_summary", summary="## Goal\nA draft")
    assert (
        host.call("memory.session_summary", summary="## Goal\nShip it", title="Release")["sessionId"] == "now"
    )
    saved = host.call("memory.save", content="Releases are signed.")["id"]
    context = host.call("memory.context", focus="redis queue")
    sessions = [(each["agent"], each["title"], each["summary"]) for each in context["recentSessions"]]
    assert sessions == [("claude", "Release", "## Goal\nShip it"), ("codex", "Move the queue to Redis", None)]
    assert [each["content"] for each in context["recentPrompts"]] == ["Move the queue to Redis"]
    assert [each["id"] for each in context["recentMemories"]] == [saved]
    assert [each["type"] for each in context["relevantMemories"]] == ["turn"]


def test_a_summary_is_kept_where_no_hook_runs(host):
    assert (
        host.call("memory.session_summary", summary="Half way there", sessionId="invented")["sessionId"]
        is None
    )
    assert [each["summary"] for each in host.call("memory.context")["recentSessions"]] == ["Half way there"]


def test_secrets_never_reach_the_store(sandbox, host):
    text = f"Use {SECRET} and <private>my diagnosis</private>"
    host.call("memory.save", content=text, title=SECRET, tags=[SECRET], topic_key=SECRET)
    host.call("memory.session_summary", summary=text, title=SECRET)
    stored = b"".join(path.read_bytes() for path in sandbox.folders.data.glob("memory.*"))
    assert b"[REDACTED]" in stored
    assert SECRET.encode() not in stored and b"diagnosis" not in stored


def test_another_projects_id_reads_and_archives_nothing(sandbox, host):
    saved = host.call("memory.save", content="The shop's margin is 40%.")["id"]
    with McpHost(sandbox, sandbox.repository("blog")) as other:
        assert other.failure("memory.get_batch", ids=[saved])["code"] == "not_found"
        assert other.failure("memory.archive", id=saved)["code"] == "not_found"
        assert found(other, query="margin") == []
    assert found(host) == [saved]


def test_punctuation_is_a_search_and_not_an_error(host):
    saved = host.call("memory.save", content='What\'s in a.py is "foo-bar".')["id"]
    for query in ("what's", "foo-bar", "a.py", '"'):
        assert found(host, query=query) == [saved], query
    for query in ("NEAR(", "*", "\0", "\ud800", "x OR"):
        assert found(host, query=query) == [], query


def test_bad_arguments_are_named_and_store_nothing(host):
    cases = [
        ("save", {}, "content is required"),
        ("save", {"content": "  "}, "needs some content"),
        ("save", {"content": 5}, "content must be a string"),
        ("save", {"content": "x" * 70_000}, "64 KB"),
        ("save", {"content": "x", "type": "note"}, "one of user, feedback"),
        ("save", {"content": "x", "tags": "a,b"}, "tags must be a list"),
        ("save", {"content": "x", "tags": [1]}, "each of tags must be a string"),
        ("save", {"content": "x", "title": "t" * 101}, "at most 100"),
        ("save", {"text": "x"}, "'text' is not an argument of memory.save, which takes content"),
        ("search", {"limit": 0}, "from 1 to 200"),
        ("search", {"limit": True}, "whole number"),
        ("get_batch", {}, "either ids or from"),
        ("get_batch", {"from": "yesterday"}, "ISO 8601"),
    ]
    for tool, arguments, cause in cases:
        failure = host.failure(f"memory.{tool}", **arguments)
        assert failure["code"] == "invalid_input" and cause in failure["message"], failure
    assert found(host, query=None, type="", limit=5.0) == []


def test_arguments_are_read_as_models_write_them(host):
    saved = host.call("memory.save", content="Use tabs", type="Feedback", tags='["style"]')
    assert found(host, tag="style", type="feedback", limit="5") == [saved["id"]]
    assert host.call("memory.get_batch", ids=f'["{saved["id"]}"]')["total"] == 1
    assert host.call("memory.context", includeArchived="true")["recentMemories"]


def test_the_schema_offers_the_types_that_the_store_takes():
    assert tuple(TYPES) == records.TYPES


def test_no_tool_needs_approval_in_codex_and_the_instructions_fit_its_preview(host):
    for tool in host.request("tools/list")["result"]["tools"]:
        assert tool["annotations"]["destructiveHint"] is tool["annotations"]["openWorldHint"] is False
    opening = host.greeting["instructions"].partition("\n")[0]
    assert len(opening) <= 250 and "memory.search" in opening and "memory.save" in opening


def test_switching_a_project_off_holds_at_once_and_on_brings_the_tools_back(sandbox, shop, host):
    everything = host.tools()
    sandbox.write_settings(f"[projects]\noff = [{json.dumps(str(shop))}]")
    assert host.failure("memory.save", content="x")["code"] == "project_off"
    assert host.failure("memory.search")["code"] == "project_off"
    host.wait_for("notifications/tools/list_changed")
    assert host.tools() == DOCTOR_ALONE
    sandbox.write_settings("")
    host.wait_for("notifications/tools/list_changed")
    assert host.tools() == everything and found(host) == []


def test_backend_none_and_a_registry_that_is_off_have_no_tools(sandbox, shop):
    use_backend(sandbox, "none")
    with McpHost(sandbox, shop) as host, McpHost(sandbox, shop, "--server", "remembrance") as registry:
        assert (host.tools(), registry.tools()) == (DOCTOR_ALONE, [])
        assert "instructions" not in host.greeting
        assert host.request("tools/call", name="memory.save", arguments={"content": "x"})["error"]
    assert not sandbox.folders.data.exists()


def test_faulty_settings_are_named_and_nothing_is_stored(sandbox, shop):
    sandbox.write_settings("[projects]\nof = []")
    with McpHost(sandbox, shop) as host:
        assert host.tools() == DOCTOR_ALONE
        assert "did you mean off?" in host.failure("memory.save", content="x")["message"]
        assert host.call("memory.doctor")["status"] == "fail"


def test_a_probe_leaves_nothing_in_the_store(sandbox, shop):
    with McpHost(sandbox, shop, env={"REMBRIC_PROBE": "1"}) as host:
        assert host.call("memory.save", content="A probe")["id"]
    with sandbox.store() as store:
        assert store.value("SELECT (SELECT count(*) FROM memories) + (SELECT count(*) FROM projects)") == 0


def test_a_store_that_was_deleted_is_made_again_rather_than_written_unseen(sandbox, host):
    host.call("memory.save", content="Before")
    for path in sandbox.folders.data.glob("memory.*"):
        path.unlink()
    host.call("memory.save", content="After")
    with sandbox.store() as store:
        assert [row[0] for row in store.query("SELECT content FROM memories")] == ["After"]


def test_the_doctor_reports_a_sound_store_without_naming_anything_private(sandbox, shop, host):
    sandbox.hook("claude", "UserPromptSubmit", shop, prompt="Rename the checkout module")
    text = host.text("memory.doctor")
    report = json.loads(text)
    statuses = {check["id"]: check["status"] for check in report["checks"]}
    assert statuses == dict.fromkeys(
        ["project", "fts5", "store", "outbox", "worker", "log", "backend"], "pass"
    )
    assert "rembric-install --doctor" in report["more"]
    assert not any(word in text for word in (str(sandbox.root), "shop", "checkout"))


def test_a_damaged_store_is_an_error_for_a_call_and_a_failure_for_the_doctor(sandbox, shop):
    sandbox.folders.data.mkdir(parents=True)
    (sandbox.folders.data / "memory.sqlite3").write_bytes(b"not a database" * 100)
    with McpHost(sandbox, shop) as host:
        assert "memory.save" in host.tools()
        assert "--doctor" in host.failure("memory.save", content="x")["message"]
        failed = [check for check in host.call("memory.doctor")["checks"] if check["status"] == "fail"]
        assert [check["summary"] for check in failed] == ["the store is damaged"]
