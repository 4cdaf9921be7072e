"""``--status``, and what a run with no arguments and no terminal shows."""

from argparse import Namespace

from rembric_hooks.events import Json
from rembric_hooks.settings import load_settings
from rembric_installer.cli.output import print_json, print_table, say
from rembric_installer.hosts.manifest import all_hosts, hosts_named
from rembric_installer.machine import Machine
from rembric_installer.status import read_status

STATES = {
    "none": "up to date",
    "update": "needs --update",
    "install": "not installed",
    "ahead": "newer than this program",
    "unknown": "cannot tell",
}
STYLES = {"up to date": "green", "needs --update": "yellow", "cannot tell": "red", "no": "dim", "-": "dim"}
HOW_TO_SCRIPT = """
On a terminal, rembric-install alone lets you choose. In a script:
  rembric-install --host all            install into every host that was found
  rembric-install --host claude,codex   or into these; add --dry-run to see the diff first
  rembric-install --help                the rest"""


def run(options: Namespace, machine: Machine) -> int:
    named = [] if "all" in options.host else hosts_named(options.host, machine.platform)
    status = read_status(machine, load_settings(machine.folders), named or all_hosts(machine.platform))
    if options.json:
        print_json(status)
        return 0
    registry = "" if status["registry"] == "none" else f", registry {status['registry']}"
    say(f"rembric-install {status['version']}, backend {status['backend']}{registry}\n", "bold")
    print_table(("Host", "Found", "Installed", "State"), [_row(agent) for agent in status["agents"]], STYLES)
    for agent in status["agents"]:
        for problem in agent["problems"]:
            say(f"{agent['agent']}: {problem}", "yellow")
    if options.command is None:
        say(HOW_TO_SCRIPT)
    return 0


def _row(agent: Json) -> list[str]:
    found = agent["host_version"] or ("yes" if agent["present"] else "no")
    state = STATES[agent["action"]] if agent["present"] or agent["installed"] else "-"
    if agent["installed"] and agent["action"] == "install":
        state = "only in another of its homes"
    return [agent["agent"], found, agent["installed"] or "-", state]
