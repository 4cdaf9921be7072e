import json
import marshal
import os
import signal
import socket
import sqlite3
import stat
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing

import pytest

from rembric_hooks.client import worker_name
from rembric_hooks.events import Request
from rembric_hooks.lifecycle import stop_workers, worker_pids
from rembric_hooks.limits import PAYLOAD_BYTES
from rembric_hooks.problems import LOG_BYTES, log_problem, logged_problems
from rembric_hooks.service import HookService
from tests.support.disks import on_small_disk
from tests.support.sessions import context_of, eventually, files_holding, logged, notice_of, say, stored

BAD_PAYLOADS = {
    "empty": "",
    "truncated": '{"session_id": "a", "prompt": "zebra',
    "not JSON": "zebra",
    "a list": "[]",
    "no session": '{"prompt": "zebra"}',
    "too deep": "[" * 100_000,
    "oversized": json.dumps({"session_id": "a", "prompt": "zebra " * (PAYLOAD_BYTES // 5)}),
}


@pytest.fixture
def shop(sandbox):
    return sandbox.repository("shop")


def prompts(sandbox):
    return [memory.exchange[0] for memory in stored(sandbox)]


def worker(sandbox):
    [pid] = worker_pids(sandbox.folders)
    return pid


@pytest.mark.parametrize("kind", BAD_PAYLOADS)
def test_a_bad_payload_prints_nothing_and_logs_one_line(sandbox, kind):
    for lines in (1, 2):  # with no worker, then with one
        result = sandbox.run("rembric-hook", "codex", "UserPromptSubmit", stdin=BAD_PAYLOADS[kind])
        assert (result.stdout, result.stderr) == ("", "")
        assert logged(sandbox) == ["payload"] * lines
    assert files_holding(sandbox, "zebra") == []


@pytest.mark.parametrize("arguments", [(), ("claude",), ("emacs", "Stop"), ("claude", "Teatime")])
def test_bad_arguments_still_exit_0(sandbox, arguments):
    assert sandbox.run("rembric-hook", *arguments, stdin="{}").stdout == ""
    assert logged(sandbox) == ["payload"]


def test_fields_of_the_wrong_type_are_passed_over(sandbox, shop):
    odd = {
        "prompt": 7,
        "transcript_path": [],
        "tool_name": {},
        "tool_input": 1,
        "last_assistant_message": None,
    }
    for event in ("SessionStart", "UserPromptSubmit", "PostToolUse", "PreCompact", "Stop", "SessionEnd"):
        sandbox.hook("claude", event, shop, **odd)
    assert (logged(sandbox), stored(sandbox)) == ([], [])


def test_a_payload_near_the_limit_is_recorded(sandbox, shop):
    say(sandbox, shop, "Why does this fail? " + "line of a log\n" * (PAYLOAD_BYTES // 16) + "Fix it.")
    [prompt] = prompts(sandbox)
    assert prompt.startswith("Why does this fail?")
    assert prompt.endswith("Fix it.")


def test_many_first_events_at_once_start_one_worker_and_lose_nothing(sandbox, shop):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: say(sandbox, shop, f"task {n}", session=f"s{n}"), range(8)))
    eventually(lambda: sorted(prompts(sandbox)) == [f"task {n}" for n in range(8)])
    assert len(worker_pids(sandbox.folders)) == 1


def test_a_killed_worker_is_replaced(sandbox, shop):
    say(sandbox, shop, "first")
    killed = worker(sandbox)
    os.kill(killed, signal.SIGKILL)
    eventually(lambda: not worker_pids(sandbox.folders))
    say(sandbox, shop, "second")
    assert prompts(sandbox) == ["first", "second"]
    assert worker(sandbox) != killed


def test_an_event_that_a_frozen_worker_gets_late_is_applied_once(sandbox, shop):
    say(sandbox, shop, "first")
    frozen = worker(sandbox)
    os.kill(frozen, signal.SIGSTOP)
    try:
        say(sandbox, shop, "second")
    finally:
        os.kill(frozen, signal.SIGCONT)
    say(sandbox, shop, "third")
    eventually(lambda: prompts(sandbox) == ["first", "second", "third"])


def test_a_repeated_request_changes_nothing_and_prints_the_same(sandbox, shop):
    say(sandbox, shop, "first")
    payload = json.dumps({"session_id": "new", "cwd": str(shop), "prompt": "second"}).encode()
    message = (f"{time.time_ns():016x}-1", "codex", "UserPromptSubmit", payload, "", sandbox.environ, 1)

    def send():
        with socket.socket(socket.AF_UNIX) as connection, chdir(sandbox.folders.state):
            connection.connect(worker_name() + ".sock")
            connection.sendall(marshal.dumps(message))
            connection.shutdown(socket.SHUT_WR)
            return connection.makefile("rb").read()

    first = send()
    assert b"additionalContext" in first
    assert send() == first
    assert prompts(sandbox) == ["first", "second"]


def test_the_worker_holds_no_secret_of_its_starter_in_its_environment(sandbox, shop):
    sandbox.hook("claude", "SessionStart", shop, env={"ANTHROPIC_API_KEY": "zebra"})
    with open(f"/proc/{worker(sandbox)}/environ", "rb") as environ:
        assert b"zebra" not in environ.read()


def test_a_stopped_worker_has_gone_with_its_socket(sandbox, shop):
    say(sandbox, shop, "first")
    stop_workers(sandbox.folders)
    assert list(sandbox.folders.state.glob("*.sock")) == []


def test_events_wait_out_a_locked_store_in_order(sandbox, shop):
    say(sandbox, shop, "first")
    with sandbox.store() as store, store.transaction():
        say(sandbox, shop, "second API_TOKEN=k9zebra4471x", "its answer")
        assert files_holding(sandbox, "zebra") == []
    eventually(lambda: stored(sandbox)[-1].exchange == ("second API_TOKEN=[REDACTED]", "its answer"))
    assert len(stored(sandbox)) == 2


@pytest.mark.parametrize("damage", ["header", "pages"])
def test_a_corrupt_store_is_set_aside_and_the_user_told_once(sandbox, shop, damage):
    say(sandbox, shop, "first")
    stop_workers(sandbox.folders)
    path = sandbox.folders.data / "memory.sqlite3"
    whole = path.read_bytes()
    broken = (b"" if damage == "header" else whole[:4096]).ljust(len(whole), b"\xa5")
    path.write_bytes(broken)
    output = sandbox.hook("claude", "UserPromptSubmit", shop, prompt="second")
    [kept] = sandbox.folders.data.glob("memory-corrupt-*.sqlite3")
    assert str(kept) in notice_of(output)
    assert kept.read_bytes() == broken
    assert prompts(sandbox) == ["second"]
    assert notice_of(sandbox.hook("claude", "UserPromptSubmit", shop, prompt="third")) == ""


def test_a_store_from_a_newer_version_is_left_untouched(sandbox, shop):
    sandbox.store().close()
    path = sandbox.folders.data / "memory.sqlite3"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    notices = [notice_of(sandbox.hook("claude", "UserPromptSubmit", shop, prompt="hello")) for _ in range(2)]
    assert "newer" in notices[0]
    assert notices[1] == ""
    assert path.read_bytes() == before


def test_a_deleted_store_is_begun_again(sandbox, shop):
    say(sandbox, shop, "first")
    for path in sandbox.folders.data.glob("memory.sqlite3*"):
        path.unlink()
    say(sandbox, shop, "second")
    assert prompts(sandbox) == ["second"]


def test_faulty_settings_pause_memory_until_they_are_mended(sandbox, shop):
    sandbox.write_settings("[projects]\nof = []\n")
    output = sandbox.hook("claude", "UserPromptSubmit", shop, prompt="first")
    assert "projects.of is not a setting; did you mean off?" in notice_of(output)
    assert context_of(output) == ""
    sandbox.write_settings("\ufeff[projects]\r\noff = []\r\n")
    say(sandbox, shop, "second")
    assert prompts(sandbox) == ["second"]


@pytest.fixture
def small_disk(sandbox):
    with on_small_disk(sandbox, 4) as box:
        yield box


def test_a_full_disk_is_reported_and_memory_resumes_after_it(small_disk):
    shop = small_disk.repository("shop")
    say(small_disk, shop, "first")
    filler = small_disk.home / "filler"
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(5_000_000))
    output = small_disk.hook("claude", "UserPromptSubmit", shop, prompt="second " * 1000)
    assert "not being remembered" in notice_of(output)
    filler.unlink()
    say(small_disk, shop, "third")
    assert prompts(small_disk) == ["first", "third"]


def test_a_read_only_home_says_why_nothing_is_remembered(small_disk):
    shop = small_disk.repository("shop")
    subprocess.run(["mount", "-o", "remount,ro", small_disk.home], check=True)
    assert "Read-only file system" in notice_of(small_disk.hook("claude", "SessionStart", shop))


def test_a_home_too_long_for_a_socket_path_still_gets_a_worker(sandbox):
    sandbox.environ["HOME"] = str(sandbox.home / ("long name é " * 15))
    say(sandbox, sandbox.repository("shop"), "first")
    assert worker(sandbox)
    assert prompts(sandbox) == ["first"]


def test_other_users_can_reach_nothing_of_ours(sandbox, shop):
    previous = os.umask(0)
    try:
        say(sandbox, shop, "first")
        sandbox.run("rembric-hook", "claude", "Stop")
    finally:
        os.umask(previous)
    folders = (sandbox.folders.data, sandbox.folders.state)
    paths = [*folders, *(path for folder in folders for path in folder.rglob("*"))]
    assert {".sock", ".sqlite3", ".sqlite3-wal", ".log"} <= {path.suffix for path in paths}
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_a_probe_answers_and_leaves_nothing(sandbox, shop):
    assert "memory_save" in sandbox.hook("claude", "SessionStart", shop, env={"REMBRIC_PROBE": "1"})
    assert [path.name for path in (*sandbox.home.iterdir(), *(sandbox.root / "tmp").iterdir())] == ["shop"]


def test_the_log_is_bounded(sandbox):
    for number in range(2000):
        log_problem(sandbox.folders, "payload", f"{number} " + "x" * 5000)
    assert sum(path.stat().st_size for path in sandbox.folders.state.iterdir()) < 2.1 * LOG_BYTES
    assert logged_problems(sandbox.folders)[-1].message.startswith("1999 ")


@pytest.mark.parametrize("damage", ["", '{"version": 1, "server": ""}', "[]"])
def test_a_damaged_spool_file_is_dropped_and_stops_nothing(sandbox, shop, damage):
    sandbox.folders.spool.mkdir(parents=True)
    (sandbox.folders.spool / "0001-1.json").write_text(damage)
    say(sandbox, shop, "first")
    assert (prompts(sandbox), logged(sandbox)) == (["first"], ["spool"])


def test_a_locked_store_can_still_be_searched(sandbox, shop):
    (shop / ".rembric").write_text("PROJECT_SLUG=shop")
    say(sandbox, shop, "first")
    with sandbox.store() as store, store.transaction():
        assert "first" in sandbox.run("rembric-memory", "search", "first", cwd=shop).stdout


def test_no_event_is_lost_while_the_settings_move_the_store_to_and_fro(sandbox, shop):
    places = [sandbox.home / "one", sandbox.home / "two"]
    service = HookService(sandbox.folders, sandbox.environ)

    def send(number):
        if number % 5 == 0:
            draft = sandbox.root / f"settings-{number}"
            draft.write_text(f"store_folder = '{places[number % 2]}'")
            draft.replace(sandbox.folders.settings)
        payload = json.dumps({"session_id": f"s{number}", "cwd": str(shop), "prompt": "hello"}).encode()
        event_id = f"{time.time_ns():016x}-{number}"
        service.answer(Request(event_id, "codex", "UserPromptSubmit", payload, "", sandbox.environ, 1))

    sandbox.write_settings(f"store_folder = '{places[0]}'")
    senders = [threading.Thread(target=send, args=(number,), daemon=True) for number in range(60)]
    for sender in senders:
        sender.start()
    eventually(lambda: not any(sender.is_alive() for sender in senders))
    service.catch_up()
    service.close()
    sessions = set()
    for place in places:
        sandbox.write_settings(f"store_folder = '{place}'")
        sessions |= {each.session for each in stored(sandbox)}
    assert (len(sessions), logged(sandbox)) == (60, [])
