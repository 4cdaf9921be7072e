"""Starting and stopping the worker."""

import marshal
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

from rembric_hooks.client import worker_name
from rembric_hooks.folders import Folders, make_private
from rembric_hooks.runtime import command

STOP = b"stop"
STOP_SECONDS = 10.0
BACKLOG = 128
NO_SOCKETS = "Python has no Unix sockets on Windows"
# All that a worker inherits. Credentials reach it through the settings or a request.
INHERITED = ("HOME", "USERPROFILE", "SYSTEMROOT", "PATH", "LANG", "LC_ALL", "TZ", "TMPDIR", "TEMP", "USER")


def start_worker(folders: Folders, *, chores_due: bool) -> None:
    """Start a worker unless there is one. Where sockets cannot be had, it only does the chores and leaves."""
    make_private(folders.state).chmod(0o700)
    with suppress(OSError):
        _start_serving(folders)
        return
    if chores_due:
        _spawn(folders)


def stop_workers(folders: Folders) -> None:
    """End the worker of every runtime version, and return once each has gone."""
    for path in folders.state.glob("worker-*.sock"):
        with suppress(OSError), connected(path) as connection:
            connection.sendall(STOP)
            connection.shutdown(socket.SHUT_WR)
            connection.recv(1)


def worker_pids(folders: Folders) -> list[int]:
    """The workers that are listening now."""
    pids = []
    for path in folders.state.glob("worker-*.sock"):
        with suppress(OSError, ValueError), connected(path):
            pids.append(int(path.with_suffix(".lock").read_text()))
    return pids


def _start_serving(folders: Folders) -> None:
    """The worker inherits the lock and a socket that already listens, so no event falls between the two."""
    if sys.platform == "win32":
        raise OSError(NO_SOCKETS)
    import fcntl

    name = worker_name()
    lock = os.open(folders.state / f"{name}.lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.ftruncate(lock, 0)  # before anything listens, so that nobody reads the last worker's id
        with socket.socket(socket.AF_UNIX) as listener, chdir(folders.state):
            address = Path(f"{name}.sock")
            address.unlink(missing_ok=True)
            listener.bind(address.name)
            address.chmod(0o600)
            listener.listen(BACKLOG)
            pid = _spawn(folders, listener.fileno(), lock)
        os.write(lock, str(pid).encode())
    except BlockingIOError:
        pass
    finally:
        os.close(lock)


def _spawn(folders: Folders, *descriptors: int) -> int:
    import subprocess

    environ = {name: os.environ[name] for name in INHERITED if name in os.environ}
    child = subprocess.Popen(
        [*command("worker"), *map(str, descriptors)],
        stdin=subprocess.PIPE,
        # A host waits for as long as anything holds the hook's pipes.
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=folders.state,
        env=environ | folders.pins() | {"MALLOC_ARENA_MAX": "1"},  # threads must not each grow a heap
        pass_fds=descriptors,
        start_new_session=True,
        # A hidden console: with none at all, each program that a chore starts would open a window.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    assert child.stdin
    with child.stdin as pipe:
        pipe.write(marshal.dumps(dict(os.environ)))
    return child.pid


@contextmanager
def connected(path: Path) -> Iterator[socket.socket]:
    if sys.platform == "win32":
        raise OSError(NO_SOCKETS)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(STOP_SECONDS)
        with chdir(path.parent):
            connection.connect(path.name)
        yield connection
