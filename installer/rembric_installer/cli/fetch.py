"""``--update --fetch``: this tool first, and then the hosts by the new code."""

import subprocess
import sys
from argparse import Namespace

from rembric_hooks import __version__
from rembric_installer.cli.output import complain
from rembric_installer.connect.fetch import find_upgrade, install_upgrade, this_program
from rembric_installer.hosts.manifest import hosts_named
from rembric_installer.machine import Machine


def run(options: Namespace, machine: Machine) -> int:
    hosts_named([name for name in options.host if name.lower() != "all"], machine.platform)
    tell = complain if options.json else print
    upgrade = find_upgrade(machine, options.ref or "", options.yes)
    if upgrade is None:
        tell("This tool runs straight from its source folder, so there is nothing to fetch.")
    else:
        if not options.dry_run:
            install_upgrade(machine, upgrade)
        done = "Would fetch" if options.dry_run else "Fetched"
        tell(f"{done} {upgrade.version} in place of {__version__}: {upgrade.source}. {upgrade.note}".strip())
    sys.stdout.flush()
    flags = {"--json": options.json, "--yes": options.yes, "--dry-run": options.dry_run}
    arguments = [*(f"--host={name}" for name in options.host), *(flag for flag, on in flags.items() if on)]
    return subprocess.call([this_program(), "--update", *arguments], env=machine.environ)
