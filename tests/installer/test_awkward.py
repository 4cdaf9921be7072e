"""Shared YAML values, duplicate keys, displaced entries and links, in files that change after the install."""

import os
import shutil
import signal
from unittest import mock

import pytest
import yaml

from rembric_installer.receipt import receipt_paths
from tests.support.installer import SEVEN, hosts_picture, install, load, picture, put, status_of

HERMES = ".hermes/config.yaml"
SKILL = ".cursor/skills/rembric-recall/SKILL.md"
SECRET = "hush4c1d9e"

SHARED = {
    "a section that is an alias": "x: &s\n  a: {command: a}\nmcp_servers: *s\n",
    "a list that is an alias": "l: &l\n- a\nplugins:\n  enabled: *l  # shared\n",
    "a section that another repeats": "mcp_servers: &s\n  a: {command: a}\nbackup: *s\n",
    "a section that another merges": "mcp_servers: &s\n  a: {command: a}\nother:\n  <<: [*s]\n  z: 1\n",
    "one empty list dumped twice": "plugins:\n  enabled: &id001 []\n  disabled: *id001\n",
    "one empty section dumped thrice": "mcp_servers: &id001 {}\nplugins: *id001\nquick: *id001\n",
    "a list from a merge key": "d: &d\n  enabled: [a]\nplugins:\n  <<: *d\n",
    "sections from a merge key": "b: &b\n  mcp_servers: {a: {}}\n  plugins: {enabled: [x]}\n<<: *b\n",
    "a list inside an alias": "p: &p {enabled: [a]}\nplugins: *p",
}
DISPLACED = {
    "hermes": (
        HERMES,
        f"mcp_servers:\n  rembric:  # mine\n    t: 0x10\n    d: 2026-01-01\n    k: '{SECRET}'\n",
    ),
    "codex": (
        ".codex/config.toml",
        f"[mcp_servers.rembric]\nt = 1_000\nd = 2026-01-01\n\n[mcp_servers.rembric.e]\nK='{SECRET}'\n\n[z]\n",
    ),
    "cursor": (
        ".cursor/mcp.json",
        f'{{"mcpServers": {{\n "rembric": {{ "n":1.50, "k":"\\/{SECRET}" }}\n}}}}',
    ),
    "openclaw": (".openclaw/openclaw.json", f"{{plugins:{{entries:{{rembric:{{n:0x1F,'k':'{SECRET}'}}}}}}}}"),
}


def add_a_line(path):
    """After this the backup is no longer the file to put back."""
    path.write_bytes(b"\n" + path.read_bytes())


@pytest.mark.parametrize("text", SHARED.values(), ids=SHARED)
def test_a_shared_yaml_value_changes_in_our_place_alone_and_is_shared_again_after(sandbox, text):
    config = put(sandbox.home / HERMES, text)
    install("--host", "hermes")
    data, before = yaml.safe_load(config.read_text()), yaml.safe_load(text)
    assert data["mcp_servers"].pop("rembric") and data["plugins"]["enabled"].pop() == "rembric"
    plugins = {"enabled": [], **before.get("plugins", {})}
    assert data == {"mcp_servers": {}, **before, "plugins": plugins}

    add_a_line(config)
    install("--host", "hermes", "--uninstall")
    assert config.read_text() == "\n" + text


def test_a_section_that_was_an_alias_goes_on_following_its_anchor(sandbox):
    config = put(sandbox.home / HERMES, SHARED["a section that is an alias"])
    install("--host", "hermes")
    config.write_text(config.read_text().replace("  a:", "  b: {}\n  a:"))
    assert yaml.safe_load(config.read_text())["mcp_servers"].keys() == {"a", "b", "rembric"}


@pytest.mark.parametrize("host", DISPLACED)
def test_a_displaced_entry_stays_out_of_the_receipt_and_comes_back_as_it_was_written(sandbox, host):
    name, text = DISPLACED[host]
    config = put(sandbox.home / name, text)
    install("--host", host, "--yes")
    assert not any(SECRET in path.read_text() for path in (config, *receipt_paths(sandbox.folders)))

    add_a_line(config)
    sandbox.folders.receipt.write_text("{")
    install("--host", host, "--uninstall")
    assert config.read_text() == "\n" + text


def test_our_entry_pasted_twice_goes_twice(sandbox):
    config = put(sandbox.home / ".cursor/mcp.json", '{"mcpServers": {"a": {}}}')
    install("--host", "cursor")
    ours = config.read_text().removeprefix('{"mcpServers": {"a": {}').removesuffix("}}")
    config.write_text(config.read_text().replace(ours, ours * 2))
    install("--host", "cursor", "--uninstall")
    assert config.read_text() == '{"mcpServers": {"a": {}}}'


