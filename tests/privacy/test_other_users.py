import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from rembric_hooks.credentials import record_path
from rembric_hooks.lifecycle import stop_workers
from tests.support.backends import configure
from tests.support.sandbox import Sandbox
from tests.support.sessions import eventually, say

NOBODY = 65534


@pytest.fixture
def open_home():
    """A home that anyone may look into, of a user whose umask withholds nothing."""
    if os.geteuid():
        pytest.skip("only root can act as another user")
    previous = os.umask(0)
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        os.chmod(root, 0o755)
        box = Sandbox(Path(root))
        yield box
        stop_workers(box.folders)
    os.umask(previous)


def complaint_of(*command, user=NOBODY):
    result = subprocess.run(command, user=user, group=user, extra_groups=[], cwd="/", capture_output=True)
    return result.stderr.decode()


def test_another_user_can_reach_neither_the_socket_nor_the_store_nor_the_token(open_home):
    shop = open_home.repository()
    say(open_home, shop, "first")
    configure(open_home, "backend", "custom", url="http://127.0.0.1:9", token="made-up-token")
    folders = open_home.folders
    [socket] = eventually(lambda: list(folders.state.glob("*.sock")))
    attempts = [
        ("cat", folders.data / "memory.sqlite3"),
        ("cat", record_path(folders, "backend")),
        ("perl", "-MIO::Socket::UNIX", "-e", "IO::Socket::UNIX->new($ARGV[0]) or die $!", socket),
    ]
    assert complaint_of("cat", shop / ".git/HEAD") == ""
    assert [complaint_of(*attempt, user=0) for attempt in attempts] == ["", "", ""]
    assert all("Permission denied" in complaint_of(*attempt) for attempt in attempts)
    for folder in vars(folders).values():  # each file's own mode is a second barrier
        for path in (folder, *folder.rglob("*")):
            if path.is_dir():
                path.chmod(0o755)
    assert all("Permission denied" in complaint_of(*attempt) for attempt in attempts)
