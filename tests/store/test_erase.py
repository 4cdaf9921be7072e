import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import pytest

from rembric_hooks.events import Turn
from rembric_hooks.lifecycle import worker_pids
from rembric_hooks.store.database import Store, StoreError
from rembric_hooks.store.erase import forget_memories, forget_project, forget_session
from rembric_hooks.store.memories import count_memories, iterate_memories, list_memories
from rembric_hooks.store.merge import Imported, import_memories
from rembric_hooks.store.projects import key_id
from rembric_hooks.store.records import Filter
from rembric_hooks.store.turns import Conversation, add_turn, complete_turn, merge_turns
from tests.benchmarks.corpus import fill

MARKER = "zq7xylograph"
# The index drops the letters that a term shares with the one before it.
TRACE = MARKER[3:]
FORGETS = {
    "id": lambda store, memory: forget_memories(store, [memory.id]),
    "session": lambda store, memory: forget_session(store, memory.session),
    "project": lambda store, memory: forget_project(store, memory.project_id),
}


def files_with_marker(sandbox):
    """Asked of another process, since closing a file here would drop this one's locks on it."""
    return sandbox.run("grep", "-rlia", "-D", "skip", TRACE, sandbox.root, check=False).stdout.split()


@pytest.mark.parametrize("forget", FORGETS.values(), ids=FORGETS)
def test_nothing_is_left_in_any_file_while_a_worker_runs(sandbox, session, forget):
    first, second = session("first"), session("second", "codex")
    first.turn("Hello there")
    with sandbox.store() as store:
        project = list_memories(store, Filter())[0].project_id
        fill(store, project, 300)
        first.turn(f"We decided that the vault is named {MARKER}.", f"Noted: {MARKER}.")
        assert MARKER in second.start()
        assert MARKER in session("third").turn("What is the vault named?")
        fill(store, project, 300, seed=1)
        assert worker_pids(sandbox.folders) and files_with_marker(sandbox)
        [memory] = list_memories(store, Filter(containing=MARKER))
        assert forget(store, memory)
        assert files_with_marker(sandbox) == []
    assert MARKER not in session("fourth").turn("What is the vault named?")


def test_the_only_memory_leaves_nothing_in_the_index(sandbox, store, save):
    saved = save(MARKER, title=MARKER, tags=(MARKER,), topic_key=MARKER)
    assert forget_memories(store, [saved.id, "unknown"]) == 1
    assert files_with_marker(sandbox) == []


@pytest.mark.parametrize("forget", FORGETS.values(), ids=FORGETS)
def test_no_snapshot_or_import_brings_a_turn_back(store, project, forget):
    talk, turn = Conversation(project, "claude", "s1"), Turn(MARKER, "ok", at=time.time() - 5)
    memory_id = add_turn(store, talk, turn)
    [exported] = iterate_memories(store, Filter())
    forget(store, exported)
    complete_turn(store, memory_id, turn)
    merge_turns(store, talk, [turn])
    elsewhere = replace(exported, project_id=key_id(store, "moved"))
    assert import_memories(store, [exported, elsewhere]) == Imported(forgotten=2)
    assert count_memories(store, Filter()) == 0


def test_a_forgotten_session_is_recorded_only_from_then_on(store, project, save, found):
    talk = Conversation(project, "claude", "s1")
    kept = save("cache elsewhere", session="s2").content
    forget_session(store, "s1")
    merge_turns(store, talk, [Turn("cache before", at=100), Turn("cache after", at=time.time() + 1)])
    assert set(found("cache")) == {kept, "cache after"}


def test_a_reader_that_keeps_the_log_is_reported_and_a_repeat_finishes(sandbox, store, save):
    saved = save(MARKER)
    with closing(sqlite3.connect(store.path)) as reader, Store(store.path, busy_seconds=0.05) as impatient:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM memories").fetchall()
        with pytest.raises(StoreError, match="run this again"):
            forget_memories(impatient, [saved.id])
    forget_memories(store, [saved.id])
    assert files_with_marker(sandbox) == []


@pytest.mark.parametrize("forget", FORGETS.values(), ids=FORGETS)
def test_a_later_compaction_does_not_retell_what_was_forgotten(sandbox, store, session, forget):
    own = session("own")
    own.turn(f"The vault is named {MARKER}.")
    forget(store, *list_memories(store, Filter()))
    own.send("PostCompact", compact_summary=f"The user named the vault {MARKER}.")
    session("other").send("PostCompact", compact_summary="Nothing to hide.")
    assert [memory.content for memory in list_memories(store, Filter())] == ["Nothing to hide."]
    assert files_with_marker(sandbox) == []
