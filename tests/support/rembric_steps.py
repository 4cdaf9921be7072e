"""Steps that the tests of the Rembric backend share."""

import pytest

from rembric_hooks.store.outbox import backlogs
from tests.support.sessions import eventually, notice_of, say

SESSION = "session-1"
both_modes = pytest.mark.parametrize("server", ["seed", "new"], indirect=True)


def waiting(sandbox):
    with sandbox.store() as store:
        return sum(backlog.waiting for backlog in backlogs(store))


def held_because(sandbox):
    with sandbox.store() as store:
        return " ".join(backlog.reason for backlog in backlogs(store))


def drained(sandbox):
    eventually(lambda: not waiting(sandbox))


def whole_session(
    sandbox, folder, prompt="Rename the cart module.", answer="Renamed it.", *, host="claude", **options
):
    """Returns what the user was told along the way."""
    told = notice_of(sandbox.hook(host, "SessionStart", folder, source="startup", **options))
    told += notice_of(sandbox.hook(host, "UserPromptSubmit", folder, prompt=prompt, **options))
    told += notice_of(sandbox.hook(host, "Stop", folder, last_assistant_message=answer, **options))
    return told + notice_of(sandbox.hook(host, "SessionEnd", folder, **options))


def next_notice(sandbox, folder, **options):
    """Prompts until the user is told something: a fault is found in the background."""
    return eventually(
        lambda: notice_of(sandbox.hook("claude", "UserPromptSubmit", folder, prompt="ok", **options))
    )


def recalled(sandbox, folder, prompt, text):
    """The first context that holds the text; a busy machine can miss the deadline for a few."""

    def attempt():
        for mark in sandbox.folders.state.glob("down/*"):
            mark.unlink(missing_ok=True)
        return context if text in (context := say(sandbox, folder, prompt)) else ""

    return eventually(attempt)
