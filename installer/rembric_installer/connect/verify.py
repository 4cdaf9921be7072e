"""Asks a chosen server whether it will work, before anything is saved."""

from collections.abc import Callable, Mapping

from rembric_hooks.backends import mnemoverse, tools_upstream
from rembric_hooks.backends.rembric import api as rembric
from rembric_hooks.backends.remembrance import upstream as remembrance
from rembric_hooks.credentials import load_token
from rembric_hooks.errors import RembricError
from rembric_hooks.folders import Folders
from rembric_hooks.settings import Settings
from rembric_installer.connect.choice import manifest_of
from rembric_installer.connect.connection import Connection
from rembric_installer.machine import Machine

# By driver or registry name.
VERIFIERS: dict[str, Callable[[Folders, Settings, str, Mapping[str, str]], object]] = {
    "rembric": lambda _, settings, token, environ: rembric.verify(settings.backend.url, token, environ),
    "mnemoverse": mnemoverse.verify,
    "tools": tools_upstream.verify,
    "remembrance": remembrance.verify,
}


def verify(machine: Machine, settings: Settings, connection: Connection) -> bool:
    """True if the server works, False if there is none to ask. Raises with the cause otherwise."""
    section = getattr(settings, connection.purpose)
    manifest = manifest_of(connection.purpose, section.name)
    verifier = VERIFIERS.get(manifest.get("driver", section.name))
    if not verifier or not (connection.url or section.command) or getattr(section, "oauth", False):
        return False
    token = _token(machine, settings, connection)
    try:
        verifier(machine.folders, settings, token, machine.environ)
    except RembricError as error:
        # A server may quote what it was sent.
        cause = str(error).replace(token, "…") if token else error
        raise RembricError(f"{manifest['title']}: {cause}") from None
    return True


def _token(machine: Machine, settings: Settings, connection: Connection) -> str:
    if connection.source in ("none", "given"):
        return connection.token
    command = settings.backend.token_command if connection.source == "command" else ""
    token = load_token(machine.folders, connection.purpose, connection.url, machine.environ, command=command)
    if not token:
        raise RembricError(f"the token for {connection.url} has gone; give it again with --token-stdin")
    return token
