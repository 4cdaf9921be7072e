"""The stdio transport: a server that runs as our child."""

import os
import re
import shutil
import subprocess
import threading
from collections import deque
from contextlib import suppress
from queue import SimpleQueue
from typing import IO

from rembric_hooks.events import Json
from rembric_hooks.limits import KB, REPLY_BYTES
from rembric_hooks.mcp.protocol import (
    RequestId,
    RpcError,
    cancellation,
    decode,
    encode,
    outcome_of,
    read_frames,
)
from rembric_hooks.mcp.transport import (
    Call,
    Receive,
    SessionLostError,
    in_background,
    too_large,
    without_secrets,
)
from rembric_hooks.mcp.upstream import Child, UpstreamError
from rembric_hooks.processes import end_tree
from rembric_hooks.redact import redact

EXIT_SECONDS = 0.5  # for each step of ending it: closed input, then SIGTERM, then SIGKILL
SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)


class ChildTransport:
    def __init__(self, target: Child, receive: Receive) -> None:
        self._name = os.path.basename(target.command[0])
        self._receive = receive
        self._secrets = [value for name, value in target.environ.items() if SECRET_NAME.search(name)]
        self._calls: dict[RequestId, Call] = {}
        self._lock = threading.Lock()
        self._outgoing: SimpleQueue[bytes] = SimpleQueue()  # a child that stops reading must block nobody
        self._last_words: deque[bytes] = deque(maxlen=3)
        self._heard_all = threading.Event()
        self._ending = threading.Lock()
        self._ended = False
        self._process = _start(target)
        self.alive = True
        in_background(self._write, self._process.stdin)
        in_background(self._read, self._process.stdout)
        in_background(self._read_errors, self._process.stderr)
        in_background(self._await_exit)

    def request(self, message: Json, call: Call) -> None:
        with self._lock:
            if not self.alive:
                call.settle(SessionLostError("exited", self._exit_message()))
                return
            self._calls[message["id"]] = call
        self.send(message)

    def send(self, message: Json) -> None:
        self._outgoing.put(encode(message))

    def abandon(self, message: Json) -> None:
        with self._lock:
            waiting = self._calls.pop(message["id"], None)
        if waiting:
            self.send(cancellation(message))

    def listen(self) -> None:
        """The child's output is always read."""

    def close(self) -> None:
        with self._ending:
            if self._ended:
                return
            self._ended = True
            self._outgoing.put(b"")
            for force in (False, True):
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(EXIT_SECONDS)
                end_tree(self._process, force=force)
            self._process.wait()

    def _await_exit(self) -> None:
        self._process.wait()
        self.close()  # something that it started may be holding its output open

    def _write(self, stdin: IO[bytes]) -> None:
        with suppress(OSError), stdin:
            while frame := self._outgoing.get():
                stdin.write(frame)
                stdin.flush()

    def _read(self, stdout: IO[bytes]) -> None:
        with stdout:
            for frame in read_frames(stdout, REPLY_BYTES):
                if len(frame) > REPLY_BYTES:
                    self._fail_all(too_large())  # there is no telling whose reply it was
                else:
                    self._dispatch(frame)
        self.close()
        self._heard_all.wait(EXIT_SECONDS)
        with self._lock:
            self.alive = False
        self._fail_all(UpstreamError("exited", self._exit_message()))

    def _dispatch(self, frame: bytes) -> None:
        try:
            message = decode(frame)
        except RpcError:
            self._last_words.append(frame[: 4 * KB])  # a banner or a log line
            return
        if "method" in message:
            self._receive(message)
            return
        with self._lock:
            call = self._calls.pop(message.get("id", ""), None)
        if call:
            call.settle(outcome_of(message))

    def _read_errors(self, stderr: IO[bytes]) -> None:
        with stderr:
            self._last_words.extend(read_frames(stderr, 4 * KB))
        self._heard_all.set()

    def _fail_all(self, error: UpstreamError) -> None:
        with self._lock:
            calls, self._calls = self._calls, {}
        for call in calls.values():
            call.settle(error)

    def _exit_message(self) -> str:
        words = without_secrets(b" ".join(self._last_words.copy()), self._secrets).decode(errors="replace")
        said = " ".join(redact(words).split())[-300:]
        return f"{self._name} exited with status {self._process.returncode}" + (f": {said}" if said else "")


def _start(target: Child) -> "subprocess.Popen[bytes]":
    program, *arguments = target.command
    try:
        return subprocess.Popen(
            # ``which`` is what finds ``npx.cmd`` on Windows.
            [shutil.which(program, path=target.environ.get("PATH")) or program, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=target.environ,
            cwd=target.cwd,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise UpstreamError("unreachable", f"cannot start {program}: {error}") from None
