from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.hosts import Claude, Codex
from tests.support.rembric_server import RembricServer
from tests.support.rembric_steps import both_modes, drained
from tests.support.sessions import eventually

pytestmark = pytest.mark.real_host

AGENTS = {"claude": "claude-code", "codex": "codex-cli"}


def installed(sandbox):
    hosts = Claude(sandbox), Codex(sandbox)
    sandbox.run("rembric-install", "--host", "claude,codex")
    hosts[1].approve_hooks()
    return hosts


def save(host):
    return host.call("memory.save", type="project", title=host.name, content="We use tabs.", tags=["style"])


def ended_rows(sandbox, server, count):
    eventually(lambda: [row.status for row in server.sessions.values()] == ["ended"] * count)
    drained(sandbox)
    return {row.agent: row for row in server.sessions.values()}


@both_modes
def test_sessions_and_saves_of_both_hosts_reach_the_project(sandbox, server, shop):
    runs = [
        host.turn(f"Settle the style, {host.name}.", save(host), "Tabs it is.", cwd=shop)
        for host in installed(sandbox)
    ]
    rows = ended_rows(sandbox, server, 2)
    for host, agent in AGENTS.items():
        assert rows[agent].slug == "shop"
        assert f"user: Settle the style, {host}.\nassistant: Tabs it is." in rows[agent].summary
    saved = [(memory["title"], memory["slug"], memory["session"]) for memory in server.memories]
    assert saved == [(host, "shop", rows[agent].id) for host, agent in AGENTS.items()]
    assert "Settle the style, claude." in runs[1].first


def test_run_at_once_each_host_summarises_its_own_row(sandbox, server, shop):
    hosts = installed(sandbox)
    summaries = set()

    def hold_until_both_summarise(seen):
        if b'"tools/call"' not in seen.body:
            return None
        summaries.add(seen.headers.get("x-rembric-session"))
        return "pause" if len(summaries) < 2 or len(server.sessions) < 2 else None

    def turn(host):
        return host.turn(
            "Sum up.", host.call("memory.session_summary", summary=f"By {host.name}."), "Done.", cwd=shop
        )

    server.fault = hold_until_both_summarise
    with ThreadPoolExecutor() as pool:
        list(pool.map(turn, hosts))
    rows = ended_rows(sandbox, server, 2)
    assert {agent: row.summary for agent, row in rows.items()} == {
        AGENTS[name]: f"By {name}." for name in AGENTS
    }


def test_an_image_built_with_no_token_connects_through_the_two_variables(sandbox, shop):
    sandbox.write_settings('[backend]\nname = "rembric"\n')
    with RembricServer() as server:
        for host in installed(sandbox):
            host.turn("Settle the style.", save(host), "Done.", cwd=shop, env=server.environ)
        assert ended_rows(sandbox, server, 2).keys() == set(AGENTS.values())
    assert [memory["title"] for memory in server.memories] == list(AGENTS)
