"""Ways of breaking one host. For each the doctor names that cause, and no other."""

import json
import shutil

import pytest

from tests.support.backends import write_script
from tests.support.doctor import PRIVATE, checks, names_only, set_value, troubles
from tests.support.installer import CASES, SEVEN, install, lay_out_case, load, put

CLAUDE = "home/.claude/settings.json"
CODEX = "home/.codex/config.toml"
HERMES = "home/.hermes/config.yaml"
OPENCLAW = "home/.openclaw/openclaw.json"
CLAUDE_POLICY = "system/etc/claude-code/managed-settings.json"
CODEX_POLICY = "system/etc/codex/requirements.toml"
PLUGIN = "rembric@rembric-install"
COPY = [{"hooks": [{"type": "command", "command": f"/opt/{PRIVATE}/rembric-hook claude Stop"}]}]

# The finding, a phrase of it, and the value that brings it about: its file, its keys and itself.
SWITCHES = [
    ("fail claude hooks-off", "disableAllHooks in ~/.claude/settings.json", CLAUDE, "disableAllHooks", True),
    ("fail claude plugin-off", "to true in ~/.claude", CLAUDE, f"enabledPlugins/{PLUGIN}", False),
    ("fail claude mcp-off", "denied", CLAUDE, "deniedMcpServers", [{"serverName": "plugin:rembric:rembric"}]),
    ("fail claude duplicate", "second copy", CLAUDE, "hooks/Stop", COPY),
    ("fail claude upstream", "claude plugin uninstall", CLAUDE, "enabledPlugins/rembric@rembric", True),
    ("warn claude other-memory", "claude-mem", CLAUDE, f"enabledPlugins/claude-mem@{PRIVATE}", True),
    ("fail claude policy", "only managed hooks", CLAUDE_POLICY, "allowManagedHooksOnly", True),
    ("fail claude policy", "our marketplace", CLAUDE_POLICY, "strictKnownMarketplaces", []),
    ("fail claude policy", "--print-policy", CLAUDE_POLICY, "allowedMcpServers", [{"serverName": PRIVATE}]),
    ("fail claude policy", "only its own", "system/etc/claude-code/managed-mcp.json", "mcpServers", {}),
    ("fail claude plugin-off", "/etc/claude-code/", CLAUDE_POLICY, f"enabledPlugins/{PLUGIN}", False),
    ("fail codex hooks-off", "features.hooks", CODEX, "features/hooks", False),
    ("fail codex mcp-off", "switched off", CODEX, "mcp_servers/rembric/enabled", False),
    ("fail codex policy", "only managed hooks", CODEX_POLICY, "allow_managed_hooks_only", True),
    (
        "fail codex policy",
        "not among those allowed",
        CODEX_POLICY,
        f"mcp_servers/{PRIVATE}",
        {"identity": {}},
    ),
    ("fail cursor hooks-off", "postCompact", "home/.cursor/hooks.json", "hooks/postCompact", []),
    ("fail cursor config", "mcpServers in ~/.cursor/mcp.json", "home/.cursor/mcp.json", "mcpServers", []),
    (
        "fail vscode hooks-off",
        "chat.useHooks",
        "home/.config/Code/User/settings.json",
        "chat.useHooks",
        False,
    ),
    ("fail vscode duplicate", "hooks/old.json", "home/.copilot/hooks/old.json", "hooks/Stop", COPY),
    ("fail vscode policy", "ChatMCP", "system/etc/vscode/policy.json", "ChatMCP", "none"),
    ("fail opencode mcp-off", "off", "home/.config/opencode/opencode.json", "mcp/rembric/enabled", False),
    ("fail hermes plugin-off", "plugins.disabled", HERMES, "plugins/disabled", ["rembric"]),
    ("fail hermes policy", "/etc/hermes", "system/etc/hermes/config.yaml", "plugins/enabled", [PRIVATE]),
    ("warn hermes other-memory", "mem0", HERMES, "memory/provider", "mem0"),
    ("fail openclaw grant", "conversations", OPENCLAW, "plugins/entries/rembric/hooks", None),
    (
        "fail openclaw grant",
        "conversations",
        OPENCLAW,
        "plugins/entries/rembric/hooks/allowConversationAccess",
        False,
    ),
    ("fail openclaw plugin-off", "denied", OPENCLAW, "plugins/deny", ["rembric"]),
    ("fail openclaw plugin-off", "to true", OPENCLAW, "plugins/entries/rembric/enabled", False),
]

