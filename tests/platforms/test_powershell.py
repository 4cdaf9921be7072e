"""The Windows hook lines, run by a real PowerShell. Away from Windows the launcher is an sh script."""

import json
import os
import shutil

import pytest

from rembric_installer.hosts.invocation import hook_values
from rembric_installer.machine import this_machine
from tests.support.hosts_memory import BRIEF
from tests.support.installer import put
from tests.support.sandbox import SCRIPTS, WINDOWS
from tests.support.sessions import stored

pytestmark = pytest.mark.slow

# Read at import, since each test's environment is cleared.
POWERSHELL = shutil.which("powershell") or shutil.which("pwsh")
QUIET = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
QUIET |= {name: value for name, value in os.environ.items() if name.startswith("DOTNET_")}
PROMPT = "We decided that the mascot is an ōkapi, “Zoë”."


@pytest.fixture
def shell(sandbox):
    """Runs a line with a prompt's payload on its input, and returns what it printed."""
    if not POWERSHELL:
        pytest.skip("neither powershell nor pwsh is on the PATH")
    env = dict(QUIET)
    if not WINDOWS:
        put(sandbox.root / "bin/powershell", f'#!/bin/sh\nexec "{POWERSHELL}" "$@"\n').chmod(0o755)
        env["PATH"] = f"{sandbox.root}/bin:/usr/bin:/bin"
    fields = {"session_id": "one", "cwd": str(sandbox.repository()), "prompt": PROMPT}

    def run(*command):
        result = sandbox.run(*command, stdin=json.dumps(fields, ensure_ascii=False), env=env)
        assert not result.stderr
        return result.stdout

    return run


@pytest.mark.parametrize("name", ["plain", "Zoë O'Neil (work)", "O’Neil $HOME `n 5%! [a] & b;"])
def test_a_hook_line_reaches_its_launcher_from_an_awkward_home(sandbox, shell, name):
    machine = this_machine({"USERPROFILE": str(sandbox.root / name)}, "win32")
    lines = hook_values(machine, "codex", "UserPromptSubmit")
    powershell = POWERSHELL, "-NoProfile", "-Command"
    assert shell(*powershell, lines["guarded_line"]) == ""  # there is no launcher yet

    hook = SCRIPTS / "rembric-hook"
    put(machine.launcher("hook"), f'@"{hook}" %*\n' if WINDOWS else f'#!/bin/sh\nexec "{hook}" "$@"\n')
    machine.launcher("hook").chmod(0o755)
    assert BRIEF in shell(*powershell, lines["guarded_line"])
    shell(*powershell, lines["line"])
    if not WINDOWS:  # in place of Git Bash
        shell("bash", "-c", lines["line"])
    assert [turn.exchange[0] for turn in stored(sandbox)] == [PROMPT] * (2 if WINDOWS else 3)
