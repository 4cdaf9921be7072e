"""The receipt: what we wrote, and so what is ours to change or take away."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rembric_hooks.errors import RembricError
from rembric_hooks.folders import Folders
from rembric_installer import files
from rembric_installer.wants import Entry, Kind

RECEIPT_VERSION = 1
VERBATIM = ("keys", "value", "command", "link")


class FileRecord(NamedTuple):
    written: str = ""  # the digest of the file as we last left it
    # The digest, and so the backup, of the file before we came: empty if there was none, and None once
    # someone else has changed it, when putting that back would lose their change.
    original: str | None = None
    mode: int = files.PRIVATE  # the original's
    link: str = ""  # what the original pointed to, if it was a link that we moved aside
    created: bool = False
    entries: tuple[Entry, ...] = ()  # none in a file that is all ours
    containers: tuple[tuple[str, ...], ...] = ()  # tables and lists that we made to hold the entries
    hints: Mapping[str, str] = {}  # the editor's, for an exact undo
    settled: str = ""  # the digest of the wants that ``written`` satisfies: while both hold, no need to parse

    @property
    def backups(self) -> list[str | None]:
        """Those that an uninstall needs."""
        return [self.original, *(entry.displaced for entry in self.entries)]


class HostRecord(NamedTuple):
    version: str  # empty after an uninstall that left something which the user had changed
    contexts: tuple[dict[str, str], ...]  # one for each home of the host that we installed into
    files: Mapping[str, FileRecord]


class Receipt(NamedTuple):
    serial: int = 0  # rises with each write, which is how recovery knows that a change was completed
    runtimes: tuple[str, ...] = ()  # the one in use, then the one before it
    folders: tuple[str, ...] = ()  # that we created
    hosts: Mapping[str, HostRecord] = {}  # by name; a repository's block by ``name@root``

    @property
    def installed(self) -> list[str]:
        return [name for name, record in self.hosts.items() if record.version and "@" not in name]

    def with_host(self, key: str, record: HostRecord | None) -> "Receipt":
        others = {name: each for name, each in self.hosts.items() if name != key}
        return self._replace(hosts=others | ({key: record} if record else {}))

    def encode(self, folders: Folders) -> bytes:
        head = {"version": RECEIPT_VERSION, "place": str(folders.data)}
        return json.dumps(head | _plain(self), default=str).encode()


def receipt_paths(folders: Folders) -> tuple[Path, Path]:
    """There is a spare, since the hosts' files cannot tell what stood in them before we came."""
    return folders.receipt, folders.data / "spare-receipt.json"


def read_receipt(folders: Folders) -> Receipt | None:
    """None when both copies are missing or damaged."""
    return next(filter(None, map(_read, receipt_paths(folders))), None)


def copies_differ(folders: Folders) -> bool:
    return len(set(map(files.read, receipt_paths(folders)))) > 1


def mend_copies(folders: Folders, receipt: Receipt) -> None:
    """Call it under the installer's lock. On a full disk it can wait for the next run."""
    content = receipt.encode(folders)
    for path in receipt_paths(folders):
        with suppress(files.FileError):
            if files.read(path) != content:
                files.write(path, content)


def _read(path: Path) -> Receipt | None:
    try:
        stored = json.loads(files.read(path) or b"")
        if stored.pop("version") > RECEIPT_VERSION:
            raise RembricError(f"{path}: written by a newer rembric-install; upgrade this one")
        if (place := Path(stored["place"])) != path.parent:
            stored = _moved(stored, place, path.parent)
        hosts = {name: _host(**record) for name, record in stored["hosts"].items()}
        return Receipt(int(stored["serial"]), tuple(stored["runtimes"]), tuple(stored["folders"]), hosts)
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def _moved(stored: Any, old: Path, new: Path) -> Any:
    """The receipt of a home that was renamed, copied or mounted elsewhere speaks of the files beside it."""
    while old.name and old.name == new.name:
        old, new = old.parent, new.parent

    def moved(value: Any) -> Any:
        if isinstance(value, dict):  # An entry's value must stay as it stands in the host's file.
            return {moved(key): item if key in VERBATIM else moved(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(moved, value))
        if isinstance(value, str) and Path(value).is_relative_to(old):
            return str(new / Path(value).relative_to(old))
        return value

    hosts = {}
    for key, record in stored["hosts"].items():
        name, at, root = key.partition("@")
        hosts[name + at + moved(root)] = moved(record)
    return stored | {"hosts": hosts, "folders": moved(stored["folders"])}


def _host(version: str, contexts: list[Any], files: dict[str, Any]) -> HostRecord:
    return HostRecord(version, tuple(contexts), {path: _file(**record) for path, record in files.items()})


def _file(entries: list[Any], containers: list[Any], **rest: Any) -> FileRecord:
    typed = (entry | {"keys": tuple(entry["keys"]), "kind": Kind(entry["kind"])} for entry in entries)
    return FileRecord(
        entries=tuple(Entry(**entry) for entry in typed), containers=tuple(map(tuple, containers)), **rest
    )


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value
