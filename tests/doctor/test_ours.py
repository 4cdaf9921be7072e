"""The launchers, the runtime, the store and the worker; and the command itself."""

import os
import py_compile
import re
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path
from unittest import mock

import pytest

from rembric_hooks import health
from rembric_hooks.lifecycle import stop_workers, worker_pids
from rembric_hooks.problems import log_problem
from rembric_hooks.store import outbox
from rembric_installer.doctor import host_health
from rembric_installer.hosts.manifest import all_hosts
from rembric_installer.machine import this_machine
from tests.support.doctor import PRIVATE, checks, names_only, set_value, troubles
from tests.support.installer import SEVEN, install, put
from tests.support.sandbox import REPOSITORY, SCRIPTS
from tests.support.sessions import eventually, say, stored


@pytest.fixture
def folders(sandbox):
    install("--host", "claude,hermes")
    return sandbox.folders


@pytest.fixture
def store(sandbox, folders):
    with sandbox.store() as opened:
        return opened.path


def runtime(folders):
    return next(folders.data.glob("runtime/*/rembric_hooks"))


def rewrite_launchers(folders, pattern, text):
    for launcher in folders.launchers.iterdir():
        launcher.write_text(re.sub(pattern, text, launcher.read_text()))


BREAKAGES = {
    "rembric-hook has gone": lambda folders: (folders.launchers / "rembric-hook").unlink(),
    "rembric-mcp may not be run": lambda folders: (folders.launchers / "rembric-mcp").chmod(0o600),
    "the Python that": lambda folders: rewrite_launchers(
        folders, "\npython=.*", f"\npython=/{PRIVATE}/python"
    ),
    "for another home": lambda folders: rewrite_launchers(folders, "start=/", f"start=/{PRIVATE}/"),
    "the runtime has gone": lambda folders: shutil.rmtree(folders.data / "runtime"),
    "missing or changed": lambda folders: (runtime(folders) / "frame.py").unlink(),
}


@pytest.mark.parametrize("phrase", BREAKAGES)
def test_a_broken_launcher_or_runtime_is_one_failure_and_is_mended(folders, phrase):
    BREAKAGES[phrase](folders)
    names_only(troubles(), ("fail - runtime", phrase))
    assert troubles("--fix") == []


def test_a_receipt_that_was_lost(folders):
    folders.receipt.write_text("{")
    names_only(troubles(), ("warn - runtime", "record of what was installed"))
    assert troubles("--fix") == []


def test_a_backend_chosen_by_hand_lacks_its_libraries(sandbox, folders):
    sandbox.write_settings('[backend]\nname = "mnemoverse"\noauth = true\n')
    assert "fail - runtime: the runtime lacks the libraries" in troubles()[0]
    assert troubles("--fix") == []


def test_a_hook_that_starts_but_does_nothing(folders):
    shadow = put(runtime(folders) / "standalone/__init__.py", "raise SystemExit")
    py_compile.compile(shadow)
    names_only(troubles("--host", "hermes"), ("fail hermes hook", "runs, but injects nothing"))


def test_settings_that_do_not_parse(sandbox, folders):
    sandbox.write_settings(f"version = 1\n[backend]\nurl = https://{PRIVATE}\n")
    names_only(troubles(), ("fail - settings", "at line 3"))


def test_files_that_others_can_read(folders, store):
    store.chmod(0o644)
    folders.data.chmod(0o755)
    names_only(troubles(), ("warn - permissions", "rembric-install/memory.sqlite3"))
    assert troubles("--fix") == []
    assert store.stat().st_mode & 0o777 == 0o600


def test_a_store_from_a_later_version(sandbox, store):
    with sandbox.store() as opened:
        opened.execute("PRAGMA user_version = 99")
    names_only(troubles(), ("fail - store", "newer version"))


def test_a_python_whose_sqlite_has_no_full_text_search(folders, monkeypatch):
    class Lacking(sqlite3.Connection):
        def execute(self, sql):
            return super().execute(sql.replace("fts5", "no_such_module"))

    monkeypatch.setattr(sqlite3, "connect", Lacking)
    names_only(troubles(), ("fail - fts5", "no full-text search"))


def test_events_that_have_long_waited_to_be_sent(sandbox, store):
    with sandbox.store() as opened, mock.patch("time.time", return_value=1.0):
        outbox.enqueue(opened, outbox.Item(f"https://{PRIVATE}", "s", "turn", {"text": PRIVATE}, PRIVATE, ""))
    names_only(troubles(), ("warn - outbox", "1 events wait"))


def test_recent_errors_are_counted_and_not_quoted(folders):
    log_problem(folders, "payload", f"claude Stop: {PRIVATE}")
    names_only(troubles(), ("warn - log", "payload (1) => read ~/.local/state/rembric-install/hooks.log"))


