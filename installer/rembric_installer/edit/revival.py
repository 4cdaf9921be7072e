"""Brings a value back as it was written, from an earlier version of its file."""

from collections.abc import Iterator
from contextlib import suppress

from rembric_installer.edit.document import Document, parse
from rembric_installer.edit.operations import Operation
from rembric_installer.edit.values import EditError, common_ends, same

# How many bytes around the place must still match. Neighbours may have changed on either side.
CONTEXTS = ((80, 80), (80, 0), (0, 80), (16, 0), (0, 16), (0, 0))


def revived(document: Document, undo: Operation, earlier: Document, done: Operation) -> Document:
    """``document`` after ``undo``, which takes back what ``done`` once did to ``earlier``."""
    plain = document.edit([undo])
    with suppress(EditError):
        for content in _patched(document.content, earlier.edit([done]).content, earlier.content):
            with suppress(EditError):
                patched = parse(content, document.format, document.name, plain.hints)
                if same(patched.data, plain.data):
                    return patched
    return plain


def _patched(content: bytes, old: bytes, new: bytes) -> Iterator[bytes]:
    """The content with the change from old to new, wherever that has one place to go."""
    start, tail = common_ends(old, new)
    for before, after in CONTEXTS:
        first = max(start - before, 0)
        found, wanted = (text[first : len(text) - tail + after] for text in (old, new))
        if content.count(found) == 1:
            yield content.replace(found, wanted)
