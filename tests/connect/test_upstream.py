"""Taking over from upstream's plugin, as its installer lays it out."""

import json
import tomllib

import pytest
import yaml

from rembric_installer.connect.upstream import find_upstream
from rembric_installer.hosts.manifest import hosts_named
from rembric_installer.hosts.places import current_places
from rembric_installer.machine import this_machine
from tests.support.connecting import UPSTREAM_HOSTS, backend_of, connect, lay_out_upstream, saved_token
from tests.support.installer import install, load, picture, plan_for, put, status_of
from tests.support.rembric_server import TOKEN, RembricServer
from tests.support.sessions import files_holding

each_host = pytest.mark.parametrize("host", UPSTREAM_HOSTS)


def found(name):
    machine = this_machine()
    (host,) = hosts_named([name], machine.platform)
    return find_upstream(host, current_places(host, machine))


def hosts_picture(sandbox):
    """The settings and the token stay after an uninstall."""
    ours = (".local", ".config/rembric-install")
    everything = picture(sandbox.home)
    return {
        path: each for path, each in everything.items() if path != ".config" and not path.startswith(ours)
    }


@each_host
def test_without_yes_nothing_changes_and_no_server_is_asked(sandbox, server, host):
    env = lay_out_upstream(sandbox.home, host, server.url)
    before = picture(sandbox.home)
    assert "--yes switches it off" in install("--host", host, env=env, code=1).stderr
    assert "upstream" in plan_for(host).hosts[0].error
    assert picture(sandbox.home) == before and not server.requests


@each_host
def test_with_yes_it_is_off_on_its_own_server_until_uninstall(sandbox, server, host):
    env = lay_out_upstream(sandbox.home, host, server.url)
    before = hosts_picture(sandbox)
    output = install("--host", host, "--yes", "--dry-run", env=env).stdout
    assert hosts_picture(sandbox) == before and found(host)
    output += install("--host", host, "--yes", env=env).stdout
    assert not found(host) and status_of(host)["problems"] == []
    assert backend_of(sandbox).name == "rembric" and saved_token(sandbox, server.url) == TOKEN
    install("--update")
    assert not found(host)
    output += install("--host", host, "--uninstall", "--dry-run").stdout
    install("--host", host, "--uninstall")
    assert hosts_picture(sandbox) == before and TOKEN not in output


def test_what_is_switched_off_is_only_upstreams(sandbox, server):
    env = {}
    for host in UPSTREAM_HOSTS:
        env |= lay_out_upstream(sandbox.home, host, server.url)
    install("--host", ",".join(UPSTREAM_HOSTS), "--yes", env=env)
    plugins = load(sandbox.home / ".claude/settings.json")["enabledPlugins"]
    assert plugins == {"rembric@rembric": False, "rembric@rembric-install": True}
    codex = tomllib.loads((sandbox.home / ".codex/config.toml").read_text())
    assert codex["plugins"] == {"rembric@rembric": {"enabled": False}}
    hermes = yaml.safe_load((sandbox.home / ".hermes/config.yaml").read_text())
    assert hermes["memory"] == {"memory_enabled": True} and hermes["plugins"]["enabled"] == ["rembric"]
    assert [path.name for path in (sandbox.home / ".config/opencode/plugins").iterdir()] == ["rembric.js"]
    assert len(server.seen("/healthz")) == 1


@pytest.mark.parametrize(
    ("flags", "token", "fault", "needed"),
    [
        ("", "revoked-token", None, "--token-stdin"),
        ("", TOKEN, "500", "Try again"),
        ("", "", None, "its token was not found"),
        ("--backend local", TOKEN, None, "claude plugin uninstall"),
        ("--backend rembric --no-verify", TOKEN, None, "leave out --no-verify"),
    ],
)
def test_nobody_is_moved_off_their_server_by_surprise(sandbox, server, flags, token, fault, needed):
    lay_out_upstream(sandbox.home, "claude", server.url, token)
    before, server.fault = picture(sandbox.home), fault
    assert needed in install("--host", "claude", "--yes", *flags.split(), code=1).stderr
    assert picture(sandbox.home) == before


