"""Reads a ``.rembric`` file: ``KEY=VALUE`` lines, of which only PROJECT_SLUG and MEMORY mean anything."""

import os
from pathlib import Path

from rembric_hooks.limits import KB

MARKER = ".rembric"
MARKER_BYTES = 64 * KB
ON = ("on", "true", "yes", "1", "enable")


def read_marker(path: Path) -> dict[str, str]:
    """Keys in upper case; the last of a repeated key wins. Anything but a readable file is empty."""
    try:
        if not os.path.isfile(path):  # a cloned repository may hold a link to a device or a pipe
            return {}
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = file.read(MARKER_BYTES).splitlines()
    except OSError:
        return {}
    pairs = (line.partition("=") for line in lines if "=" in line and not line.lstrip().startswith("#"))
    return {key.strip().upper(): _unquoted(value.strip()) for key, _, value in pairs}


def switches_off(path: Path) -> bool:
    """Any value but a plain yes does: a switch that we misread must not record what was meant to stay out."""
    settings = read_marker(path)
    values = (settings.get(key, "").lstrip("'\"").lower() for key in ("MEMORY", "EXPORT MEMORY"))
    return any(value and not value.startswith(ON) for value in values)


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value