# The same, for those that ``--fix`` mends.
OURS = [
    ("fail codex entries", "hooks.Stop in ~/.codex/hooks.json", "home/.codex/hooks.json", "hooks/Stop", None),
    ("fail cursor entries", "mcpServers.rembric", "home/.cursor/mcp.json", "mcpServers/rembric", None),
    ("fail hermes entries", "plugins.enabled", HERMES, "plugins/enabled", [PRIVATE]),
    ("fail openclaw allow-list", "plugins.allow", OPENCLAW, "plugins/allow", [PRIVATE]),
]


def named(case):
    return f"{case[0]} {case[3]}"


@pytest.mark.parametrize("case", SWITCHES, ids=named)
def test_a_switch_of_the_users_or_the_administrators_is_named(sandbox, case):
    start, phrase, file, keys, value = case
    install("--host", start.split()[1])
    set_value(sandbox.root / file, keys.split("/"), value)
    names_only(troubles(), (start, phrase))


@pytest.mark.parametrize("case", OURS, ids=named)
def test_an_entry_that_has_gone_is_named_and_put_back(sandbox, case):
    start, phrase, file, keys, value = case
    install("--host", start.split()[1])
    set_value(sandbox.root / file, keys.split("/"), value)
    names_only(troubles(), (start, phrase))
    assert troubles("--fix") == []


def test_a_session_that_writes_back_its_cached_settings(sandbox):
    settings = put(sandbox.root / CLAUDE, {"theme": PRIVATE})
    cached = settings.read_bytes()
    install("--host", "claude,codex")
    settings.write_bytes(cached)
    names_only(troubles(), ("fail claude entries", "in ~/.claude/settings.json"))
    assert troubles("--fix") == []
    assert load(settings)["theme"] == PRIVATE and load(settings)["enabledPlugins"][PLUGIN]


@pytest.mark.parametrize(
    ("host", "path"),
    [
        ("claude", ".local/share/rembric-install/marketplace"),
        ("opencode", ".config/opencode/plugins"),
        ("vscode", ".copilot/hooks"),
    ],
)
def test_a_folder_of_ours_that_was_deleted(sandbox, host, path):
    install("--host", host)
    shutil.rmtree(sandbox.home / path)
    names_only(troubles(), (f"fail {host} entries", f"~/{path}/"))
    assert troubles("--fix") == []


@pytest.mark.parametrize(
    ("host", "file", "text", "phrase"),
    [
        (
            "claude",
            ".claude.json",
            f'{{\n"{PRIVATE}": 1,\n"a": }}',
            "line 3 of ~/.claude.json is not valid JSON",
        ),
        ("codex", ".codex/config.toml", f"[{PRIVATE}]\n[{PRIVATE}]\n", "line 2 of ~/.codex/config.toml"),
        ("hermes", ".hermes/config.yaml", f"a: 1\nb: *{PRIVATE}\n", "line 2 of ~/.hermes/config.yaml"),
        ("opencode", ".config/opencode/config.json", "{\n,,}", "line 2 of ~/.config/opencode/config.json"),
    ],
)
def test_a_config_that_does_not_parse_is_named_by_its_line_and_not_quoted(sandbox, host, file, text, phrase):
    install("--host", host)
    put(sandbox.home / file, text)
    names_only(troubles(), (f"fail {host} config", phrase))


def test_a_stale_path_in_our_server_is_overwritten_only_with_yes(sandbox):
    install("--host", "cursor")
    set_value(sandbox.home / ".cursor/mcp.json", ["mcpServers", "rembric", "command"], f"/{PRIVATE}/v1/mcp")
    causes = ("warn cursor entries", "changed since"), ("fail cursor mcp", "--update --yes")
    names_only(troubles("--fix"), *causes)
    assert troubles("--fix", "--yes") == []


def test_a_hook_that_was_changed_is_run_as_it_now_stands(sandbox):
    install("--host", "cursor")
    file, keys = sandbox.home / ".cursor/hooks.json", ["hooks", "beforeSubmitPrompt", 0]
    set_value(file, [*keys, "timeout"], 30)
    names_only(troubles(), ("warn cursor entries", "hooks.beforeSubmitPrompt"))
    set_value(file, [*keys, "command"], "no-such-wrapper " + load(file)["hooks"][keys[1]][0]["command"])
    names_only(troubles(), ("warn cursor entries", "changed"), ("fail cursor hook", "exits with status 127"))


def test_our_hook_twice_in_one_list(sandbox):
    install("--host", "codex")
    file = sandbox.home / ".codex/hooks.json"
    set_value(file, ["hooks", "Stop"], load(file)["hooks"]["Stop"] * 2)
    names_only(troubles(), ("fail codex duplicate", "twice under hooks.Stop"))


