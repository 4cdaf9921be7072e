import time
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rembric_hooks.events import Turn
from rembric_hooks.store.merge import import_memories
from rembric_hooks.store.periods import date_terms, find_period
from rembric_hooks.store.projects import key_id
from rembric_hooks.store.records import Filter, Kind, Memory
from rembric_hooks.store.search import POSTINGS
from rembric_hooks.store.terms import term_text
from rembric_hooks.store.turns import Conversation, add_turn

DAY = 86400


@pytest.mark.parametrize(
    ("content", "query"),
    [
        ("Rotate the refreshToken daily", "refresh_token"),
        ("Rotate the refresh_token daily", "token"),
        ("See HTTPServerError", "server"),
        ("The bug is in src/auth/session.py", "session.py"),
        ("Edit a.py first", "a.py"),
        ("The foo-bar flag", "foo-bar"),
        ("The foo-bar flag", "fooBar"),
        ("Fails with ERR_SSL_PROTOCOL_ERROR", "err_ssl_protocol_error"),
        ("rustc says E0277", "e0277"),
        ("Pinned to 3.11.7", "3.11.7"),
        ("Responses are cached", "caching"),
        ("We chose Postgres", "which database was the choice"),
        ("what's up", "what's"),
        ('Quote with "', '"'),
        ("我们决定使用消息队列处理订单", "队列"),
        ("数据库连接池", "池"),
        ("認証トークンの有効期限", "トークン"),
        ("데이터베이스를 변경했다", "데이터베이스"),
        ("Le café de la société", "SOCIETE"),
        ("Zażółć w Łodzi", "lodzi"),
        ("Die Straße", "STRASSE"),
        ("Очередь сообщений", "очередь"),
        ("डेटाबेस बदलें", "डेटाबेस"),
    ],
)
def test_a_memory_is_found_by(save, found, content, query):
    save("Lunch is at noon")
    save(content)
    assert found(query) == [content]


@given(st.text() | st.text(alphabet="ab_.-*\"'():^|§ \0\ud800NEAR OR池"))
def test_any_text_is_a_search_and_can_be_indexed(store, save, found, text):
    saved = save(f"zebra {text}")
    found(text, prefix=True)
    assert saved.content in found("zebra", Filter(since=saved.created_at))
    store.execute("INSERT INTO memory_index (memory_index, rank) VALUES ('integrity-check', 1)")


@pytest.mark.parametrize("filler", ["a", "A", "a.", "a-", "aB", "池", "é", "(", "_"])
def test_a_huge_word_yields_no_huge_term(filler):
    assert all(len(term) <= 100 for term in term_text(filler * 60_000).split())


def test_every_start_of_a_word_finds_it_while_typing(save, found):
    save("Lunch is at noon")
    content = save("Caching the migrations").content
    for word in ("caching", "migrations"):
        for length in range(2, len(word) + 1):
            assert found(word[:length], prefix=True) == [content], word[:length]


def test_a_search_that_finds_no_whole_word_tries_the_start_of_one(save, found):
    commit = save("Reverted 9fceb02d0ae598e95dc970b74767f19372d61af8").content
    assert found("9fceb02") == [commit]
    longer = save("Caching the migrations").content
    assert found("migr") == [longer]
    whole = save("The migr alias is gone").content
    assert found("migr") == [whole]


def test_a_search_stays_in_its_project_but_for_the_users_memories(store, save, found):
    other = key_id(store, "other")
    save("tabs here")
    save("tabs there", project_id=other)
    save("I like tabs", project_id=other, type="user")
    assert set(found("tabs")) == {"tabs here", "I like tabs"}
    assert len(found("tabs", Filter())) == 3


def test_a_saved_decision_outranks_any_amount_of_later_chatter(store, project, save, found):
    decision = save("Webhooks are verified by signature", created_at=time.time() - 300 * DAY).content
    turns = [f"look at webhook {number}, the webhook" for number in range(POSTINGS + 100)]
    import_memories(
        store, [Memory(text, project, kind=Kind.TURN, type="turn", session="s") for text in turns]
    )
    assert found("webhook")[0] == decision


def test_a_newer_fact_outranks_the_one_it_replaced(save, found):
    old = save("The upload timeout is 30 seconds").content
    new = save("The upload timeout is now 120 seconds, since large videos failed").content
    assert found("upload timeout") == [new, old]


def test_near_duplicates_show_once(save, found):
    text = "Run the database migrations before starting the payment worker on staging"
    for variant in (text, text.upper(), f"{text}, please!", f"{text} first"):
        save(variant)
    assert len(found("payment worker")) == 1


def test_a_match_in_the_title_outranks_one_in_the_text(save, found):
    titled = save("Tokens are rotated daily", title="Auth").content
    save("Lunch is catered by auth")
    assert found("auth")[0] == titled


def test_a_reply_is_found_by_the_words_of_its_question(store, project, found):
    talk = Conversation(project, "claude", "s1")
    add_turn(store, talk, Turn("set up the exporter", "Should invoices go to Kafka or to SQS?"))
    add_turn(store, talk, Turn("Kafka, it is cheaper"))
    add_turn(store, Conversation(project, "claude", "s2"), Turn("Kafka restarted"))
    assert "cheaper" in "".join(found("kafka invoices")[:2])


def test_last_week_finds_what_was_said_then(save, found):
    for days in (60, 7, 0):
        save(f"Fixed the login bug, {days} days before", created_at=time.time() - days * DAY)
    assert ", 7 days" in found("the login bug from last week")[0]


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("yesterday", "2026-03-10", "2026-03-11"),
        ("last week", "2026-03-02", "2026-03-01"),
        ("this week", "2026-03-09", "2026-03-08"),
        ("last month", "2026-02-01", "2026-03-01"),
        ("last year", "2025-12-31", "2026-01-01"),
        ("two weeks ago", "2026-02-24", "2026-03-09"),
        ("on friday", "2026-03-06", "2026-02-27"),
        ("in may", "2025-05-20", "2025-06-01"),
        ("3rd of june, 2024", "2024-06-03", "2025-06-03"),
        ("2026-01-05", "2026-01-05", "2026-01-06"),
    ],
)
def test_a_period_covers_its_days(text, inside, outside):
    _, terms = find_period(f"what broke {text}?", date(2026, 3, 11))
    first, second = (
        date_terms(time.mktime(date.fromisoformat(day).timetuple())) for day in (inside, outside)
    )
    assert set(terms) & set(first) and not set(terms) & set(second)


@pytest.mark.parametrize("text", ["it may fail", "31 february 2026", "2026-13-45", "1 january 0001"])
def test_these_name_no_period(text):
    assert find_period(text, date(2026, 3, 11)) == ("", ())


def test_pages_of_results_neither_overlap_nor_skip(store, project, found):
    import_memories(store, [Memory(f"cache note {number}", project) for number in range(250)])
    pages = [text for offset in range(0, 280, 40) for text in found("cache", limit=40, offset=offset)]
    assert len(pages) == len(set(pages)) == 250
