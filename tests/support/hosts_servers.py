"""Runs a host that stays up, such as a gateway, for the length of a test."""

import os
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress

from tests.support.hosts_programs import NODE_PATH
from tests.support.sessions import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(sandbox, *command, ready, env=None):
    """Enters once the program has printed ``ready``."""
    log = sandbox.root / "server.log"
    with log.open("wb") as output:
        server = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=sandbox.home,
            env=sandbox.environ | {"PATH": NODE_PATH, "NO_COLOR": "1"} | (env or {}),
            start_new_session=True,
        )
    try:
        eventually(lambda: server.poll() is not None or ready.encode() in log.read_bytes(), seconds=300)
        assert server.poll() is None, log.read_text(errors="replace")
        yield
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(60)
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
