"""Finds the files of the libraries that a remote backend needs, in the environment that we run in."""

import os
from collections.abc import Iterable, Iterator
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from rembric_hooks.errors import RembricError


def library_files(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each file's place under site-packages and its path, for these libraries and all that they require."""
    for distribution in _with_requirements(names):
        for file in distribution.files or ():
            path = str(distribution.locate_file(file))
            if file.parts[0] != ".." and file.suffix != ".pyc" and os.path.isfile(path):
                yield str(file), path


def _with_requirements(names: Iterable[str]) -> Iterator[metadata.Distribution]:
    pending, seen = list(names), set()
    while pending:
        name = canonicalize_name(pending.pop())
        if name in seen:
            continue
        seen.add(name)
        try:
            distribution = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            raise RembricError(f"the library {name} is missing; install rembric-install again") from None
        if not distribution.files:
            raise RembricError(
                f"{name} has no list of its files; install rembric-install with pip, pipx or uv"
            )
        yield distribution
        for requirement in map(Requirement, distribution.requires or ()):
            if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
                pending.append(requirement.name)
