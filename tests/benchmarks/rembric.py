"""Events with the Rembric backend, while its stand-in server, on HTTPS, is up and while it hangs."""

import shutil
import time

from rembric_hooks.lifecycle import stop_workers, worker_pids
from tests.benchmarks import targets
from tests.benchmarks.harness import floor, interleave, peak_mb
from tests.benchmarks.hooks import OTHER_EVENTS, PAUSE_SECONDS, Rig
from tests.support.raw_server import make_authority
from tests.support.rembric_server import RembricServer
from tests.support.rembric_steps import drained

PROMPT = "UserPromptSubmit"


def run(bench):
    runs = 20 if bench.quick else 100
    rig = Rig(bench, 0)
    rig.box.environ["SSL_CERT_FILE"] = str(make_authority(rig.box.root)[1])
    with RembricServer(certificates=rig.box.root) as server:
        (rig.shop / ".rembric").write_text("PROJECT_SLUG=shop\n")
        server.connect(rig.box)
        rig.box.run("rembric-install", "--update")
        for _ in range(50):
            server.add_memory(rig.corpus.sentence()[:100], rig.corpus.text(400))
        _events(bench, rig, runs, "server up", prompt_target=None)
        drained(rig.box)
        assert rig.recalled and server.sessions["long-session"].summary, "the server was not used"

        server.fault = "hang"
        bench.report_value(
            "Rembric, the one prompt that finds the server hung", rig.send("claude", PROMPT), "s"
        )
        _events(bench, rig, runs, "server hung", prompt_target=targets.HUNG_PROMPT)
        server.fault = None
        [worker] = worker_pids(rig.box.folders)
        bench.report_value(
            "Rembric, worker's peak memory", peak_mb(worker), "MB", target=targets.WORKER_MEMORY
        )
        drained(rig.box)
        _first_event(bench, rig, runs // 4)


def _events(bench, rig, runs, condition, prompt_target):
    timings = rig.measure(runs, "claude", (PROMPT, *OTHER_EVENTS))
    bench.report(f"F, {condition}", timings["floor"])
    for event in (PROMPT, *OTHER_EVENTS):
        target = prompt_target if event == PROMPT else targets.EVENT
        bench.report(f"Rembric, {condition}: {event}", timings[event], timings["floor"], target=target)


def _first_event(bench, rig, runs):
    def alone(step):
        stop_workers(rig.box.folders)
        shutil.rmtree(rig.box.folders.state / "down", ignore_errors=True)  # or recall would be skipped
        time.sleep(PAUSE_SECONDS)
        return step()

    for event in ("SessionStart", PROMPT):
        timings = interleave(
            runs,
            floor=lambda: alone(floor),
            first=lambda event=event: alone(lambda: rig.send("claude", event)),
        )
        bench.report(
            f"Rembric, first event, no worker ({event})",
            timings["first"],
            timings["floor"],
            target=targets.FIRST_EVENT,
        )