def test_a_project_that_is_switched_off(sandbox, folders, monkeypatch):
    monkeypatch.chdir(put(sandbox.repository(PRIVATE) / ".rembric", "MEMORY=off\n").parent)
    names_only(troubles(), ("warn - project", "memory is off"))


def test_a_worker_that_has_stopped_answering(sandbox, folders, monkeypatch):
    sandbox.hook("claude", "SessionStart", sandbox.repository())
    (pid,) = eventually(lambda: worker_pids(folders))
    monkeypatch.setattr(health, "ANSWER_SECONDS", 0.3)
    os.kill(pid, signal.SIGSTOP)
    try:
        eventually(lambda: "State:\tT" in Path(f"/proc/{pid}/status").read_text())
        names_only(troubles(), ("fail - worker", f"kill -9 {pid}"))
    finally:
        os.kill(pid, signal.SIGCONT)


def test_the_documented_recovery_of_a_corrupt_store(sandbox, store):
    shop = sandbox.repository()
    notes = "".join(
        f'{{"content": "Note {n} on invoices. {"word " * 200}", "tags": ["a"]}}\n' for n in range(200)
    )
    sandbox.run("rembric-memory", "import", "-", stdin=notes, cwd=shop)
    sandbox.run("rembric-memory", "add", "--type", "user", "Prefers tabs", cwd=shop)
    say(sandbox, shop, "Rename the cart module to basket.", "Renamed it.")
    stop_workers(sandbox.folders)
    before = {(each.id, each.kind, each.content, each.tags) for each in stored(sandbox)}
    with store.open("r+b") as file:
        file.write(b"\0" * 16)
        for note in (b"Note 50 ", b"Note 150 "):
            file.seek(store.read_bytes().index(note) // 4096 * 4096)
            file.write(b"\xff" * 4096)
    names_only(troubles(), ("fail - store", "The store is corrupt"))
    sandbox.hook("claude", "SessionStart", shop)
    stop_workers(sandbox.folders)
    names_only(troubles(), ("warn - set-aside", "memory-corrupt-"), ("warn - log", "corrupt-store"))

    page = (REPOSITORY / "docs/troubleshooting.md").read_text()
    script = re.search(r"```sh\n(cd .*?)```", page, re.DOTALL)[1]
    sandbox.run("sh", "-ec", script, env={"PATH": f"{SCRIPTS}:/usr/bin:/bin"})
    after = {(each.id, each.kind, each.content, each.tags) for each in stored(sandbox)}
    assert after <= before and 2 <= len(before - after) <= 8  # those on the two pages that were lost
    assert "basket" in sandbox.run("rembric-memory", "search", "cart module", cwd=shop).stdout


def test_a_healthy_machine_passes_and_shows_when_each_event_came(sandbox):
    install("--host", f"{SEVEN},devin,claude-desktop")
    assert troubles() == [] and not (sandbox.folders.data / "memory.sqlite3").exists()
    say(sandbox, sandbox.repository(PRIVATE), f"Rename {PRIVATE}.")
    stop_workers(sandbox.folders)
    found = {(check["host"], check["id"]): check for check in checks()}
    assert {check["status"] for check in found.values()} == {"pass", "skip"}
    assert re.fullmatch(
        r"last seen: Stop .* ago, UserPromptSubmit .* ago", found["claude", "events"]["summary"]
    )
    assert found["codex", "events"]["status"] == "skip"


def test_a_host_that_is_not_installed_fails_only_when_it_is_asked_about(sandbox):
    names_only(troubles(), ("fail - install", "--host all"))
    install("--host", "claude")
    (sandbox.home / ".cursor").mkdir()
    assert troubles() == []
    names_only(troubles("--host", "cursor"), ("fail cursor install", "--host cursor"))
    install("--fix", code=2)


def test_the_plain_report_gives_each_remedy_and_says_what_it_fixed(sandbox, folders):
    set_value(sandbox.home / ".hermes/config.yaml", ["mcp_servers"], None)
    report = install("--doctor", code=1).stdout
    assert "To fix: run `rembric-install --host hermes --update`" in report and "\x1b" not in report
    assert "--fix` mends 1 of these" in report
    fixed = install("--doctor", "--fix").stdout
    assert "Fixed: hermes: missing: mcp_servers.rembric" in fixed and "Restart Hermes." in fixed


def test_each_hosts_health_is_told_without_starting_anything(sandbox, folders):
    set_value(sandbox.home / ".claude/settings.json", ["disableAllHooks"], True)
    with mock.patch.object(subprocess, "Popen", side_effect=AssertionError):
        found = host_health(machine := this_machine(), all_hosts(machine.platform))
    assert {name: each.status for name, each in found.items()} == {"claude": "fail", "hermes": "pass"}
