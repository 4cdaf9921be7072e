"""The folders and files that are ours."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rembric_hooks.locations import XDG_DEFAULTS, locate, pin_name


@dataclass(frozen=True)
class Folders:
    config: Path
    data: Path
    state: Path

    @classmethod
    def resolve(cls, environ: Mapping[str, str], platform: str = sys.platform) -> Self:
        return cls(**{kind: Path(locate(kind, environ, platform)) for kind in XDG_DEFAULTS})

    def pins(self) -> dict[str, str]:
        """The variables that make a child process resolve these same folders."""
        return {pin_name(kind): str(getattr(self, kind)) for kind in XDG_DEFAULTS}

    @property
    def settings(self) -> Path:
        return self.config / "settings.toml"

    @property
    def launchers(self) -> Path:
        return self.data / "bin"

    @property
    def receipt(self) -> Path:
        return self.data / "receipt.json"

    @property
    def spool(self) -> Path:
        return self.state / "spool"

    @property
    def log(self) -> Path:
        return self.state / "hooks.log"


def make_private(folder: Path) -> Path:
    """Create a folder that only its owner can enter."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
