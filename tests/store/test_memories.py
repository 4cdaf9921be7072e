from dataclasses import replace

import pytest

from rembric_hooks.limits import MEMORY_BYTES
from rembric_hooks.store.database import Store
from rembric_hooks.store.memories import (
    BadMemoryError,
    archive_memory,
    count_memories,
    get_memories,
    iterate_memories,
    list_memories,
    mark_pushed,
    save_summary,
    session_summary,
)
from rembric_hooks.store.merge import Imported, import_memories
from rembric_hooks.store.projects import key_id
from rembric_hooks.store.records import ANSWER_MARK, Filter, Kind, Memory, Status
from tests.benchmarks.corpus import Corpus


def test_a_memory_comes_back_as_it_was_saved(store, project, save):
    saved = save("Prices are cents", title="Money", tags=("é", 'a"b'), files=("a.py",), host="codex")
    assert get_memories(store, ["missing", saved.id], project) == [saved]


def test_secrets_are_removed_from_every_field(store, save):
    secret = "<private>hunter2</private>"
    save(f"Login {secret}", title=secret, tags=(secret,), topic_key=secret, files=(secret,))
    assert "hunter2" not in str([tuple(row) for row in store.query("SELECT * FROM memories")])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"content": "é" * (MEMORY_BYTES // 2 + 1)}, "at most 64 KB"),
        ({"content": " \n"}, "needs some content"),
        ({"content": "x", "type": "fact"}, "not a type"),
        ({"content": "x", "created_at": 1e18}, "date"),
        ({"content": "x", "created_at": float("nan")}, "date"),
    ],
)
def test_a_bad_memory_is_refused(store, save, fields, message):
    with pytest.raises(BadMemoryError, match=message):
        save(**fields)
    assert count_memories(store, Filter()) == 0


def test_a_reused_topic_key_supersedes_within_its_project_only(store, project, save, found):
    elsewhere = save("The queue is SQS", topic_key="queue", project_id=key_id(store, "other"))
    save("The queue is RabbitMQ", topic_key="queue")
    save("The queue is Kafka", topic_key="queue")
    assert found("queue") == ["The queue is Kafka"]
    assert found("queue", Filter(project, status=Status.SUPERSEDED)) == ["The queue is RabbitMQ"]
    assert get_memories(store, [elsewhere.id]) == [elsewhere]


def test_a_user_memory_is_superseded_from_any_project(store, save, found):
    save("Editor: vim", type="user", topic_key="editor")
    save("Editor: helix", type="user", topic_key="editor", project_id=key_id(store, "other"))
    assert found("editor") == ["Editor: helix"]


def test_a_project_can_neither_read_nor_archive_anothers_memory(store, save):
    saved, other = save("Ours alone"), key_id(store, "other")
    assert get_memories(store, [saved.id], other) == []
    assert not archive_memory(store, saved.id, other)
    assert list_memories(store, Filter(0)) == []


def test_an_archived_memory_opens_by_id_but_is_not_found(store, project, save, found):
    saved = save("Deploy on Fridays")
    assert archive_memory(store, saved.id, project)
    assert found("deploy") == []
    assert get_memories(store, [saved.id])[0].status == Status.ARCHIVED


@pytest.mark.parametrize(
    "narrowed",
    [{"host": "codex"}, {"type": "feedback"}, {"tag": "CI"}, {"session": "s2"}, {"since": 150, "until": 250}],
)
def test_each_filter_narrows_lists_and_searches(store, project, save, found, narrowed):
    save("cache one", host="claude", session="s1", created_at=100)
    wanted = save("cache two", host="codex", type="feedback", tags=("ci",), session="s2", created_at=200)
    save("cache three", created_at=300)
    assert list_memories(store, Filter(project, **narrowed)) == [wanted]
    assert found("cache", Filter(project, **narrowed)) == ["cache two"]


def test_a_list_pages_through_the_projects_and_the_users_memories_by_time(store, project, save):
    other = key_id(store, "other")
    saved = [
        save(f"note {at}", created_at=at, **({"type": "user", "project_id": other} if at % 2 else {}))
        for at in range(1, 7)
    ]
    assert list_memories(store, Filter(project, with_user=True), limit=3, offset=2) == saved[3:0:-1]


def test_the_models_own_summary_beats_a_later_compactions(store, project):
    save_summary(store, project, "claude", "s", "first try")
    save_summary(store, project, "claude", "s", "in my own words")
    save_summary(store, project, "claude", "s", "compacted", own=False)
    assert session_summary(store, project, "claude", "s").content == "in my own words"
    assert count_memories(store, Filter(kind=Kind.SUMMARY)) == 2


def test_a_memory_is_pushed_to_each_server_once(store, save):
    saved = save("Share this")
    mark_pushed(store, saved, "https://a.example")
    assert list_memories(store, Filter(not_pushed_to="https://a.example")) == []
    assert list_memories(store, Filter(not_pushed_to="https://b.example")) == [saved]


def test_two_machines_merge_with_no_duplicates(sandbox, store, project, save):
    import_memories(store, Corpus().memories(1200, project))
    save("The queue is RabbitMQ", topic_key="queue", created_at=100)
    with Store(sandbox.root / "laptop" / "memory.sqlite3") as laptop:
        assert key_id(laptop, "shop") == project
        newer = Memory("The queue is Kafka", project, topic_key="queue", created_at=200)
        import_memories(laptop, [newer])
        everything = Filter(status=None)
        assert import_memories(laptop, iterate_memories(store, everything)) == Imported(added=1201)
        assert import_memories(store, iterate_memories(laptop, everything)) == Imported(added=1, known=1201)
        assert set(iterate_memories(store, everything)) == set(iterate_memories(laptop, everything))
    assert [each.content for each in list_memories(store, Filter(topic_key="queue"))] == [newer.content]


def test_lines_with_no_id_or_date_are_not_imported_twice(store, project):
    lines = [Memory("one", project), Memory("two", project), Memory("one", project)]
    assert import_memories(store, lines) == Imported(added=2, known=1)
    assert import_memories(store, lines) == Imported(known=3)


def test_an_id_need_only_be_unique_in_its_project(store, project):
    other = key_id(store, "other")
    lines = [Memory("ours", project, "1"), Memory("theirs", other, "1"), Memory("changed", project, "1")]
    assert import_memories(store, lines) == Imported(added=2, conflicting=1)
    assert [get_memories(store, ["1"], each)[0].content for each in (project, other)] == ["ours", "theirs"]


def test_an_import_brings_the_answer_that_the_other_machine_saw(store, project, found):
    asked = Memory("Which port?", project, "t1", Kind.TURN, "turn")
    import_memories(store, [asked])
    import_memories(store, [replace(asked, content=f"Which port?{ANSWER_MARK}8443")])
    assert len(found("8443")) == 1


def test_a_bad_line_late_in_an_import_leaves_nothing(store, project, found):
    with pytest.raises(BadMemoryError):
        import_memories(store, [*Corpus().memories(700, project), Memory("", project)])
    assert count_memories(store, Filter()) == 0
    assert found("cache") == []
