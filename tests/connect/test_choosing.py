"""``--backend`` and ``--registry``."""

import json
import tomllib

import pytest
import yaml

from rembric_hooks.credentials import record_path
from rembric_hooks.lifecycle import stop_workers
from rembric_hooks.settings import load_settings
from tests.support import mnemoverse, remembrance
from tests.support.backends import NOTES_SERVER, write_script
from tests.support.connecting import backend_of, connect, saved_token, with_token
from tests.support.installer import SEVEN, install, load, picture, put, status_of
from tests.support.rembric_server import TOKEN, RembricServer
from tests.support.rembric_steps import whole_session
from tests.support.sessions import eventually, files_holding, say, stored

CLOSED = "http://127.0.0.1:9"


def shop_of(sandbox):
    return put(sandbox.repository() / ".rembric", "PROJECT_SLUG=shop\n").parent


@pytest.mark.parametrize("page", ["/", "/mcp/shop", "/dashboard"])
def test_a_pasted_url_is_verified_and_saved_in_one_spelling(sandbox, server, page):
    with_token(f"\ufeffBearer {TOKEN}\r", "--backend", "rembric", "--url", server.url + page)
    assert backend_of(sandbox).url == server.url
    assert saved_token(sandbox, server.url) == TOKEN
    assert record_path(sandbox.folders, "backend").stat().st_mode & 0o777 == 0o600
    assert len(server.seen("/healthz")) == 1


@pytest.mark.parametrize(
    ("purpose", "name", "pasted", "meant"),
    [
        ("backend", "mnemoverse", "https://core.mnemoverse.com/api/v1/", "https://mcp.mnemoverse.com/mcp"),
        ("backend", "mnemoverse", "https://notes.example", "https://notes.example/mcp"),
        ("backend", "mnemoverse", "https://notes.example/api/v1", "https://notes.example/mcp"),
        ("registry", "remembrance", "https://skills.example/api/mcp", "https://skills.example"),
    ],
)
def test_a_services_other_addresses_mean_the_same_server(sandbox, purpose, name, pasted, meant):
    with_token(TOKEN, f"--{purpose}", name, "--url", pasted, "--no-verify")
    assert getattr(load_settings(sandbox.folders), purpose).url == meant


def test_a_refused_token_changes_nothing_and_is_tried_once(sandbox, server):
    result = connect(server, "--host", "codex", token="wrong-token", code=1)
    assert "dashboard/tokens" in result.stderr and "--no-verify" in result.stderr
    assert picture(sandbox.home) == {} and len(server.requests) == 1


@pytest.mark.parametrize("flag", ["--dry-run", "--no-verify"])
def test_no_server_is_asked_when_the_user_says_so(sandbox, server, flag):
    report = json.loads(connect(server, "--host", "codex", "--json", flag).stdout)
    assert report["backend"] == "rembric" and "go to this server" in report["notes"][0]
    assert not server.requests
    assert bool(picture(sandbox.home)) == (flag == "--no-verify")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--backend local --url https://example.com", "does not take --url"),
        ("--backend rembric --url https://example.com", "needs --token-stdin"),
        ("--backend rembric --url http://8.8.8.8 --no-verify", "plain HTTP"),
        ("--backend rembric --token-command pass", "needs --url"),
        ("--backend rembric --oauth", "does not take --oauth"),
        ("--backend mnemoverse", "--token-stdin or --oauth"),
        ("--backend mnemoverse --oauth --token-command pass", "not both"),
        ("--backend custom", "-- COMMAND or --url"),
        ("--backend custom --url https://example.com -- cat", "not both"),
        ("--backend custom --url=", "--url is empty"),
        ("--backend mnemonic --env-var KEY=hunter2", "never its value"),
        ("--backend mnemonik", "mnemonic"),
        ("--backend rembric --token-stdin hunter2", "takes no value"),
        ("--backend rembric --token-stdin=hunter2", "takes no value"),
        ("--backend rembric --token hunter2", "use --token-stdin"),
        ("--backend rembric --api-key=hunter2", "--api-key"),
        ("--backend rembric --url https://me:hunter2@example.com", "password"),
        ("--backend local --host codex --uninstall", "does not go with --uninstall"),
        ("--backend local --host codex --scope project", "does not go with --scope"),
        ("--registry none --registry-publish", "does not take"),
        ("--host codex --url https://example.com", "goes with --backend"),
        ("--update --ref v1", "goes with --fetch"),
    ],
)
def test_a_senseless_command_line_says_why_and_repeats_no_secret(sandbox, arguments, message):
    result = install(*arguments.split(), code=2)
    assert message in result.stderr and "hunter2" not in result.stderr
    assert picture(sandbox.home) == {}


