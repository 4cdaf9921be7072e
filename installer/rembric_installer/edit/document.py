"""A parsed file, and the check that every edit of it must pass."""

import gc
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

from rembric_hooks.limits import CONFIG_BYTES, MB
from rembric_installer.edit.hints import Hints
from rembric_installer.edit.operations import Draft, Operation, Put
from rembric_installer.edit.source import Source
from rembric_installer.edit.values import TOO_DEEP, TextError, check_depth, kind_of, same

Format = Literal["json", "jsonc", "json5", "toml", "yaml"]

BOM = "\ufeff"
# What a parser's own words would not lead anyone to.
CULPRITS = {
    "\xa0": "a no-break space",
    "[\u201c\u201d]": "curly quotes",
    "^(<{7}|={7}|>{7})": "the marker of a merge conflict",
    "^```": "a Markdown fence",
    "\0\0": "zero bytes, as a crash leaves them",
}


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Parsing makes many objects and no garbage; looking for some would double a large file's time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Document:
    """``data`` is for reading only. Keep ``hints`` and give them to ``parse`` to undo an edit exactly."""

    def __init__(self, content: bytes, format: Format, name: str, hints: dict[str, str]) -> None:
        self.content = content
        self.format = format
        self.name = name
        self.hints = hints
        text = _decode(content)
        self._bom = BOM if text.startswith(BOM) else ""
        self._source = _read(text.removeprefix(BOM), format)
        self.data: dict[str, Any] = self._source.data

    @_collector_paused()
    def edit(self, operations: Iterable[Operation]) -> "Document":
        """The document after these operations, applied in order."""
        hints = Hints(self.hints)
        try:
            draft = Draft(self.data, operations, hints)
            change = draft.change()
            if change is None:
                return self
            return self._verified(self._source.edited(change, hints), draft.data, hints)
        except TextError as error:
            raise error.naming(self.name) from None

    def _verified(self, text: str, expected: dict[str, Any], hints: Hints) -> "Document":
        try:
            edited = Document((self._bom + text).encode(), self.format, self.name, hints.stored)
        except TextError as error:
            raise TextError(f"the edit would leave the file unreadable ({error}); make it by hand") from None
        if not same(edited.data, expected):
            raise TextError(f"the edit would change other settings too{self._source.hazard}; make it by hand")
        return edited


@_collector_paused()
def parse(content: bytes, format: Format, name: str, hints: dict[str, str] | None = None) -> Document:
    """Read a file's bytes, or raise an EditError that starts with ``name`` and the line."""
    try:
        return Document(content, format, name, hints or {})
    except TextError as error:
        raise error.naming(name) from None


def render(value: dict[str, Any], format: Format) -> str:
    """A fresh document that holds ``value``."""
    blank = parse(b"{}\n" if format.startswith("json") else b"", format, f"new {format} document")
    return blank.edit(Put((key,), item) for key, item in value.items()).content.decode()


def _decode(content: bytes) -> str:
    if len(content) > CONFIG_BYTES:
        raise TextError(f"larger than {CONFIG_BYTES // MB} MB")
    if content.startswith(2 * BOM.encode()):
        raise TextError("starts with two byte order marks; remove one", 1)
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise TextError("not UTF-8 text; save it as UTF-8", line) from None


def _read(text: str, format: Format) -> Source:
    try:
        source = _source_class(format)(text)
    except RecursionError:
        raise TextError(TOO_DEEP) from None
    except TextError as error:
        line = "".join(text.split("\n")[error.line - 1 : error.line]) if error.line else ""
        for pattern, cause in CULPRITS.items():
            if re.search(pattern, line):
                raise TextError(f"{error} (the line has {cause})", error.line) from None
        raise
    if not isinstance(source.data, dict):
        raise TextError(f"the top level is {kind_of(source.data)}, but must be {kind_of({})}", 1)
    check_depth(source.data)
    return source


def _source_class(format: Format) -> type[Source]:
    """Imports only the format in hand: PyYAML alone takes longer to load than an edit takes."""
    if format == "yaml":
        from rembric_installer.edit.yaml_sharing import YamlSource

        return YamlSource
    if format == "toml":
        from rembric_installer.edit.toml_edit import TomlSource

        return TomlSource
    from rembric_installer.edit.json_edit import SOURCES

    return SOURCES[format]
