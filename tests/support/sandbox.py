"""A throw-away home in which the real commands run."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from rembric_hooks.folders import Folders, make_private
from rembric_hooks.settings import load_settings
from rembric_hooks.store.database import Store

REPOSITORY = Path(__file__).parents[2]
FIXTURES = REPOSITORY / "tests" / "fixtures"
SCRIPTS = Path(sysconfig.get_path("scripts"))
WINDOWS = sys.platform == "win32"

# What Windows cannot start programs without. Read at import, since each test's environment is cleared.
SYSTEM = {}
if WINDOWS:
    SYSTEM = {name: os.environ[name] for name in ("SYSTEMROOT", "COMSPEC", "PATHEXT")}
    programs = filter(None, map(shutil.which, ("cmd", "powershell", "git")))
    SYSTEM["PATH"] = os.pathsep.join(map(os.path.dirname, programs))


class Sandbox:
    def __init__(self, root):
        self.root = root
        self.home = root / "home"
        self.home.mkdir(parents=True)
        (root / "tmp").mkdir()
        self.environ = {
            "HOME": str(self.home),
            "TMPDIR": str(root / "tmp"),
            "PATH": "/usr/bin:/bin",
            "REMBRIC_SYSTEM_ROOT": str(root / "system"),  # in place of /, for hosts' policy files
            "USER": "dev",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
        }
        if WINDOWS:
            self.environ |= SYSTEM | {"USERPROFILE": str(self.home), "TEMP": str(root / "tmp")}

    @property
    def folders(self):
        return Folders.resolve(self.environ)

    def run(self, *command, stdin="", cwd=None, env=None, check=True, timeout=120):
        """Run a command, by default in the home. ``rembric-*`` names the program under test."""
        program, *arguments = map(str, command)
        if program.startswith("rembric-"):
            program = str(SCRIPTS / program)
        result = subprocess.run(
            [program, *arguments],
            input=stdin,
            cwd=cwd or self.home,
            env=self.environ | (env or {}),
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=timeout,
        )
        assert not check or result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
        return result

    def hook(self, host, event, cwd, *, session="session-1", env=None, **fields):
        """Send one event in the shape that most hosts share, and return what the hook printed."""
        payload = {"session_id": session, "cwd": str(cwd), "hook_event_name": event, **fields}
        return self.run("rembric-hook", host, event, stdin=json.dumps(payload), cwd=cwd, env=env).stdout

    def repository(self, name="shop", remote=None):
        folder = self.home / name
        self.run("git", "init", "-q", folder)
        if remote:
            self.run("git", "remote", "add", "origin", remote, cwd=folder)
        return folder

    def write_settings(self, text):
        make_private(self.folders.config)
        self.folders.settings.write_text(text, encoding="utf-8")

    def store(self):
        return Store(load_settings(self.folders).store_path(self.folders))
