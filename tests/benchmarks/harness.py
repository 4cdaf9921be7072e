"""Times commands against a reference that runs in turn with them, and prints the rows as a table.

A benchmark module has ``run(bench)``, which takes sandboxes from ``bench.sandbox()`` and adds rows with
``bench.report``. ``python -m tests.benchmarks [NAME...]`` runs them.
"""

import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from rembric_hooks.lifecycle import stop_workers
from tests.support.sandbox import Sandbox

BASE_PYTHON = os.path.realpath(sys.executable)
FLOOR = [BASE_PYTHON, "-I", "-S", "-c", "pass"]


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)
    peak_mb: float = 0.0

    @property
    def median(self):
        return statistics.median(self.seconds)

    @property
    def p99(self):
        return sorted(self.seconds)[round(0.99 * (len(self.seconds) - 1))]


def run_timed(command, environ, stdin=b""):
    """Seconds from spawn to exit, and what the command printed. It runs in the current folder."""
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as output:
        source.write(stdin)
        source.seek(0)
        streams = [(source, 0), (output, 1), (output, 2)]
        actions = [(os.POSIX_SPAWN_DUP2, file.fileno(), target) for file, target in streams]
        started = time.perf_counter()
        pid = os.posix_spawn(command[0], list(map(str, command)), environ, file_actions=actions)
        _, status = os.waitpid(pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        printed = output.read()
    assert status == 0, (command, printed)
    return seconds, printed


def peak_mb(pid):
    """The most memory that a live process has held."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def command_peak_mb(command, environ, stdin=b""):
    """The most memory that a command holds. A tiny parent starts it: a child's count begins at that."""
    parent = (
        "import posix, sys; pid = posix.posix_spawn(sys.argv[1], sys.argv[1:], posix.environ);"
        "print('\\n', posix.wait4(pid, 0)[2][2])"
    )
    _, printed = run_timed([BASE_PYTHON, "-I", "-S", "-c", parent, *command], environ, stdin)
    return int(printed.split()[-1]) / 1024


def interleave(runs, **subjects):
    """Call each subject in turn, ``runs`` times after one warm-up. A subject returns the seconds it took."""
    timings = {name: Timing() for name in subjects}
    for number in range(runs + 1):
        for name, subject in subjects.items():
            seconds = subject()
            if number:
                timings[name].seconds.append(seconds)
    return timings


def floor():
    """One start of the bare interpreter; its median is F."""
    return run_timed(FLOOR, {})[0]


class Bench:
    def __init__(self, root, *, quick=False):
        self.quick = quick  # the usual sizes only, and fewer runs
        self._ours, self._peers = defaultdict(list), defaultdict(list)  # results, by target
        self._root = root
        self._sandboxes = []

    def sandbox(self):
        self._sandboxes.append(Sandbox(Path(tempfile.mkdtemp(dir=self._root))))
        return self._sandboxes[-1]

    def report(self, work, timing, reference=None, *, unit="F", target=None, peer=None):
        """A row: a timing and its ratio to the reference. ``peer`` names the target for a peer's own row."""
        ratio = timing.median / reference.median if reference else None
        memory = f"{timing.peak_mb:.0f}" if timing.peak_mb else ""
        figures = (f"{timing.median * 1000:.1f}", f"{timing.p99 * 1000:.1f}", memory)
        self._row(work, figures, ratio, unit, target, peer)

    def report_value(self, work, value, unit, *, target=None, peer=None):
        """A row for something other than a time, such as megabytes."""
        self._row(work, ("", "", ""), value, unit, target, peer)

    def summarise(self):
        """Prints a row for each target, and returns whether all were met."""
        print("| Work | Ours | Target | claude-mem |\n|---|--:|---|--:|")
        for target, results in self._ours.items():
            verdict = _verdict(max(results)[0], target)
            print("|", " | ".join((target.work, _range(results), verdict, _range(self._peers[target]))), "|")
        return all(max(results)[0] <= target.most for target, results in self._ours.items())

    def stop_workers(self):
        for sandbox in self._sandboxes:
            stop_workers(sandbox.folders)

    def _row(self, work, figures, value, unit, target, peer):
        if target:
            self._ours[target].append((value, unit))
        if peer:
            self._peers[peer].append((value, unit))
        result = "" if value is None else f"{value:.2f} {unit}"
        print("|", " | ".join((work, *figures, result, _verdict(value, target))), "|", flush=True)


def _verdict(value, target):
    return f"≤ {target.most:.3g}: {'met' if value <= target.most else 'MISSED'}" if target else ""


def _range(results):
    if not results:
        return ""
    (least, unit), (most, _) = min(results), max(results)
    return f"{' to '.join(dict.fromkeys((f'{least:.3g}', f'{most:.3g}')))} {unit}"
