"""The command and the environment of a server that runs on this machine."""

import os
import shutil
from collections.abc import Mapping, Sequence

from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.locations import home_of
from rembric_hooks.mcp.upstream import Child


def resolve_command(manifest: Json, given: Sequence[str], environ: Mapping[str, str]) -> tuple[str, ...]:
    """The given command, else the pinned one, with absolute programs: a host may have a bare ``PATH``."""
    path = environ.get("PATH", os.defpath)
    pinned: list[list[str]] = manifest.get("commands", [])
    if not (given or pinned):
        raise RembricError(f"{manifest['title']} needs a URL, or a command after --")
    command = given or next((each for each in pinned if shutil.which(each[0], path=path)), pinned[0])
    runners = {each[0] for each in pinned}  # which a wrapper would start

    def located(program: str) -> str:
        if found := shutil.which(program, path=path):
            return os.path.abspath(found)
        remedy = manifest["install_hint"] if program in runners else "install it, or give its full path"
        raise RembricError(f"{manifest['title']} needs {program}, which was not found; {remedy}")

    return (located(command[0]), *(located(word) if word in runners else word for word in command[1:]))


def child(command: Sequence[str], environ: Mapping[str, str], cwd: str = "") -> Child:
    """By default it runs in the home: in a repository, npx and uvx would obey that repository's settings."""
    programs = [word for word in command if os.path.isabs(word) and shutil.which(word)]
    # npx looks on the PATH for node, which lies beside it.
    path = [*environ.get("PATH", os.defpath).split(os.pathsep), *map(os.path.dirname, programs)]
    environ = {**environ, "PATH": os.pathsep.join(dict.fromkeys(path))}
    return Child(tuple(command), environ, cwd or home_of(environ))
