import json
import os
import random
import signal
import subprocess
import threading
import time
from contextlib import suppress

import pytest

from rembric_hooks import client
from rembric_hooks.lifecycle import stop_workers, worker_pids
from rembric_hooks.store.outbox import refusals
from tests.support.raw_server import make_authority, raw_server, whole
from tests.support.rembric_steps import SESSION, drained, held_because, waiting, whole_session
from tests.support.sandbox import SCRIPTS
from tests.support.sessions import eventually, logged, say

SESSIONS, TURNS = 20, 16
FAULTS = ("down", "hang", "reset", "lose", "429", "500", None)
EVENTS_A_FAULT = 70


def script(number):
    """Fifty events. Every fourth session is left open."""
    yield "SessionStart", {"source": "startup"}
    for turn in range(TURNS):
        yield "UserPromptSubmit", {"prompt": f"Refactor billing part {number}-{turn}."}
        yield "PostToolUse", {"tool_name": "Edit", "tool_input": {"file_path": f"part{number}.py"}}
        yield "Stop", {"last_assistant_message": f"Finished {number}-{turn}."}
    yield ("SessionEnd" if number % 4 else "PreCompact"), {}


def kill_worker(sandbox):
    pids = worker_pids(sandbox.folders)
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return len(pids)


def through_worker(sandbox, event, payload):
    """What the hook command does, less the start of a process. False if no worker answered."""
    environ = {os.fsencode(name): os.fsencode(value) for name, value in sandbox.environ.items()}
    message = (f"{time.time_ns():016x}-1", "claude", event, payload.encode(), "", environ, os.getpid())
    return client._ask_worker(message) is not None


@pytest.mark.parametrize(
    ("server", "all_commands"),
    [("new", False), *(pytest.param(mode, True, marks=pytest.mark.slow) for mode in ("seed", "new"))],
    indirect=["server"],
)
def test_a_thousand_events_through_every_fault(sandbox, server, shop, monkeypatch, all_commands):
    chance = random.Random(4)
    scripts = {f"session-{number}": script(number) for number in range(SESSIONS)}
    order = chance.sample(list(scripts) * 50, 1000)
    sandbox.folders.state.mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(sandbox.folders.state)  # both threads go there to connect
    kills, killers, fault = [], [], None
    for count, session in enumerate(order):
        if count % EVENTS_A_FAULT == 0:
            if fault == "down":
                server.start()
            fault = FAULTS[count // EVENTS_A_FAULT % len(FAULTS)] if count < 980 else None
            server.fault = None if fault == "down" else fault
            if fault == "down":
                server.stop()
        if count % EVENTS_A_FAULT == 10 or chance.random() < 0.005:
            killers.append(threading.Timer(chance.random() / 50, lambda: kills.append(kill_worker(sandbox))))
            killers[-1].start()
        event, fields = next(scripts[session])
        payload = json.dumps({"session_id": session, "cwd": str(shop), **fields})
        if all_commands or not through_worker(sandbox, event, payload):
            sandbox.run("rembric-hook", "claude", event, stdin=payload)
    for killer in killers:
        killer.join()
    assert sum(kills) >= 5
    stop_workers(sandbox.folders)  # the next one tries at once, which spares the test the backoff
    sandbox.hook("claude", "PostToolUse", shop, session="session-0", tool_name="Read")
    drained(sandbox)
    assert server.sessions.keys() == scripts.keys()
    for number in range(SESSIONS):
        row = server.sessions[f"session-{number}"]
        assert row.status == ("ended" if number % 4 else "active")
        places = [row.summary.index(f"assistant: Finished {number}-{turn}.") for turn in range(TURNS)]
        assert places == sorted(places) and f"Files: part{number}.py\n" in row.summary
    with sandbox.store() as store:
        assert not refusals(store) and "bug" not in logged(sandbox)


def test_a_session_end_that_the_host_kills_loses_nothing(sandbox, server, shop):
    server.fault = "hang"
    say(sandbox, shop, "ok", "Shipped it.")
    options = {"stdin": subprocess.PIPE, "env": sandbox.environ, "start_new_session": True}
    with subprocess.Popen([SCRIPTS / "rembric-hook", "claude", "SessionEnd"], **options) as hook:
        with suppress(subprocess.TimeoutExpired):
            hook.communicate(json.dumps({"session_id": SESSION, "cwd": str(shop)}).encode(), 0.1)
        with suppress(ProcessLookupError):
            os.killpg(hook.pid, signal.SIGKILL)
    server.fault = None
    eventually(lambda: SESSION in server.sessions and "Shipped it." in server.sessions[SESSION].summary)


def test_a_dead_proxy_does_not_hide_a_server_on_loopback(sandbox, server, shop):
    with raw_server(whole()) as proxy:
        pass
    whole_session(sandbox, shop, env=dict.fromkeys(("http_proxy", "HTTP_PROXY", "all_proxy"), proxy.url))
    drained(sandbox)
    assert server.sessions[SESSION].status == "ended"


def test_a_private_authority_is_named_as_the_cause_and_can_be_trusted(sandbox, shop):
    tls, authority = make_authority(sandbox.root)
    sandbox.write_settings('[backend]\nname = "rembric"\n')
    with raw_server(whole(b'{"ok": true, "created": true}'), tls) as secure:
        env = {"REMBRIC_SERVER_URL": secure.url, "REMBRIC_API_TOKEN": "some-token"}
        sandbox.hook("claude", "SessionEnd", shop, env=env)
        eventually(lambda: "SSL_CERT_FILE" in held_because(sandbox))
        stop_workers(sandbox.folders)
        assert not secure.requests
        sandbox.run("rembric-memory", "flush", env=env | {"SSL_CERT_FILE": str(authority)})
    assert any(line.startswith(f"POST /api/shop/sessions/{SESSION}/end") for line, _, _ in secure.requests)


@pytest.mark.parametrize("server_is_up", [True, False])
def test_a_gateways_404_means_a_barred_route_only_while_the_server_is_up(sandbox, shop, server_is_up):
    def gateway(handler):
        passes = server_is_up and handler.path.endswith(("/healthz", "/summary", "/end"))
        is_known = passes or handler.path.endswith("/sessions")
        (whole(b'{"ok": true}') if is_known else whole(b"404 page not found", "404 -"))(handler)

    sandbox.write_settings('[backend]\nname = "rembric"\n')
    with raw_server(gateway) as running:
        whole_session(
            sandbox, shop, env={"REMBRIC_SERVER_URL": running.url, "REMBRIC_API_TOKEN": "some-token"}
        )
        eventually(lambda: not waiting(sandbox) if server_is_up else "404" in held_because(sandbox))
        stop_workers(sandbox.folders)
    assert any("/summary" in line for line, _, _ in running.requests) is server_is_up
