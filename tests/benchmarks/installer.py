"""The installer beside add-mcp, which writes one MCP entry for each host and has no telemetry."""

import compileall
import shutil
from pathlib import Path

from rembric_hooks.runtime import PACKAGE
from rembric_installer.receipt import read_receipt
from tests.benchmarks import targets
from tests.benchmarks.harness import command_peak_mb, interleave, run_timed
from tests.support.hosts_programs import NODE_PATH, program
from tests.support.installer import SEVEN
from tests.support.sandbox import SCRIPTS

INSTALLER = SCRIPTS / "rembric-install"
UNIT = "× add-mcp"
PEER_HOSTS = ("claude-code", "codex", "cursor", "vscode", "opencode")


def run(bench):
    compileall.compile_dir(PACKAGE, quiet=1)  # as pip does when it installs a wheel
    ours, theirs = bench.sandbox(), bench.sandbox()
    peer = [program("node"), program("add-mcp")]
    peer_install = [*peer, "some-server", "-g", "-y", *(f"--agent={host}" for host in PEER_HOSTS)]
    runs = 10 if bench.quick else 40

    def timed(box, *command):
        return run_timed(command, box.environ | {"PATH": NODE_PATH})[0]

    def from_nothing(box, *command):
        shutil.rmtree(box.home)
        box.home.mkdir()
        return timed(box, *command)

    first = interleave(
        runs,
        ours=lambda: from_nothing(ours, INSTALLER, "--host", SEVEN),
        theirs=lambda: from_nothing(theirs, *peer_install),
    )
    bench.report("add-mcp: one server into five hosts", first["theirs"])
    bench.report(
        "First install, seven hosts", first["ours"], first["theirs"], unit=UNIT, target=targets.INSTALL
    )

    commands = {
        "list": (theirs, *peer, "list", "-g"),
        "--status": (ours, INSTALLER, "--status"),
        "--update": (ours, INSTALLER, "--update"),
    }
    for state in ("as we left them", "each edited since"):
        idle = interleave(runs, **{name: lambda each=each: timed(*each) for name, each in commands.items()})
        for name, (box, *command) in commands.items():
            idle[name].peak_mb = command_peak_mb(command, box.environ)
        bench.report("add-mcp list -g", idle["list"])
        for name, target in (("--status", targets.STATUS), ("--update", targets.UPDATE)):
            bench.report(f"{name}, configs {state}", idle[name], idle["list"], unit=UNIT, target=target)
        # A config that is not byte for byte as we left it must be parsed again.
        for record in read_receipt(ours.folders).hosts.values():
            for path in (Path(path) for path, file in record.files.items() if file.entries):
                path.write_text(path.read_text() + "\n")
