"""A real keychain, as a fixture."""

import json
import shutil
import subprocess

import pytest

from rembric_hooks.runtime import command
from tests.support.sessions import eventually


@pytest.fixture
def keychain(sandbox):
    """GNOME's keyring on a bus of its own. Gives the variable that leads to it."""
    if not all(map(shutil.which, ("gnome-keyring-daemon", "dbus-daemon", "dbus-send"))):
        pytest.skip("needs gnome-keyring and dbus")
    bus = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={sandbox.root}/bus"}
    options = {"env": sandbox.environ | bus, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    daemons = [
        subprocess.Popen(
            ["dbus-daemon", "--session", "--print-address", "--address", *bus.values()], **options
        )
    ]
    try:
        daemons[0].stdout.readline()
        daemons.append(
            subprocess.Popen(["gnome-keyring-daemon", "-f", "--unlock", "-c", "secrets"], **options)
        )
        daemons[1].stdin.write(b"password")
        daemons[1].stdin.close()
        names = [
            "dbus-send",
            "--print-reply",
            "--dest=org.freedesktop.DBus",
            "/",
            "org.freedesktop.DBus.ListNames",
        ]
        eventually(lambda: "org.freedesktop.secrets" in sandbox.run(*names, env=bus).stdout)
        yield bus
    finally:
        for daemon in daemons:
            with daemon:
                daemon.terminate()


def keychain_holds(sandbox, bus, url):
    request = json.dumps({"action": "load", "account": f"backend {url}"})
    return bool(json.loads(sandbox.run(*command("keychain"), stdin=request, env=bus).stdout)["token"])
