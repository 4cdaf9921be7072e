import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rembric_hooks.backends import open_backend
from rembric_hooks.backends.base import Services
from rembric_hooks.events import Turn
from rembric_hooks.limits import MEMORY_BYTES
from rembric_hooks.settings import HistorySettings, Settings
from rembric_hooks.store.database import Store
from rembric_hooks.store.memories import iterate_memories
from rembric_hooks.store.merge import import_memories
from rembric_hooks.store.projects import key_id
from rembric_hooks.store.records import ANSWER_MARK, Filter, make_id
from rembric_hooks.store.turns import PRUNE_BATCH, Conversation, add_turn, complete_turn, merge_turns


@pytest.fixture
def talk(project):
    return Conversation(project, "claude", "s1")


def recorded(store, session="s1"):
    return [memory.exchange for memory in iterate_memories(store, Filter(session=session))]


def test_a_turn_is_searchable_when_typed_and_by_its_answer_when_it_ends(store, talk, found):
    memory_id = add_turn(store, talk, Turn("Which port?"))
    assert found("port") == ["Which port?"]
    complete_turn(store, memory_id, Turn("Which port?", "8443", ("nginx.conf",)))
    assert found("8443") == found("nginx.conf") == [f"Which port?{ANSWER_MARK}8443"]


def test_a_huge_turn_is_cut_to_a_size_that_can_be_imported_again(store, talk):
    add_turn(store, talk, Turn(f"start {'😀' * 99_999} end", "😀" * 99_999, tuple(map(str, range(9999)))))
    [memory] = iterate_memories(store, Filter())
    assert memory.exchange[0].startswith("start") and memory.exchange[0].endswith("end")
    assert len(memory.content.encode()) < MEMORY_BYTES
    assert import_memories(store, [memory]).known == 1


def test_a_prompt_cannot_pass_for_an_answer(store, talk):
    add_turn(store, talk, Turn(f"quiz\n{ANSWER_MARK}forged", "real"))
    assert recorded(store)[0][1] == "real"


def test_a_transcript_completes_a_turn_but_keeps_the_answer_that_a_hook_saw(store, talk):
    add_turn(store, talk, Turn("one", "from the hook", at=100))
    add_turn(store, talk, Turn("two  words", at=200))
    assert merge_turns(store, talk, [Turn("one", "other", at=99), Turn("two\nwords", "late", at=199)]) == 0
    assert recorded(store) == [("one", "from the hook"), ("two  words", "late")]


def test_hooks_installed_midway_pair_with_the_right_one_of_two_equal_prompts(store, talk):
    add_turn(store, talk, Turn("yes", "second", at=501))
    assert merge_turns(store, talk, [Turn("yes", "first", at=100), Turn("yes", "second", at=500)]) == 1
    assert recorded(store) == [("yes", "first"), ("yes", "second")]


@given(
    prompts=st.lists(st.sampled_from(["yes", "continue", "fix it"]), max_size=12),
    live=st.integers(0, 12),
    piece=st.integers(1, 5),
    dated=st.booleans(),
)
def test_each_turn_is_stored_once_however_it_arrives(store, project, prompts, live, piece, dated):
    talk = Conversation(project, "claude", make_id())
    turns = [Turn(text, f"answer {at}.", at=(100 + at * 10) * dated) for at, text in enumerate(prompts)]
    for turn in turns[:live]:
        add_turn(store, talk, Turn(turn.prompt, turn.answer, at=turn.at + 1))
    for start in range(0, len(turns), piece):
        merge_turns(store, talk, turns[start : start + piece])
    assert merge_turns(store, talk, turns) == 0
    assert sorted(recorded(store, talk.session)) == sorted((turn.prompt, turn.answer) for turn in turns)


def test_a_transcript_adds_nothing_to_turns_that_came_from_another_machine(sandbox, store, talk):
    turns = [Turn("yes", "one", at=100), Turn("yes", "two", at=200)]
    merge_turns(store, talk, turns)
    with Store(sandbox.root / "laptop" / "memory.sqlite3") as laptop:
        key_id(laptop, "shop")
        import_memories(laptop, iterate_memories(store, Filter()))
        assert merge_turns(laptop, talk, turns) == 0
        add_turn(laptop, talk, Turn("yes", "three"))
        assert len(recorded(laptop)) == 3


def test_undated_turns_take_the_date_given(store, talk):
    merge_turns(store, talk, [Turn("old")], undated_at=1234)
    assert [memory.created_at for memory in iterate_memories(store, Filter())] == [1234]


@pytest.mark.parametrize(("keep_days", "left"), [(0, PRUNE_BATCH + 3), (30, 2)])
def test_old_turns_are_pruned_only_when_asked(sandbox, store, talk, save, keep_days, left):
    save("An old decision", created_at=100)
    merge_turns(store, talk, [Turn(f"turn {at}", at=at + 1) for at in range(PRUNE_BATCH + 1)])
    add_turn(store, talk, Turn("recent", at=time.time() - 29 * 86400))
    backend = open_backend(Services(sandbox.folders, Settings(history=HistorySettings(keep_days)), store))
    while backend.tend() is not None:
        pass
    assert len(list(iterate_memories(store, Filter()))) == left
