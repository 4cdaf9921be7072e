"""What every check starts from: the machine as it stands, its configs, and names that are safe to show."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rembric_hooks.errors import RembricError
from rembric_hooks.project import Project
from rembric_hooks.settings import Settings
from rembric_installer import files
from rembric_installer.machine import Machine
from rembric_installer.receipt import Receipt
from rembric_installer.reconcile import parsed

SYSTEM_VARIABLE = "REMBRIC_SYSTEM_ROOT"


class UnreadableError(RembricError):
    """Arguments: what is wrong with a config, and the remedy. Neither quotes the file."""


@dataclass(frozen=True)
class Case:
    machine: Machine
    settings: Settings
    receipt: Receipt
    folder: str  # where the doctor was started
    project: Project
    _configs: dict[str, Any] = field(default_factory=dict)

    @property
    def system(self) -> str:
        """What stands before ``/etc`` in the paths of policy files."""
        return self.machine.environ.get(SYSTEM_VARIABLE, "").rstrip("/")

    @property
    def root(self) -> str:
        return str(self.project.root or self.folder)

    def config(self, path: str, syntax: str) -> Any:
        """The data in a file, which is None if there is no such file."""
        if path not in self._configs:
            try:
                content = files.read(path)
                self._configs[path] = None if content is None else parsed(path, content, syntax).data
            except RembricError as error:
                raise self._unreadable(path, syntax, error) from None
        return self._configs[path]

    def shown(self, path: Path | str) -> str:
        """Enough to find the file by, but no user's or project's name."""
        path, short = Path(path), self.machine.short(path)
        if path.is_relative_to(self.root) and not self.machine.home.is_relative_to(self.root):
            short = f"./{path.relative_to(self.root).as_posix()}"
        elif not short.startswith("~/"):
            rest = str(path).removeprefix(self.system)
            is_policy = rest.startswith(("/etc/", "/Library/"))
            short = rest if is_policy else f"…/{path.name}"
        names = (
            self.machine.environ.get("USER"),
            self.machine.environ.get("USERNAME"),
            self.machine.home.name,
        )
        return "/".join("…" if part in names else part for part in short.split("/"))

    def _unreadable(self, path: str, syntax: str, error: RembricError) -> UnreadableError:
        name, said = self.shown(path), str(error).removeprefix(path)
        if isinstance(error, files.FileError):
            remedy = f"make {name} a file that you can read"
            return UnreadableError(f"{name} cannot be read{said}", remedy)
        if said.startswith(":1: the top level"):
            return UnreadableError(f"{name} holds no table of settings", f"mend or remove {name}")
        # A parser's own words may quote a key or a value.
        line = re.match(r":(\d+): (not UTF-8)?", said)
        where, kind = f"line {line[1]} of {name}" if line else name, syntax.upper()
        if line and line[2]:
            return UnreadableError(f"{where} is not UTF-8", f"save {name} as UTF-8")
        return UnreadableError(f"{where} is not valid {kind}", f"mend {where}")


def installer_command(*words: str) -> str:
    return f"run `{' '.join(('rembric-install', *words))}`"


def current_folder(machine: Machine) -> str:
    try:
        return os.getcwd()
    except OSError:
        return str(machine.home)
