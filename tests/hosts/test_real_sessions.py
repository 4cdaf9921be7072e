"""One working day in each real host, beside another: recall, capture, a save, a resume and a compaction."""

import json

import pytest

from rembric_hooks.lifecycle import stop_workers
from rembric_hooks.locations import pin_name
from tests.support.hosts import DRIVERS, Claude, Codex
from tests.support.hosts_memory import BRIEF, exchanges, install, memories
from tests.support.model import Step
from tests.support.sandbox import Sandbox
from tests.support.sessions import logged

pytestmark = pytest.mark.real_host

QUEUE = "We decided that checkout retries go through the Zanzibar queue, never inline."
INVOICES = "We decided that invoice numbers always start with the Quokka prefix."
FIRST = ("Add backoff to the checkout retries", "The backoff for checkout retries is capped at 47 seconds.")
SECOND = ("Which prefix should invoice numbers start with?", "They keep their prefix.")
THIRD = ("Tidy up the changelog", "The changelog is tidy.")
SAVED = "The staging database listens on port 6543 behind Pelican."
SUMMARY = "So far: backoff went into the marmot module."

# Words from each host's request for a summary.
SUMMARY_REQUESTS = {
    "claude": "create a detailed summary",
    "codex": "CHECKPOINT",
    "vscode": "only with the summary text",
    "opencode": "anchored summary",
    "hermes": "summarization agent",
    "openclaw": "summarization",
}


@pytest.fixture
def sandbox(sandbox):
    """Each host quotes and expands the launchers' paths in its own way."""
    awkward = Sandbox(sandbox.root / "Zoë O'Neil")
    yield awkward
    stop_workers(awkward.folders)


@pytest.mark.parametrize("name", DRIVERS)
def test_a_host_shares_one_memory_with_another(sandbox, name):
    host, other = DRIVERS[name](sandbox), (Codex if name == "claude" else Claude)(sandbox)
    install(sandbox, host, other)
    shop, blog = sandbox.repository("shop"), sandbox.repository("blog")
    other.turn(QUEUE, "Understood.", cwd=shop)

    save = host.call("memory.save", content=SAVED)
    run = host.turn(FIRST[0], host.write(shop / "retry.md"), save, FIRST[1], cwd=shop)
    assert "Zanzibar" in run.first
    assert [request.text.count(BRIEF) for request in run.requests] == [1, 1, 1]
    named_tool = run.first.partition("save it with ")[2].partition(". ")[0]
    assert named_tool in (*run.requests[0].tools, save.arguments.get("id"))

    other.turn(INVOICES, "Understood.", cwd=shop)
    run, before_answer = second_turn_with_compaction(host, shop)
    assert FIRST[1] in run.first and "Quokka" in run.first
    assert run.first.count(BRIEF) == 1
    if name in ("codex", "opencode", "hermes"):  # the turn goes on after the compaction
        assert SUMMARY in run.last and run.last.count(BRIEF) == 1

    run = host.turn(THIRD[0], *before_answer, THIRD[1], cwd=shop, resume=True)
    assert SUMMARY in run.last and run.last.count(BRIEF) == 1
    assert "The context was just compacted" in run.last

    assert exchanges(sandbox, name) == [FIRST, SECOND, THIRD]
    assert memories(sandbox, "turn", name)[0].files == ("retry.md",)
    assert [SUMMARY in each.content for each in memories(sandbox, "summary", name)] == [True]
    question = "What is the backoff cap for checkout retries, and which port does the staging database use?"
    here, elsewhere = (other.turn(question, cwd=folder).first for folder in (shop, blog))
    assert "47 seconds" in here and "Pelican" in here
    assert BRIEF in elsewhere
    assert not any(word in elsewhere for word in ("47 seconds", "Pelican", "Zanzibar"))
    assert not logged(sandbox)

    check_import(sandbox, name, shop)


def second_turn_with_compaction(host, shop):
    """Returns that turn's run, and the steps that the host asks for before it answers the next prompt."""
    prompt, answer = SECOND
    options = {"cwd": shop, "resume": True}
    summary = Step(SUMMARY, when=SUMMARY_REQUESTS[host.name])
    if host.name in ("claude", "vscode"):
        run = host.turn(prompt, answer, **options)
        host.turn("/compact", summary, **options)
        return run, []
    if host.name == "openclaw":  # it compacts before the next turn, after a turn of its own to save notes
        return host.turn(prompt, Step(answer, input_tokens=98_000), **options), [summary, "NO_REPLY"]
    work = [host.write(shop / f"{number}.txt") for number in range(5 if host.name == "hermes" else 0)]
    overflow = host.write(shop / "large.txt", input_tokens=99_000)
    return host.turn(prompt, summary, *work, overflow, answer, **options), []


def check_import(sandbox, name, shop):
    """The host's own session files add nothing to what the hooks recorded, and fill an empty store."""

    def memory(*arguments, env=None):
        return json.loads(sandbox.run("rembric-memory", *arguments, "--json", cwd=shop, env=env).stdout)

    assert memory("import-sessions", "--host", name)["turns"] == 0
    empty = {pin_name(kind): str(sandbox.root / "empty" / kind) for kind in vars(sandbox.folders)}
    assert memory("import-sessions", "--host", name, env=empty)["turns"] == 3
    found = memory("search", "backoff cap", env=empty)["memories"]
    assert any(FIRST[1] in each["content"] and each["files"] == ["retry.md"] for each in found)
    assert not memory("search", "Zanzibar", env=empty)["memories"], "injected text was imported"
