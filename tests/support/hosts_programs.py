"""Finds the real third-party programs that ``.ci/install-hosts`` puts under ``REMBRIC_TEST_HOSTS``."""

import os
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

# Read at import, since each test's environment is cleared.
ROOT = Path(os.environ.get("REMBRIC_TEST_HOSTS") or "/opt/rembric-test-hosts").absolute()
FOLDERS = ("node/bin", "npm/node_modules/.bin", "hermes/bin", "cabinet/bin", "compose/bin", "code-server/bin")

# Programs from npm need Node on their PATH.
NODE_PATH = f"{ROOT / 'node/bin'}:/usr/bin:/bin"

# Where an install puts the code that these hosts load, from the home.
SHIMS = {
    "opencode": ".config/opencode/plugins/rembric.js",
    "hermes": ".hermes/plugins/rembric/__init__.py",
    "openclaw": ".openclaw/extensions/rembric/index.js",
}


def hermes_hooks(shim):
    """Loads the shim as Hermes does, and returns what it registered, by name."""
    hooks = {}
    runpy.run_path(str(shim))["register"](SimpleNamespace(register_hook=hooks.__setitem__))
    return hooks


def program(name):
    """The path of a real program. Where it is not installed, the test is skipped."""
    found = shutil.which(name, path=os.pathsep.join(str(ROOT / folder) for folder in FOLDERS))
    if not found:
        pytest.skip(f"the real {name} is not under {ROOT}: run .ci/install-hosts, or set REMBRIC_TEST_HOSTS")
    return found
