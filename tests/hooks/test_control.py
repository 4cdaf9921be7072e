"""Switching memory off and forgetting, in the middle of sessions."""

import json
import time

import pytest

from rembric_hooks.lifecycle import stop_workers
from tests.support.past_sessions import append, claude_row, claude_session, memory
from tests.support.sessions import eventually, files_holding, say, stored

SECRET = "The vault is named zebra."


@pytest.fixture
def shop(sandbox):
    return sandbox.repository("shop")


def prompts(sandbox):
    return [each.exchange[0] for each in stored(sandbox)]


def standing_brief(sandbox, folder):
    output = sandbox.hook("opencode", "UserPromptSubmit", folder, session="reader", prompt="go on")
    return json.loads(output)["standing"]


@pytest.mark.parametrize("earlier", [[], ["before"]], ids=["from-the-start", "midway"])
def test_what_was_said_while_off_stays_out_once_memory_is_on_again(sandbox, shop, earlier):
    for prompt in earlier:
        say(sandbox, shop, prompt)
    (shop / ".rembric").write_text("MEMORY=off")
    path = claude_session(sandbox, shop, SECRET, at=time.time())
    say(sandbox, shop, SECRET)
    (shop / ".rembric").unlink()
    append(path, [claude_row("user", f"Summary:\n{SECRET}", isCompactSummary=True)])
    claude_session(sandbox, shop, "after", at=time.time() + 1)

    sandbox.hook("claude", "PreCompact", shop, transcript_path=str(path))
    sandbox.hook("claude", "PostCompact", shop, compact_summary=SECRET)
    eventually(lambda: "after" in prompts(sandbox))
    memory(sandbox, "import-sessions", cwd=shop)

    assert prompts(sandbox) == [*earlier, "after"]
    assert files_holding(sandbox, "zebra") == []


def test_the_answer_to_a_prompt_typed_while_off_is_not_kept(sandbox, shop):
    say(sandbox, shop, "before")
    memory(sandbox, "project", "off", cwd=shop)
    sandbox.hook("claude", "UserPromptSubmit", shop, prompt="Name the vault")
    memory(sandbox, "project", "on", cwd=shop)
    sandbox.hook("claude", "Stop", shop, last_assistant_message=SECRET)
    assert [each.exchange for each in stored(sandbox)] == [("before", "Understood.")]


@pytest.mark.parametrize(("switch", "imported"), [(["off"], []), (["opt-in", "on"], [SECRET])])
def test_a_session_held_while_off_is_imported_only_if_nobody_switched_it_off(sandbox, shop, switch, imported):
    memory(sandbox, "project", *switch, cwd=shop)
    claude_session(sandbox, shop, SECRET, at=time.time())
    say(sandbox, shop, SECRET)
    memory(sandbox, "project", "on", cwd=shop)
    memory(sandbox, "import-sessions", cwd=shop)
    assert prompts(sandbox) == imported


def test_forgetting_reaches_events_that_wait_in_the_spool(sandbox, shop):
    say(sandbox, shop, "before")
    with sandbox.store() as store, store.transaction():
        sandbox.hook("claude", "UserPromptSubmit", shop, prompt=SECRET)
        stop_workers(sandbox.folders)
    memory(sandbox, "forget", "--session", "session-1", cwd=shop)
    assert files_holding(sandbox, "zebra") == []
    say(sandbox, shop, "after")
    assert prompts(sandbox) == ["after"]


@pytest.mark.parametrize(("which", "left"), [(0, (SECRET, "zebra it is")), (1, ("before", "Understood."))])
def test_forgetting_during_a_turn_affects_its_answer_only_if_it_is_that_turn(sandbox, shop, which, left):
    say(sandbox, shop, "before")
    sandbox.hook("claude", "UserPromptSubmit", shop, prompt=SECRET)
    memory(sandbox, "forget", stored(sandbox)[which].id, cwd=shop)
    sandbox.hook("claude", "Stop", shop, last_assistant_message="zebra it is")
    assert [each.exchange for each in stored(sandbox)] == [left]


def test_a_resent_brief_loses_only_what_was_forgotten_and_that_can_be_saved_again(sandbox, shop):
    memory(sandbox, "add", "Prices are in cents.", cwd=shop)
    forgotten = memory(sandbox, "add", SECRET, cwd=shop)["id"]
    assert SECRET in standing_brief(sandbox, shop)
    memory(sandbox, "forget", forgotten, cwd=shop)
    brief = standing_brief(sandbox, shop)
    assert "cents" in brief and SECRET not in brief
    memory(sandbox, "add", SECRET, cwd=shop)
    assert SECRET in prompts(sandbox)


def test_forgetting_a_session_erases_the_injected_copy_of_a_summary_since_replaced(sandbox, shop):
    sandbox.hook("claude", "PostCompact", shop, compact_summary=SECRET)
    assert SECRET in sandbox.hook("codex", "SessionStart", shop, session="reader")
    sandbox.hook("claude", "PostCompact", shop, compact_summary="Something else.")
    memory(sandbox, "forget", "--session", "session-1", cwd=shop)
    assert files_holding(sandbox, "zebra") == []
