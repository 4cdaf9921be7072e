"""Runs the programs that do a job for us: Docker, pip, pipx, uv and git."""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from rembric_hooks.errors import RembricError

LAST_LINES = 8


def run_program(
    purpose: str, command: Sequence[str], environ: Mapping[str, str], cwd: Path | str | None = None
) -> str:
    """Returns its output, or raises with the last of what it said."""
    result = subprocess.run(
        command, cwd=cwd, env=environ, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if result.returncode:
        from rembric_hooks.redact import redact

        said = redact("\n  ".join((result.stderr or result.stdout).strip().splitlines()[-LAST_LINES:]))
        raise RembricError(f"{purpose} failed with status {result.returncode}:\n  {said}")
    return result.stdout
