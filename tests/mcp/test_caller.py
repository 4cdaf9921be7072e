"""The test process starts both the hooks and the server, and so is their host."""

import json
import time

import pytest
from mcp import Client, StdioServerParameters, types

from rembric_hooks.store.sessions import Session, load_session, save_session
from tests.support.mcp_host import MODERN, McpHost
from tests.support.sandbox import SCRIPTS


@pytest.fixture
def shop(sandbox):
    return sandbox.repository("shop")


@pytest.fixture
def blog(sandbox):
    return sandbox.repository("my blög")


def project(host, **options):
    return host.call("memory.context", **options)["project"]


def roots(*folders):
    return {"roots/list": {"roots": [{"uri": folder.as_uri()} for folder in folders]}}


def test_a_subfolder_belongs_to_its_repository(sandbox, shop):
    (shop / "src").mkdir()
    with McpHost(sandbox, shop / "src") as host:
        assert project(host) == "shop"


@pytest.mark.parametrize("folder", [".", ".codex/plugins/cache/rembric"])
def test_the_home_folder_and_a_plugins_folder_are_no_project(sandbox, folder):
    (sandbox.home / folder).mkdir(parents=True, exist_ok=True)
    with McpHost(
        sandbox, sandbox.home / folder, capabilities={"roots": {}}, answers=roots(sandbox.home)
    ) as host:
        assert project(host) == "no project"


def test_claudes_variable_counts_only_in_claude(sandbox, shop, blog):
    env = {"CLAUDE_PROJECT_DIR": str(shop)}
    for arguments, name, expected in [
        (["--host", "claude"], "test-host", "shop"),
        ([], "claude-code", "shop"),
        (["--host", "opencode"], "opencode", blog.name),
        (["--host", "claude"], "cursor-vscode", blog.name),
    ]:
        with McpHost(sandbox, blog, *arguments, env=env, name=name) as host:
            assert project(host) == expected


def test_roots_are_followed_when_they_change(sandbox, shop, blog):
    with McpHost(
        sandbox, sandbox.home, capabilities={"roots": {"listChanged": True}}, answers=roots(blog)
    ) as host:
        assert project(host) == blog.name
        host.answers = roots(shop, blog)
        host.send(method="notifications/roots/list_changed")
        assert project(host) == "shop"


def test_a_host_that_never_gives_its_roots_falls_back_on_its_variable(sandbox, shop, blog):
    env = {"WORKSPACE_FOLDER_PATHS": f"{shop},{blog}"}
    with McpHost(sandbox, sandbox.home, "--host", "cursor", env=env, capabilities={"roots": {}}) as host:
        assert project(host) == "shop"


async def test_a_modern_host_is_asked_for_its_roots_in_a_result(sandbox, shop):
    async def list_roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=shop.as_uri())])

    server = StdioServerParameters(command=str(SCRIPTS / "rembric-mcp"), cwd=sandbox.home)
    async with Client(server, mode=MODERN, list_roots_callback=list_roots) as client:
        assert (await client.call_tool("memory.context", {})).structured_content["project"] == "shop"


def test_the_live_session_beats_the_folder_and_a_cleared_one_gives_way(sandbox, shop, blog):
    with McpHost(sandbox, blog, "--host", "claude") as host:
        for session in ("first", "cleared"):
            sandbox.hook("claude", "SessionStart", shop, session=session, source="clear")
            assert host.call("memory.session_summary", summary="Done")["sessionId"] == session
        assert project(host) == "shop"


def test_codex_names_its_session_and_a_slug_that_only_the_hooks_see_still_holds(sandbox, shop):
    for session in ("one", "two"):
        sandbox.hook("codex", "SessionStart", shop, session=session, env={"REMBRIC_PROJECT_SLUG": "acme"})
    with McpHost(sandbox, shop, "--host", "codex") as host:
        host.call("memory.save", content="x", _meta={"sessionId": "one"})
    with sandbox.store() as store:
        (row,) = store.query("SELECT session, key FROM memories JOIN projects ON projects.id = project_id")
        assert tuple(row) == ("one", "acme")


def test_a_session_of_another_process_or_host_is_not_ours(sandbox, shop, blog):
    sandbox.hook("codex", "SessionStart", shop)
    with sandbox.store() as store:
        row, now = load_session(store, "codex", "session-1").project_id, time.time()
        save_session(store, Session("vscode", "elsewhere", row, str(shop), 2**22 + 1, now, now))
    with McpHost(sandbox, blog, "--host", "vscode") as host:
        assert project(host) == blog.name


def test_a_gateways_folder_is_not_the_project_but_its_latest_session_is(sandbox, shop, blog):
    wrapped = ["sh", "-c", '"$0" "$@"; exit', SCRIPTS / "rembric-mcp"]
    with McpHost(sandbox, sandbox.repository("gateway"), "--host", "hermes", command=wrapped) as host:
        assert project(host) == "no project"
        for folder in (shop, blog, shop):
            sandbox.hook("hermes", "SessionStart", folder, session=folder.name)
            assert project(host) == folder.name


def test_a_gateways_session_in_a_project_that_is_off_reaches_no_other(sandbox, shop, blog):
    sandbox.write_settings(f"[projects]\noff = [{json.dumps(str(blog))}]")
    sandbox.hook("hermes", "SessionStart", shop, session="on")
    with McpHost(sandbox, sandbox.home, "--host", "hermes") as host:
        sandbox.hook("hermes", "SessionStart", blog, session="off")
        assert "memory.save" in host.tools()
        assert host.failure("memory.save", content="x")["code"] == "project_off"
        sandbox.hook("hermes", "SessionStart", shop, session="on")
        assert project(host) == "shop"
