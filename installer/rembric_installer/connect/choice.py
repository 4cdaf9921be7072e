"""Turns what the user gave for a backend or the registry into settings, by that one's manifest."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from rembric_hooks.backends import REGISTRIES, backend_manifest, backend_names, registry_manifest
from rembric_hooks.backends.children import resolve_command
from rembric_hooks.backends.rembric.wire import base_url
from rembric_hooks.credentials import check_token
from rembric_hooks.errors import UsageError
from rembric_hooks.events import Json
from rembric_hooks.settings import Settings
from rembric_hooks.urls import check_url
from rembric_installer.connect.connection import Connection, Purpose
from rembric_installer.machine import Machine

VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
URL_FORMS = {"rembric": base_url}  # by driver
FLAGS = {
    "url": "--url",
    "token": "--token-stdin",
    "token_command": "--token-command",
    "oauth": "--oauth",
    "command": "-- COMMAND",
    "env_vars": "--env-var",
    "recall_tool": "--recall-tool",
    "query_argument": "--query-argument",
    "local": "--registry-local",
    "publish": "--registry-publish",
}


@dataclass(frozen=True)
class Choice:
    """The whole of a choice. Only the server and its token are kept from before, where they are left out."""

    purpose: Purpose
    name: str
    url: str = ""
    token: str = field(default="", repr=False)
    token_command: str = ""
    oauth: bool = False
    command: tuple[str, ...] = ()
    env_vars: tuple[str, ...] = ()
    recall_tool: str = ""
    query_argument: str = ""
    local: bool = False
    publish: bool = False
    verify: bool = True


def names_for(purpose: Purpose) -> list[str]:
    return backend_names() if purpose == "backend" else list(REGISTRIES)


def manifest_of(purpose: Purpose, name: str) -> Json:
    if name not in names_for(purpose):
        raise UsageError(f"there is no {purpose} named {name!r}; choose from {', '.join(names_for(purpose))}")
    if purpose == "backend":
        return backend_manifest(name)
    return registry_manifest(name) or {"title": "No registry"}


def accepted(purpose: Purpose, manifest: Json) -> list[str]:
    """The fields of a ``Choice`` that this backend or registry takes."""
    names: list[str] = manifest.get("accepts", [])
    return [*names, "token_command"] if purpose == "backend" and "token" in names else names


def choose(machine: Machine, settings: Settings, choice: Choice) -> tuple[Settings, Connection]:
    """Writes nothing and asks no server. Plan with these settings, and with the connection in the request."""
    manifest, old = manifest_of(choice.purpose, choice.name), getattr(settings, choice.purpose)
    _check_given(choice, manifest)
    choice = _from_variables(_tidied(choice, manifest), manifest, machine.environ)
    keeps_token = False
    if old.name == choice.name:
        choice, keeps_token = _with_saved(choice, manifest, old)
    given = {name for name in FLAGS if getattr(choice, name)}
    given |= {"token"} if keeps_token or choice.token_command else set()
    _check_complete(choice, manifest, given)

    runs_here = choice.local or ("command" in manifest.get("accepts", ()) and not choice.url)
    choice = replace(
        choice,
        command=resolve_command(manifest, choice.command, machine.environ) if runs_here else (),
        env_vars=_forwarded(choice, manifest, given, machine.environ),
    )
    values = {each.name: getattr(choice, each.name) for each in fields(old) if hasattr(choice, each.name)}
    # Where a new token goes is known only once the keychain has been tried.
    store = (old.token_store or "keychain") if choice.token or keeps_token else ""
    connection = Connection(
        choice.purpose,
        choice.url or manifest.get("url", ""),
        choice.token,
        "given" if choice.token else "command" if choice.token_command else "saved" if store else "none",
        choice.verify,
        _notices(manifest, given),
    )
    section: dict[str, Any] = {choice.purpose: type(old)(**values, token_store=store)}
    return replace(settings, **section), connection


def _check_given(choice: Choice, manifest: Json) -> None:
    takes = accepted(choice.purpose, manifest)
    for name, flag in FLAGS.items():
        if getattr(choice, name) and name not in takes:
            others = ", ".join(FLAGS[each] for each in takes) or "no options"
            raise UsageError(f"--{choice.purpose} {choice.name} does not take {flag}; it takes {others}")
    for rivals in (("url", "command"), ("token", "token_command", "oauth")):
        if len(both := [FLAGS[name] for name in rivals if getattr(choice, name)]) > 1:
            raise UsageError(f"give {' or '.join(both)}, not both")
    if not all(map(VARIABLE.fullmatch, choice.env_vars)):
        raise UsageError("--env-var takes the name of a variable, and never its value")
    if choice.query_argument and not choice.recall_tool:
        raise UsageError("--query-argument goes with --recall-tool")


def _tidied(choice: Choice, manifest: Json) -> Choice:
    url = choice.url and URL_FORMS.get(manifest.get("driver", ""), check_url)(choice.url)
    for pasted, meant in manifest.get("url_forms", ()) if url else ():
        url = re.sub(pasted, meant, url, count=1)
    return replace(choice, url=url, token=choice.token and check_token(choice.token))


def _from_variables(choice: Choice, manifest: Json, environ: Mapping[str, str]) -> Choice:
    """They count only together, so that a token never goes to a server that it was not meant for."""
    stated = {name: environ.get(each, "").strip() for name, each in manifest.get("variables", {}).items()}
    if not (stated and all(stated.values())) or choice.token or choice.token_command:
        return choice
    try:
        completed = _tidied(replace(choice, url=stated["url"], token=stated["token"]), manifest)
    except UsageError as error:
        raise UsageError(f"{' and '.join(manifest['variables'].values())}: {error}") from None
    return completed if choice.url in ("", completed.url) else choice


def _with_saved(choice: Choice, manifest: Json, old: Any) -> tuple[Choice, bool]:
    """Also says whether the saved token stays."""
    pinned = choice.purpose == "backend" and "commands" in manifest
    if not (choice.url or choice.command or pinned):
        choice = replace(choice, url=old.url, command=old.command if choice.purpose == "backend" else ())
    if choice.url != old.url or choice.token or choice.token_command or choice.oauth:
        return choice, False
    ways = {name: getattr(old, name) for name in ("token_command", "oauth") if hasattr(old, name)}
    return replace(choice, **ways), bool(old.token_store)


def _check_complete(choice: Choice, manifest: Json, given: set[str]) -> None:
    subject = f"--{choice.purpose} {choice.name}"
    for options in manifest.get("requires", ()):
        if given.isdisjoint(options):
            raise UsageError(f"{subject} needs {' or '.join(FLAGS[name] for name in options)}")
    if given & {"token", "oauth"} and not (choice.url or "url" in manifest):
        raise UsageError(f"{subject} needs --url, since a token or a sign-in belongs to one server")
    if "variables" in manifest and choice.url and choice.verify and "token" not in given:
        raise UsageError(f"{subject} needs --token-stdin or --token-command, or else --no-verify")


def _forwarded(
    choice: Choice, manifest: Json, given: set[str], environ: Mapping[str, str]
) -> tuple[str, ...]:
    """Hooks see the user's variables in any host. Where a host scrubs them, its server must be told."""
    in_use = [name for name in manifest.get("env_vars", ()) if environ.get(name)]
    to_come = () if "token" in given else manifest.get("variables", {}).values()
    return tuple(dict.fromkeys([*choice.env_vars, *in_use, *to_come]))


def _notices(manifest: Json, given: set[str]) -> tuple[str, ...]:
    notices = [text for name, text in manifest.get("notices", {}).items() if name in {"always", *given}]
    if "variables" in manifest and "token" not in given:
        names = " and ".join(manifest["variables"].values())
        notices.append(f"No token is saved. Set {names}, both of them, where the hosts run.")
    return tuple(notices)
