"""A file system small enough to fill."""

import subprocess
from contextlib import contextmanager

import pytest

from rembric_hooks.lifecycle import stop_workers
from tests.support.sandbox import Sandbox


@contextmanager
def on_small_disk(sandbox, megabytes):
    """A second sandbox, whose home is a tmpfs of its own."""
    box = Sandbox(sandbox.root / "small")
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", box.home]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs takes root")
    try:
        yield box
    finally:
        stop_workers(box.folders)
        subprocess.run(["umount", "--lazy", box.home], check=True)
