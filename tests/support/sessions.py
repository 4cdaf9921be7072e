"""Small steps of a session, for tests that drive the hook command."""

import json
import time

from rembric_hooks.problems import logged_problems
from rembric_hooks.store.memories import list_memories
from rembric_hooks.store.records import Filter


def context_of(output):
    """The text that a reply in the shared shape gives to the model."""
    return json.loads(output or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")


def notice_of(output):
    return json.loads(output or "{}").get("systemMessage", "")


def say(sandbox, folder, prompt, answer="Understood.", *, host="claude", session="session-1", **options):
    """One whole turn. Returns what was injected at its prompt."""
    output = sandbox.hook(host, "UserPromptSubmit", folder, session=session, prompt=prompt, **options)
    sandbox.hook(host, "Stop", folder, session=session, last_assistant_message=answer, **options)
    return context_of(output)


def stored(sandbox, **filters):
    """The store's memories, oldest first."""
    with sandbox.store() as store:
        return list_memories(store, Filter(**filters), limit=1_000_000)[::-1]


def logged(sandbox):
    return [problem.code for problem in logged_problems(sandbox.folders)]


def files_holding(sandbox, text):
    """Our files that hold this text."""
    folders = vars(sandbox.folders).values()
    paths = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in paths if text.lower().encode() in path.read_bytes().lower()]


def eventually(condition, seconds=60):
    """Wait for background work, and return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value
