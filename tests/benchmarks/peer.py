"""Our hooks beside claude-mem's, each through the commands that it registers in Claude Code."""

import json
import time
from contextlib import closing
from functools import partial

from rembric_hooks.lifecycle import stop_workers
from tests.benchmarks import targets
from tests.benchmarks.harness import interleave, peak_mb, run_timed
from tests.benchmarks.hooks import Rig, rested_floor
from tests.support.hosts_programs import NODE_PATH, ROOT

NAME = "claude-mem"
EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd")
MEMORIES = 10_000
SETTLE_SECONDS = 0.3  # its worker goes on after a hook has returned


class ClaudeMem:
    """At its fastest: an empty store, no vector database, and no model to compress with."""

    def __init__(self, rig, box):
        modules = ROOT / NAME / "node_modules"
        self._plugin, self._rig = modules / NAME / "plugin", rig
        self._hooks = json.loads((self._plugin / "hooks/hooks.json").read_text())["hooks"]
        self._pid_file = box.home / ".claude-mem/worker.pid"
        self._environ = box.environ | {
            "PATH": f"{modules / '.bin'}:{NODE_PATH}",
            "CLAUDE_PLUGIN_ROOT": str(self._plugin),
            "CLAUDE_MEM_CHROMA_ENABLED": "false",
            "CLAUDE_MEM_TELEMETRY": "0",
            "DO_NOT_TRACK": "1",
        }

    def start(self):
        """The first of its two hooks for SessionStart, which waits until the worker is up."""
        return self.send("SessionStart", position=0)

    def send(self, event, position=-1):
        line = self._hooks[event][0]["hooks"][position]["command"]
        time.sleep(SETTLE_SECONDS)
        return run_timed(["/bin/bash", "-c", line], self._environ, self._rig.payload(event))[0]

    def worker(self):
        return json.loads(self._pid_file.read_text())["pid"]

    def close(self):
        service = self._plugin / "scripts/worker-service.cjs"
        run_timed(["/usr/bin/env", "bun", service, "stop"], self._environ)


def run(bench):
    runs = 8 if bench.quick else 30
    rig = Rig(bench, MEMORIES)
    with closing(ClaudeMem(rig, bench.sandbox())) as peer:
        peer.start()
        _warm(bench, rig, peer, runs)
        bench.report_value(
            f"{NAME}: worker's memory", peak_mb(peer.worker()), "MB", peer=targets.WORKER_MEMORY
        )
        _cold(bench, rig, peer, runs // 4)


def _warm(bench, rig, peer, runs):
    subjects = {"floor": partial(rested_floor, SETTLE_SECONDS)}
    for event in EVENTS:
        subjects[f"ours {event}"] = partial(rig.send, "claude", event, pause=SETTLE_SECONDS)
        subjects[event] = partial(peer.send, event)
    timings = interleave(runs, **subjects)
    for event in EVENTS:
        target = targets.PROMPT[MEMORIES] if event == "UserPromptSubmit" else targets.EVENT
        bench.report(f"Ours: {event}", timings[f"ours {event}"], timings["floor"], target=target)
        bench.report(f"{NAME}: {event}", timings[event], timings["floor"], peer=target)


def _cold(bench, rig, peer, runs):
    timings = interleave(
        runs,
        floor=partial(rested_floor, SETTLE_SECONDS),
        ours=lambda: (
            stop_workers(rig.box.folders) or rig.send("claude", "SessionStart", pause=SETTLE_SECONDS)
        ),
        theirs=lambda: peer.close() or peer.start(),
    )
    bench.report("Ours: first event", timings["ours"], timings["floor"], target=targets.FIRST_EVENT)
    bench.report(f"{NAME}: first event", timings["theirs"], timings["floor"], peer=targets.FIRST_EVENT)
