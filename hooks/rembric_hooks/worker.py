"""One warm process for each user and runtime: answers hook clients, then does the chores they leave."""

import gc
import marshal
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from rembric_hooks.client import END, RECEIVED
from rembric_hooks.events import Request
from rembric_hooks.folders import Folders
from rembric_hooks.lifecycle import STOP
from rembric_hooks.limits import MB, PAYLOAD_BYTES
from rembric_hooks.service import HookService

IDLE_SECONDS = 600
POLL_SECONDS = 2.0
CLIENT_SECONDS = 5.0
SETTLE_SECONDS = 0.02  # lets the client exit first, and gathers a burst of events into one round of chores
# A worker with no socket stays only for chores that are due again at once.
LONE_ROUNDS = 20
LONE_WAIT_SECONDS = 3.0


class Worker:
    def __init__(self, folders: Folders, environ: Mapping[str, str], listener: socket.socket) -> None:
        self._listener = listener
        self._address = Path(listener.getsockname())
        self._answering: set[threading.Thread] = set()
        self._wakers: list[threading.Event] = []
        self._active_at = time.monotonic()
        self._service = HookService(folders, environ, self._give_way)

    def serve(self) -> None:
        for chore in self._service.chores:
            waker = threading.Event()
            self._wakers.append(waker)
            threading.Thread(target=self._repeat, args=(chore, waker), daemon=True).start()
        self._listener.settimeout(POLL_SECONDS)
        while self._is_wanted():
            with suppress(TimeoutError):
                connection, _ = self._listener.accept()
                thread = threading.Thread(target=self._answer, args=(connection,), daemon=True)
                self._answering.add(thread)
                thread.start()

    def close(self) -> None:
        """Clients that were still waiting to be accepted fall back on their own process."""
        self._address.unlink(missing_ok=True)
        self._listener.close()
        self._give_way(CLIENT_SECONDS)
        self._service.close()

    def _is_wanted(self) -> bool:
        return time.monotonic() - self._active_at < IDLE_SECONDS and self._address.exists()

    def _answer(self, connection: socket.socket) -> None:
        try:
            connection.settimeout(CLIENT_SECONDS)
            with connection.makefile("rb") as stream:
                message = stream.read(PAYLOAD_BYTES + 4 * MB)
            if message == STOP and sys.platform != "win32":
                connection.detach()  # closed by our exit, which is what the caller waits for
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
            elif message:
                request = Request.of(marshal.loads(message))
                connection.sendall(RECEIVED)
                connection.sendall(self._service.answer(request) + END)
        except (OSError, EOFError, ValueError):
            pass  # the client gave up or was killed
        finally:
            connection.close()
            self._answering.discard(threading.current_thread())
        self._active_at = time.monotonic()
        for waker in self._wakers:
            waker.set()

    def _give_way(self, seconds: float = 0.1) -> None:
        """Wait for the events being answered: a busy thread would hold up each of their steps."""
        deadline = time.monotonic() + seconds
        while self._answering and time.monotonic() < deadline:
            time.sleep(0.002)

    def _repeat(self, chore: Callable[[], float | None], waker: threading.Event) -> None:
        while True:
            time.sleep(SETTLE_SECONDS)
            waker.clear()
            waker.wait(chore())


def main() -> None:
    folders = Folders.resolve(os.environ)
    environ = marshal.loads(sys.stdin.buffer.read())  # that of the hook that started us
    if len(sys.argv) < 2:
        _do_chores_once(HookService(folders, environ))
        return
    listener, lock = map(int, sys.argv[1:])
    for descriptor in (listener, lock):
        os.set_inheritable(descriptor, False)
    worker = Worker(folders, environ, socket.socket(fileno=listener))
    signal.signal(signal.SIGTERM, _leave)
    sys.setswitchinterval(0.0005)
    gc.freeze()
    try:
        worker.serve()
    finally:
        try:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            worker.close()
        finally:
            os._exit(0)  # a chore may be waiting on a network


def _leave(*_: object) -> None:
    sys.exit()


def _do_chores_once(service: HookService) -> None:
    for chore in service.chores:
        for _ in range(LONE_ROUNDS):
            if (wait := chore()) is None or wait > LONE_WAIT_SECONDS:
                break
            time.sleep(wait)
    service.close()
