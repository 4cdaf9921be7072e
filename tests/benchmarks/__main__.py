"""Runs the benchmarks, offline and in throw-away homes. Prints a table for each, then one of the targets."""

import argparse
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.benchmarks.harness import Bench
from tests.support.isolation import confine_to_loopback

NAMES = sorted(
    path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if "\ndef run(bench" in path.read_text()
)
HEADER = "| Work | Median ms | 99th ms | Peak MB | Result | Target |\n|---|--:|--:|--:|--:|---|"


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}; default all")
    parser.add_argument("--quick", action="store_true", help="the usual sizes only, and fewer runs")
    arguments = parser.parse_args()
    modules = {name: import_module(f"tests.benchmarks.{name}") for name in arguments.names or NAMES}
    confine_to_loopback()
    with tempfile.TemporaryDirectory() as root:
        bench = Bench(root, quick=arguments.quick)
        for name, module in modules.items():
            print(f"\n### {name}\n\n{HEADER}", flush=True)
            box = bench.sandbox()
            os.environ.clear()
            os.environ.update(box.environ)
            os.chdir(box.home)
            try:
                module.run(bench)
            finally:
                bench.stop_workers()
    print("\n### Targets\n")
    return 0 if bench.summarise() else 1


if __name__ == "__main__":
    sys.exit(main())
