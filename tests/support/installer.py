"""Runs the installer, and takes pictures of a home to compare."""

import contextlib
import io
import json
import os
import shutil
import stat
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from rembric_hooks.settings import load_settings
from rembric_installer.cli.main import main
from rembric_installer.host_plan import Action, Request
from rembric_installer.hosts.manifest import hosts_named
from rembric_installer.machine import this_machine
from rembric_installer.plan import make_plan
from tests.support.sandbox import FIXTURES

SEVEN = "claude,codex,cursor,vscode,opencode,hermes,openclaw"
CASES = sorted(path.name for path in (FIXTURES / "configs").iterdir() if path.is_dir())


def install(*arguments, code=0, env=None):
    """The command's ``main``, in this process, which spares most tests an interpreter's start."""
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch.dict(os.environ, env or {}),
    ):
        returned = main(list(map(str, arguments)))
    out.seek(0)
    result = SimpleNamespace(stdout=out.read(), stderr=err.getvalue(), code=returned)
    assert code in (returned, None), result
    return result


def status_of(host, env=None):
    (agent,) = json.loads(install("--status", "--json", "--host", host, env=env).stdout)["agents"]
    return agent


def plan_for(hosts, action=Action.INSTALL, machine=None, **more):
    machine = machine or this_machine()
    request = Request(action, hosts_named(hosts.split(","), machine.platform), **more)
    return make_plan(machine, load_settings(machine.folders), request)


def picture(folder, without=None):
    """Every path with its mode and its content or link. ``without`` omits a folder and those above it."""
    found = {}
    for path in Path(folder).rglob("*"):
        if without and (path.is_relative_to(without) or without.is_relative_to(path)):
            continue
        content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
        found[str(path.relative_to(folder))] = (stat.S_IMODE(path.lstat().st_mode), content)
    return found


def hosts_picture(sandbox):
    return picture(sandbox.home, without=sandbox.home / ".local")


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2), encoding="utf-8")
    return path


def load(path):
    return json.loads(path.read_bytes())


def lay_out_case(name, home):
    """Copy one of the awkward configurations into the home, and return its description."""
    case = load(FIXTURES / "configs" / name / "case.json")
    shutil.copytree(
        FIXTURES / "configs" / name / "home", home, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    for link, target in case.get("symlinks", {}).items():
        (home / link).parent.mkdir(parents=True, exist_ok=True)
        (home / link).symlink_to(home / target)
    for path, mode in case.get("modes", {}).items():
        (home / path).chmod(int(mode, 8))
    return case
