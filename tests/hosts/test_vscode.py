"""VS Code's two runtimes, on payloads. Its Local one needs a signed-in account, so it is tested only here."""

import json

import pytest

from tests.support.hosts_memory import BRIEF, exchanges, install, payload, query
from tests.support.sessions import logged

RUNTIMES = {"local": "vscode", "harness": "vscode/copilot-harness"}
PROMPT = payload("vscode/UserPromptSubmit")["prompt"]


@pytest.fixture(params=RUNTIMES)
def fire(request, sandbox):
    """Sends an event of one runtime to a host's hook, and returns the text that both runtimes would take."""
    shop = sandbox.repository()

    def fire(event, host="vscode", **fields):
        sent = payload(f"{RUNTIMES[request.param]}/{event}", cwd=str(shop), **fields)
        output = json.loads(sandbox.run("rembric-hook", host, event, stdin=json.dumps(sent)).stdout or "{}")
        text = output.get("additionalContext", "")
        nested = {"hookEventName": event, "additionalContext": text}
        assert output == ({"additionalContext": text, "hookSpecificOutput": nested} if text else {})
        return text

    return fire


def test_the_answer_comes_from_the_transcript_and_the_brief_returns_after_a_compaction(sandbox, fire):
    rows = [("user.message", PROMPT), ("assistant.message", "A slow gateway held web workers.")]
    transcript = sandbox.home / "events.jsonl"
    transcript.write_text(
        "".join(json.dumps({"type": kind, "data": {"content": text}}) + "\n" for kind, text in rows)
    )

    assert BRIEF in fire("SessionStart")
    assert "search with rembric-memory-search" in fire("UserPromptSubmit")
    assert not fire("Stop", transcript_path=str(transcript))
    assert exchanges(sandbox, "vscode") == [(PROMPT, "A slow gateway held web workers.")]
    assert not fire("PreCompact")
    assert BRIEF in fire("PostToolUse")
    assert not logged(sandbox)


def test_an_event_is_handled_once_with_claude_code_installed_too(sandbox, fire):
    install(sandbox, "vscode", "claude")
    for event in ("SessionStart", "UserPromptSubmit"):
        assert not fire(event, host="claude")
        fire(event)
    assert exchanges(sandbox, "vscode") == [(PROMPT, "")]
    assert [row["host"] for row in query(sandbox, "SELECT host FROM sessions")] == ["vscode"]


def test_a_subagent_with_an_id_of_its_own_makes_no_session(sandbox, fire):
    parent = payload("vscode/SessionStart")["session_id"]
    fire("SessionStart")
    for event in ("UserPromptSubmit", "PostToolUse", "Stop"):
        assert not fire(event, session_id="child", agent_id="child", parent_agent_id=parent)
    assert [row["id"] for row in query(sandbox, "SELECT id FROM sessions")] == [parent]
    assert not exchanges(sandbox, "vscode")


@pytest.mark.parametrize("save", ["mcp_rembric_memory_save", "rembric-memory-save"])
def test_either_runtimes_name_for_the_save_tool_counts_as_saving(sandbox, fire, save):
    sandbox.write_settings("[nudges]\nafter_tools = 2\n")
    fire("SessionStart")
    nudged = [bool(fire("PostToolUse", tool_name=tool)) for tool in ("Read", save, "Read", "Read")]
    assert nudged == [False, False, False, True]


def test_a_resume_loses_a_brief_given_at_the_start_but_not_one_given_with_a_prompt(fire):
    assert BRIEF in fire("SessionStart")
    assert BRIEF not in fire("UserPromptSubmit")
    assert BRIEF in fire("SessionStart", source="resume")
    fire("PreCompact")
    assert not fire("SessionStart", source="resume")
    assert BRIEF in fire("UserPromptSubmit")
    assert not fire("SessionStart", source="resume")
