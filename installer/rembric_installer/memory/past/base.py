"""A past session, and the two ways in which hosts keep them: a file each, or one database."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rembric_hooks.events import Json
from rembric_hooks.limits import MB
from rembric_hooks.transcripts.rows import RowFormat, decode_row
from rembric_hooks.transcripts.turns import Entries, Message, fold, seconds_of

OnDamage = Callable[[], None]


@dataclass(frozen=True)
class PastSession:
    id: str  # as the hooks know it
    folder: str  # empty if it had none
    path: Path
    changed_at: float
    size: int  # grows with the session
    read: Callable[[int, OnDamage], Entries]  # from an offset that it gave earlier
    as_typed: bool = True  # whether its prompts read as the hooks saw them


@dataclass(frozen=True)
class Unreadable:
    path: Path
    reason: str


class DamageError(Exception):
    """A transcript holds what its host would not write."""


READ_ERRORS = (OSError, sqlite3.Error, DamageError)


def reason_for(error: Exception) -> str:
    return (isinstance(error, OSError) and error.strerror) or str(error)


def each_file(
    paths: Iterable[str], sessions_in: Callable[[Path], Iterable[PastSession]]
) -> Iterator[PastSession | Unreadable]:
    for path in map(Path, paths):
        try:
            yield from sessions_in(path)
        except READ_ERRORS as error:
            yield Unreadable(path, reason_for(error))


def opening_row(path: Path, rows: RowFormat, kind: str) -> Json:
    """The row with which a transcript says whose it is; an empty one for an empty file."""
    row: Json = next((row for row, _, _ in rows.rows(path)), {})
    if row.get("type") != kind and path.stat().st_size:
        raise DamageError(f"it does not open with a {kind} row")
    return row


def transcript(path: Path, session_id: str, folder: str, rows: RowFormat) -> PastSession:
    status = path.stat()
    return PastSession(session_id, folder, path, status.st_mtime, status.st_size, partial(rows.read, path))


def select(database: Path, sql: str, *parameters: str) -> Iterator[sqlite3.Row]:
    """Even a read-only connection would make the log's files, unless told that there is no log."""
    mode = "mode=ro" if Path(f"{database.resolve()}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{database.as_uri()}?{mode}", uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        connection.text_factory = partial(str, encoding="utf-8", errors="replace")
        yield from connection.execute(sql, parameters)


def stored_session(
    database: Path,
    row: sqlite3.Row,
    folder: str,
    messages: Callable[[Path, str, OnDamage], Iterable[Message]],
) -> PastSession:
    """From a row with ``id``, ``changed`` and ``size``."""
    session_id = str(row["id"])
    read = whole(partial(messages, database, session_id))
    return PastSession(session_id, folder, database, seconds_of(row["changed"]), row["size"], read)


def whole(messages: Callable[[OnDamage], Iterable[Message]]) -> Callable[[int, OnDamage], Entries]:
    """A reader for sessions that their host rewrites, which therefore are always read from the start."""
    return lambda offset, on_damage: fold((message, 0, 0) for message in messages(on_damage))


def small_json(path: Path) -> Json:
    """An empty object if the file is missing or holds anything else."""
    return (path.is_file() and path.stat().st_size < MB and decode_row(path.read_bytes())) or {}