def test_a_section_pasted_above_ours_does_not_stop_an_uninstall(sandbox):
    install("--host", "cursor")
    config = sandbox.home / ".cursor/mcp.json"
    config.write_text('{"mcpServers": {"a": {}},' + config.read_text()[1:])
    install("--host", "cursor", "--uninstall")
    assert config.read_text() == '{"mcpServers": {"a": {}},\n  "mcpServers": {}\n}\n'


def test_the_version_that_we_added_goes_unless_hooks_are_left_that_need_it(sandbox):
    config = put(sandbox.home / ".cursor/hooks.json", '{"hooks": {}}')
    install("--host", "cursor")
    add_a_line(config)
    install("--host", "cursor", "--uninstall")
    assert load(config) == {"hooks": {}}

    install("--host", "cursor")
    config.write_text(config.read_text().replace('"stop": [', '"stop": [{"command": "chime"}, '))
    install("--host", "cursor", "--uninstall")
    assert load(config) == {"hooks": {"stop": [{"command": "chime"}]}, "version": 1}


@pytest.fixture
def link(sandbox):
    put(sandbox.home / "dotfiles/recall.md", "mine")
    (sandbox.home / SKILL).parent.mkdir(parents=True)
    (sandbox.home / SKILL).symlink_to("../../../dotfiles/recall.md")
    return sandbox.home / SKILL


def test_a_link_in_our_files_place_gives_way_and_comes_back_with_its_target_untouched(sandbox, link):
    before = hosts_picture(sandbox)
    install("--host", "cursor", "--yes")
    assert not link.is_symlink() and (sandbox.home / "dotfiles/recall.md").read_text() == "mine"
    install("--host", "cursor", "--uninstall")
    assert hosts_picture(sandbox) == before


def test_ctrl_c_after_a_link_was_swapped_swaps_it_back(sandbox, link):
    install("--host", "devin")
    for action, is_link in (("--install", True), ("--uninstall", False)):
        before, rename = hosts_picture(sandbox), os.replace

        def interrupting(source, target, rename=rename, is_link=is_link):
            rename(source, target)
            if link.is_symlink() != is_link:
                signal.raise_signal(signal.SIGINT)

        with mock.patch("os.replace", interrupting):
            install("--host", "cursor", action, "--yes", code=130)
        assert hosts_picture(sandbox) == before
        install("--host", "cursor", action, "--yes")


def test_hosts_with_one_skills_folder_share_one_copy_of_each_command(sandbox):
    (sandbox.home / "skills").mkdir()
    for home in (".cursor", ".codex"):
        (sandbox.home / home).mkdir()
        (sandbox.home / home / "skills").symlink_to("../skills")
    before = hosts_picture(sandbox)
    install("--host", "cursor,codex")
    assert "updated" not in install("--update").stdout

    install("--host", "cursor", "--uninstall")
    assert status_of("codex")["action"] == "update"
    install("--update")
    assert len(list(sandbox.home.glob("skills/*/SKILL.md"))) == 4
    install("--host", "codex", "--uninstall")
    assert hosts_picture(sandbox) == before


def test_one_server_list_for_two_hosts_is_refused_by_its_cause(sandbox):
    install("--host", "cursor")
    (sandbox.home / ".config/devin").mkdir(parents=True)
    (sandbox.home / ".config/devin/mcp_config.json").symlink_to(sandbox.home / ".cursor/mcp.json")
    assert "is also cursor's mcp.json" in install("--host", "devin", "--yes", code=1).stderr


def test_a_copied_home_is_updated_and_uninstalled_by_itself_and_the_first_is_left_alone(sandbox):
    put(sandbox.home / DISPLACED["codex"][0], DISPLACED["codex"][1])
    before = hosts_picture(sandbox)
    install("--host", SEVEN, "--yes")
    installed, copy = picture(sandbox.home), sandbox.root / "another user"
    shutil.copytree(sandbox.home, copy)

    install("--update", env={"HOME": str(copy)})
    assert picture(copy, without=copy / ".local") == hosts_picture(sandbox)
    install("--host", "all", "--uninstall", env={"HOME": str(copy)})
    assert picture(copy) == before
    assert picture(sandbox.home) == installed


def test_an_uninstall_that_left_a_changed_hook_is_finished_by_yes(sandbox):
    install("--host", "cursor")
    config = sandbox.home / ".cursor/hooks.json"
    config.write_text(config.read_text().replace('"timeout": 10', '"timeout": 20', 1))
    install("--host", "cursor", "--uninstall", code=1)
    install("--host", "cursor", "--uninstall", "--yes")
    assert hosts_picture(sandbox) == {}
