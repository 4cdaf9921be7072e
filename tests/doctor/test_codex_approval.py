"""Codex runs a hook only once the user has approved it, and is itself asked whether they have."""

import pytest

from tests.support.backends import write_script
from tests.support.doctor import checks, names_only, set_value, troubles
from tests.support.hosts import Codex
from tests.support.hosts_programs import NODE_PATH
from tests.support.installer import install, load


@pytest.fixture
def codex(sandbox, monkeypatch):
    host = Codex(sandbox)
    monkeypatch.setenv("PATH", f"{host.program.rpartition('/')[0]}:{NODE_PATH}")
    return host


def approved():
    return [check["status"] for check in checks() if check["id"] == "approval"] == ["pass"]


@pytest.mark.real_host
def test_hooks_that_need_review_then_are_approved_then_change(sandbox, codex):
    install("--host", "codex")
    names_only(troubles("--fix"), ("fail codex approval", "need review: 7 of our 7"))
    codex.approve_hooks()
    assert approved()
    set_value(sandbox.home / ".codex/hooks.json", ["hooks", "Stop", 0, "hooks", 0, "timeout"], 30)
    changed = "fail codex approval", "changed since you approved them: 1 of our 7"
    names_only(troubles(), ("warn codex entries", "hooks.Stop"), changed)
    assert troubles("--fix", "--yes") == []


@pytest.mark.real_host
def test_what_the_user_does_around_our_approved_hooks(sandbox, codex):
    install("--host", "codex")
    codex.approve_hooks()
    file = sandbox.home / ".codex/hooks.json"
    ours = load(file)["hooks"]["Stop"]
    set_value(file, ["hooks", "Stop"], [{"hooks": [{"type": "command", "command": "true"}]}, *ours])
    names_only(troubles(), ("fail codex approval", "need review: 1 of our 7"))
    set_value(file, ["hooks", "Stop"], [*ours, {"hooks": [{"type": "http", "url": "http://localhost"}]}])
    names_only(troubles(), ("fail codex approval", "loads no hook from ~/.codex/hooks.json"))
    set_value(file, ["hooks", "Stop"], ours)
    set_value(sandbox.home / ".codex/config.toml", ["hooks", "state", f"{file}:stop:0:0", "enabled"], False)
    names_only(troubles(), ("fail codex approval", "switched off: 1 of our 7"))


@pytest.mark.real_host
@pytest.mark.parametrize("named", [True, False])
def test_approval_in_a_home_that_is_a_link(sandbox, codex, monkeypatch, named):
    (sandbox.home / "dotfiles").mkdir()
    (sandbox.home / ".codex").symlink_to("dotfiles")
    if named:
        sandbox.environ["CODEX_HOME"] = str(sandbox.home / ".codex")
        monkeypatch.setenv("CODEX_HOME", sandbox.environ["CODEX_HOME"])
    install("--host", "codex")
    codex.approve_hooks()
    assert approved()


@pytest.mark.parametrize("script", ["exit 2", "echo not JSON", """echo '{"id": 1, "error": {}}'"""])
def test_a_codex_that_gives_no_answer(sandbox, script):
    install("--host", "codex")
    write_script(sandbox.root / "codex", script)
    names_only(troubles(env={"PATH": f"{sandbox.root}:/bin"}), ("warn codex approval", "did not say"))
