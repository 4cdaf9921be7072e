"""Follows a config's includes, so that an entry goes into the file that holds its section."""

import os

from rembric_installer import files
from rembric_installer.reconcile import parsed
from rembric_installer.wants import Entry

DEEPEST = 10


def through_includes(entry: Entry, include_key: str, depth: int = 0) -> Entry:
    content = files.read(entry.file)
    if content is None or include_key.encode() not in content:
        return entry
    if depth == DEEPEST:
        raise files.FileError(f"{entry.file}: its {include_key} goes round in a circle, or {DEEPEST} deep")
    node = parsed(entry.file, content, entry.syntax).data
    for index, key in enumerate(entry.keys):
        if key not in node:
            paths = _included(entry.file, node.get(include_key))
            holders = [path for path in paths if key in parsed(path, files.read(path), entry.syntax).data]
            if not holders and (index == 0 or len(paths) != 1):
                break
            moved = entry._replace(file=(holders or paths)[-1], keys=entry.keys[index:])
            return through_includes(moved, include_key, depth + 1)
        if not isinstance(node := node[key], dict):
            break
    return entry


def _included(file: str, names: object) -> list[str]:
    listed = names if isinstance(names, list) else [names]
    paths = [os.path.join(os.path.dirname(file), name) for name in listed if isinstance(name, str)]
    return [os.path.normpath(path) for path in paths if os.path.isfile(path)]
