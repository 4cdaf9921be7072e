"""Each ``rembric-memory`` command, the import of 1 GB of transcripts, and redaction."""

import json
import os
import shutil
import time
from functools import partial

from rembric_hooks.limits import KB, MB
from rembric_hooks.redact import redact
from rembric_hooks.store.projects import key_id
from tests.benchmarks import targets
from tests.benchmarks.corpus import Corpus, fill
from tests.benchmarks.harness import Timing, command_peak_mb, floor, interleave, run_timed
from tests.support.past_sessions import MARCH, append, claude_path, claude_row, claude_turn, memory
from tests.support.sandbox import FIXTURES, SCRIPTS

PROGRAM = str(SCRIPTS / "rembric-memory")
TURNS_IN_A_SESSION = 40


def run(bench):
    _redaction(bench)
    for size in (10_000,) if bench.quick else (10_000, 100_000):
        _commands(bench, size)
    _import_sessions(bench, (100 if bench.quick else 1024) * MB)


def _redaction(bench):
    prompt = Corpus().text(10_000)

    def once():
        started = time.perf_counter()
        redact(prompt)
        return time.perf_counter() - started

    bench.report_value("Redacting 10,000 characters", interleave(200, own=once)["own"].median * 1000, "ms")


def _commands(bench, size):
    box, corpus = bench.sandbox(), Corpus(1)
    os.chdir(folder := box.repository())
    with box.store() as store:
        fill(store, key_id(store, str(folder)), size)
    ids = [each["id"] for each in memory(box, "list", cwd=folder)["memories"]]
    exported = str(box.root / "export.jsonl")
    quick, slow = 10 if bench.quick else 30, 2 if bench.quick else 4
    commands = {
        "search": (quick, lambda: ["search", corpus.prompt()]),
        "list": (quick, lambda: ["list"]),
        "show": (quick, lambda: ["show", ids[0]]),
        "add": (quick, lambda: ["add", corpus.answer()]),
        "project": (quick, lambda: ["project"]),
        "flush, nothing queued": (quick, lambda: ["flush"]),
        "export": (slow, lambda: ["export", exported, "--yes"]),
        "import, all known": (slow, lambda: ["import", exported]),
        "forget": (slow, lambda: ["forget", ids.pop()]),
    }
    for name, (runs, words) in commands.items():
        _report(
            bench, f"{name}, {size:,} memories", runs, lambda words=words: ([PROGRAM, *words()], box.environ)
        )
    fresh = partial(_into_a_new_store, bench, exported)
    _report(bench, f"import, all new, {size:,} memories", 1, fresh)


def _into_a_new_store(bench, exported):
    return [PROGRAM, "import", exported], bench.sandbox().environ


def _report(bench, work, runs, invocation):
    timings = interleave(runs, floor=floor, own=lambda: run_timed(*invocation())[0])
    timings["own"].peak_mb = command_peak_mb(*invocation())
    bench.report(work, timings["own"], timings["floor"])


def _import_sessions(bench, size):
    box = bench.sandbox()
    paths = _write_transcripts(box, size)
    command = [PROGRAM, "import-sessions", "--all", "--json"]

    def decode():
        started = time.perf_counter()
        for path in paths:
            with path.open("rb") as file:
                for line in file:
                    json.loads(line)
        return time.perf_counter() - started

    def first_import():
        shutil.rmtree(box.folders.data, ignore_errors=True)
        seconds, printed = run_timed(command, box.environ)
        assert json.loads(printed)["turns"] == len(paths) * TURNS_IN_A_SESSION
        return seconds

    try:
        timings = interleave(2, decode=decode, own=first_import)
        work = f"import-sessions, {size // MB} MB, {len(paths) * TURNS_IN_A_SESSION:,} turns"
        bench.report(work, timings["own"], timings["decode"], unit="× json.loads", target=targets.IMPORT)
        bench.report("import-sessions, repeated", Timing([run_timed(command, box.environ)[0]]))
        shutil.rmtree(box.folders.data)
        bench.report_value(
            "import-sessions, memory",
            command_peak_mb(command, box.environ),
            "MB",
            target=targets.IMPORT_MEMORY,
        )
    finally:
        shutil.rmtree(box.home / ".claude")


def _write_transcripts(box, size):
    """A turn takes about 50 KB: the captured transcript's bookkeeping, five tool calls and a snapshot."""
    corpus, paths = Corpus(2), []
    captured = (FIXTURES / "payloads/claude-code/transcript.jsonl").read_text(encoding="utf-8").splitlines()
    bookkeeping = [row for row in map(json.loads, captured) if row["type"] not in ("user", "assistant")]
    output, snapshot = corpus.text(2 * KB), corpus.text(16 * KB).replace(". ", ".\n")
    folders = [box.repository(f"project-{number}") for number in range(5)]
    while size > 0:
        number = len(paths)
        folder, rows = folders[number % len(folders)], []
        for turn in range(TURNS_IN_A_SESSION):
            common = {"folder": folder, "at": MARCH + 3600 * number + 60 * turn}
            asked, answered = claude_turn(corpus.prompt(), corpus.answer(), **common)
            edit = {
                "file_path": f"{folder}/src/{corpus.random.choice(corpus.words)}.py",
                "new_string": output[:300],
            }
            call = claude_row("assistant", [{"type": "tool_use", "name": "Edit", "input": edit}], **common)
            result = claude_row(
                "user", [{"tool_use_id": "1", "type": "tool_result", "content": output}], **common
            )
            blob = {"type": "api-request-blob", "message": {"role": "user", "content": snapshot}}
            rows += [asked, *bookkeeping, blob, *[call, result] * 5, answered]
        paths.append(append(claude_path(box.home / ".claude", folder, f"session-{number}"), rows))
        size -= paths[-1].stat().st_size
    return paths
