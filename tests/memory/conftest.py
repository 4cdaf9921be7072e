import os
import subprocess
from contextlib import suppress

import pytest

from tests.support.sandbox import SCRIPTS


@pytest.fixture
def shop(sandbox):
    return sandbox.repository("shop", "git@github.com:acme/shop.git")


@pytest.fixture
def blog(sandbox):
    return sandbox.repository("blog")


@pytest.fixture
def on_terminal(sandbox):
    """Runs the command on a terminal, with an answer typed ahead, and returns all that it showed."""

    def run(*arguments, answer, cwd):
        ours, its = os.openpty()
        command, shown = [SCRIPTS / "rembric-memory", *arguments], b""
        with subprocess.Popen(command, stdin=its, stdout=its, stderr=its, cwd=cwd, env=sandbox.environ):
            os.close(its)
            os.write(ours, f"{answer}\n".encode())
            with suppress(OSError):
                while piece := os.read(ours, 4096):
                    shown += piece
        os.close(ours)
        return shown.decode()

    return run
