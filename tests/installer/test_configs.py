"""The awkward and broken configurations in ``fixtures/configs``."""

import re
import shutil

import pytest

from rembric_installer.backups import backups_folder
from tests.support.installer import CASES, hosts_picture, install, lay_out_case, picture, status_of

# Claude Code's route never opens its state file, so the damage there is no reason to refuse.
NEVER_EDITED = {"claude-code--broken-truncated"}
BROKEN = [name for name in CASES if "--broken-" in name and name not in NEVER_EDITED]
SOUND = [name for name in CASES if name not in BROKEN]


@pytest.mark.parametrize("name", SOUND)
def test_install_keeps_the_users_text_and_uninstall_restores_every_byte(sandbox, name):
    case = lay_out_case(name, sandbox.home)
    before = picture(sandbox.home)

    install("--host", case["host"])
    installed = picture(sandbox.home)
    assert status_of(case["host"])["action"] == "none"
    text = b"".join(installed[path][1] for path, (_, content) in before.items() if isinstance(content, bytes))
    assert [kept for kept in case.get("keep", ()) if kept.encode() not in text] == []
    for path, (mode, content) in before.items():
        assert installed[path][0] == mode
        assert isinstance(content, bytes) or installed[path][1] == content

    assert "unchanged" in install("--host", case["host"]).stdout
    assert picture(sandbox.home) == installed

    install("--host", case["host"], "--uninstall")
    assert picture(sandbox.home) == before


@pytest.mark.parametrize("name", SOUND)
def test_uninstall_is_exact_without_the_backups_too(sandbox, name):
    case = lay_out_case(name, sandbox.home)
    before = hosts_picture(sandbox)
    install("--host", case["host"])
    shutil.rmtree(backups_folder(sandbox.folders), ignore_errors=True)
    install("--host", case["host"], "--uninstall")
    assert hosts_picture(sandbox) == before


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_config_is_named_and_nothing_is_written(sandbox, name):
    case = lay_out_case(name, sandbox.home)
    before = picture(sandbox.home)
    error = install("--host", case["host"], code=1).stderr
    assert any(path in error for path, (_, content) in before.items() if content)
    assert "section-is-list" in name or re.search(r"line \d+|:\d+:", error)
    assert picture(sandbox.home) == before


def test_the_other_hosts_finish_beside_a_broken_one(sandbox):
    lay_out_case("codex--broken-duplicate-table", sandbox.home)
    before = picture(sandbox.home / ".codex")
    result = sandbox.run("rembric-install", "--host", "codex,claude", check=False)
    assert result.returncode == 1
    assert "config.toml" in result.stderr and "Traceback" not in result.stderr
    assert picture(sandbox.home / ".codex") == before
    assert status_of("claude")["installed"] and not status_of("codex")["installed"]
