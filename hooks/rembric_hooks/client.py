"""What a host starts for each event: hands the payload to the worker and prints its answer.

Every import here is paid on every prompt and tool call, so this file uses built-in modules only. With
no worker it runs the same handlers itself.
"""

import _socket
import marshal
import sys
import time

from rembric_hooks.limits import MB, PAYLOAD_BYTES

if sys.platform == "win32":
    import os
else:
    import posix as os  # ``os`` itself takes a tenth of the interpreter's start

Message = tuple[str, str, str, bytes, str, dict[bytes, bytes] | dict[str, str], int]

RECEIVED = b"+"
END = b"\0"
RECEIPT_SECONDS = 0.5  # hosts cancel a SessionEnd hook after 1.5 s, and the fallback must fit in as well
ANSWER_SECONDS = 8.0


def main() -> None:
    """Always exits 0: to a host, any other status is an error or an order to block the turn."""
    try:
        message = _message()
        output = _ask_worker(message)
        if output is None:
            from rembric_hooks.standalone import answer_alone

            output = answer_alone(message)
        sys.stdout.buffer.write(output)
        sys.stdout.buffer.flush()
    finally:
        os._exit(0)


def worker_name() -> str:
    """Differs between copies of the runtime, so that an event never reaches another version's worker."""
    status = os.stat(__file__)
    return f"worker-{status.st_ino:x}-{status.st_mtime_ns:x}"


def _message() -> Message:
    host, event = (*sys.argv[1:], "", "")[:2]
    payload = sys.stdin.buffer.read(PAYLOAD_BYTES + 1) if sys.stdin else b""
    if len(payload) > PAYLOAD_BYTES:
        _discard_rest()
    try:
        cwd = os.getcwd()
    except OSError:
        cwd = ""
    return (
        f"{time.time_ns():016x}-{os.getpid():x}",
        host,
        event,
        payload,
        cwd,
        os.environ.copy(),
        os.getppid(),
    )


def _discard_rest() -> None:
    # A host reports a hook that closes its input early as broken.
    deadline = time.monotonic() + RECEIPT_SECONDS
    while sys.stdin.buffer.read(MB) and time.monotonic() < deadline:
        pass


def _ask_worker(message: Message) -> bytes | None:
    if sys.platform == "win32" or b"REMBRIC_PROBE" in os.environ:
        return None
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        os.chdir(os.environ.get(b"REMBRIC_INSTALL_STATE") or _state_folder())  # socket paths must be short
        connection.settimeout(RECEIPT_SECONDS)
        connection.connect(worker_name() + ".sock")
        connection.sendall(marshal.dumps(message))
        connection.shutdown(_socket.SHUT_WR)
        if connection.recv(1) != RECEIVED:
            return None
        connection.settimeout(ANSWER_SECONDS)
        answer = b""
        while not answer.endswith(END) and (part := connection.recv(65536)):
            answer += part
        return answer[:-1] if answer.endswith(END) else None
    except OSError:
        return None
    finally:
        connection.close()


def _state_folder() -> str:
    from os import environ

    from rembric_hooks.locations import locate

    return locate("state", environ)
