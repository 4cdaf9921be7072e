"""Reading a user's file, and replacing it so that a reader sees all of the old or all of the new."""

import hashlib
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from rembric_hooks.errors import RembricError
from rembric_hooks.limits import CONFIG_BYTES, MB

PRIVATE = 0o600


class FileError(RembricError):
    pass


class Change(NamedTuple):
    """One file's part of a plan. None stands for no file."""

    path: str
    before: bytes | None
    after: bytes | None
    mode: int = PRIVATE  # if the file is new
    ours: str | None = None  # in a file that holds other people's text too: the words that a diff may show
    link: str | None = None  # the path becomes a link to this, or a plain file if empty; None writes through

    @property
    def verb(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "edit"


def digest(content: bytes | None) -> str:
    return "" if content is None else hashlib.sha256(content).hexdigest()[:24]


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Turn the system's error into one that names the file that the user knows."""
    try:
        yield
    except OSError as error:
        raise FileError(f"{path}: {error.strerror or error}") from error


def read(path: Path | str) -> bytes | None:
    with naming(path):
        try:
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode):
                raise FileError(f"{path}: not a regular file")
            if status.st_size > CONFIG_BYTES:
                raise FileError(f"{path}: larger than {CONFIG_BYTES // MB} MB")
            with open(path, "rb", buffering=0) as file:
                return file.read()
        except FileNotFoundError:
            return None
        except NotADirectoryError:
            blocker = next(folder for folder in Path(path).parents if folder.exists())
            raise FileError(f"{blocker}: a file stands where a folder must be; move it away") from None


def is_gone(path: str) -> bool:
    """What we may not look at for now is not gone."""
    try:
        os.lstat(path)
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False


def missing_folders(path: Path | str) -> list[str]:
    """The folders that must be made before this file can be, outermost first."""
    missing: list[str] = []
    while not os.path.lexists(path := os.path.dirname(path)):
        if path in missing:  # a root is its own parent
            raise FileError(f"{path}: there is no such drive")
        missing.insert(0, path)
    return missing


def check_writable(path: str) -> None:
    """A rename would replace a read-only file, and root may write anywhere, so the mode bits decide."""
    nearest = path if os.path.lexists(path) else os.path.dirname([*missing_folders(path), path][0])
    if not os.path.exists(nearest):
        raise FileError(
            f"{nearest}: a link to {os.readlink(nearest)}, which does not exist; mend or remove it"
        )
    real = os.path.realpath(nearest)
    for each in (real, os.path.dirname(real)) if nearest == path else (real,):
        if not (os.stat(each).st_mode & 0o222 and os.access(each, os.W_OK)):
            cause = "read-only" if each == path else f"{each} is read-only"
            raise FileError(f"{path}: {cause}; make it writable, or see --print-config")


def staging_path(target: Path | str, process: int | str) -> str:
    folder, name = os.path.split(target)
    return os.path.join(folder, f".{name}.rembric-{process}")


def stage(target: Path | str, content: bytes, mode: int) -> str:
    """Write the new content beside the target, with the target's mode, owner and access list."""
    staged = staging_path(target, os.getpid())
    remove(staged)
    try:
        with open(staged, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            with suppress(FileNotFoundError):
                old, new = os.stat(target), os.fstat(file.fileno())
                if sys.platform != "win32" and (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
                    with suppress(PermissionError):
                        os.chown(staged, old.st_uid, old.st_gid)
                shutil.copystat(target, staged)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        remove(staged)
        raise
    return staged


def write(path: Path | str, content: bytes, mode: int = PRIVATE) -> None:
    """Writes through a link, which stays."""
    target = os.path.realpath(path)
    with naming(path):
        os.replace(stage(target, content, mode), target)


def remove(path: Path | str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)


def remove_if_empty(folders: list[str]) -> None:
    """Byte code that a host compiled from our shim does not keep a folder alive."""
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            if os.listdir(folder) == ["__pycache__"]:
                shutil.rmtree(os.path.join(folder, "__pycache__"))
            os.rmdir(folder)
