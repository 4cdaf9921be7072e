"""The ways in which a host's file can name one of our launchers."""

import shlex

from rembric_hooks.events import Json
from rembric_installer.machine import Machine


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
        quoted = "'{}'".format(path.replace("'", "''"))
        guarded = f"if (Test-Path -LiteralPath {quoted}) {{ & {quoted} {host} {event} }}"
        if shlex.quote(path) != path:
            # A plain path runs in cmd, PowerShell and Git Bash alike. Any other needs one shell's quoting.
            line = f'powershell -NoProfile -Command "& {quoted} {host} {event}"'
    argv = [str(machine.launcher("hook")), host, event]
    return argv_values(argv) | {"line": line, "guarded_line": guarded}
