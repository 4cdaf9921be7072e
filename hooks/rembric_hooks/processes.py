"""Ending a child together with all that it started: a wrapper such as ``npx`` is not the program itself."""

import os
import signal
import subprocess
import sys
from contextlib import suppress


def end_tree(child: "subprocess.Popen[bytes]", *, force: bool = True) -> None:
    """The child must have been started with ``start_new_session``. Windows always forces."""
    with suppress(OSError):
        if sys.platform != "win32":
            os.killpg(child.pid, signal.SIGKILL if force else signal.SIGTERM)
        elif child.poll() is None:
            taskkill = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "taskkill.exe")
            try:
                subprocess.run([taskkill, "/T", "/F", "/PID", str(child.pid)], input=b"", capture_output=True)
            finally:
                child.kill()