def test_a_token_out_of_reach_can_be_given_and_other_hosts_do_not_wait_for_it(sandbox, server):
    lay_out_upstream(sandbox.home, "claude", server.url, "")
    report = json.loads(install("--host", "claude,cursor", "--yes", "--json", code=1).stdout)
    assert [host["status"] for host in report["hosts"]] == ["failed", "installed"]
    connect(server, "--host", "claude", "--yes")
    assert not found("claude")


def test_the_backend_does_not_move_for_a_host_that_cannot_be_changed(sandbox, server):
    lay_out_upstream(sandbox.home, "claude", server.url)
    (sandbox.home / ".claude/settings.json").chmod(0o444)
    assert "read-only" in install("--host", "claude,cursor", "--yes", code=1).stderr
    assert backend_of(sandbox).name == "local"


def test_a_token_goes_only_to_the_server_that_it_was_found_with(sandbox, server):
    with RembricServer(token="other-servers-token") as other:
        lay_out_upstream(sandbox.home, "claude", server.url, "")
        install("--host", "claude", "--yes", env=other.environ, code=1)
        lay_out_upstream(sandbox.home, "hermes", server.url)
        result = connect(other, "--host", "hermes", "--yes", token=other.token, code=1)
    assert server.url in result.stderr and found("hermes")
    assert not server.requests and not files_holding(sandbox, TOKEN)
    assert {request.headers["authorization"] for request in other.requests} == {f"Bearer {other.token}"}


@pytest.mark.parametrize(
    "entry",
    [
        '[mcp_servers.rembric]\nurl = "URL/mcp/shop"\nbearer_token_env_var = "MINE"\n',
        '[mcp_servers.team-rembric]\ncommand = "npx"\n'
        'args = ["mcp-remote", "URL/mcp", "--header", "Authorization:Bearer ${MINE}"]\n',
    ],
)
def test_a_server_entry_written_by_hand_is_taken_over_and_its_neighbour_is_not(sandbox, server, entry):
    neighbour = '[mcp_servers.docs]\ncommand = "npx"\nargs = ["mcp-remote", "https://example.com"]\n\n'
    config = put(sandbox.home / ".codex/config.toml", neighbour + entry.replace("URL", server.url))
    before = hosts_picture(sandbox)
    install("--host", "codex", "--yes", env={"MINE": TOKEN})
    assert set(tomllib.loads(config.read_text())["mcp_servers"]) == {"docs", "rembric"}
    assert saved_token(sandbox, server.url) == TOKEN
    install("--host", "codex", "--uninstall")
    assert hosts_picture(sandbox) == before


def test_switched_on_again_it_is_reported_and_can_be_switched_off_again(sandbox, server):
    lay_out_upstream(sandbox.home, "claude", server.url)
    install("--host", "claude", "--yes")
    file = sandbox.home / ".claude/settings.json"
    file.write_text(file.read_text().replace("false", "true"))
    assert "upstream" in status_of("claude")["problems"][0]
    install("--update", code=1)
    install("--update", "--yes")
    assert not found("claude")
    install("--host", "claude", "--uninstall")
    assert load(file)["enabledPlugins"] == {"rembric@rembric": True}


def test_removed_by_the_user_since_it_is_not_brought_back(sandbox, server):
    lay_out_upstream(sandbox.home, "claude", server.url)
    install("--host", "claude", "--yes")
    file = sandbox.home / ".claude/settings.json"
    put(file, load(file) | {"enabledPlugins": {"rembric@rembric-install": True}})
    install("--host", "claude", "--uninstall")
    assert not load(file)["enabledPlugins"]


def test_a_repository_that_switches_it_on_is_left_to_the_user(sandbox, server):
    plugins = {"rembric@rembric": [{"scope": "project", "projectPath": str(sandbox.home / "shop")}]}
    put(sandbox.home / ".claude/plugins/installed_plugins.json", {"version": 2, "plugins": plugins})
    file = put(sandbox.home / "shop/.claude/settings.json", {"enabledPlugins": {"rembric@rembric": True}})
    assert str(file) in install("--host", "claude", "--yes", env=server.environ, code=1).stderr
    put(file, {"enabledPlugins": {"rembric@rembric": False}})
    install("--host", "claude")
    assert backend_of(sandbox).name == "local"
