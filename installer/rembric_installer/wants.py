"""What an install wants in a host's files. Hosts state these and write nothing."""

from enum import StrEnum
from typing import Any, NamedTuple


class Kind(StrEnum):
    KEY = "key"  # ``value`` stands at ``keys``; None takes the key away
    DEFAULT = "default"  # the same, but only where there is none, and it stays while the file is in use
    ITEM = "item"  # ``value`` is in the list at ``keys``
    JOIN = "join"  # the same, but only where the list exists
    WITHOUT = "without"  # ``value`` is taken out of the list at ``keys``


class Entry(NamedTuple):
    """One value in a file that we share with its owner."""

    file: str
    syntax: str
    keys: tuple[str, ...]
    value: Any
    kind: Kind = Kind.KEY
    command: str = ""  # a hook's launcher: it shows an item to be ours after the user has changed the rest
    held: bool = False  # stays until uninstall, though later plans do not ask for it again
    displaced: str = ""  # the backup that holds what stood here before, which may be a token

    @property
    def in_list(self) -> bool:
        return self.kind not in (Kind.KEY, Kind.DEFAULT)

    @property
    def slot(self) -> tuple[object, ...]:
        """What stays the same when an update changes the value. A list holds one hook of ours at most."""
        return (*self.keys, repr(self.value) if self.in_list and not self.command else None)


class WholeFile(NamedTuple):
    """A file that is all ours. With no content, someone else's that is moved aside until uninstall."""

    file: str
    content: bytes | None


Want = Entry | WholeFile


class Conflict(NamedTuple):
    """Something that stands where we write, and is not as we left it."""

    file: str
    keys: str  # empty for a whole file
    ours: bool  # we wrote it, and it has been changed since
    in_the_way: bool  # we have a change of our own to make to it

    def __str__(self) -> str:
        subject = f"{self.file}: {self.keys}" if self.keys else self.file
        if self.ours:
            return f"{subject} was changed after we wrote it, and is left as it is; --yes overrides that"
        return f"{subject} is already there and is not ours; --yes replaces it until you uninstall"
