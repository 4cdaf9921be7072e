"""What is ours once the user and the host have had their hands on the files."""

import json
import shutil
import tomllib

import pytest
import yaml

from rembric_installer.apply import apply_plan
from rembric_installer.backups import KEPT, backups_folder
from rembric_installer.receipt import receipt_paths
from rembric_installer.wants import Entry, Kind, WholeFile
from tests.support.installer import (
    SEVEN,
    hosts_picture,
    install,
    lay_out_case,
    load,
    plan_for,
    put,
    status_of,
)

THEIRS = {"hooks": [{"type": "command", "command": "~/bin/chime"}]}


def rewrite(path, change):
    data = load(path)
    change(data)
    path.write_text(json.dumps(data, indent=8, sort_keys=True))


def test_after_a_reformat_with_entries_around_ours_only_ours_go(sandbox):
    install("--host", "codex,cursor,hermes")
    codex, cursor = sandbox.home / ".codex/hooks.json", sandbox.home / ".cursor/hooks.json"
    rewrite(codex, lambda data: data["hooks"].update(Stop=[THEIRS, *data["hooks"]["Stop"], THEIRS]))
    rewrite(cursor, lambda data: data["hooks"]["stop"].append({"command": "./chime"}))
    hermes = sandbox.home / ".hermes/config.yaml"
    data = yaml.safe_load(hermes.read_text())
    data["plugins"]["enabled"].append("other")
    hermes.write_text(yaml.safe_dump(data, default_flow_style=True))
    assert status_of("codex")["action"] == "none"

    install("--host", "all", "--uninstall")
    assert load(codex) == {"hooks": {"Stop": [THEIRS, THEIRS]}}
    assert load(cursor) == {"version": 1, "hooks": {"stop": [{"command": "./chime"}]}}
    assert yaml.safe_load(hermes.read_text()) == {"plugins": {"enabled": ["other"]}}


def test_a_file_that_we_made_goes_even_after_a_reformat_but_not_with_a_comment_in_it(sandbox):
    install("--host", "cursor,codex")
    rewrite(sandbox.home / ".cursor/hooks.json", lambda data: None)
    config = sandbox.home / ".codex/config.toml"
    config.write_text("# mine\n\n" + config.read_text())
    install("--host", "all", "--uninstall")
    assert not (sandbox.home / ".cursor").exists()
    assert config.read_text().strip() == "# mine"


def test_a_changed_hook_is_reported_left_and_never_doubled(sandbox):
    install("--host", "codex")
    path = sandbox.home / ".codex/hooks.json"
    rewrite(path, lambda data: data["hooks"]["Stop"][0]["hooks"][0].update(timeout=99))
    changed = load(path)["hooks"]["Stop"]

    assert "hooks.Stop was changed" in install("--update").stdout
    assert "--yes" in install("--host", "codex", "--uninstall", code=1).stderr
    assert load(path) == {"hooks": {"Stop": changed}}
    assert not status_of("codex")["installed"]

    install("--host", "all", "--uninstall", "--yes")
    assert hosts_picture(sandbox) == {}


def test_yes_restores_a_changed_hook_in_its_place(sandbox):
    install("--host", "codex")
    path = sandbox.home / ".codex/hooks.json"
    (ours,) = load(path)["hooks"]["Stop"]
    rewrite(path, lambda data: data["hooks"].update(Stop=[THEIRS, ours | {"matcher": "x"}, THEIRS]))
    assert "/hooks" in install("--update", "--yes").stdout
    assert load(path)["hooks"]["Stop"] == [THEIRS, ours, THEIRS]


def test_an_edited_command_is_left_until_yes(sandbox):
    install("--host", "codex")
    skill = put(sandbox.home / ".codex/skills/rembric-recall/SKILL.md", "my own words")
    assert "was changed" in install("--update").stdout
    sandbox.write_settings('[backend]\nname = "mnemonic"\n')
    assert "--yes" in install("--update", code=1).stderr
    assert skill.read_text() == "my own words"
    install("--update", "-y")
    assert "mcp__rembric__recall" in skill.read_text()


def test_someone_elses_server_of_our_name_needs_yes_and_comes_back(sandbox):
    path = put(sandbox.home / ".cursor/mcp.json", {"mcpServers": {"rembric": {"url": "https://x.example"}}})
    before = hosts_picture(sandbox)
    assert "--yes" in install("--host", "cursor", code=1).stderr
    install("--host", "cursor", "--uninstall", "--yes")
    assert hosts_picture(sandbox) == before

    install("--host", "cursor", "--yes")
    assert "url" not in load(path)["mcpServers"]["rembric"]
    rewrite(path, lambda data: data.update(later=1))
    install("--host", "cursor", "--uninstall")
    assert load(path) == {"mcpServers": {"rembric": {"url": "https://x.example"}}, "later": 1}


def test_a_rule_that_the_user_already_had_stays_theirs(sandbox):
    rule = "mcp__plugin_rembric_rembric__memory_search"
    path = put(sandbox.home / ".claude/settings.json", {"permissions": {"allow": [rule]}})
    install("--host", "claude")
    assert load(path)["permissions"]["allow"].count(rule) == 1
    rewrite(path, lambda data: None)
    install("--host", "claude", "--uninstall")
    assert load(path) == {"permissions": {"allow": [rule]}}