def test_a_repositorys_settings_outrank_the_users(sandbox, monkeypatch):
    install("--host", "claude")
    monkeypatch.chdir(shop := sandbox.repository(PRIVATE))
    local = put(shop / ".claude/settings.local.json", {"disableAllHooks": True})
    names_only(troubles(), ("fail claude hooks-off", "./.claude/settings.local.json"))
    set_value(sandbox.root / CLAUDE, ["disableAllHooks"], True)
    put(local, {"disableAllHooks": False})
    assert troubles() == []


def test_a_hermes_profile_without_us(sandbox):
    install("--host", "hermes")
    (sandbox.home / ".hermes/profiles/work").mkdir(parents=True)
    names_only(troubles(), ("warn hermes home", "HERMES_HOME=~/.hermes/profiles/work rembric-install"))
    put(sandbox.home / ".hermes/active_profile", "work\n")
    names_only(troubles(), ("fail hermes home", "~/.hermes/profiles/work"))
    assert troubles("--fix") == []


def test_a_host_that_now_reads_another_folder(sandbox):
    install("--host", "claude")
    moved = {"CLAUDE_CONFIG_DIR": str(sandbox.root / PRIVATE / "claude")}
    names_only(troubles(env=moved), ("fail claude home", "…/claude"))
    assert troubles("--fix", env=moved) == []


def test_a_new_profile_of_vs_code(sandbox):
    install("--host", "vscode")
    (sandbox.home / ".config/Code/User/profiles/1a2b").mkdir(parents=True)
    names_only(troubles(), ("warn vscode entries", "profiles/1a2b/mcp.json"))
    assert troubles("--fix") == []


def test_a_host_older_than_the_oldest_supported(sandbox):
    package = put(sandbox.root / "npm/package.json", {"name": "opencode-ai", "version": "1.9.0"}).parent
    (package / "bin").mkdir()
    write_script(package / "bin/opencode", "exit 1")
    install("--host", "opencode")
    names_only(troubles(env={"PATH": f"{package}/bin:/bin"}), ("warn opencode version", "to 1.19.0 or later"))


def test_the_policy_that_we_print_is_one_that_the_doctor_accepts(sandbox):
    install("--host", SEVEN)
    for host in ("claude", "codex", "hermes", "opencode", "vscode"):
        for file in json.loads(install("--print-policy", "--host", host, "--json").stdout)["files"]:
            for key, value in file["content"].items():
                set_value(sandbox.root / f"system{file['file']}", [key], value)
    set_value(sandbox.root / CLAUDE_POLICY, ["allowManagedHooksOnly"], True)
    set_value(sandbox.root / CODEX_POLICY, ["allow_managed_hooks_only"], True)
    assert troubles() == []


def test_configs_as_people_really_keep_them_raise_no_alarm(sandbox):
    wanted = ("bom-crlf", "lookalike-hook", "include", "json-and-jsonc", "null-section", "cursor--own-hooks")
    for name in (name for name in CASES if name.endswith(wanted) and name != "claude-code--bom-crlf"):
        lay_out_case(name, sandbox.home)
    set_value(sandbox.root / CLAUDE, ["enabledPlugins", "claude-mem@thedotmack"], False)
    install("--host", SEVEN)
    found = checks()
    assert [check for check in found if check["status"] in ("warn", "fail")] == []
    for probe in ("hook", "mcp"):
        passed = {check["host"] for check in found if (check["id"], check["status"]) == (probe, "pass")}
        assert passed == set(SEVEN.split(","))


def test_several_faults_are_each_named_and_ours_are_mended_together(sandbox):
    install("--host", SEVEN)
    set_value(sandbox.root / CLAUDE, ["disableAllHooks"], True)
    set_value(sandbox.root / OPENCLAW, ["plugins", "allow"], [PRIVATE])
    (sandbox.home / ".cursor/mcp.json").unlink()
    theirs = "fail claude hooks-off", "disableAllHooks"
    names_only(
        troubles(), theirs, ("fail cursor entries", "missing"), ("fail openclaw allow-list", "allowed")
    )
    names_only(troubles("--fix"), theirs)


def test_a_plugin_from_the_marketplace_is_an_install_while_it_is_on(sandbox):
    set_value(sandbox.root / CODEX, ["plugins", PLUGIN, "enabled"], True)
    assert troubles() == troubles("--host", "codex") == []
    set_value(sandbox.root / CODEX, ["features", "hooks"], False)
    names_only(troubles(), ("fail codex hooks-off", "features.hooks"))
    set_value(sandbox.root / CODEX, ["plugins", PLUGIN, "enabled"], False)
    names_only(troubles(), ("fail - install", "no host"))
