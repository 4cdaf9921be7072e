"""``--print-policy``."""

import json
import tomllib

import pytest

from tests.support.installer import SEVEN, install, load


def policy(host):
    report = json.loads(install("--print-policy", "--host", host, "--json").stdout)
    return [each["content"] for each in report["files"]]


@pytest.mark.parametrize("host", SEVEN.split(","))
def test_each_host_has_one_that_holds_for_any_user_and_publishes_nothing(sandbox, host):
    printed = install("--print-policy", "--host", host).stdout
    assert printed and not any(each in printed for each in ("<", str(sandbox.home), "propose_skill_idea"))
    assert ("submit_query_feedback" in printed) == (host not in ("cursor", "vscode"))


def test_codexs_names_exactly_the_hooks_and_servers_that_are_installed(sandbox):
    install("--host", "codex", "--registry", "remembrance", "--no-verify")
    requirements, defaults = policy("codex")
    assert requirements["hooks"] == load(sandbox.home / ".codex/hooks.json")["hooks"]
    installed = tomllib.loads((sandbox.home / ".codex/config.toml").read_text())["mcp_servers"]
    assert installed.keys() == requirements["mcp_servers"].keys()
    for name, block in installed.items():
        command = requirements["mcp_servers"][name]["identity"]["command"]
        assert (command["executable"], [each["value"] for each in command["args"]]) == (
            block["command"],
            block["args"],
        )
    assert len(defaults["mcp_servers"]["remembrance"]["enabled_tools"]) == 20


def test_a_server_with_a_sign_in_is_allowed_by_its_url():
    install("--backend", "mnemoverse", "--oauth")
    assert {"serverUrl": "https://mcp.mnemoverse.com/mcp"} in policy("claude")[0]["allowedMcpServers"]


def test_it_needs_one_host_that_has_a_policy():
    assert "takes one host" in install("--print-policy", code=2).stderr
    assert "no managed policy" in install("--print-policy", "--host", "devin", code=1).stderr