def test_entries_that_a_host_wrote_over_are_noticed_and_put_back(sandbox):
    path = put(sandbox.home / ".claude/settings.json", {"model": "opus"})
    install("--host", "claude")
    installed = load(path)
    put(path, {"model": "opus"})
    assert status_of("claude")["action"] == "update"
    install("--update")
    assert load(path) == installed


def test_a_server_that_vs_code_moved_is_still_ours(sandbox):
    install("--host", "vscode")
    old, new = sandbox.home / ".config/Code/User/mcp.json", sandbox.home / ".copilot/mcp-config.json"
    put(new, {"mcpServers": load(old)["servers"]})
    put(old, {"servers": {}})
    install("--host", "vscode", "--uninstall")
    assert hosts_picture(sandbox) == {}


@pytest.mark.parametrize("damage", [None, b"", b'{"version": 1, "hosts": [', b"[]"])
def test_a_lost_receipt_is_rebuilt_from_the_files(sandbox, damage):
    lay_out_case("codex--comments", sandbox.home)
    config = sandbox.home / ".codex/config.toml"
    original = config.read_bytes()
    install("--host", SEVEN)
    installed = hosts_picture(sandbox)
    for receipt in receipt_paths(sandbox.folders):
        receipt.unlink() if damage is None else receipt.write_bytes(damage)

    install("--host", "codex", "--uninstall")
    assert config.read_bytes() == original
    assert status_of("hermes")["installed"] and (sandbox.folders.launchers / "rembric-hook").exists()
    install("--host", "codex")
    assert hosts_picture(sandbox) == installed

    install("--host", "all", "--uninstall")
    left = [path for path, (_, content) in hosts_picture(sandbox).items() if content or "rembric" in path]
    assert left == [".codex/config.toml"]


def test_a_config_synced_from_another_home_is_taken_as_it_is(sandbox):
    hosts = f"{SEVEN},devin,claude-desktop"
    install("--host", hosts)
    other = sandbox.root / "another user"
    shutil.copytree(sandbox.home, other, ignore=shutil.ignore_patterns(".local"))
    result = json.loads(install("--host", hosts, "--json", env={"HOME": str(other)}).stdout)
    changed = [change["path"] for host in result["hosts"] for change in host["changes"]]
    assert changed and all(path.startswith(str(other / ".local")) for path in changed)


def test_a_receipt_from_a_newer_program_is_not_misread(sandbox):
    install("--host", "codex")
    rewrite(sandbox.folders.receipt, lambda data: data.update(version=2))
    assert "newer" in install("--host", "codex", "--uninstall", code=1).stderr


def test_a_journal_from_a_newer_program_is_left_to_it(sandbox):
    journal = put(sandbox.folders.data / "journal.json", {"version": 2})
    assert "newer" in install("--host", "codex", code=1).stderr
    assert journal.exists()


def test_a_downgrade_needs_yes(sandbox):
    install("--host", "codex")
    rewrite(sandbox.folders.receipt, lambda data: data["hosts"]["codex"].update(version="99.0"))
    assert status_of("codex")["action"] == "ahead"
    assert "--yes" in install("--update", code=1).stderr
    install("--update", "--yes")
    assert status_of("codex")["action"] == "none"


def test_backups_are_private_and_bounded(sandbox):
    path = put(sandbox.home / ".cursor/mcp.json", {})
    for number in range(KEPT + 4):
        put(path, {"number": number})
        install("--host", "cursor")
    copies = list(backups_folder(sandbox.folders).glob("mcp.json-*/*"))
    assert len(copies) == KEPT
    assert {"number": KEPT + 3} in map(load, copies)
    assert {copy.stat().st_mode & 0o777 for copy in copies} == {0o600}
    assert sandbox.folders.data.stat().st_mode & 0o777 == 0o700


def test_what_is_switched_off_or_moved_aside_stays_so_until_uninstall(sandbox):
    config = put(sandbox.home / ".codex/config.toml", 'on = true\nlist = ["a", "old"]\nkey = "x"\n')
    script = put(sandbox.home / ".codex/old.sh", "echo old")
    script.chmod(0o750)
    extra = [
        Entry(str(config), "toml", ("on",), False, held=True),
        Entry(str(config), "toml", ("list",), "old", Kind.WITHOUT),
        Entry(str(config), "toml", ("key",), None),
        WholeFile(str(script), None),
    ]
    assert apply_plan(plan_for("codex", force=True, extra={"codex": extra})).succeeds
    config.write_text("later = 1\n" + config.read_text())
    install("--update")
    data = tomllib.loads(config.read_text())
    assert (data["on"], data["list"], "key" in data, script.exists()) == (False, ["a"], False, False)

    install("--host", "codex", "--uninstall")
    assert tomllib.loads(config.read_text()) == {"later": 1, "on": True, "list": ["a", "old"], "key": "x"}
    assert (script.read_text(), script.stat().st_mode & 0o777) == ("echo old", 0o750)
