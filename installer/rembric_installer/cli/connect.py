"""``--backend`` and ``--registry``."""

import getpass
import sys
from argparse import Namespace
from dataclasses import replace

from rembric_hooks.credentials import check_token
from rembric_hooks.errors import RembricError
from rembric_hooks.limits import KB
from rembric_hooks.settings import Settings
from rembric_installer.connect.choice import Choice, choose, manifest_of
from rembric_installer.connect.connection import Connection
from rembric_installer.machine import Machine


def connect(options: Namespace, machine: Machine, settings: Settings) -> tuple[Settings, list[Connection]]:
    """A dry run verifies nothing: a server that is started may well write files."""
    connections = []
    for choice in _choices(options):
        settings, connection = choose(machine, settings, choice)
        connections.append(connection)
    if not (options.no_verify or options.dry_run):
        from rembric_installer.connect.verify import verify

        for connection in connections:
            try:
                verify(machine, settings, connection)
            except RembricError as error:
                raise RembricError(f"{error}\nNothing was changed. --no-verify saves it unchecked.") from None
    return settings, connections


def read_token() -> str:
    if sys.stdin.isatty():
        return check_token(getpass.getpass("Token: "))
    return check_token(sys.stdin.buffer.read(64 * KB).decode(errors="replace"))


def _choices(options: Namespace) -> list[Choice]:
    """Given both, the URL and the token are the backend's, unless it has no use for a URL."""
    choices = []
    if options.backend:
        choices.append(
            Choice(
                "backend",
                options.backend,
                token_command=options.token_command or "",
                oauth=options.oauth,
                command=tuple(options.server_command or ()),
                env_vars=tuple(options.env_var or ()),
                recall_tool=options.recall_tool or "",
                query_argument=options.query_argument or "",
            )
        )
    if options.registry:
        local, publish = options.registry_local, options.registry_publish
        choices.append(Choice("registry", options.registry, local=local, publish=publish))
    remote = [each for each in choices if "url" in manifest_of(each.purpose, each.name).get("accepts", ())]
    taker = (remote or choices)[0]
    given = replace(taker, url=options.url or "", token=read_token() if options.token_stdin else "")
    return [replace(given if each is taker else each, verify=not options.no_verify) for each in choices]
