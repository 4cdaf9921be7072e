"""Runs the commands that a host has registered, as it would. ``REMBRIC_PROBE`` makes them keep nothing."""

import json
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any

from rembric_hooks.errors import RembricError
from rembric_hooks.events import EventName
from rembric_hooks.mcp.client import Client
from rembric_hooks.mcp.tools import DOCTOR
from rembric_hooks.mcp.upstream import Child
from rembric_hooks.processes import end_tree
from rembric_installer.doctor.case import installer_command
from rembric_installer.doctor.findings import Finding, Repair
from rembric_installer.doctor.host_files import HostFiles
from rembric_installer.edit import same
from rembric_installer.host_plan import Action
from rembric_installer.hosts.servers import SERVER
from rembric_installer.merge import lookup
from rembric_installer.wants import Entry

SECONDS = 20.0
HOME_SPELLINGS = ("${userHome}", "${HOME}")
BRIEF_TAG = "<rembric-"


def hook_probe(installed: HostFiles) -> Iterator[Finding]:
    """A session's first prompt is the one event that every host answers with the brief."""
    host, machine = installed.host, installed.case.machine
    if "hooks" in host.manifest:
        events = host.manifest["hooks"]["events"]
        entries = [each for each in installed.entries if events.get(each.keys[-1]) == EventName.PROMPT]
        if not entries or (hook := installed.present(entries[0])) is None:
            return
        handlers = lookup(hook, ["hooks"])
        command = _command(installed, handlers[0] if handlers and isinstance(handlers, list) else hook)
    elif host.has_hooks:
        entries, command = [], [str(machine.launcher("hook")), host.name, EventName.PROMPT]
    else:
        return
    if fault := _hook_fault(command, _environ(installed)):
        yield _failure(installed, "hook", f"the hook command {fault}", entries)
    else:
        yield installed.finding("hook", "pass", "the hook command runs, and answers with the brief")


def mcp_probe(installed: HostFiles) -> Iterator[Finding]:
    keys = [(*section["keys"], SERVER) for section in installed.host.manifest["mcp"]]
    # Behind an include, an entry has only the end of its keys.
    entries = [each for each in installed.entries if any(k[-len(each.keys) :] == each.keys for k in keys)]
    if not entries or (block := installed.present(entries[0])) is None:
        return
    if installed.case.settings.backend.oauth:
        yield installed.finding("mcp", "skip", "the host signs in to the server by itself")
        return
    command = _command(installed, block, shell=False)
    try:
        with Client(Child(tuple(command), _environ(installed), str(installed.case.machine.home))) as client:
            names = [tool["name"] for tool in client.list_tools(SECONDS)]
    except RembricError:
        yield _failure(installed, "mcp", "the MCP command does not start, or does not answer", entries)
        return
    if DOCTOR["name"] in names:
        yield installed.finding("mcp", "pass", "the MCP command starts, and lists its tools")
    else:
        yield _failure(installed, "mcp", "the MCP command starts a server that is not ours", entries)


@contextmanager
def running(command: list[str], environ: Mapping[str, str], cwd: str) -> Iterator["subprocess.Popen[bytes]"]:
    """A child on pipes, which is ended on the way out with all that it started."""
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environ,
        cwd=cwd,
        start_new_session=True,
    ) as child:
        try:
            yield child
        finally:
            end_tree(child)


def _hook_fault(command: list[str], environ: Mapping[str, str]) -> str:
    try:
        with TemporaryDirectory() as folder, running(command, environ, folder) as child:
            payload = {"session_id": "doctor", "cwd": folder, "prompt": "Is memory working?"}
            output, _ = child.communicate(json.dumps(payload).encode(), SECONDS)
    except subprocess.TimeoutExpired:
        return f"does not finish within {SECONDS:g} s"
    except (OSError, ValueError):
        return "cannot be started"
    if child.returncode:
        return f"exits with status {child.returncode}"
    return "" if BRIEF_TAG.encode() in output else "runs, but injects nothing"


def _command(installed: HostFiles, block: Any, shell: bool = True) -> list[str]:
    """The argument list behind a hook or a server, whichever of the hosts' shapes it has."""
    machine = installed.case.machine
    command = lookup(block, ["command"]) or lookup(block, ["powershell" if machine.windows else "bash"])
    arguments = lookup(block, ["args"])
    if shell and arguments is None:
        return [
            *(("powershell", "-NoProfile", "-Command") if machine.windows else ("/bin/sh", "-c")),
            str(command),
        ]
    parts = (part if isinstance(part, list) else [part] for part in (command or "", arguments or []))
    words = [str(word) for part in parts for word in part]
    for spelling in HOME_SPELLINGS:
        words = [word.replace(spelling, str(machine.home)) for word in words]
    return words


def _environ(installed: HostFiles) -> dict[str, str]:
    return {**installed.case.machine.environ, "REMBRIC_PROBE": "1"}


def _failure(installed: HostFiles, id: str, summary: str, entries: list[Entry]) -> Finding:
    if entries and not same(installed.present(entries[0]), entries[0].value):
        summary += f", as it now stands in {installed.case.shown(entries[0].file)}"
        return installed.repairable(id, "fail", summary, Repair(Action.UPDATE, overwrites=True))
    runtimes = installed.case.shown(installed.case.machine.folders.data / "runtime")
    return installed.finding(id, "fail", summary, f"delete {runtimes}, then {installer_command('--update')}")
