"""The TUI on a pseudo-terminal: its first frame beside an empty Textual app's, and search as you type."""

import os
import re
import select
import subprocess
import sys
import termios
import time
from contextlib import contextmanager

from rembric_hooks.store.projects import key_id
from tests.benchmarks import targets
from tests.benchmarks.corpus import Corpus, fill
from tests.benchmarks.harness import Timing, interleave, peak_mb
from tests.support.installer import SEVEN
from tests.support.sandbox import SCRIPTS

OURS = [SCRIPTS / "rembric-install"]
EMPTY = [sys.executable, "-c", "from textual.app import App; App().run()"]
LAST_LINE = rb"\x1b\[24;1H"
KEY_SECONDS = 0.1  # 120 words a minute
QUIET_SECONDS = 0.7


class Terminal:
    def __init__(self, descriptor, pid):
        self._descriptor, self.pid, self._seen = descriptor, pid, b""

    def send(self, keys):
        self._seen = b""
        os.write(self._descriptor, keys.encode())

    def wait_for(self, pattern):
        while not re.search(pattern, self._seen, re.DOTALL):
            assert self._read(60), self._seen

    def drain(self, seconds):
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self._read(left)

    def last_paint(self):
        at = time.perf_counter()
        while self._read(QUIET_SECONDS):
            at = time.perf_counter()
        return at

    def _read(self, seconds):
        if ready := select.select([self._descriptor], [], [], seconds)[0]:
            self._seen += os.read(self._descriptor, 65536)
        return ready


@contextmanager
def terminal(command, environ):
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environ) as process:
        try:
            yield Terminal(ours, process.pid)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def time_until(command, environ, pattern):
    started = time.perf_counter()
    with terminal(command, environ) as screen:
        screen.wait_for(pattern)
        return time.perf_counter() - started


def start(bench):
    box = bench.sandbox()
    box.run("rembric-install", "--host", SEVEN)
    timings = interleave(
        7 if bench.quick else 21,
        empty=lambda: time_until(EMPTY, box.environ, LAST_LINE),
        first=lambda: time_until(OURS, box.environ, b"Hosts.*" + LAST_LINE),
        listed=lambda: time_until(OURS, box.environ, b"OpenClaw"),
    )
    empty = timings["empty"]
    bench.report("An empty Textual app, first frame", empty)
    bench.report("TUI, first frame", timings["first"], empty, unit="×", target=targets.FIRST_FRAME)
    bench.report("TUI, seven installed hosts listed", timings["listed"], empty, unit="×")


def typing(bench, count):
    """Keeping up means that the screen is at rest within two keys' time of the last one."""
    box, corpus, lag = bench.sandbox(), Corpus(1), Timing()
    with box.store() as store:
        fill(store, key_id(store, "shop"), count)
    with terminal(OURS, box.environ) as screen:
        screen.wait_for(b"OpenClaw")
        screen.send("4")
        screen.wait_for(b"newest first")
        screen.send("/")
        for _ in range(5 if bench.quick else 15):
            screen.send("\x15")  # Ctrl-U empties the field.
            screen.last_paint()
            for key in " ".join(corpus.prompt().split()[:4]):
                screen.drain(KEY_SECONDS)
                screen.send(key)
            typed = time.perf_counter()
            lag.seconds.append(screen.last_paint() - typed)
        lag.peak_mb = peak_mb(screen.pid)
    bench.report(
        f"Search, last key to last paint, {count:,} memories",
        lag,
        Timing([KEY_SECONDS]),
        unit="keys",
        target=targets.TYPING,
    )


def run(bench):
    start(bench)
    typing(bench, 10_000 if bench.quick else 100_000)
