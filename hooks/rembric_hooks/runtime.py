"""Where this copy of the package lives, and how to start another of its programs."""

import sys
from pathlib import Path

PACKAGE = Path(__file__).parent

# A wheel and an installed runtime carry the manifests inside the package; a checkout, at its root.
MANIFESTS = PACKAGE / "manifests" if (PACKAGE / "manifests").is_dir() else PACKAGE.parents[1] / "manifests"


def command(program: str) -> list[str]:
    """The argument list that starts ``program`` from this copy, seeing the same libraries as we do."""
    flags = ["-I", "-S"] if sys.flags.no_site else ["-I"]
    return [sys.executable, *flags, str(PACKAGE / "start.py"), program]
