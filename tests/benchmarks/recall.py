"""The store's own work, in process and in CPU time. ``hooks`` times the same through the real command."""

import time

from rembric_hooks.events import Turn
from rembric_hooks.store.brief import brief
from rembric_hooks.store.erase import forget_memories
from rembric_hooks.store.merge import import_memories
from rembric_hooks.store.projects import key_id
from rembric_hooks.store.recall import recall
from rembric_hooks.store.records import Filter
from rembric_hooks.store.search import search
from rembric_hooks.store.turns import Conversation, add_turn, complete_turn
from tests.benchmarks.corpus import Corpus
from tests.benchmarks.harness import Timing


def run(bench):
    for size in (10_000,) if bench.quick else (10_000, 100_000):
        with bench.sandbox().store() as store:
            _measure(bench, store, size, runs=30 if bench.quick else 100)


def _measure(bench, store, size, runs):
    corpus, project = Corpus(seed=7), key_id(store, "shop")
    talk = Conversation(project, "claude", "now")

    def row(work, act, inputs):
        timing = Timing()
        for each in inputs:
            started = time.thread_time()
            act(each)
            timing.seconds.append(time.thread_time() - started)
        bench.report(f"{work}, {size:,} memories", timing)

    def record(turn):
        with store.transaction():
            ids.append(add_turn(store, talk, Turn(turn.prompt)))
            complete_turn(store, ids[-1], turn)

    row("Import", lambda lines: import_memories(store, lines), [list(Corpus().memories(size, project))])
    row("Recall", lambda text: recall(store, talk, text), [corpus.prompt() for _ in range(runs)])
    long_prompts = [corpus.text(10_000) for _ in range(runs)]
    row("Recall for 10,000 characters", lambda text: recall(store, talk, text), long_prompts)
    row("Search", lambda text: search(store, text, Filter(project)), [corpus.text(1) for _ in range(runs)])
    keystrokes = ["cache token refresh"[:length] for length in range(20)]
    row("Search while typing", lambda text: search(store, text, Filter(), limit=50, prefix=True), keystrokes)
    row("Brief", lambda _: brief(store, talk), range(runs))
    ids = []
    row("Record a turn", record, [Turn(corpus.prompt(), corpus.answer()) for _ in range(runs)])
    row("Forget one", lambda memory_id: forget_memories(store, [memory_id]), ids[:1])
