"""A backend or registry that was chosen in this run, with the token that the settings never hold."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from rembric_installer.machine import Machine
from rembric_installer.settings_file import Updates

Purpose = Literal["backend", "registry"]
PURPOSES: tuple[Purpose, ...] = ("backend", "registry")


@dataclass(frozen=True)
class Connection:
    purpose: Purpose
    url: str = ""  # that its token is bound to
    token: str = field(default="", repr=False)  # a new one, to save
    source: Literal["none", "given", "saved", "command"] = "none"  # of the token
    verify: bool = True
    notices: tuple[str, ...] = ()


def save_tokens(machine: Machine, connections: Iterable[Connection]) -> Updates:
    """Returns where each new token went, for the settings."""
    updates: dict[tuple[str, ...], str] = {}
    for each in connections:
        if each.source in ("given", "command"):
            from rembric_hooks.credentials import save_token

            store = save_token(machine.folders, each.purpose, each.url, each.token, machine.environ)
            updates[each.purpose, "token_store"] = store
    return updates


def delete_tokens(machine: Machine, purposes: Iterable[Purpose] = PURPOSES) -> list[str]:
    """Returns a line for each that the keychain would not give up."""
    from rembric_hooks.credentials import CredentialError, delete_token

    left = []
    for purpose in purposes:
        try:
            delete_token(machine.folders, purpose, machine.environ)
        except CredentialError:
            left.append(f"The {purpose}'s old token is still in the keychain, under rembric-install.")
    return left
