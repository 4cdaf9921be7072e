"""What is owed to a server once a plan has been carried out. None of it can fail the run."""

import sqlite3
from contextlib import suppress

from rembric_hooks.errors import RembricError
from rembric_hooks.settings import load_settings
from rembric_installer.connect.connection import Connection, delete_tokens
from rembric_installer.hosts.servers import SERVER
from rembric_installer.machine import Machine

DRAIN_SECONDS = 15.0
PRIME_SECONDS = 10.0
PRIME_TRIES = 5


def settle(machine: Machine, connection: Connection) -> list[str]:
    """Returns what to tell the user."""
    section = getattr(load_settings(machine.folders), connection.purpose)
    reachable = (connection.url or section.command) and not getattr(section, "oauth", False)
    if reachable and connection.verify and machine.launcher("mcp").exists():
        _prime_tool_list(machine, SERVER if connection.purpose == "backend" else section.name)
    if connection.source == "none":
        return delete_tokens(machine, [connection.purpose])
    # What waited for a good token need not wait for the next session as well.
    notes = drain(machine, connection.url) if connection.verify else []
    if connection.source == "given":
        place = "the keychain" if section.token_store == "keychain" else "a file that only you can read"
        notes.append(f"The {connection.purpose}'s token is in {place}.")
    return notes


def drain(machine: Machine, url: str = "") -> list[str]:
    """Tries to send the outbox, and returns a line for each server, or that one, that is still owed."""
    from rembric_hooks.backends.flush import flush

    try:
        left = flush(machine.folders, machine.environ, DRAIN_SECONDS)
    except (RembricError, sqlite3.Error) as error:
        return [f"The outbox could not be sent: {error}"]
    return [
        f"Not sent to {each.destination}: {each.waiting} waiting, {each.refused} refused"
        f"{f' ({each.reason})' if each.reason else ''}. "
        "While that server is in use, `rembric-memory flush` tries again."
        for each in left
        if each.destination.startswith(url)
    ]


def _prime_tool_list(machine: Machine, server: str) -> None:
    """The bridge remembers the list, so a host's first session gets it at once, however slow the server."""
    from rembric_hooks.mcp.client import Client
    from rembric_hooks.mcp.tools import DOCTOR
    from rembric_hooks.mcp.upstream import Child

    command = (str(machine.launcher("mcp")), "--server", server)
    child = Child(command, machine.environ, str(machine.home))
    with suppress(RembricError), Client(child) as client:
        # Until the server has started, the bridge answers after a few seconds with its own tool alone.
        for _ in range(PRIME_TRIES):
            if any(tool["name"] != DOCTOR["name"] for tool in client.list_tools(PRIME_SECONDS)):
                return
