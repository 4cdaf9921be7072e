"""Lossless edits of JSON, JSONC, JSON5, TOML and YAML: bytes in, bytes out.

The operations are applied to plain data, the difference is spliced into the text, and the result is parsed
again and compared with that data. Parsed text is never written out afresh.
"""

from rembric_installer.edit.document import Document, Format, parse, render
from rembric_installer.edit.operations import Append, Delete, Operation, Put
from rembric_installer.edit.revival import revived
from rembric_installer.edit.values import EditError, KeyPath, same

__all__ = [
    "Append",
    "Delete",
    "Document",
    "EditError",
    "Format",
    "KeyPath",
    "Operation",
    "Put",
    "parse",
    "render",
    "revived",
    "same",
]
