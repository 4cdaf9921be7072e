"""What is kept of a word search's five best results, on the model-labelled histories."""

import re
import sqlite3
from contextlib import closing

from rembric_hooks.backends.relevance import Hit, Topic
from tests.support.histories import Tally, histories


def notes_of(history):
    for session in history["session"]:
        yield from ((f"<{name}>", f"{prompt} {answer}") for name, prompt, answer, *_ in session["turns"])
        yield from ((f"<{name}>", content) for name, _, content in session.get("saved", ()))


def ask(tally, history):
    def injected(prompt):
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", prompt))
        rows = index.execute("SELECT text, id FROM notes(?) ORDER BY rank LIMIT 5", (words,))
        topic = Topic(prompt)
        notes = topic.notes((Hit(*row) for row in rows), "search", None) if topic.is_searchable else ()
        return " ".join(note.id for note in notes)

    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE notes USING fts5(id UNINDEXED, text)")
        index.executemany("INSERT INTO notes VALUES (?, ?)", notes_of(history))
        tally.ask(history, {marked[1:-1]: marked for marked, _ in notes_of(history)}, injected)


def test_most_related_prompts_get_their_note_and_most_others_nothing():
    tally = Tally()
    for history in histories("held-out").values():
        ask(tally, history)
    assert tally.recalled >= 0.8 and tally.silence >= 0.8


def test_a_high_score_stands_in_for_a_shared_word():
    hits = [Hit("Money is kept in cents.", "near", 0.9), Hit("The logo is teal.", "far", 0.4)]
    assert [note.id for note in Topic("How do we round invoices?").notes(hits, "server", 0.7)] == ["near"]


def test_a_request_after_a_long_paste_is_what_is_searched_for():
    topic = Topic("at frame 12\n" * 1000 + "Why are invoices rounded down?")
    assert topic.query.endswith("rounded down?") and len(topic.query) < 1100
