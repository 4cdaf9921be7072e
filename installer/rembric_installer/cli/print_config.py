"""``--print-config``: the MCP block, for a client or a file that we do not edit."""

from argparse import Namespace
from typing import cast

from rembric_hooks.errors import UsageError
from rembric_hooks.settings import load_settings
from rembric_installer.cli.output import print_json
from rembric_installer.edit import Format, render
from rembric_installer.hosts.manifest import hosts_named
from rembric_installer.hosts.wanted import pasteable_config
from rembric_installer.machine import Machine


def run(options: Namespace, machine: Machine) -> int:
    if len(options.host) > 1 or "all" in options.host:
        raise UsageError("--print-config takes one host, or none for the block that most clients read")
    host = next(iter(hosts_named(options.host, machine.platform)), None)
    config, syntax = pasteable_config(machine, load_settings(machine.folders), host)
    if options.json or syntax.startswith("json"):
        print_json(config)
    else:
        print(render(config, cast(Format, syntax)), end="")
    return 0
