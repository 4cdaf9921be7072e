"""The marketplace plugin's hook line, with the shell that a host starts for it."""

import json
import time

from rembric_hooks.project import resolve_project
from rembric_hooks.settings import ProjectSettings
from rembric_hooks.store.projects import project_id
from tests.benchmarks import targets
from tests.benchmarks.corpus import Corpus, fill
from tests.benchmarks.harness import interleave, run_timed
from tests.benchmarks.hooks import PAUSE_SECONDS, rested_floor
from tests.support.marketplace import export, hook_line, plugin_environ


def run(bench):
    box, corpus = bench.sandbox(), Corpus(seed=7)
    root, shop = export(box), box.repository()
    with box.store() as store:
        fill(store, project_id(store, resolve_project(shop, box.environ, ProjectSettings())), 10_000)

    def send(event, **fields):
        payload = json.dumps({"session_id": "one", "cwd": str(shop), **fields}).encode()
        command = ["/bin/sh", "-c", hook_line(root, "claude", event)]
        time.sleep(PAUSE_SECONDS)
        return run_timed(command, box.environ | plugin_environ(root), payload)[0]

    timings = interleave(
        30 if bench.quick else 100,
        floor=rested_floor,
        prompt=lambda: send("UserPromptSubmit", prompt=corpus.prompt()),
        tool=lambda: send("PostToolUse", tool_name="Read", tool_response=corpus.text(4000)),
        stop=lambda: send("Stop", last_assistant_message=corpus.answer()),
    )
    bench.report(
        "Plugin: prompt, 10,000 memories", timings["prompt"], timings["floor"], target=targets.PROMPT[10_000]
    )
    bench.report("Plugin: PostToolUse", timings["tool"], timings["floor"], target=targets.EVENT)
    bench.report("Plugin: Stop", timings["stop"], timings["floor"], target=targets.EVENT)
