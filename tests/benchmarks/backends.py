"""Events on the other backends and the registry, and what a prompt adds to the server's own time."""

import json
import shutil
import time
from contextlib import closing
from http.client import HTTPConnection

from rembric_hooks.lifecycle import worker_pids
from rembric_hooks.mcp.client import Client
from rembric_hooks.mcp.upstream import Child
from tests.benchmarks import targets
from tests.benchmarks.harness import interleave, peak_mb
from tests.benchmarks.hooks import OTHER_EVENTS, Rig, rested_floor
from tests.support.backends import bridge, configure, note_for, real_command
from tests.support.mnemoverse import KEY, Mnemoverse
from tests.support.remembrance import Remembrance

PROMPT = "Deploy the invoice service to Vercel"
NOTE = "The invoice service is deployed to Vercel on Tuesdays."
OTHER_NOTES = 20
SETTLE_SECONDS = 0.3  # a server may go on working after it has answered


def run(bench):
    for backend in ("mnemonic", "agent-cabinet"):
        _child(bench, backend)
    with Mnemoverse() as service:
        service.memories.append(NOTE)
        rig = _rig(bench, "backend", "mnemoverse", url=f"{service.url}/mcp", token=KEY)
        _rest(bench, rig, "Mnemoverse", service, "/api/v1/memory/read", {"query": PROMPT}, {"x-api-key": KEY})
    with Remembrance() as registry:
        rig = _rig(bench, "registry", "remembrance", url=registry.url)
        query = {"task": {"domain": "deployment", "summary": PROMPT, "constraints": []}}
        _rest(bench, rig, "Remembrance", registry, "/api/v1/agent/query", query, {})


def _rig(bench, section, name, **fields):
    rig = Rig(bench, 0)
    configure(rig.box, section, name, **fields)
    rig.box.run("rembric-install", "--update")
    return rig


def _child(bench, backend):
    rig = _rig(bench, "backend", backend, command=real_command(backend))
    with bridge(rig.box, rig.shop) as tools:
        for text in (NOTE, *(rig.corpus.sentence() for _ in range(OTHER_NOTES))):
            assert not tools.call_tool("remember", note_for(backend, text), seconds=120).is_error
    cabinet = next(rig.box.folders.data.glob("agent-cabinet/*"), "")
    server = Child(tuple(real_command(backend)), rig.box.environ | {"AGENT_CABINET_ROOT": str(cabinet)})
    arguments = {"query": PROMPT} | ({"cwd": str(rig.shop), "limit": 4} if backend == "mnemonic" else {})
    with Client(server) as client:
        _measure(bench, rig, backend, lambda: client.call_tool("recall", arguments, seconds=120).text)


def _rest(bench, rig, name, stand_in, path, body, headers):
    with closing(HTTPConnection(stand_in.url.removeprefix("http://"))) as connection:

        def ask():
            connection.request("POST", path, json.dumps(body).encode(), headers)
            return connection.getresponse().read().decode()

        _measure(bench, rig, f"{name} (stand-in)", ask)
    stand_in.fault = lambda handler: None
    timings = rig.measure(10, "claude", ("UserPromptSubmit",), prompt=PROMPT)
    bench.report(
        f"{name} hung: later prompts",
        timings["UserPromptSubmit"],
        timings["floor"],
        target=targets.HUNG_PROMPT,
    )


def _measure(bench, rig, name, ask):
    def own():
        time.sleep(SETTLE_SECONDS)
        started = time.perf_counter()
        assert "vercel" in ask().lower()
        return time.perf_counter() - started

    def prompt():
        shutil.rmtree(rig.box.folders.state / "mnemoverse-calls", ignore_errors=True)  # its budget
        rig.send("claude", "SessionStart", source="clear", session_id="long-session")
        return rig.send("claude", "UserPromptSubmit", prompt=PROMPT, pause=SETTLE_SECONDS)

    runs = 12 if bench.quick else 50
    timings = interleave(runs, own=own, prompt=prompt, floor=lambda: rested_floor(SETTLE_SECONDS))
    assert rig.recalled >= runs, f"{name} recalled for only {rig.recalled} prompts"
    bench.report(f"{name}: its own time", timings["own"])
    bench.report(f"{name}: prompt", timings["prompt"])
    added = (timings["prompt"].median - timings["own"].median) / timings["floor"].median
    bench.report_value(f"{name}: what a prompt adds", added, "F", target=targets.REMOTE_PROMPT)
    timings = rig.measure(runs, "claude", OTHER_EVENTS)
    slowest = max(OTHER_EVENTS, key=lambda event: timings[event].median)
    bench.report(
        f"{name}: slowest other event ({slowest})", timings[slowest], timings["floor"], target=targets.EVENT
    )
    (worker,) = worker_pids(rig.box.folders)
    bench.report_value(
        f"{name}: the worker's peak memory", peak_mb(worker), "MB", target=targets.WORKER_MEMORY
    )
    bench.stop_workers()
