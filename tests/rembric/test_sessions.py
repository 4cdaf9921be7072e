import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rembric_hooks.backends.rembric.digest import Digest
from rembric_hooks.backends.rembric.wire import SESSION_ID, units, wire_id
from rembric_hooks.events import Turn
from rembric_hooks.store.outbox import refusals
from tests.support.mcp_host import McpHost
from tests.support.rembric_steps import SESSION, both_modes, drained, held_because, waiting, whole_session
from tests.support.sandbox import FIXTURES
from tests.support.sessions import eventually, logged, say


@both_modes
def test_a_session_arrives_with_its_agent_slug_summary_and_end(sandbox, server, shop):
    whole_session(
        sandbox, shop, "Rename the cart. <private>for Ana</private> API_TOKEN=abcd1234efgh", host="codex"
    )
    drained(sandbox)
    [row] = server.sessions.values()
    assert (row.id, row.agent, row.slug, row.cwd, row.status) == (
        SESSION,
        "codex-cli",
        "shop",
        str(shop),
        "ended",
    )
    assert row.title.startswith("Rename the cart.") and "assistant: Renamed it." in row.summary
    assert (row.turns, row.summary_final) == (int(server.new), False)
    assert not any(b"Ana" in seen.body or b"abcd1234" in seen.body for seen in server.requests)


@pytest.mark.parametrize("server", ["seed"], indirect=True)
def test_an_old_server_is_asked_once_for_a_route_it_lacks(sandbox, server, shop):
    for number in range(3):
        say(sandbox, shop, f"ok {number}")
        drained(sandbox)
    assert [seen.status for seen in server.seen("/turn")] == [404]


@both_modes
def test_a_session_that_resumes_after_its_end_goes_on(sandbox, server, shop):
    whole_session(sandbox, shop)
    drained(sandbox)
    sandbox.hook("claude", "SessionStart", shop, source="resume")
    say(sandbox, shop, "Now the basket.")
    drained(sandbox)
    *earlier, row = server.sessions.values()
    assert row.status == "active" and "cart module" in row.summary and "Now the basket." in row.summary
    assert [each.status for each in earlier] == ([] if server.new else ["ended"])


def test_two_stops_leave_the_session_open_and_summarised(sandbox, server, shop):
    say(sandbox, shop, "First step.", host="codex")
    say(sandbox, shop, "Second step.", host="codex")
    drained(sandbox)
    row = server.sessions[SESSION]
    assert (
        row.status == "active" and "user: First step." in row.summary and "user: Second step." in row.summary
    )


@both_modes
def test_an_answer_that_only_the_transcript_holds_goes_out_before_the_end(sandbox, server, shop):
    transcript = FIXTURES / "payloads/claude-code/transcript.jsonl"
    sandbox.hook("claude", "SessionEnd", shop, transcript_path=str(transcript))
    eventually(lambda: SESSION in server.sessions and server.sessions[SESSION].status == "ended")
    drained(sandbox)
    [row] = server.sessions.values()
    assert "we use tabs" in row.summary and "assistant:" in row.summary


def test_the_models_own_summary_is_not_overwritten(sandbox, server, shop):
    say(sandbox, shop, "First step.")
    drained(sandbox)
    with McpHost(sandbox, shop, "--host", "claude") as host:
        host.call("memory.session_summary", summary="## Goal\nMine.")
    whole_session(sandbox, shop)
    drained(sandbox)
    assert server.sessions[SESSION].summary == "## Goal\nMine."
    assert any(seen.headers.get("x-rembric-session") == SESSION for seen in server.seen("/mcp/shop"))


@both_modes
def test_odd_ids_and_long_texts_fit_the_servers_limits(sandbox, server, shop):
    for session in ("s:1", "s/1", "agent:main:" + "x" * 300):
        sandbox.hook("claude", "UserPromptSubmit", shop, session=session, prompt="🙂\0\ud83d\n" * 9000)
        sandbox.hook("claude", "PostCompact", shop, session=session, compact_summary="🙂" * 30_000)
    drained(sandbox)
    assert [bool(row.summary) for row in server.sessions.values()] == [True] * 3
    assert 400 not in {seen.status for seen in server.requests if "/api/" in seen.path}