def test_the_two_variables_count_only_together_and_for_their_own_server(sandbox, server):
    install("--backend", "rembric", env={"REMBRIC_API_TOKEN": TOKEN})
    install("--backend", "rembric", "--url", CLOSED, "--no-verify", env=server.environ)
    assert not files_holding(sandbox, TOKEN) and not server.requests
    install("--backend", "rembric", env=server.environ)
    assert saved_token(sandbox, backend_of(sandbox).url) == TOKEN


def test_an_image_is_built_with_no_token_and_connects_at_run_time(sandbox, server):
    assert "REMBRIC_API_TOKEN" in install("--host", "codex,hermes", "--backend", "rembric").stdout
    assert not sandbox.folders.state.exists()
    block = yaml.safe_load((sandbox.home / ".hermes/config.yaml").read_text())["mcp_servers"]["rembric"]
    assert block["env"] == {name: f"${{{name}}}" for name in server.environ}
    shop = shop_of(sandbox)
    payload = json.dumps({"session_id": "session-1", "cwd": str(shop), "source": "startup"})
    sandbox.run(*status_of("codex")["hook_command"], "SessionStart", stdin=payload, env=server.environ)
    eventually(lambda: server.seen("/api/shop/sessions"))


def test_a_token_stays_until_it_is_replaced_and_never_follows_to_another_url(sandbox, server):
    connect(server)
    install("--backend", "rembric")
    assert saved_token(sandbox, server.url) == TOKEN
    server.tokens["second-token"] = "*"
    with_token("second-token", "--backend", "rembric")
    assert saved_token(sandbox, server.url) == "second-token" and not files_holding(sandbox, TOKEN)
    with RembricServer() as other:
        install("--backend", "rembric", "--url", other.url, code=2)
        install("--backend", "rembric", "--url", other.url, "--no-verify")
    assert not other.requests and not files_holding(sandbox, "second-token")


def test_a_token_command_replaces_the_saved_token(sandbox, server):
    connect(server)
    install("--backend", "rembric", "--token-command", "exit 3", code=1)
    put(sandbox.home / "vault", TOKEN)
    install("--backend", "rembric", "--token-command", "cat ~/vault")
    assert backend_of(sandbox).token_store == "" and not files_holding(sandbox, TOKEN)
    assert [request.status for request in server.seen("/healthz")] == [200, 200]


def test_switching_keeps_every_hook_and_the_store_and_reaches_hosts_not_named(sandbox, server):
    def hooks():
        return {path: file for path, file in picture(sandbox.home).items() if any(map(path.endswith, ends))}

    ends = (
        "hooks.json",
        "hooks/rembric.json",
        "rembric.js",
        "rembric/index.js",
        "plugins/rembric/__init__.py",
    )
    install("--host", SEVEN)
    say(sandbox, sandbox.repository(), "We settled on Postgres for the cart.")
    before = hooks()
    assert len(before) == 7
    connect(server)
    result = with_token(mnemoverse.KEY, "--backend", "mnemoverse", "--host", "cursor", "--no-verify")
    assert "memory_write" in (sandbox.home / ".codex/skills/rembric-remember/SKILL.md").read_text()
    assert "/hooks" not in result.stdout and hooks() == before
    install("--backend", "local")
    assert not record_path(sandbox.folders, "backend").exists()
    assert hooks() == before and len(stored(sandbox)) == 1


def test_a_custom_server_is_checked_for_its_tool_and_its_list_is_primed(sandbox):
    command = ("--", *NOTES_SERVER, sandbox.root / "reply")
    custom = ("--host", "codex", "--backend", "custom", "--recall-tool")
    assert "it has find" in install(*custom, "search", *command, code=1).stderr
    assert "--query-argument" in install(*custom, "find", *command, code=1).stderr
    install(*custom, "find", "--query-argument", "words", *command)
    assert load(sandbox.folders.state / "rembric-tools.json")["known"]["tools"][0]["name"] == "find"


def test_a_missing_wrapper_or_npx_is_an_error_even_unverified(sandbox):
    bare = {"PATH": str(sandbox.root)}
    assert "Node.js" in install("--backend", "mnemonic", "--no-verify", env=bare, code=1).stderr
    assert "envconsul" in install("--backend", "mnemonic", "--", "envconsul", "npx", env=bare, code=1).stderr


