"""Each event through the command that its host runs, as a multiple of the bare interpreter's start."""

import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor

from rembric_hooks.lifecycle import stop_workers, worker_pids
from rembric_hooks.project import resolve_project
from rembric_hooks.settings import ProjectSettings
from rembric_hooks.store.projects import project_id
from tests.benchmarks import targets
from tests.benchmarks.corpus import Corpus, fill
from tests.benchmarks.harness import Timing, floor, interleave, peak_mb, run_timed
from tests.support.sandbox import FIXTURES

HOSTS = ("claude", "codex", "cursor", "vscode", "opencode", "hermes", "openclaw")
OTHER_EVENTS = ("SessionStart", "PostToolUse", "PreCompact", "PostCompact", "Stop", "SessionEnd")
PAUSE_SECONDS = 0.03  # events in a real session never follow one another at once


def rested_floor(pause=PAUSE_SECONDS):
    """After the same pause as the event that it is compared with: a core that has slept is slower."""
    time.sleep(pause)
    return floor()


class Rig:
    """An installed home whose project holds a number of memories."""

    def __init__(self, bench, memories):
        self.box = bench.sandbox()
        self.shop = self.box.repository("shop", "git@git.example.com:acme/shop.git")
        self.box.run("rembric-install", "--host", ",".join(HOSTS))
        status = json.loads(self.box.run("rembric-install", "--status", "--json").stdout)
        self.commands = {agent["agent"]: agent["hook_command"] for agent in status["agents"]}
        with self.box.store() as store:
            fill(
                store,
                project_id(store, resolve_project(self.shop, self.box.environ, ProjectSettings())),
                memories,
            )
        self.corpus = Corpus(seed=7)
        self.transcript = None
        self.recalled = 0
        self._sessions = itertools.count()

    def payload(self, event, session="long-session", **fields):
        corpus = self.corpus
        fields = {
            "SessionStart": lambda: {"source": "startup", "session_id": f"new-{next(self._sessions)}"},
            "UserPromptSubmit": lambda: {"prompt": corpus.prompt()},
            "PostToolUse": lambda: {
                "tool_name": "Edit",
                "tool_input": {"file_path": "src/queue.py", "new_string": corpus.text(800)},
                "tool_response": corpus.text(4000),
            },
            "PostCompact": lambda: {"compact_summary": corpus.text(3000)},
            "Stop": lambda: {"last_assistant_message": corpus.answer()},
        }.get(event, dict)() | fields
        payload = {"session_id": session, "cwd": str(self.shop), "transcript_path": self.transcript, **fields}
        return json.dumps(payload).encode()

    def send(self, host, event, session="long-session", pause=PAUSE_SECONDS, **fields):
        payload = self.payload(event, session, **fields)
        time.sleep(pause)
        seconds, printed = run_timed([*self.commands[host], event], self.box.environ, payload)
        self.recalled += event == "UserPromptSubmit" and b"rembric-memory" in printed
        return seconds

    def measure(self, runs, host, events, **fields):
        """The events in a session's order, with the bare interpreter timed after the same pause."""
        subjects = {event: lambda event=event: self.send(host, event, **fields) for event in events}
        return interleave(runs, floor=rested_floor, **subjects)

    def write_transcript(self, megabytes):
        sample = (FIXTURES / "payloads/claude-code/transcript.jsonl").read_text()
        path = self.box.root / f"transcript-{megabytes}.jsonl"
        with path.open("w") as file:
            while file.tell() < megabytes * 2**20:
                file.write(
                    sample.replace("we use tabs", self.corpus.sentence().replace('"', "").replace("\\", ""))
                )
        self.transcript = str(path)


def run(bench):
    runs = 20 if bench.quick else 100
    rig = Rig(bench, 10_000)
    _every_host(bench, rig, runs)
    _prompts(bench, rig, runs, 10_000)
    _transcripts(bench, rig, runs)
    _sessions_at_once(bench, rig, runs)
    [worker] = worker_pids(rig.box.folders)
    bench.report_value(
        "Worker's peak memory after the above", peak_mb(worker), "MB", target=targets.WORKER_MEMORY
    )
    _first_event(bench, rig, runs // 4)
    if not bench.quick:
        _prompts(bench, Rig(bench, 100_000), runs, 100_000)


def _every_host(bench, rig, runs):
    for host in HOSTS:
        timings = rig.measure(runs // 2, host, ("UserPromptSubmit", *OTHER_EVENTS))
        if host == HOSTS[0]:
            bench.report("F: python -I -S -c pass", timings["floor"])
        events = (
            OTHER_EVENTS if host == HOSTS[0] else [max(OTHER_EVENTS, key=lambda event: timings[event].median)]
        )
        for event in events:
            label = event if host == HOSTS[0] else f"slowest event but a prompt ({event})"
            bench.report(f"{host}: {label}", timings[event], timings["floor"], target=targets.EVENT)


def _prompts(bench, rig, runs, size):
    target = targets.PROMPT[size]
    for host in HOSTS[:2] if bench.quick else HOSTS:
        timings = rig.measure(runs, host, ("UserPromptSubmit", "Stop"))
        bench.report(
            f"{host}: prompt, {size:,} memories", timings["UserPromptSubmit"], timings["floor"], target=target
        )
    timings = interleave(
        runs,
        floor=rested_floor,
        long=lambda: rig.send("claude", "UserPromptSubmit", prompt=rig.corpus.text(10_000)),
    )
    bench.report(
        f"claude: 10,000-character prompt, {size:,} memories",
        timings["long"],
        timings["floor"],
        target=target,
    )
    assert rig.recalled, "no prompt recalled anything, so recall was not measured"


def _transcripts(bench, rig, runs):
    for megabytes in (5,) if bench.quick else (5, 50):
        rig.write_transcript(megabytes)
        events = ("PreCompact", "PostToolUse", "Stop", "SessionEnd")
        timings = rig.measure(runs // 4, "claude", events, session=f"transcript-{megabytes}")
        slowest = max(events, key=lambda event: timings[event].median)
        work = f"claude: slowest event with a {megabytes} MB transcript ({slowest})"
        bench.report(work, timings[slowest], timings["floor"], target=targets.EVENT)
    rig.transcript = None


def _sessions_at_once(bench, rig, runs):
    """Each session sends an event every quarter of a second, far faster than a model works."""

    def session(number):
        time.sleep(number * 0.0125)
        events = itertools.islice(itertools.cycle(("UserPromptSubmit", "PostToolUse", "Stop")), runs // 2)
        return [rig.send(HOSTS[number % 2], event, f"parallel-{number}", pause=0.25) for event in events]

    for count in (2, 20):
        with ThreadPoolExecutor(count) as pool:
            sessions = pool.map(session, range(count))
            reference = Timing([rested_floor(0.25) for _ in range(runs // 2)])
            timing = Timing([seconds for each in sessions for seconds in each])
        bench.report(f"Any event, {count} sessions at once", timing, reference)


def _first_event(bench, rig, runs):
    for event in ("SessionStart", "UserPromptSubmit"):
        timings = interleave(
            runs,
            floor=rested_floor,
            first=lambda event=event: stop_workers(rig.box.folders) or rig.send("claude", event),
            stop=lambda: stop_workers(rig.box.folders) or time.sleep(PAUSE_SECONDS) or 0,
        )
        bench.report(
            f"First event, no worker ({event})",
            timings["first"],
            timings["floor"],
            target=targets.FIRST_EVENT,
        )
