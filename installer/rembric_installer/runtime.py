"""The runtime: a copy of the hooks package in our data folder, which outlives our own environment."""

import hashlib
import os
import shutil
import sys
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rembric_hooks import __version__
from rembric_hooks.folders import Folders, make_private
from rembric_hooks.runtime import MANIFESTS, PACKAGE
from rembric_hooks.settings import Settings
from rembric_installer import files
from rembric_installer.hosts.servers import services

# The rest of the manifests are for the installer alone.
MANIFEST_FOLDERS = ("backends", "registries")


class Runtime(NamedTuple):
    folder: Path  # named by version and content, so that an edited checkout is an update too
    libraries: tuple[str, ...]

    def is_intact(self) -> bool:
        package = self.folder / PACKAGE.name
        if self.libraries and not (self.folder / "vendor").is_dir():
            return False
        return all(files.read(f"{package}/{name}") == content for name, (_, content) in _sources().items())


def runtimes_folder(folders: Folders) -> Path:
    return folders.data / "runtime"


def wanted_runtime(folders: Folders, settings: Settings) -> Runtime:
    libraries = tuple(
        sorted({name for manifest in services(settings) for name in manifest.get("libraries", ())})
    )
    fingerprint = hashlib.sha256(f"{sys.implementation.cache_tag} {libraries}".encode())
    for name, (_, content) in _sources().items():
        fingerprint.update(f"\0{name}\0".encode() + content)
    return Runtime(runtimes_folder(folders) / f"{__version__}-{fingerprint.hexdigest()[:12]}", libraries)


def build_runtime(runtime: Runtime) -> None:
    """It appears whole or not at all. Call it under the installer's lock."""
    import compileall

    draft = runtime.folder.with_name("draft")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        with files.naming(runtime.folder):
            make_private(draft.parent)
            make_private(draft)
            for name, (source, content) in _sources().items():
                _copy(source, draft / PACKAGE.name / name, content)
            if runtime.libraries:
                from rembric_installer.vendor import library_files

                for name, source in library_files(runtime.libraries):
                    _copy(source, draft / "vendor" / name)
            compileall.compile_dir(draft, quiet=2, ddir=runtime.folder)
            shutil.rmtree(runtime.folder, ignore_errors=True)
            draft.rename(runtime.folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def prune_runtimes(folders: Folders, keep: Collection[str]) -> None:
    for folder in runtimes_folder(folders).glob("*"):
        if folder.name not in keep:
            shutil.rmtree(folder, ignore_errors=True)


def _copy(source: str, target: Path, content: bytes | None = None) -> None:
    """Byte code that pip compiled stays valid beside a source with the same time, which saves compiling."""
    from importlib.util import cache_from_source

    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(Path(source).read_bytes() if content is None else content)
    modified = os.stat(source).st_mtime_ns
    os.utime(target, ns=(modified, modified))
    if source.endswith(".py") and os.path.exists(compiled := cache_from_source(source)):
        copy = Path(cache_from_source(str(target)))
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(compiled, copy)


@cache
def _sources() -> dict[str, tuple[str, bytes]]:
    """The path and content of each file, by its place in the copied package."""
    paths = {name: path for name, path in _walk(str(PACKAGE), "") if not name.startswith("manifests/")}
    for folder in MANIFEST_FOLDERS:
        paths |= _walk(str(MANIFESTS / folder), f"manifests/{folder}/")
    return {name: (path, files.read(path) or b"") for name, path in sorted(paths.items())}


def _walk(folder: str, prefix: str) -> Iterator[tuple[str, str]]:
    for entry in os.scandir(folder):
        if entry.name.startswith((".", "__pycache__")):
            continue
        if entry.is_dir():
            yield from _walk(entry.path, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name, entry.path
