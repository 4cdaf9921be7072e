"""Finds a host and its version from files alone: starting one takes seconds, and some write as they start."""

import json
import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from rembric_installer.hosts.manifest import Host
from rembric_installer.hosts.places import Places
from rembric_installer.machine import Machine

VERSION_IN_NAME = re.compile(r"(?<!\d)\d+(?:\.\d+)+")


class Detection(NamedTuple):
    present: bool
    program: str | None
    version: str | None


def detect(host: Host, machine: Machine, places: Places, our_folders: Collection[str] = ()) -> Detection:
    """A folder that we made ourselves is no sign of the host."""
    rules = host.manifest["detect"]
    program = _program(rules.get("programs", ()), machine, places)
    paths = [path for path in places.existing(rules["paths"]) if path not in our_folders]
    if not program and not paths:
        return Detection(False, None, None)
    beside = {"program": os.path.realpath(program)} if program else {}
    versions = (
        _version(Path(path), rules.get("package"))
        for path in places.existing(rules.get("versions", []), **beside)
    )
    return Detection(True, program, next(filter(None, versions), None))


def _program(names: list[str], machine: Machine, places: Places) -> str | None:
    candidates = [each for name in names for each in (places.expand(name) if name[0] in "~/<" else [name])]
    return next(
        filter(None, (shutil.which(each, path=machine.environ.get("PATH", "")) for each in candidates)), None
    )


def _version(path: Path, package: str | None) -> str | None:
    if path.suffix != ".json":
        match = VERSION_IN_NAME.search(path.name)
        return match[0] if match else None
    try:
        facts = json.loads(path.read_bytes())
        return str(facts["version"]) if package in (None, facts.get("name")) else None
    except (OSError, ValueError, LookupError, AttributeError):
        return None
