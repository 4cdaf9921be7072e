import pytest

from rembric_hooks.events import Turn
from rembric_hooks.project import resolve_project
from rembric_hooks.settings import ProjectSettings
from rembric_hooks.store import index
from rembric_hooks.store.memories import addresses
from rembric_hooks.store.projects import project_id
from rembric_hooks.store.recall import EXCERPT_LENGTH, recall
from rembric_hooks.store.records import Filter
from rembric_hooks.store.turns import Conversation, add_turn
from tests.benchmarks.corpus import Corpus, fill
from tests.support.histories import Tally, histories, replay

NO_BRIEF = "[budget]\nbrief_tokens = 0\n"
DECISIONS = [
    ("We decided to use PostgreSQL for the orders service.", "Which database does the orders service use?"),
    ("We use tabs, not spaces, in this repository.", "How should I indent the new module?"),
    ("Let's store all timestamps in UTC.", "I'm adding a created_at column, which timezone should it be in?"),
    ("Use pnpm, not npm.", "install the dependencies"),
    ("We chose argon2id for hashing passwords.", "Implement the password reset flow and store the new hash"),
    ("The project mascot is a purple axolotl", "remind me what our mascot is"),
    ("我们决定使用 PostgreSQL 作为订单数据库。", "订单用什么数据库?"),
    ("認証トークンの有効期限は15分に決めました。", "トークンの有効期限はどれくらいですか?"),
]
SMALL_TALK = ["run the tests", "yes", "commit and push", "what does this file do?", "thanks!", "?", ""]


@pytest.fixture
def told(store, project):
    return lambda *turn, at="earlier": add_turn(store, Conversation(project, "claude", at), Turn(*turn))


@pytest.fixture
def recalled(store, project):
    def passages(prompt, **context):
        return [text for _, text in recall(store, Conversation(project, "codex", "now"), prompt, **context)]

    return passages


@pytest.mark.parametrize(("decision", "prompt"), DECISIONS)
def test_a_store_of_one_turn_recalls_it_in_other_words(told, recalled, decision, prompt):
    told(decision, "I ran the tests and committed the file.")
    assert decision in recalled(prompt)[0]
    assert not any(map(recalled, SMALL_TALK))


@pytest.mark.parametrize("size", [3000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_old_decisions_are_recalled_from_under_much_else(store, project, told, recalled, size):
    for number, (decision, _) in enumerate(DECISIONS):
        told(decision, "Understood.", at=f"session-{number}")
    fill(store, project, size)
    assert [prompt for decision, prompt in DECISIONS if decision not in "".join(recalled(prompt))] == []
    assert not any(map(recalled, SMALL_TALK))


@pytest.mark.parametrize(
    "shape", ["{question}\n{paste}{paste}", "{paste}{paste}\n{question}", "{paste}\n{question}\n{paste}"]
)
def test_a_question_is_found_beside_a_long_paste(told, recalled, shape):
    decision, question = DECISIONS[0]
    told(decision, "Understood.")
    paste = "".join(f"  at render{number} (node_modules/lib/view.js:{number})\n" for number in range(120))
    assert recalled(paste) == []
    assert decision in recalled(shape.format(question=question, paste=paste))[0]


def test_the_passage_is_the_part_of_a_long_answer_that_matters(told, recalled):
    corpus, fact = Corpus(), "The Zürich mirror runs on Postgres 16."
    told("Review the setup", f"{corpus.text(3000)} {fact} {corpus.text(3000)}")
    [passage] = recalled("which version of postgresql is in zurich?")
    assert fact in passage and len(passage) <= EXCERPT_LENGTH


def test_a_question_that_was_never_answered_is_not_recalled(told, recalled):
    told("Which broker carries the telemetry?")
    assert recalled("Which broker carries the telemetry?") == []


def test_the_files_of_this_session_break_a_tie(told, recalled):
    told("tune the backoff", "Five attempts for mail.", ("app/mailer.py",), at="one")
    told("tune the backoff", "Two attempts for cards.", ("app/billing.py",), at="two")
    assert "mail" in recalled("what is the backoff?", files=["app/mailer.py"])[0]
    assert "cards" in recalled("what is the backoff?", files=["app/billing.py"])[0]


def test_a_session_is_told_its_own_turns_only_after_a_compaction(sandbox, session):
    sandbox.write_settings(NO_BRIEF)
    decision, prompt = DECISIONS[0]
    own = session("own")
    own.turn(decision)
    assert decision not in own.turn(prompt)
    own.send("PreCompact")
    assert decision in own.turn(prompt)
    assert decision not in own.turn(prompt)


@pytest.mark.parametrize("half", ["tuning", "held-out"])
def test_the_prompt_hook_on_the_labelled_histories(sandbox, store, session, half):
    sandbox.write_settings(NO_BRIEF)
    tally = Tally()
    for name, history in histories(half).items():
        folder = sandbox.repository(name)
        project = project_id(store, resolve_project(folder, sandbox.environ, ProjectSettings()))

        def injected(prompt, folder=folder):
            text = session(prompt, folder=folder).send("UserPromptSubmit", prompt=prompt)
            with store.transaction():  # so that no prompt recalls another
                index.delete(store, addresses(store, Filter(session=prompt)))
            return text

        tally.ask(history, replay(store, project, history), injected)
    print(f"{half}: recalled {tally.recalled:.1%}, silent {tally.silence:.1%}")
    assert tally.recalled >= 0.8, tally.missed
    assert tally.silence >= 0.9, tally.noisy
