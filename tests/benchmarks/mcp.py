"""``rembric-mcp`` from start to tool list beside mcp-remote, and each of its tools on a large store."""

import json
import time
from functools import partial

from rembric_hooks.project import resolve_project
from rembric_hooks.settings import ProjectSettings
from rembric_hooks.store.projects import project_id
from tests.benchmarks import targets
from tests.benchmarks.corpus import Corpus, fill
from tests.benchmarks.harness import interleave, peak_mb
from tests.support.mcp_host import McpHost, mcp_remote, use_backend
from tests.support.mcp_servers import SdkServer

PEER = "× mcp-remote"


class Rig:
    """An installed home with a live session, and the exact command that Claude Code starts."""

    def __init__(self, bench, memories=0, url=""):
        self.box = bench.sandbox()
        self.shop = self.box.repository("shop", "git@git.example.com:acme/shop.git")
        if url:
            use_backend(self.box, url=url)
        self.box.run("rembric-install", "--host", "claude")
        agents = json.loads(self.box.run("rembric-install", "--status", "--json").stdout)["agents"]
        self.command = next(agent["mcp_command"] for agent in agents if agent["agent"] == "claude")
        with self.box.store() as store:
            project = resolve_project(self.shop, self.box.environ, ProjectSettings())
            fill(store, project_id(store, project), memories)
        self.box.hook("claude", "SessionStart", self.shop, source="startup")

    def host(self, **options):
        return McpHost(self.box, self.shop, **{"command": self.command} | options)


def run(bench):
    runs = 7 if bench.quick else 21
    with SdkServer() as server:
        local, bridged = Rig(bench, 10_000), Rig(bench, url=server.url)
        bench.stop_workers()
        _starts(bench, local, bridged, mcp_remote(server.url), runs)
        _relayed_calls(bench, bridged, mcp_remote(server.url), 10 * runs)
    _tools(bench, local, "10,000", 5 * runs)
    if not bench.quick:
        _tools(bench, Rig(bench, 100_000), "100,000", 5 * runs)


def _starts(bench, local, bridged, peer, runs):
    peaks = {}

    def start(name, rig, tool, **options):
        if name == "first":
            (rig.box.folders.state / "rembric-tools.json").unlink(missing_ok=True)
        started = time.perf_counter()
        with rig.host(**options) as host:
            assert tool in host.tools()
            seconds = time.perf_counter() - started
            host.result(tool, **({"text": "x"} if tool == "echo" else {"query": "retry"}))
            peaks[name] = max(peaks.get(name, 0), peak_mb(host.process.pid))
        return seconds

    timings = interleave(
        runs,
        peer=partial(start, "peer", bridged, "echo", **peer),
        local=partial(start, "local", local, "memory.search"),
        first=partial(start, "first", bridged, "echo"),
        later=partial(start, "later", bridged, "echo"),
    )
    for name, timing in timings.items():
        timing.peak_mb = peaks[name]
    bench.report("mcp-remote, start to tool list", timings["peer"])
    rows = [
        ("local", "local", targets.LOCAL_START),
        ("first", "bridged, first ever", targets.BRIDGED_START),
        ("later", "bridged", targets.BRIDGED_START),
    ]
    for name, label, target in rows:
        bench.report(f"Start to tool list: {label}", timings[name], timings["peer"], unit=PEER, target=target)
    for name, label in [("local", "local"), ("later", "bridged")]:
        bench.report_value(
            f"Memory after a call: {label}", peaks[name] / peaks["peer"], PEER, target=targets.MCP_MEMORY
        )


def _timed(host, tool, arguments=dict):
    def call():
        given, started = arguments(), time.perf_counter()
        host.text(tool, **given)
        return time.perf_counter() - started

    return call


def _relayed_calls(bench, bridged, peer, runs):
    with bridged.host() as ours, bridged.host(**peer) as theirs:
        text = partial(dict, text="A sentence of the usual length, about a decision that was made. " * 5)
        timings = interleave(runs, ours=_timed(ours, "echo", text), peer=_timed(theirs, "echo", text))
    bench.report("A relayed call", timings["ours"], timings["peer"], unit=PEER)


def _tools(bench, rig, size, runs):
    corpus = Corpus(seed=7)
    with rig.host() as host:
        ids = [row["id"] for row in host.call("memory.search", limit=200)["memories"]]
        calls = {
            "save": ("save", lambda: {"content": corpus.answer(), "topic_key": "bench"}),
            "search": ("search", lambda: {"query": corpus.prompt()}),
            "search, no query": ("search", dict),
            "context": ("context", dict),
            "context with a focus": ("context", lambda: {"focus": corpus.prompt()}),
            "session_summary": ("session_summary", lambda: {"summary": corpus.text(2000)}),
            "get_batch of 20": ("get_batch", lambda: {"ids": ids[:20]}),
            "get_batch of a period": ("get_batch", lambda: {"from": "2020-01-01"}),
            "archive": ("archive", lambda: {"id": ids.pop()}),
        }
        timings = interleave(
            runs, **{key: _timed(host, f"memory.{tool}", make) for key, (tool, make) in calls.items()}
        )
        timings |= interleave(3, doctor=_timed(host, "memory.doctor"))
        for label, timing in timings.items():
            bench.report(f"memory.{label}, {size} memories", timing)
        bench.report_value(f"Memory after all of those, {size} memories", peak_mb(host.process.pid), "MB")
