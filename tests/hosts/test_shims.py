"""The installed shims on captured events: what is too slow, or too rare, to provoke in the real hosts."""

import json

import pytest

from tests.support.hosts_memory import BRIEF, exchanges, install, memories, payload, query
from tests.support.hosts_programs import SHIMS, hermes_hooks, program
from tests.support.sandbox import REPOSITORY
from tests.support.sessions import logged

pytestmark = pytest.mark.real_host  # two of them run under Node

BROKEN_LAUNCHERS = {
    "missing": None,
    "failing": "echo 'not JSON'; exit 2",
    "printing null": "echo null",
    "hanging": "exec sleep 600",
}


@pytest.fixture
def shop(sandbox, monkeypatch):
    monkeypatch.chdir(folder := sandbox.repository())
    return folder


def replay(sandbox, host, *calls):
    shim = sandbox.home / SHIMS[host]
    if host == "hermes":
        hooks = hermes_hooks(shim)
        return [hooks[name](**fields) for name, fields in calls]
    script = REPOSITORY / "tests/support/hosts_replay.mjs"
    result = sandbox.run(program("node"), script, shim, sandbox.home / "shop", stdin=json.dumps(calls))
    return json.loads(result.stdout)


def hermes(name, **fields):
    return name.partition(".")[0], payload(f"hermes/{name}", session_id="session") | fields


def openclaw(name, shop, event=None, **context):
    captured = payload(f"openclaw/{name}")
    ids = {"sessionId": "cda4af45-9a7d-4a22-8bc7-b14da7ea4e21", "workspaceDir": str(shop)}
    return name.partition(".")[0], captured["event"] | (event or {}), captured["ctx"] | ids | context


def opencode(name):
    captured = payload(f"opencode/{name}")
    return ("event", captured) if "event" in captured else (name, captured["input"], captured["output"])


@pytest.mark.parametrize("fault", BROKEN_LAUNCHERS)
@pytest.mark.parametrize("host", SHIMS)
def test_a_broken_launcher_leaves_a_long_prompt_as_it_was(sandbox, shop, host, fault):
    install(sandbox, host)
    launcher = sandbox.folders.launchers / "rembric-hook"
    if script := BROKEN_LAUNCHERS[fault]:
        launcher.write_text(f"#!/bin/sh\n{script}\n")
    else:
        launcher.unlink()
    prompt = "more than a pipe holds " * 20_000
    call = {
        "opencode": opencode("chat.message"),
        "hermes": hermes("pre_llm_call", user_message=prompt),
        "openclaw": openclaw("before_prompt_build", shop, {"prompt": prompt}),
    }[host]
    if host == "opencode":
        call[2]["parts"][0]["text"] = prompt

    (result,) = replay(sandbox, host, call)

    assert result == {"opencode": call[-1], "hermes": None, "openclaw": {}}[host]


@pytest.mark.parametrize("host", ["opencode", "openclaw"])
def test_an_event_of_an_unknown_shape_throws_nothing(sandbox, host):
    install(sandbox, host)
    names = {"opencode": ["chat.message", "event"], "openclaw": ["before_prompt_build", "agent_end"]}[host]
    assert replay(sandbox, host, *([name, None, None] for name in names)) == [None, None]


def test_opencodes_subagents_make_no_session(sandbox, shop):
    install(sandbox, "opencode")
    created, message = opencode("session.created.subagent"), opencode("chat.message")
    message[1]["sessionID"] = created[1]["event"]["properties"]["sessionID"]

    results = replay(sandbox, "opencode", created, message, ["dispose"])

    assert results[1] == message[2]
    assert not query(sandbox, "SELECT id FROM sessions")


def test_hermess_own_turns_are_not_the_users(sandbox, shop):
    install(sandbox, "hermes")
    review = {"user_message": "Review the conversation above and update two things:"}
    child = {"session_id": "child", "platform": "subagent"}
    edit = {"tool_name": "patch", "args": {"path": "retry.py"}}
    results = replay(
        sandbox,
        "hermes",
        hermes("pre_llm_call"),
        ("subagent_start", {"parent_session_id": "session", "child_session_id": "child"}),
        hermes("pre_llm_call", **child),
        hermes("transform_tool_result", session_id="child", **edit),
        hermes("post_llm_call", **child),
        hermes("post_llm_call"),
        hermes("pre_llm_call", **review),
        hermes("post_llm_call", **review, assistant_response="Nothing to save."),
        hermes("pre_llm_call", session_id="job", platform="cron"),
    )
    assert BRIEF in results[0]["context"] and not any(results[1:])
    assert exchanges(sandbox, "hermes") == [("first prompt", "All done.")]
    assert memories(sandbox, "turn", "hermes")[0].files == ("retry.py",)
    assert [row["id"] for row in query(sandbox, "SELECT id FROM sessions")] == ["session"]
    assert not logged(sandbox)


def test_openclaws_own_turns_are_not_the_users(sandbox, shop):
    install(sandbox, "openclaw")
    results = replay(
        sandbox,
        "openclaw",
        openclaw("before_prompt_build", shop, {"prompt": "[Mon 2027-01-04 18:49 UTC] first prompt"}),
        openclaw("agent_end", shop),
        openclaw("before_prompt_build.memory-flush", shop),
        openclaw("agent_end", shop, {"messages": [{"role": "assistant", "content": "NO_REPLY"}]}),
        openclaw("before_prompt_build", shop, sessionId="child", sessionKey="agent:main:subagent:1"),
    )
    assert BRIEF in results[0]["appendSystemContext"] and not any(results[1:])
    assert exchanges(sandbox, "openclaw") == [("first prompt", "One.")]
    assert not logged(sandbox)


def test_openclaw_forgets_each_turn_so_the_brief_and_what_is_relevant_are_sent_again(sandbox, shop):
    install(sandbox, "openclaw")
    replay(sandbox, "openclaw", openclaw("before_prompt_build", shop))
    sandbox.hook(
        "codex", "UserPromptSubmit", shop, prompt="We decided that checkout retries use the Zanzibar queue."
    )
    prompt = openclaw("before_prompt_build", shop, {"prompt": "Which queue do checkout retries use?"})

    first, second, _, reset = replay(
        sandbox, "openclaw", prompt, prompt, openclaw("session_end", shop), prompt
    )

    assert first["appendSystemContext"] == second["appendSystemContext"]
    assert "Zanzibar" in first["prependContext"] and "Zanzibar" in second["prependContext"]
    assert "Zanzibar" not in second["appendSystemContext"] and "Zanzibar" in reset["appendSystemContext"]


@pytest.mark.parametrize(
    ("host", "sent", "typed"),
    [
        (
            "openclaw",
            'Conversation info: ⟦openclaw:ctx⟧\n```json\n{"sender": "+15550100"}\n```\n\nFirst\n\nSecond',
            "First\n\nSecond",
        ),
        (
            "openclaw",
            "Use the following explicitly referenced skills for this request.\n- a\n\nUser request:\n/a b",
            "/a b",
        ),
        (
            "hermes",
            '[IMPORTANT: The user has invoked the "a" skill.]\n\nBody\n\n'
            "The user has provided the following instruction alongside the skill invocation: b",
            "/a b",
        ),
    ],
)
def test_only_what_the_user_typed_is_kept_of_a_wrapped_prompt(sandbox, shop, host, sent, typed):
    sandbox.hook(host, "UserPromptSubmit", shop, prompt=sent)
    assert exchanges(sandbox, host) == [(typed, "")]
