"""The command line."""

from argparse import SUPPRESS, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from typing import NoReturn

from rembric_hooks import __version__
from rembric_hooks.errors import UsageError
from rembric_installer.cli import connect_options
from rembric_installer.hosts.manifest import host_names

ACTIONS = {
    "install": "set the hosts up; the default with --host",
    "update": "bring what is installed up to this version",
    "uninstall": "take out all that install put in; the memories stay",
}
# Each is a module of this package, named as its flag is.
REPORTS = {
    "status": "show each host, and what is installed in it",
    "doctor": "check that memory works in each host, and say how to mend what does not",
    "print-config": "print an MCP block to paste into any other client",
    "print-policy": "print the managed policy that lets one host run our hooks and servers",
}
EXAMPLES = """\
examples:
  rembric-install                            choose on screen
  rembric-install --host all                 every host found on this machine
  rembric-install --host claude,codex --dry-run
  rembric-install --update
  rembric-install --backend rembric --url https://memory.example.com --token-stdin
  rembric-install --backend custom --recall-tool search -- my-server --stdio
  rembric-install --host cursor --uninstall
  rembric-install --status --json
  rembric-install --doctor --fix

exit status: 0 done, 1 something failed (the other hosts still finish), 2 usage"""


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see rembric-install --help")


def build_parser(host_choices: list[str] | None = None) -> Parser:
    """``host_choices`` are for completion only: a real value may be a list, or an alias."""
    parser = Parser(
        prog="rembric-install",
        usage="%(prog)s [--host HOST[,HOST...]|all] [COMMAND] [OPTION...] [-- SERVER-COMMAND...]",
        description="Give every coding agent on this machine one shared memory.",
        epilog=EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument(
        "--host",
        "--agent",
        action="append",
        default=[],
        choices=host_choices,
        metavar="HOST",
        help=f"{', '.join(host_names())}, or all",
    )

    commands = parser.add_argument_group("commands").add_mutually_exclusive_group()
    for name, text in (ACTIONS | REPORTS).items():
        commands.add_argument(f"--{name}", dest="command", action="store_const", const=name, help=text)
    commands.add_argument("--action", dest="command", choices=ACTIONS, help=SUPPRESS)
    commands.add_argument("--completions", choices=("bash", "zsh", "fish"), help="print a completion script")

    options = parser.add_argument_group("how")
    options.add_argument("--dry-run", action="store_true", help="show the diff and change nothing")
    options.add_argument("--fix", action="store_true", help="with --doctor: apply the remedies that are ours")
    options.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    options.add_argument(
        "--yes", "-y", action="store_true", help="overwrite what you changed, and replace what is in the way"
    )
    options.add_argument(
        "--purge", action="store_true", help="with --uninstall: delete the memories and settings too"
    )
    options.add_argument(
        "--scope",
        choices=("user", "project"),
        default="user",
        help="project: an MCP block in this repository's file",
    )
    options.add_argument("--noninteractive", action="store_true", help="never open the screen")
    connect_options.add_options(parser)
    return parser


def parse_options(arguments: list[str]) -> Namespace:
    """``command`` is None when nothing was asked for; ``host`` holds single names."""
    parser = build_parser()
    options = connect_options.parse(parser, arguments)
    names = [name.strip() for value in options.host for name in value.split(",") if name.strip()]
    if options.host and not names:
        parser.error("--host needs a name")
    options.host = names
    options.command = options.command or (
        "completions" if options.completions else "install" if names else None
    )
    if options.command in ("install", "uninstall") and not names:
        parser.error(f"--{options.command} needs --host: some of {', '.join(host_names())}, or all")
    if options.fix and options.command != "doctor":
        parser.error("--fix goes with --doctor")
    if options.purge and (options.command != "uninstall" or options.scope == "project"):
        parser.error("--purge goes with --uninstall, in the user scope")
    if options.command not in (*ACTIONS, "fetch", "server") and (
        options.dry_run or options.scope == "project"
    ):
        parser.error("--dry-run and --scope go with --install, --update or --uninstall")
    return options
