"""The doctor, with seven hosts, beside ``--status``, which reads the same files and runs nothing."""

from rembric_hooks.project import NO_PROJECT
from rembric_hooks.store.projects import project_id
from tests.benchmarks.corpus import fill
from tests.benchmarks.harness import interleave, run_timed
from tests.support.hosts import Codex
from tests.support.hosts_programs import NODE_PATH
from tests.support.installer import SEVEN
from tests.support.sandbox import SCRIPTS

INSTALLER = SCRIPTS / "rembric-install"
UNIT = "× --status"


def run(bench):
    box = bench.sandbox()
    codex = Codex(box)
    box.run(INSTALLER, "--host", SEVEN)
    codex.approve_hooks()
    with_codex = box.environ | {"PATH": f"{codex.program.rpartition('/')[0]}:{NODE_PATH}"}

    def measure(work, *arguments, environ=box.environ):
        timings = interleave(
            5 if bench.quick else 15,
            doctor=lambda: run_timed([INSTALLER, "--doctor", *arguments], environ)[0],
            status=lambda: run_timed([INSTALLER, "--status"], environ)[0],
        )
        bench.report(work, timings["doctor"], timings["status"], unit=UNIT)

    measure("--doctor, one host", "--host", "claude")
    measure("--doctor, seven hosts")
    measure("--doctor, seven hosts, asking the real Codex", environ=with_codex)
    count = 10_000 if bench.quick else 100_000
    with box.store() as store:
        fill(store, project_id(store, NO_PROJECT), count)
    measure(f"--doctor, seven hosts, {count:,} memories")
