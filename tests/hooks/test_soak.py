"""Twenty sessions across the hosts, through the installed commands, while things go wrong around them."""

import json
import os
import random
import shutil
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from rembric_hooks.dialects import DIALECTS
from rembric_hooks.lifecycle import stop_workers, worker_pids
from rembric_hooks.spool import spooled_paths
from tests.benchmarks.corpus import Corpus
from tests.benchmarks.harness import peak_mb
from tests.support.disks import on_small_disk
from tests.support.sandbox import REPOSITORY
from tests.support.sessions import eventually, logged, stored

SESSIONS = 20
EVENTS_IN_A_TURN = 4


class Soak:
    def __init__(self, box, turns):
        self.box, self.turns = box, turns
        self.shop = box.repository("shop")
        box.run("rembric-install", "--host", ",".join(DIALECTS))
        agents = json.loads(box.run("rembric-install", "--status", "--json").stdout)["agents"]
        self.commands = [agent["hook_command"] for agent in agents if agent["agent"] in DIALECTS]
        self.sent = {}  # a turn's mark: when it began and ended
        self.full_disks = []

    def session(self, number):
        corpus, command = Corpus(seed=number), self.commands[number % len(self.commands)]

        def send(event, **fields):
            payload = json.dumps({"session_id": f"session-{number}", "cwd": str(self.shop), **fields})
            assert self.box.run(*command, event, stdin=payload).stderr == ""

        send("SessionStart", source="startup")
        for turn in range(self.turns):
            mark, began = f"mark-{number}-{turn}", time.monotonic()
            send("UserPromptSubmit", prompt=f"{mark} {corpus.prompt()}")
            send("PostToolUse", tool_name="Bash", tool_response=corpus.text(500))
            send("PreCompact" if turn % 50 == 49 else "PostToolUse")
            send("Stop", last_assistant_message=f"{mark} {corpus.sentence()}")
            self.sent[mark] = began, time.monotonic()
        send("SessionEnd")

    def reach(self, share):
        eventually(lambda: len(self.sent) >= share * self.turns * SESSIONS, seconds=1200)

    def kill_worker(self):
        for pid in worker_pids(self.box.folders):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def update_runtime(self):
        copy = self.box.root / f"release-{len(self.sent)}"
        for folder in ("hooks", "manifests"):
            shutil.copytree(REPOSITORY / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
        with (copy / "hooks/rembric_hooks/__init__.py").open("a") as file:
            file.write(f'__version__ = "99.{len(self.sent)}"\n')
        self.box.run("rembric-install", "--update", env={"PYTHONPATH": str(copy / "hooks")})

    def fill_disk(self):
        began, filler = time.monotonic(), self.box.home / "filler"
        with pytest.raises(OSError, match="No space"), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(2**20))
        time.sleep(0.5)
        filler.unlink()
        self.full_disks.append((began, time.monotonic()))

    def lock_store(self):
        with self.box.store() as store, store.transaction():
            time.sleep(2)

    def worker_mb(self):
        """Nothing while the worker is dying. The event starts one, should the last fault have come late."""
        self.box.run(*self.commands[0], "SessionEnd", stdin='{"session_id": "idle"}')
        with suppress(OSError, IndexError):
            return max(map(peak_mb, worker_pids(self.box.folders)), default=None)
        return None

    def met_a_full_disk(self, mark):
        began, ended = self.sent[mark]
        return any(began < freed and filled < ended for filled, freed in self.full_disks)

    def processes(self):
        commands = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                commands.append(path.read_bytes())
        return [command for command in commands if os.fsencode(self.box.home) in command]


@pytest.mark.parametrize(
    ("events", "rounds"), [(1_200, 1), pytest.param(50_000, 5, marks=pytest.mark.slow)], ids=["short", "full"]
)
def test_every_committed_event_is_there_once(sandbox, events, rounds):
    with on_small_disk(sandbox, 48 + events // 400) as box, ThreadPoolExecutor(SESSIONS) as pool:
        soak = Soak(box, turns=events // SESSIONS // EVENTS_IN_A_TURN)
        sessions = pool.map(soak.session, range(SESSIONS))
        faults = [
            soak.kill_worker,
            soak.kill_worker,
            soak.update_runtime,
            soak.fill_disk,
            soak.lock_store,
        ] * rounds
        random.Random(events).shuffle(faults)
        for number, fault in enumerate(faults, 1):
            soak.reach(0.5 * number / len(faults))
            fault()
        soak.reach(0.7)
        early_mb = eventually(soak.worker_mb)
        list(sessions)
        late_mb = eventually(soak.worker_mb)
        eventually(lambda: not spooled_paths(box.folders))

        turns = [memory.exchange for memory in stored(box)]
        prompts = Counter(prompt.partition(" ")[0] for prompt, _ in turns if prompt)
        answered = {
            prompt.partition(" ")[0] for prompt, answer in turns if prompt.split()[:1] == answer.split()[:1]
        }
        certain = {mark for mark in soak.sent if not soak.met_a_full_disk(mark)}
        print(
            f"{len(certain)} of {len(soak.sent)} met no full disk; worker {early_mb:.1f} to {late_mb:.1f} MB"
        )
        assert len(certain) > len(soak.sent) / 2
        assert set(prompts.values()) == {1}
        assert certain - answered == set()
        assert "bug" not in logged(box)
        assert late_mb < (early_mb + 3 if rounds > 1 else 35)  # the short form ends before caches have filled
        with box.store() as store:
            assert store.value("PRAGMA integrity_check") == "ok"
        stop_workers(box.folders)
        eventually(lambda: not soak.processes())