def test_variables_reach_the_hosts_that_scrub_them_and_print_config_agrees(sandbox):
    write_script(sandbox.root / "npx", "exit 1")
    env = {"PATH": str(sandbox.root), "VAULT_PATH": "/vault", "REMEMBRANCE_API_KEY": "made-up"}
    choice = ("--backend", "mnemonic", "--env-var", "VAULT_TOKEN", "--registry", "remembrance", "--no-verify")
    install("--host", "codex,hermes,openclaw", *choice, env=env)
    codex = tomllib.loads((sandbox.home / ".codex/config.toml").read_text())
    assert {"VAULT_TOKEN", "VAULT_PATH"} <= set(codex["mcp_servers"]["rembric"]["env_vars"])
    printed = tomllib.loads(install("--print-config", "--host", "codex").stdout)
    assert printed["mcp_servers"]["rembric"]["env_vars"] == codex["mcp_servers"]["rembric"]["env_vars"]
    hermes = yaml.safe_load((sandbox.home / ".hermes/config.yaml").read_text())["mcp_servers"]
    for servers in (hermes, load(sandbox.home / ".openclaw/openclaw.json")["mcp"]["servers"]):
        assert servers["rembric"]["env"] == {"VAULT_TOKEN": "${VAULT_TOKEN}", "VAULT_PATH": "${VAULT_PATH}"}
        assert servers["remembrance"]["env"] == {"REMEMBRANCE_API_KEY": "${REMEMBRANCE_API_KEY}"}


def test_the_registry_says_what_it_sends_and_leaves_with_its_key(sandbox):
    install("--host", "cursor")
    before = picture(sandbox.home / ".cursor")
    with remembrance.Remembrance() as registry:
        with_token("wrong-key", "--registry", "remembrance", "--url", registry.url, code=1)
        on = with_token(
            remembrance.KEY, "--backend", "local", "--registry", "remembrance", "--url", registry.url
        )
        assert "are sent to the Remembrance registry" in on.stdout and "publish" not in on.stdout
        assert "publish" in install("--registry", "remembrance", "--registry-publish").stdout
        assert load_settings(sandbox.folders).registry.url == registry.url
    assert saved_token(sandbox, registry.url, "registry") == remembrance.KEY
    assert "remembrance" in load(sandbox.home / ".cursor/mcp.json")["mcpServers"]
    install("--registry", "none")
    assert picture(sandbox.home / ".cursor") == before and not files_holding(sandbox, remembrance.KEY)


def test_the_registrys_local_server_is_pinned_and_found_at_install(sandbox):
    local, bare = (
        ("--registry", "remembrance", "--registry-local", "--no-verify"),
        {"PATH": str(sandbox.root)},
    )
    assert "Node.js" in install(*local, env=bare, code=1).stderr
    npx = write_script(sandbox.root / "npx", "exit 1")
    install(*local, env=bare)
    program, *_, package = load_settings(sandbox.folders).registry.command
    assert program == str(npx) and package.startswith("@remembrance-ai/mcp-server@")


def test_oauth_gives_each_host_its_own_block_and_its_sign_in(sandbox):
    report = json.loads(install("--host", SEVEN, "--backend", "mnemoverse", "--oauth", "--json").stdout)
    assert "recall nothing" in report["notes"][0]
    assert all(
        any(word in host["steps"][-1] for word in ("sign in", "login", "auth")) for host in report["hosts"]
    )
    block = load(sandbox.home / ".config/Code/User/mcp.json")["servers"]["rembric"]
    assert block == {"type": "http", "url": "https://mcp.mnemoverse.com/mcp"}


@pytest.mark.parametrize(
    ("leaving", "server_is_back"),
    [("--host codex --uninstall", True), ("--host codex --uninstall", False), ("--backend local", True)],
)
def test_leaving_a_server_sends_the_queue_or_says_what_is_unsent(sandbox, server, leaving, server_is_back):
    connect(server, "--host", "codex")
    server.fault = "500"
    whole_session(sandbox, shop_of(sandbox), host="codex")
    stop_workers(sandbox.folders)
    server.fault = None if server_is_back else "500"
    result = install(*leaving.split())
    assert (f"Not sent to {server.url}" in result.stdout) != server_is_back
    assert any(request.status == 200 for request in server.seen("/end")) == server_is_back
