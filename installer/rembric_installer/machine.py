"""Where the installer runs. Everything that depends on the environment takes it from here."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from rembric_hooks.folders import Folders
from rembric_hooks.locations import home_of


class Machine(NamedTuple):
    environ: Mapping[str, str]
    platform: str
    home: Path
    folders: Folders

    @property
    def windows(self) -> bool:
        return self.platform == "win32"

    def launcher(self, program: str) -> Path:
        """The stable path through which hosts start ``hook`` or ``mcp``."""
        return self.folders.launchers / f"rembric-{program}{'.cmd' if self.windows else ''}"

    def short(self, path: Path | str) -> str:
        """The path with ``~`` for the home folder."""
        inside = str(path).removeprefix(os.path.join(self.home, ""))
        return str(path) if inside == str(path) else "~/" + inside.replace(os.sep, "/")


def this_machine(environ: Mapping[str, str] = os.environ, platform: str = sys.platform) -> Machine:
    home = Path(home_of(environ, platform))
    return Machine(dict(environ), platform, home, Folders.resolve(environ, platform))
