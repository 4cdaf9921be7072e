"""Starting and stopping the worker."""

import socket
from contextlib import chdir, suppress

from rembric_hooks.folders import Folders

STOP_SECONDS = 10.0


def stop_workers(folders: Folders) -> None:
    """End the worker of every runtime version, and return once each has gone."""
    for path in folders.state.glob("*.sock"):
        with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(STOP_SECONDS)
            with chdir(folders.state):
                connection.connect(path.name)
            connection.sendall(b"stop")
            connection.shutdown(socket.SHUT_WR)
            connection.recv(1)
