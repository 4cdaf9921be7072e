"""The repository as a host gets it, and the plugin's commands as that host runs them."""

import json
import os
import shutil
import sys

from tests.support.sandbox import REPOSITORY

ROOT_VARIABLES = ("CLAUDE_PLUGIN_ROOT", "CURSOR_PLUGIN_ROOT", "PLUGIN_ROOT")
PYTHON = os.path.realpath(sys.executable)


def export(sandbox):
    """A copy with nothing that git ignores, and no file left executable, as an archive may arrive."""
    ignored = [line.strip("/") for line in (REPOSITORY / ".gitignore").read_text().split()]
    folder = sandbox.root / "the repository"
    ignore = shutil.ignore_patterns(".git", *ignored)
    shutil.copytree(REPOSITORY, folder, ignore=ignore, copy_function=shutil.copyfile)
    # The system's own Python may be too old.
    (sandbox.home / ".local/bin").mkdir(parents=True)
    (sandbox.home / ".local/bin/python3").symlink_to(PYTHON)
    return folder


def hook_line(root, host, event):
    hooks = json.loads((root / "marketplace" / host / "hooks.json").read_bytes())["hooks"]
    handlers = [entry.get("hooks", [entry])[0] for (entry,) in hooks.values()]
    lines = [handler.get("command") or handler["bash"] for handler in handlers]
    return next(line for line in lines if line.endswith(f" {event}"))


def plugin_environ(root):
    return dict.fromkeys(ROOT_VARIABLES, str(root))
