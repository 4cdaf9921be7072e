"""YAML lets one value stand in several places. An edit first parts them, and its undo joins them again.

Each step here rewrites one entry and leaves the data as it was.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rembric_installer.edit.hints import Hints
from rembric_installer.edit.operations import Change
from rembric_installer.edit.source import Span
from rembric_installer.edit.values import KeyPath, TextError, same
from rembric_installer.edit.yaml_edit import edited_text
from rembric_installer.edit.yaml_text import MERGE, Written, YamlText
from rembric_installer.edit.yaml_write import Raw

SHARED = "shared"  # The hint holds the alias that stood at a path, or nothing if a merge key gave its value.
MOST_STEPS = 50  # Each costs a parse.


class YamlSource(YamlText):
    def edited(self, change: Change, hints: Hints) -> str:
        parted_before = hints.paths(SHARED)
        source = self
        for _ in range(MOST_STEPS if "*" in self.text or MERGE in self.text else 0):
            if not (step := _next_parting(source, change)):
                break
            path, alias, value = step
            hints.note(SHARED, path, alias)
            source = _rewritten(source, _replacing(path, value) if alias else _adding(path, value))
        text = edited_text(source, change, hints)
        for path in reversed(parted_before):
            text = _joined(text, path, hints)
        return text


def _next_parting(source: YamlSource, change: Change) -> tuple[KeyPath, str, Any] | None:
    """A path, the alias that stands there if one does, and what to write in its place."""
    if source.root is None:
        return None
    root = source.span_of(source.root)
    touched = list(_touched(source, root, change))
    anchors = {each.event.anchor: part.old for each, part in touched if each and not each.is_alias}
    for anchor in filter(None, anchors):
        for path in _aliases(source, root, (), anchor):
            return path, f"*{anchor}", anchors[anchor]
    for written, part in touched:
        if written is None:
            return part.path, "", part.old
        if written.is_alias and part.is_within:
            alias = Raw(f"*{written.event.anchor}")
            # Through a merge key, a section goes on following its anchor.
            follows = isinstance(part.old, dict) and not part.removed
            return part.path, alias, {Raw(MERGE): alias} if follows else part.old
    return None


def _touched(source: YamlSource, span: Span, change: Change) -> Iterator[tuple[Written | None, Change]]:
    """Each value that the change reaches, outermost first. None stands for one that a merge key gives."""
    written = source.written(span)
    yield written, change
    if change.is_within and written.children:
        entries = {entry.key: entry for entry in source.entries(span)[1]}
        for key, child in change.changed.items():
            yield from _touched(source, entries[key], child) if key in entries else [(None, child)]
        for key in entries.keys() & change.removed:
            yield source.written(entries[key]), Change((*change.path, key), change.old[key], None, {}, [], [])


def _aliases(source: YamlSource, span: Span, path: KeyPath, anchor: str) -> Iterator[KeyPath]:
    written = source.written(span)
    if written.is_alias and written.event.anchor == anchor:
        yield path
    elif written.children and source.text.find(f"*{anchor}", span.start, span.end) >= 0:
        for entry in source.entries(span)[1]:
            if entry.key is not None:
                yield from _aliases(source, entry, (*path, entry.key), anchor)


def _joined(text: str, path: KeyPath, hints: Hints) -> str:
    """The text with this value shared as it once was, if that says the same."""
    alias = hints.get(SHARED, path)
    with suppress(TextError):
        source = YamlSource(text)
        joined = _rewritten(source, _replacing(path, Raw(alias)) if alias else _removing(path))
        if same(joined.data, source.data):
            hints.take(SHARED, path)
            return joined.text
    return text


def _rewritten(source: YamlSource, change: Change) -> YamlSource:
    while change.path:
        change = _inside(change.path)._replace(changed={change.path[-1]: change})
    return YamlSource(edited_text(source, change, Hints({})))


def _replacing(path: KeyPath, value: Any) -> Change:
    return Change(path, None, value, {}, [], [])


def _adding(path: KeyPath, value: Any) -> Change:
    return _inside(path)._replace(added=[(path[-1], value)])


def _removing(path: KeyPath) -> Change:
    return _inside(path)._replace(removed=[path[-1]])


def _inside(path: KeyPath) -> Change:
    """Of the container that holds this path, the editor needs only to know that it is not empty."""
    container = {path[-1]: None}
    return Change(path[:-1], container, container, {}, [], [])
