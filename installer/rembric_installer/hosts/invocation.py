"""The ways in which a host's file can name one of our launchers."""

import re
import shlex

from rembric_hooks.events import Json
from rembric_installer.machine import Machine

PLAIN_PATH = re.compile(r"[\w./:-]+", re.ASCII)
# What cmd, Git Bash or PowerShell acts on between double quotes, and the quotes that only PowerShell knows.
ACTIVE = re.compile("[$`%!\u2018-\u201e]")


def shell_path(machine: Machine, program: str) -> str:
    """The launcher as one word of a shell line, which on POSIX holds for any user's home."""
    if machine.windows:
        return machine.launcher(program).as_posix()
    path = machine.short(machine.launcher(program))
    return "~/" + shlex.quote(path[2:]) if path.startswith("~/") else shlex.quote(path)


def argv_values(argv: list[str]) -> Json:
    return {"command": argv[0], "args": argv[1:], "argv": argv}


def server_argv(machine: Machine, home: str, arguments: list[str]) -> list[str]:
    """``home`` is how the host spells the home folder; ``shell`` lets sh expand it; empty, it cannot."""
    launcher = machine.launcher("mcp")
    path = machine.short(launcher)
    if not home or machine.windows or not path.startswith("~/"):
        return [str(launcher), *arguments]
    if home == "shell":
        return ["/bin/sh", "-c", f"exec {shell_path(machine, 'mcp')} {shlex.join(arguments)}"]
    return [home + path[1:], *arguments]


def hook_values(machine: Machine, host: str, event: str) -> Json:
    """``guarded_line`` is silent where the launcher is missing, as on a machine that only shares the file."""
    path = shell_path(machine, "hook")
    line = f"{path} {host} {event}"
    guarded = f"test ! -x {path} || exec {line}"
    if machine.windows:
        quoted = _powershell_text(path)
        guarded = f"if (Test-Path -LiteralPath {quoted}) {{ & {quoted} {host} {event} }}"
        if not PLAIN_PATH.fullmatch(path):
            # A plain path runs in cmd, PowerShell and Git Bash alike. Any other needs one shell's quoting.
            line = f'powershell -NoProfile -Command "& {quoted} {host} {event}"'
    argv = [str(machine.launcher("hook")), host, event]
    return argv_values(argv) | {"line": line, "guarded_line": guarded}


def _powershell_text(text: str) -> str:
    """A PowerShell expression for the text, which any shell passes on unchanged between double quotes."""
    quoted = "'{}'".format(text.replace("'", "''"))
    spelled = ACTIVE.sub(lambda match: f"'+[char]{ord(match[0])}+'", quoted)
    return quoted if spelled == quoted else f"({spelled})"