@given(st.text(min_size=1, max_size=200))
def test_any_session_id_can_be_sent(host_id):
    assert SESSION_ID.fullmatch(wire_id(host_id))


@pytest.mark.parametrize("text", ["x", "word " * 900, "🙂" * 4000])
def test_a_digest_stays_small_and_keeps_the_first_goal_and_the_latest_turn(text):
    digest = Digest("", "", "", {}, "", "", "", [])
    digest.compacted(text)
    for number in range(400):
        digest.record(Turn(f"ask {number} {text}", text, (f"file{number}.py",), number + 1, str(number)))
    assert units(digest.summary()) <= 10_000 and len(json.dumps(vars(digest), ensure_ascii=False)) < 25_000
    assert digest.summary().startswith("Goal: ask 0 ") and "user: ask 399 " in digest.summary()


def test_a_transcript_adds_only_what_was_missed():
    digest = Digest("", "", "", {}, "", "", "", [])
    digest.record(Turn("two", "seen live", at=2, id="a"))
    digest.record(Turn("three", at=3, id="b"))
    digest.merge([Turn("one", "missed", at=1), Turn("two", "other words", at=2), Turn("three", "late", at=3)])
    assert [turn["answer"] for turn in digest.turns] == ["missed", "seen live", "late"]


def test_a_session_with_the_port_closed_arrives_when_it_opens(sandbox, server, shop):
    server.stop()
    whole_session(sandbox, shop)
    for _ in range(5):
        assert "block" not in sandbox.hook("claude", "Stop", shop, last_assistant_message="Again.")
    server.start()
    drained(sandbox)
    assert server.sessions[SESSION].status == "ended" and "Renamed it." in server.sessions[SESSION].summary


@pytest.mark.parametrize("fault", ["hang", "reset", "lose", "429", "500"])
def test_a_faulty_server_costs_no_event(sandbox, server, shop, fault):
    server.fault = fault
    whole_session(sandbox, shop)
    eventually(lambda: server.seen("/sessions"))
    assert waiting(sandbox)
    server.fault = None
    drained(sandbox)
    [row] = server.sessions.values()
    assert row.status == "ended" and "Renamed it." in row.summary


def test_retry_after_is_kept_even_by_a_flush(sandbox, server, shop):
    server.fault, server.retry_after = "429", 600
    sandbox.hook("claude", "SessionStart", shop, source="startup")
    eventually(lambda: "429" in held_because(sandbox))
    server.fault = None
    whole_session(sandbox, shop)
    assert sandbox.run("rembric-memory", "flush", check=False).returncode == 1
    assert len(server.seen("/sessions")) == 1


def test_an_item_that_is_never_accepted_holds_up_nothing_and_is_kept(sandbox, server, shop):
    sandbox.hook("claude", "SessionStart", shop, source="startup")
    drained(sandbox)
    server.sessions[SESSION].status = "deleted"
    sandbox.hook("claude", "UserPromptSubmit", shop, prompt="ok")
    whole_session(sandbox, shop, session="session-2")
    drained(sandbox)
    assert server.sessions["session-2"].status == "ended"
    with sandbox.store() as store:
        [refusal] = refusals(store)
    assert refusal.kind == "summary" and "session_deleted" in refusal.reason and "refused" in logged(sandbox)


def test_a_server_that_lost_the_session_is_told_of_it_again(sandbox, server, shop):
    say(sandbox, shop, "First step.")
    drained(sandbox)
    server.sessions.clear()
    say(sandbox, shop, "Second step.")
    drained(sandbox)
    assert (
        "First step." in server.sessions[SESSION].summary and server.sessions[SESSION].agent == "claude-code"
    )
