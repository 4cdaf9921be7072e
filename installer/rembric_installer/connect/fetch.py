"""Upgrades this tool, from where it came and by the program that installed it."""

import json
import shutil
import sys
import sysconfig
import tempfile
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from rembric_hooks import __version__
from rembric_hooks.errors import RembricError, UsageError
from rembric_hooks.events import Json
from rembric_hooks.locations import APP
from rembric_installer.connect.programs import run_program
from rembric_installer.launchers import base_interpreter
from rembric_installer.machine import Machine


class Upgrade(NamedTuple):
    source: str  # as pip takes it
    version: str
    note: str = ""


def find_upgrade(machine: Machine, ref: str, allow_downgrade: bool) -> Upgrade | None:
    """None for an editable install, which is its own source. Changes nothing."""
    origin = json.loads(metadata.distribution(APP).read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        if ref:
            raise UsageError(f"this tool runs straight from {origin['url']}; check {ref} out there")
        return None
    source = _source(machine, origin, ref)
    with tempfile.TemporaryDirectory() as scratch:
        command = [*_pip_install(machine), "--no-deps", "--target", scratch, source]
        run_program(f"fetching {source}", command, machine.environ, scratch)
        version = next(iter(metadata.distributions(name=APP, path=[scratch]))).version
    if Version(version) < Version(__version__) and not allow_downgrade:
        raise RembricError(f"{source} is {version}, and this is {__version__}; --yes downgrades it")
    stale = "dir_info" in origin and not ref and version == __version__
    return Upgrade(source, version, "It is taken from that folder as it is: `git pull` there first." * stale)


def install_upgrade(machine: Machine, upgrade: Upgrade) -> None:
    """Import nothing of ours afterwards: the files are another version's."""
    environment = Path(sys.prefix)
    if (environment / "uv-receipt.toml").exists():
        uv = [_program(machine, "uv"), "tool", "install", "--python", base_interpreter()]
        commands = [[*uv, "--reinstall-package", APP]]
    elif (record := environment / "pipx_metadata.json").exists():
        # Told nothing, a newer pipx would move from pip to uv, which reads none of pip's settings.
        backend = json.loads(record.read_bytes()).get("backend")
        commands = [
            [_program(machine, "pipx"), "install", "--force", *[f"--backend={backend}"] * bool(backend)]
        ]
    else:
        # The first brings new dependencies, but passes over a new commit that has the same version.
        pip = _pip_install(machine)
        commands = [pip, [*pip, "--force-reinstall", "--no-deps"]]
    source = upgrade.source if upgrade.source != APP else f"{APP}=={upgrade.version}"
    for command in commands:
        run_program(f"installing {source}", [*command, source], machine.environ, machine.home)


def this_program() -> str:
    return shutil.which(APP, path=sysconfig.get_path("scripts")) or sys.argv[0]


def _source(machine: Machine, origin: Json, ref: str) -> str:
    if not origin:
        try:
            return f"{APP}=={Version(ref)}" if ref else APP
        except InvalidVersion:
            raise UsageError("this tool came from a package index, so --ref takes a version") from None
    url, repository = origin["url"], origin.get("vcs_info", {})
    if ref and "archive_info" in origin:
        raise UsageError(f"this tool came from the file {url}, which has no other versions; leave out --ref")
    if repository or ref:
        ref = ref or _branch(machine, url, repository.get("requested_revision", ""))
        url = f"git+{url}@{ref}" if ref else f"git+{url}"
    folder = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return f"{url}{folder}"  # An older pip refuses "name @ git+file://".


def _branch(machine: Machine, url: str, revision: str) -> str:
    """A branch is followed. A tag or a commit never moves, so it gives way to the default branch."""
    command = [_program(machine, "git"), "ls-remote", "--", url, f"refs/heads/{revision}"]
    return revision if revision and run_program(f"asking {url}", command, machine.environ) else ""


def _pip_install(machine: Machine) -> list[str]:
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    return [_program(machine, "uv"), "pip", "install", "--python", sys.executable, "--refresh-package", APP]


def _program(machine: Machine, name: str) -> str:
    if found := shutil.which(name, path=machine.environ.get("PATH", "")):
        return found
    raise RembricError(f"upgrading this tool needs {name}, which is not on the PATH")
