"""Our entries in one parsed config: wanted against last written against present, always by value."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from rembric_installer.edit import Append, Delete, KeyPath, Operation, Put, same
from rembric_installer.receipt import FileRecord
from rembric_installer.wants import Conflict, Entry, Kind


def lookup(data: Any, keys: Iterable[str]) -> Any:
    """None stands for a value that is missing or null."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def find(data: Any, entry: Entry, *earlier: Any) -> tuple[KeyPath, Any]:
    """Where the entry is, as it stands, in an earlier form or as the user changed it, and what is there."""
    found = lookup(data, entry.keys)
    if not entry.in_list:
        return entry.keys, found
    items = list(enumerate(found)) if isinstance(found, list) else []
    exact = [(index, item) for value in (entry.value, *earlier) for index, item in items if same(item, value)]
    changed = [(index, item) for index, item in items if entry.command and entry.command in repr(item)]
    for index, item in exact + changed:
        return (*entry.keys, index), item
    return entry.keys, None


class Present(NamedTuple):
    """The config as it stands."""

    data: Any
    digest: str  # which names its backup, once we have changed it
    earlier: Mapping[str, Any]  # the data of the backups that hold what our entries displaced


class Merge:
    """``siblings`` are our entries in the host's other files, from which the host may have moved one here."""

    def __init__(
        self,
        file: Present,
        record: FileRecord,
        wanted: Sequence[Entry],
        siblings: Sequence[Entry],
        force: bool,
    ) -> None:
        self.file, self.data, self.siblings, self.force = file, file.data, siblings, force
        self.revivals: list[tuple[Entry, Put]] = []  # They come before the operations.
        self.entries: list[Entry] = []
        self.conflicts: list[Conflict] = []
        self.adopted = False
        self._writes: list[Operation] = []
        self._gone: list[KeyPath] = []
        self._containers = list(record.containers)
        written = {entry.slot: entry for entry in record.entries}
        for entry in wanted:
            old = written.pop(entry.slot, None)
            if old and old.held and entry == old:
                self.entries.append(old)
            elif entry.kind is Kind.WITHOUT or entry.value is None:
                self._take_out(entry, old)
            else:
                self._put(entry, old)
        for old in written.values():
            if old.kind is not Kind.DEFAULT:
                self._undo(old)
        self._gone.sort(key=lambda path: path[-1] if isinstance(path[-1], int) else 0, reverse=True)
        # Deletions come last, and from the end of each list, so that no index has shifted.
        self.essential = [*self._writes, *map(Delete, self._gone)]
        self._prune(list(written.values()))
        self.operations = [*self._writes, *map(Delete, self._gone)]

    @property
    def containers(self) -> tuple[tuple[str, ...], ...]:
        return tuple(keys for keys in self._containers if any(_within(e.keys, keys) for e in self.entries))

    def _put(self, entry: Entry, old: Entry | None) -> None:
        path, present = find(self.data, entry, *([old.value] if old else []))
        entry = entry._replace(displaced=old.displaced if old else "")
        if present is None:
            if entry.kind is not Kind.JOIN or lookup(self.data, entry.keys):
                self._add(entry)
        elif entry.kind is Kind.DEFAULT or same(present, entry.value):
            # A table that names our launcher is ours wherever it came from. A word may be the user's own.
            if old or isinstance(entry.value, dict):
                self.entries.append(entry)
                self.adopted |= old is None
        elif self._as_written(present, old) or self.force:
            self._writes.append(Put(path, entry.value))
            self.entries.append(entry if old or entry.command else entry._replace(displaced=self.file.digest))
        else:
            self._leave(entry, old, in_the_way=not (old and same(old.value, entry.value)))

    def _add(self, entry: Entry) -> None:
        parents = entry.keys if entry.in_list else entry.keys[:-1]
        for depth in range(1, len(parents) + 1):
            if lookup(self.data, parents[:depth]) is None and parents[:depth] not in self._containers:
                self._containers.append(parents[:depth])
        self._writes.append((Append if entry.in_list else Put)(entry.keys, entry.value))
        self.entries.append(entry)

    def _take_out(self, entry: Entry, old: Entry | None) -> None:
        path, present = find(self.data, entry)
        if present is not None:
            self._gone.append(path)
            self.entries.append(entry._replace(displaced=self.file.digest, held=True))
        elif old:
            self.entries.append(old)

    def _undo(self, old: Entry) -> None:
        path, present = find(self.data, old)
        if present is None and old.held and old.kind is Kind.KEY and old.value is not None:
            return  # What we switched off has since been removed.
        theirs = find(self.file.earlier.get(old.displaced), old)[1]
        if present is not None and (old.kind is Kind.WITHOUT or old.value is None or same(present, theirs)):
            return  # The user has put it back already.
        if present is not None and not (self._as_written(present, old) or self.force):
            self._leave(old, old, in_the_way=True)
        elif theirs is not None and old.in_list:
            self._writes.append(Append(old.keys, theirs))
        elif theirs is not None:
            self.revivals.append((old, Put(path, theirs)))
        elif present is not None:
            self._gone.append(path)

    def _as_written(self, present: Any, old: Entry | None) -> bool:
        if old is None:
            return False
        moved = (each for each in self.siblings if each.keys[-1] == old.keys[-1])
        return any(same(present, each.value) for each in (old, *moved))

    def _leave(self, entry: Entry, old: Entry | None, in_the_way: bool) -> None:
        self.conflicts.append(Conflict(entry.file, ".".join(entry.keys), old is not None, in_the_way))
        self.entries += [old] if old else []

    def _prune(self, leaving: list[Entry]) -> None:
        """Take away the containers that we made and have emptied, and then defaults that serve nothing."""
        writes = [*self._writes, *(put for _, put in self.revivals)]
        for keys in sorted(self._containers, key=len, reverse=True):
            in_use = any(_within(write.path, keys) for write in writes)
            if not in_use and self._emptied(keys):
                self._gone.append(keys)
        defaults = [old for old in leaving if old.kind is Kind.DEFAULT]
        served = {old.keys[:1] for old in leaving if old not in defaults}
        if self.conflicts:  # They go with the last of ours.
            self.entries += defaults
        elif not writes and not any(self._holds_a_value(keys, lookup(self.data, keys)) for keys in served):
            self._gone += [old.keys for old in defaults if same(lookup(self.data, old.keys), old.value)]

    def _emptied(self, keys: tuple[str, ...]) -> bool:
        node = lookup(self.data, keys)
        return isinstance(node, dict | list) and all((*keys, key) in self._gone for key, _ in _children(node))

    def _holds_a_value(self, path: KeyPath, node: Any) -> bool:
        if path in self._gone or node is None:
            return False
        if not isinstance(node, dict | list):
            return True
        return any(self._holds_a_value((*path, key), child) for key, child in _children(node))


def _children(node: dict[str, Any] | list[Any]) -> Iterable[tuple[str | int, Any]]:
    return node.items() if isinstance(node, dict) else enumerate(node)


def _within(path: KeyPath, container: KeyPath) -> bool:
    return path[: len(container)] == container
