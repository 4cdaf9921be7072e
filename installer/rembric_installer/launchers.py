"""The two scripts that hosts start. Their paths never change; their text says which runtime is in use."""

import os
import shlex
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from rembric_installer import files
from rembric_installer.machine import Machine

PROGRAMS = ("hook", "mcp")

# On the usual path every command is a builtin, so the shell never forks.
POSIX = """\
#!/bin/sh
# Written by rembric-install, which replaces it at each update.
export {pins}
start={start}
python={python}
if [ -f "$start" ]; then
    [ -x "$python" ] && exec "$python" -I -S "$start" {program} "$@"
    # That interpreter has gone, as it does when Python is upgraded. Any of 3.11 or later has tomllib.
    for folder in "" /opt/homebrew/bin/ /usr/local/bin/ ~/.local/bin/ /usr/bin/; do
        for name in python3 python3.14 python3.13 python3.12 python3.11; do
            "$folder$name" -I -S -c 'import tomllib' </dev/null >/dev/null 2>&1 &&
                exec "$folder$name" -I -S "$start" {program} "$@"
        done
    done
fi
{complaint}exit 0
"""

# cmd reads a batch file as it goes, and an update may replace it, so each exit is read before Python starts.
WINDOWS = """\
@echo off
{code_page}rem Written by rembric-install, which replaces it at each update.
setlocal DisableDelayedExpansion
rem Otherwise Windows looks for every program in the user's repository first.
set NoDefaultCurrentDirectoryInExePath=1
{pins}
if not exist "{start}" exit /b 0
if exist "{python}" (
    "{python}" -I -S "{start}" {program} %*
    exit /b 0
)
py -3 -I -S "{start}" {program} %* 2>nul & exit /b 0
"""
WINDOWS_PIN = 'for %%i in ("{folder}") do set "{name}=%%~fi"'
BATCH_FOLDER = "%~dp0"
# The last resort, since it costs a process and changes the host's console as well.
UTF8_CODE_PAGE = '"%SystemRoot%\\System32\\chcp.com" 65001 >nul 2>&1 <nul\n'

# A hook's complaint would come up on every prompt. A server's goes to the host's log.
COMPLAINTS = {"mcp": "echo 'rembric-mcp: its runtime or Python has gone; run rembric-install --update' >&2\n"}


def base_interpreter() -> str:
    """The interpreter behind any virtual environment, which outlives that environment."""
    return os.path.realpath(getattr(sys, "_base_executable", "") or sys.executable)


def launcher_text(machine: Machine, program: str, runtime: Path) -> str:
    start, pins = str(runtime / "rembric_hooks" / "start.py"), machine.folders.pins()
    if machine.windows:
        spell = partial(_batch, machine.folders.launchers)
        values = {
            "pins": "\n".join(WINDOWS_PIN.format(name=name, folder=spell(pins[name])) for name in pins),
            "start": spell(start),
            "python": spell(base_interpreter()),
        }
        code_page = "" if "".join(values.values()).isascii() else UTF8_CODE_PAGE
        text = WINDOWS.format(**values, code_page=code_page, program=program)
        return text.replace("\n", "\r\n")
    return POSIX.format(
        pins=" ".join(f"{name}={shlex.quote(value)}" for name, value in pins.items()),
        start=shlex.quote(start),
        python=shlex.quote(base_interpreter()),
        program=program,
        complaint=COMPLAINTS.get(program, ""),
    )


def launcher_changes(machine: Machine, runtime: Path) -> list[files.Change]:
    """Includes a launcher whose text is right but which has lost its right to run."""
    changes = []
    for program in PROGRAMS:
        path, text = machine.launcher(program), launcher_text(machine, program, runtime)
        change = files.Change(str(path), files.read(path), text.encode(errors="surrogateescape"), 0o700)
        if change.before != change.after or not os.access(path, os.X_OK):
            changes.append(change)
    return changes


def _batch(folder: Path, path: str) -> str:
    """cmd reads its file in the console's code page, so a name outside ASCII is left for it to fill in."""
    if not path.isascii():
        with suppress(ValueError):  # on another drive
            return BATCH_FOLDER + os.path.relpath(path, folder).replace("%", "%%")
    return path.replace("%", "%%")
