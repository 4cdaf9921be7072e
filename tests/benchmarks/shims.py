"""Each event through the shim that opencode, OpenClaw or Hermes loads, from the call to its return."""

import json
import os
import subprocess
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tests.benchmarks import targets
from tests.benchmarks.harness import interleave
from tests.benchmarks.hooks import PAUSE_SECONDS, Rig, rested_floor
from tests.support.hosts_programs import SHIMS, hermes_hooks, program
from tests.support.sessions import stored

MEMORIES = 10_000


def opencode_turn(rig, session):
    """Yields each call of a session of one turn, with the event that it causes."""
    corpus, ids = rig.corpus, {"sessionID": session}

    def happened(kind, **properties):
        return "event", {"event": {"type": f"session.{kind}", "properties": ids | properties}}

    yield "SessionStart", happened("created", info={"id": session})
    parts = [{"id": "part", "type": "text", "text": corpus.prompt()}]
    yield "UserPromptSubmit", ("chat.message", ids, {"message": {"id": "message"}, "parts": parts})
    edit = {"tool": "edit", "args": {"filePath": "src/queue.py", "newString": corpus.text(800)}}
    yield "PostToolUse", ("tool.execute.after", ids | edit, {"output": corpus.text(4000)})
    yield "PreCompact", ("experimental.session.compacting", ids)
    yield None, ("experimental.text.complete", ids, {"text": corpus.text(3000)})
    yield "PostCompact", happened("compacted")
    yield None, ("experimental.text.complete", ids, {"text": corpus.answer()})
    yield "Stop", happened("idle")


def openclaw_turn(rig, session):
    corpus, context = rig.corpus, {"sessionId": session, "workspaceDir": str(rig.shop), "trigger": "user"}
    yield "UserPromptSubmit", ("before_prompt_build", {"prompt": corpus.prompt(), "messages": []}, context)
    result = {"content": corpus.text(4000)}
    edit = {"toolName": "edit", "params": {"path": "src/queue.py"}, "result": result}
    yield "PostToolUse", ("after_tool_call", edit, context)
    yield "Stop", ("agent_end", {"messages": [{"role": "assistant", "content": corpus.answer()}]}, context)
    yield "PreCompact", ("before_compaction", {}, context)
    yield "SessionEnd", ("session_end", {"sessionId": session}, context)


def hermes_turn(rig, session):
    corpus, ids = rig.corpus, {"session_id": session, "platform": "cli"}
    turn = ids | {"user_message": corpus.prompt(), "conversation_history": []}
    yield "SessionStart", ("on_session_start", ids)
    yield "UserPromptSubmit", ("pre_llm_call", turn)
    edit = {"tool_name": "patch", "args": {"path": "src/queue.py"}, "result": corpus.text(4000)}
    yield "PostToolUse", ("transform_tool_result", ids | edit)
    yield "Stop", ("post_llm_call", turn | {"assistant_response": corpus.answer()})
    yield "SessionEnd", ("on_session_finalize", ids)


@contextmanager
def under_node(rig, host):
    command = [program("node"), Path(__file__).with_suffix(".mjs"), rig.box.home / SHIMS[host], rig.shop]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=rig.box.environ, **pipes) as node:

        def call(*words):
            print(json.dumps(words), file=node.stdin, flush=True)
            return float(node.stdout.readline())

        yield call


@contextmanager
def in_this_python(rig, host):
    os.environ.update(rig.box.environ)
    os.chdir(rig.shop)
    hooks = hermes_hooks(rig.box.home / SHIMS[host])

    def call(name, fields):
        started = time.perf_counter()
        hooks[name](**fields)
        return time.perf_counter() - started

    yield call


def run(bench):
    rig, runs = Rig(bench, MEMORIES), 20 if bench.quick else 100
    for host, turn, loaded in (
        ("opencode", opencode_turn, under_node),
        ("openclaw", openclaw_turn, under_node),
        ("hermes", hermes_turn, in_this_python),
    ):
        with loaded(rig, host) as call:
            _measure(bench, host, call, [list(turn(rig, f"shim-{number}")) for number in range(runs + 1)])
        assert len(stored(rig.box, host=host, kind="turn")) > runs, f"{host}'s shim recorded nothing"


def _measure(bench, host, call, sessions):
    def step(calls):
        time.sleep(PAUSE_SECONDS)
        return call(*next(calls)[1])

    calls = (each for session in sessions for each in session)
    steps = {event or f"text {at}": partial(step, calls) for at, (event, _) in enumerate(sessions[0])}
    timings = interleave(len(sessions) - 1, floor=rested_floor, **steps)
    for event in (event for event, _ in sessions[0] if event):
        target = targets.SHIM_PROMPT if event == "UserPromptSubmit" else targets.SHIM_EVENT
        bench.report(f"{host}'s shim: {event}", timings[event], timings["floor"], target=target)
