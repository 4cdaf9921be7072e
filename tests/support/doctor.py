"""Runs the doctor, holding each run to what it always promises."""

import json
import os
from pathlib import Path

from rembric_installer.edit import Delete, Put, parse
from tests.support.installer import install, picture

PRIVATE = "hush4c1d9e"  # stands for a token, a prompt, a project's name: whatever must not be published


def checks(*arguments, env=None):
    """The report's checks, once it is seen to have changed nothing and to give nothing away."""
    home = Path(os.environ["HOME"])
    before = picture(home)
    output = install("--doctor", "--json", *arguments, code=None, env=env)
    changed = {path for path, _ in picture(home).items() ^ before.items()}
    assert "--fix" in arguments or not changed, changed
    report = json.loads(output.stdout)
    statuses = {check["status"] for check in report["checks"]}
    assert report["status"] == next(each for each in ("fail", "warn", "pass") if each in statuses | {"pass"})
    assert output.code == (report["status"] == "fail")
    assert all(check["fix"] for check in report["checks"] if check["status"] in ("warn", "fail"))
    for private in (PRIVATE, str(home.parent), "127.0.0.1"):
        assert private not in output.stdout + output.stderr
    return report["checks"]


def troubles(*arguments, env=None):
    """Each warning and failure, as a line."""
    return [
        f"{check['status']} {check['host'] or '-'} {check['id']}: {check['summary']} => {check['fix']}"
        for check in checks(*arguments, env=env)
        if check["status"] in ("warn", "fail")
    ]


def names_only(found, *causes):
    """Each cause is the start of a line and a phrase in it, and there is no other line."""
    assert len(found) == len(causes), found
    for line, (start, phrase) in zip(found, causes, strict=True):
        assert line.startswith(f"{start}:") and phrase in line, found


def set_value(path, keys, value):
    """Edit a config as its owner might, making it if need be. None takes the key away."""
    syntax = "json5" if path.suffix.startswith(".json") else path.suffix[1:]
    content = path.read_bytes() if path.exists() else b"{}" * (syntax == "json5")
    path.parent.mkdir(parents=True, exist_ok=True)
    edit = Delete(tuple(keys)) if value is None else Put(tuple(keys), value)
    path.write_bytes(parse(content, syntax, path.name).edit([edit]).content)
