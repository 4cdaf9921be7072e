"""A host is all or nothing, whatever happens meanwhile."""

import errno
import itertools
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from rembric_hooks.limits import CONFIG_BYTES
from rembric_installer.apply import apply_plan
from rembric_installer.cli.main import main
from rembric_installer.receipt import read_receipt
from tests.support.installer import (
    SEVEN,
    hosts_picture,
    install,
    lay_out_case,
    load,
    picture,
    plan_for,
    put,
    status_of,
)


@pytest.fixture
def codex(sandbox):
    """A home with Codex files of the user's own, and the runtime in place for another host."""
    lay_out_case("codex--own-hooks-array-of-tables", sandbox.home)
    install("--host", "devin")
    return sandbox.home / ".codex"


def failing_at(number, fault, *names):
    """Patches these functions of ``os`` so that the fault comes just before their nth call."""
    calls = itertools.count()

    def wrapped(real):
        def call(*arguments, **options):
            idle = real.__name__ == "unlink" and not os.path.lexists(arguments[0])
            if not idle and next(calls) == number:
                fault()
            return real(*arguments, **options)

        return call

    return mock.patch.multiple(os, **{name: wrapped(getattr(os, name)) for name in names})


def killed_at(number, *arguments):
    """Whether the installer, in a child, got as far as its nth write and was killed there."""
    if not (child := os.fork()):
        try:
            with failing_at(
                number, lambda: os.kill(os.getpid(), signal.SIGKILL), "replace", "rename", "unlink"
            ):
                main(list(arguments))
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def whole_files(sandbox):
    return {
        path: each for path, each in hosts_picture(sandbox).items() if each[1] and ".rembric-" not in path
    }


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("killed", ["--install", "--uninstall"])
@pytest.mark.parametrize("afterwards", ["--install", "--uninstall"])
def test_a_kill_at_each_write_leaves_files_whole_and_the_next_run_recovers(
    sandbox, codex, killed, afterwards
):
    states = {"--uninstall": hosts_picture(sandbox)}
    install("--host", "codex")
    states["--install"] = hosts_picture(sandbox)
    (opposite,) = states.keys() - {killed}
    for number in itertools.count():
        install("--host", "codex", opposite)
        if not killed_at(number, "--host", "codex", killed):
            break
        for path, found in whole_files(sandbox).items():
            assert found in [state.get(path) for state in states.values()], (number, path)
        install("--host", "codex", afterwards)
        assert hosts_picture(sandbox) == states[afterwards], number
    assert number > 9


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_each_write_of_the_very_first_install_is_recovered_from(sandbox):
    for number in itertools.count():
        if not killed_at(number, "--host", "devin"):
            break
        install("--host", "devin")
        assert status_of("devin")["action"] == "none"
        install("--host", "devin", "--uninstall")
        assert hosts_picture(sandbox) == {} and not sandbox.folders.data.exists()
    assert number > 5


def test_ctrl_c_at_each_rename_rolls_the_host_back(sandbox, codex):
    before = hosts_picture(sandbox)
    renames = len(plan_for("codex").hosts[0].changes) + 4  # and the journal, two backups and the receipt
    for number in range(renames):
        with failing_at(number, lambda: signal.raise_signal(signal.SIGINT), "replace"):
            assert "interrupted" in install("--host", "codex", code=130).stderr
        assert hosts_picture(sandbox) == before
        assert not status_of("codex")["installed"]


def test_an_error_at_each_write_leaves_that_host_as_it_was_and_the_next_finishes(sandbox, codex):
    def fault():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = picture(codex)
    for number in range(20):
        with failing_at(number, fault, "fsync", "replace"):
            error = install("--host", "codex,claude-desktop", code=1).stderr
        assert "No space left" in error and str(sandbox.home) in error
        assert picture(codex) == before
        assert "uninstalled" in install("--host", "claude-desktop", "--uninstall").stdout


@pytest.mark.slow
def test_a_disk_that_is_really_full(sandbox):
    folder = sandbox.home / ".codex"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", folder]).returncode:
        pytest.skip("mounting a small file system takes root")
    try:
        put(folder / "config.toml", 'model = "x"\n')
        (folder / "filler").write_bytes(bytes(48 * 1024))
        before = picture(folder)
        assert "No space left" in install("--host", "codex,cursor", code=1).stderr
        assert picture(folder) == before
        assert status_of("cursor")["installed"]
    finally:
        subprocess.run(["umount", folder], check=True)


def test_a_hosts_write_between_plan_and_apply_is_kept(sandbox, codex):
    plan = plan_for("codex")
    put(codex / "hooks.json", {"description": "written meanwhile"})
    assert apply_plan(plan).succeeds
    assert load(codex / "hooks.json").keys() == {"description", "hooks"}
    install("--host", "codex", "--uninstall")
    assert load(codex / "hooks.json") == {"description": "written meanwhile"}


def test_a_hosts_write_while_we_are_renaming_is_kept(sandbox, codex):
    with failing_at(5, lambda: put(codex / "hooks.json", {"description": "late"}), "replace"):
        install("--host", "codex")
    assert load(codex / "hooks.json").keys() == {"description", "hooks"}
    assert status_of("codex")["action"] == "none"


def test_eight_installers_at_once_lose_nothing(sandbox):
    lay_out_case("codex--own-hooks-array-of-tables", sandbox.home)
    before = hosts_picture(sandbox)
    hosts = [*SEVEN.split(","), "devin"]

    def all_at_once(*arguments):
        with ThreadPoolExecutor(8) as pool:
            list(
                pool.map(
                    lambda host: sandbox.run("rembric-install", "--host", f"{host},codex", *arguments), hosts
                )
            )

    all_at_once()
    assert sorted(read_receipt(sandbox.folders).installed) == sorted(hosts)
    assert len(load(sandbox.home / ".codex/hooks.json")["hooks"]["Stop"]) == 2
    assert not any(host.has_work for host in plan_for(",".join(hosts)).hosts)
    all_at_once("--uninstall")
    assert hosts_picture(sandbox) == before
    assert not sandbox.folders.launchers.exists()


def dangling(path):
    path.symlink_to(path.with_name("gone"))


def oversized(path):
    with path.open("wb") as file:
        file.truncate(CONFIG_BYTES + 1)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: put(path, "{}").chmod(0o444), "read-only"),
        (lambda path: put(path, "{}").parent.chmod(0o555), "read-only"),
        (dangling, "does not exist"),
        (lambda path: (path.parent.rmdir(), dangling(path.parent)), "does not exist"),
        (lambda path: path.symlink_to(path), "symbolic links"),
        (lambda path: os.mkfifo(path), "not a regular file"),
        (os.mkdir, "not a regular file"),
        (oversized, "larger than"),
        (lambda path: put(path, {"hooks": {"stop": "text"}}), "must be a list"),
        (lambda path: put(path, []), "top level"),
        (lambda path: path.write_bytes("{}".encode("utf-16")), "UTF-8"),
    ],
)
def test_a_file_that_cannot_be_edited_stops_only_its_host(sandbox, spoil, cause):
    (sandbox.home / ".cursor").mkdir()
    spoil(sandbox.home / ".cursor/hooks.json")
    before = hosts_picture(sandbox)
    error = install("--host", "cursor,devin", code=1).stderr
    assert cause in error and ".cursor" in error
    assert "uninstalled" in install("--host", "devin", "--uninstall").stdout
    assert hosts_picture(sandbox) == before
