"""What a caller can ask for, and the smallest change to the data that it comes to."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from rembric_installer.edit.hints import Hints
from rembric_installer.edit.values import Key, KeyPath, TextError, dotted, kind_of, same


class Put(NamedTuple):
    """Create the value, or replace it in place. Makes parents that are missing or null."""

    path: KeyPath
    value: Any


class Append(NamedTuple):
    """Add a last item to a list. Makes the list if it is missing or null."""

    path: KeyPath
    item: Any


class Delete(NamedTuple):
    """Remove the value, if it is there. One that took the place of a null becomes that null again."""

    path: KeyPath


Operation = Put | Append | Delete


class Change(NamedTuple):
    """How one value differs. Keys of a list are its old indexes, and additions come last."""

    path: KeyPath
    old: Any
    new: Any
    changed: dict[Key, "Change"]
    removed: list[Key]
    added: list[tuple[Key, Any]]

    @property
    def is_within(self) -> bool:
        """Whether the container stays and only its entries differ."""
        return bool(self.changed or self.removed or self.added)


class Draft:
    """The data after some operations. It shares all that they left alone with the original."""

    def __init__(self, original: dict[str, Any], operations: Iterable[Operation], hints: Hints) -> None:
        self.original = original
        self.hints = hints
        self.data = dict(original)
        self._copies: dict[int, Any] = {id(self.data): self.data}
        # For each copied list: its source, and the indexes of the source's items that are still in it.
        self._survivors: dict[int, tuple[list[Any], list[int]]] = {}
        for operation in operations:
            self._apply(operation)

    def change(self) -> Change | None:
        return self._compare((), self.original, self.data)

    def _apply(self, operation: Operation) -> None:
        path = operation.path
        if isinstance(operation, Append):
            self._open(path, list).append(_plain(operation.item))
        elif isinstance(operation, Put):
            self._parent(path)[path[-1]] = _plain(operation.value)
        elif self._exists(path):
            parent = self._parent(path)
            if isinstance(path[-1], int):
                del parent[path[-1]]
                del self._survivors[id(parent)][1][path[-1] : path[-1] + 1]
            elif self.hints.get("null", path) is not None:
                parent[path[-1]] = None
            else:
                del parent[path[-1]]

    def _exists(self, path: KeyPath) -> bool:
        value: Any = self.data
        for depth, key in enumerate(path):
            if value is None:
                return False
            _expect(value, _holder(key), path[:depth])
            if key not in _keys(value):
                return False
            value = value[key]
        return True

    def _parent(self, path: KeyPath) -> Any:
        parent = self._open(path[:-1], _holder(path[-1]))
        _expect_item(parent, path)
        return parent

    def _open(self, path: KeyPath, kind: type) -> Any:
        """The draft's own copy of the container at ``path``."""
        if not path:
            _expect(self.data, kind, path)
            return self.data
        parent, key = self._parent(path), path[-1]
        value = parent[key] if key in _keys(parent) else None
        if value is None:
            value = kind()
        _expect(value, kind, path)
        if id(value) not in self._copies:
            source, value = value, value.copy()
            self._copies[id(value)] = parent[key] = value
            if kind is list:
                self._survivors[id(value)] = (source, list(range(len(value))))
        return value

    def _compare(self, path: KeyPath, old: Any, new: Any) -> Change | None:
        if old is new:
            return None
        if isinstance(old, dict) and isinstance(new, dict):
            kept = {key: new[key] for key in old if key in new}
            added = [(key, value) for key, value in new.items() if key not in old]
        elif isinstance(old, list) and isinstance(new, list):
            source, survivors = self._survivors.get(id(new), (None, []))
            kept = dict(zip(survivors if source is old else _align(old, new), new, strict=False))
            added = list(enumerate(new[len(kept) :], len(old)))
        else:
            return None if same(old, new) else Change(path, old, new, {}, [], [])
        changed = {
            key: change
            for key, value in kept.items()
            if value is not old[key] and (change := self._compare((*path, key), old[key], value))
        }
        removed = [key for key in _keys(old) if key not in kept]
        for key in (*removed, *dict(added)):
            self.hints.forget((*path, key))
        change = Change(path, old, new, changed, removed, added)
        return change if change.is_within else None


def _align(old: list[Any], new: list[Any]) -> list[int]:
    """Which old items carry on as the first items of a list that was put whole."""
    survivors: list[int] = []
    for index, item in enumerate(old):
        wanted = len(new) - len(survivors)
        if wanted and (len(old) - index <= wanted or same(item, new[len(survivors)])):
            survivors.append(index)
    return survivors


def _plain(value: Any) -> Any:
    """A copy that the caller cannot change later, with lists for tuples."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _keys(container: Any) -> Any:
    return container if isinstance(container, dict) else range(len(container))


def _holder(key: Key) -> type:
    return list if isinstance(key, int) else dict


def _expect(value: Any, kind: type, path: KeyPath) -> None:
    if not isinstance(value, kind):
        raise TextError(
            f"{dotted(path)} is {kind_of(value)}, but must be {kind_of(kind())}; mend or remove it"
        )


def _expect_item(parent: Any, path: KeyPath) -> None:
    if isinstance(parent, list) and path[-1] not in _keys(parent):
        raise TextError(f"{dotted(path[:-1])} has no item {path[-1]}")
