"""``--print-policy``. The blocks go to stdout, and what is said about them to stderr."""

from argparse import Namespace
from typing import cast

from rembric_hooks.errors import UsageError
from rembric_hooks.settings import load_settings
from rembric_installer.cli.output import complain, print_json
from rembric_installer.connect.policy import policy_for
from rembric_installer.edit import Format, render
from rembric_installer.hosts.manifest import hosts_named
from rembric_installer.machine import Machine


def run(options: Namespace, machine: Machine) -> int:
    if len(options.host) != 1 or "all" in options.host:
        raise UsageError("--print-policy takes one host, as in --print-policy --host claude")
    (host,) = hosts_named(options.host, machine.platform)
    blocks, notes = policy_for(machine, load_settings(machine.folders), host)
    if options.json:
        print_json({"host": host.name, "files": [block._asdict() for block in blocks], "notes": notes})
        return 0
    for block in blocks:
        if block.syntax == "json":
            complain(f"For {block.file}:")
            print_json(block.content)
        else:
            print(f"# For {block.file}\n{render(block.content, cast(Format, block.syntax))}")
    complain("\n".join(notes))
    return 0
