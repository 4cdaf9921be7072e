"""``--completions SHELL``."""

from argparse import Namespace

import shtab

from rembric_installer.cli.parser import build_parser
from rembric_installer.hosts.manifest import host_names
from rembric_installer.machine import Machine


def run(options: Namespace, machine: Machine) -> int:
    print(shtab.complete(build_parser(host_choices=[*host_names(), "all"]), options.completions))
    return 0
