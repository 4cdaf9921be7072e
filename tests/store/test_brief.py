import re

import pytest

from rembric_hooks.frame import room_for
from rembric_hooks.store.memories import get_memories, list_memories, save_memory, save_summary
from rembric_hooks.store.passages import settled
from rembric_hooks.store.records import Filter, Memory
from tests.benchmarks.corpus import Corpus, fill


def only_project(store):
    return list_memories(store, Filter())[0].project_id


def test_a_new_store_has_no_memories_to_brief(session):
    assert "<rembric-memory>" not in session("first").start()


def test_the_brief_says_where_another_host_left_off_and_what_is_unfinished(store, session):
    earlier = session("earlier", "codex")
    earlier.turn("Never use floats for money.")
    earlier.turn("Implement refunds", f"Full refunds work. {Corpus().text(900)} Still to do: restocking.")
    earlier.turn("thanks", "Welcome.")
    brief = session("now").start()
    assert "Implement refunds" in brief and "Still to do: restocking." in brief
    assert "Never use floats for money." in brief
    ids = re.findall(r"codex, just now, id (\w+)", brief)
    assert len(get_memories(store, ids)) == 2


def test_a_summary_stands_for_its_session(store, session):
    session("earlier").turn("Implement refunds", "Done.")
    save_summary(store, only_project(store), "claude", "earlier", "Refunds are merged.")
    brief = session("now").start()
    assert "Refunds are merged." in brief and "Implement refunds" not in brief


def test_only_the_users_memories_follow_into_another_project(sandbox, store, session):
    session("earlier").turn("We decided on Kafka.")
    save_memory(store, Memory("Answers in British English", only_project(store), type="user"))
    brief = session("now", folder=sandbox.repository("blog")).start()
    assert "British English" in brief and "Kafka" not in brief


def test_a_full_store_gives_sessions_decisions_and_preferences_within_the_budget(store, session):
    session("earlier").turn("hello")
    fill(store, only_project(store), 1000)
    save_summary(store, only_project(store), "claude", "earlier", Corpus().text(5000))
    brief = session("now").start()
    assert len(brief.encode()) <= room_for(500) + 1
    assert {"last session", "decision", "preference"} <= set(re.findall(r"- \[([a-z ]+),", brief))


def test_after_a_compaction_what_this_session_established_comes_first(session):
    own = session("own")
    own.turn("From now on retries are capped at five.")
    for number in range(4):
        own.turn(
            f"Port module {number} of the importer to the new client", f"Module {number} is ported. " * 3
        )
    session("other", "codex").turn("Restyle the footer", "Restyled.")
    own.send("PreCompact")
    brief = own.start("compact")
    assert brief.index("Module 3") < brief.index("capped at five") < brief.index("footer")


def test_a_decision_in_the_brief_is_not_recalled_again_but_a_passage_left_out_is(session):
    earlier = session("earlier")
    earlier.turn("We decided to shard by tenant.")
    earlier.turn("Review the setup", f"{Corpus().text(900)} The canary runs in Dublin.")
    now = session("now")
    brief = now.start()
    assert "shard by tenant" in brief and "Dublin" not in brief
    assert "tenant" not in now.turn("How do we shard?")
    assert "Dublin" in now.turn("Where does the canary run?")


@pytest.mark.parametrize(
    "prompt",
    ["should we use Kafka here", "Did we settle on Kafka?", "never mind the Kafka error", "ok go with that"],
)
def test_these_settle_nothing(prompt):
    assert settled(prompt) == []
