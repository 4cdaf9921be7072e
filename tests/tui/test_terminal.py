"""The real program in a real terminal."""

import re
import shlex
import shutil
import time

import pytest

from tests.support.installer import status_of
from tests.support.sandbox import SCRIPTS

TMUX = shutil.which("tmux")


class Tmux:
    def __init__(self, sandbox):
        self._sandbox = sandbox

    def __call__(self, *arguments):
        """The socket's path is relative, since a temporary folder's may be too long for one."""
        command = (TMUX, "-u", "-S", "tmux.sock", "-f", "/dev/null", *arguments)
        return self._sandbox.run(*command, cwd=self._sandbox.root).stdout

    def launch(self, variables=""):
        command = f'{variables} {shlex.quote(str(SCRIPTS / "rembric-install"))}; echo "exit $?"; read line'
        self("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", command)

    def wait_for(self, text):
        deadline = time.monotonic() + 60
        while text not in (screen := self("capture-pane", "-p")):
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)
        return screen


@pytest.fixture
def tmux(sandbox):
    if not TMUX:
        pytest.skip("tmux is not installed")
    server = Tmux(sandbox)
    yield server
    server("kill-server")


def test_launch_to_installed_is_enter_enter(tmux):
    tmux.launch()
    tmux.wait_for("Enter: set up 2 hosts")
    tmux("send-keys", "Enter")
    tmux.wait_for("Enter: apply")
    tmux("send-keys", "Enter")
    assert tmux.wait_for("Enter: done").count("✓ installed") == 2
    tmux("send-keys", "q")
    assert "In Codex, open /hooks" in tmux.wait_for("exit 0")
    assert status_of("claude")["installed"] and status_of("codex")["installed"]


def test_with_no_color_the_cursor_still_shows(tmux):
    tmux.launch("NO_COLOR=1")
    tmux.wait_for("Enter: set up 2 hosts")
    screen = tmux("capture-pane", "-p", "-e")
    assert not re.search(r"\x1b\[(?:[\d;]*;)?(?:[34][0-8]|9[0-7]|10[0-7])[;m]", screen)
    cursor, other = (
        next(line for line in screen.splitlines() if title in line) for title in ("Claude Code", "Codex")
    )
    assert re.search(r"\x1b\[(?:[\d;]*;)?4[;m]", cursor)
    assert not re.search(r"\x1b\[(?:[\d;]*;)?4[;m]", other)
    tmux("send-keys", "C-c")
    tmux.wait_for("exit 0")


def test_keys_typed_in_one_burst_reach_the_search_field(sandbox, tmux):
    for note in ("Refunds go through Stripe 4/5.", "Posts are in Markdown."):
        sandbox.run("rembric-memory", "add", note, cwd=sandbox.repository())
    tmux.launch()
    tmux.wait_for("Enter: set up 2 hosts")
    tmux("send-keys", "-l", "4/stripe 4/5")
    tmux.wait_for("│ stripe 4/5 ")
    assert "Markdown" not in tmux.wait_for("1 memory, best first")
