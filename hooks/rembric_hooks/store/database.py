"""The SQLite file: opening it, its schema version, and transactions that many writers can share."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from rembric_hooks.errors import RembricError
from rembric_hooks.folders import make_private

SCHEMA_VERSION = 1
SCHEMA = Path(__file__).parent / "schema"
BUSY_SECONDS = 10.0
POLL_SECONDS = 0.002

Parameters = Sequence[Any] | Mapping[str, Any]


class StoreError(RembricError):
    pass


class Store:
    """One connection, which threads take turns with."""

    def __init__(self, path: Path, *, busy_seconds: float = BUSY_SECONDS) -> None:
        self.path = path
        self._busy_seconds = busy_seconds
        self._lock = threading.RLock()
        make_private(path.parent)
        # Closing any descriptor of a file drops the process's locks on it, so an existing one is left alone.
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        self._inode = path.stat().st_ino
        self.connection = sqlite3.connect(
            path, timeout=busy_seconds, isolation_level=None, check_same_thread=False
        )
        self.connection.row_factory = sqlite3.Row
        try:
            self._prepare()
        except BaseException:
            self.connection.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self.connection.close()

    def is_replaced(self) -> bool:
        """Whether the file was deleted or set aside since it was opened."""
        try:
            return self.path.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    def query(self, sql: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        with self._lock:
            return self.connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.query(sql, parameters)
        return rows[0][0] if rows else None

    def execute(self, sql: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        with self._lock:
            return self.connection.execute(sql, parameters)

    def execute_many(self, sql: str, rows: Iterable[Parameters]) -> None:
        with self._lock:
            self.connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit everything inside, or nothing. A nested one joins the outer."""
        with self._lock:
            if self.connection.in_transaction:
                yield
                return
        with self._when_free("BEGIN IMMEDIATE"), self.connection:
            yield

    @contextmanager
    def _when_free(self, sql: str) -> Iterator[None]:
        """Run a statement once no other process is writing, and keep other threads out until the block ends.

        SQLite's own waiting would hold up those threads meanwhile, and sleep through short gaps.
        """
        deadline = time.monotonic() + self._busy_seconds
        while True:
            with self._lock:
                if self._attempt(sql, last=time.monotonic() > deadline):
                    yield
                    return
            time.sleep(POLL_SECONDS)

    def _attempt(self, sql: str, *, last: bool) -> bool:
        self.execute("PRAGMA busy_timeout = 0")
        try:
            self.query(sql)
        except sqlite3.OperationalError as error:
            if last or not is_busy(error):
                raise
            return False
        finally:
            self.execute(f"PRAGMA busy_timeout = {self._busy_seconds * 1000:.0f}")
        return True

    def _prepare(self) -> None:
        version = self.value("PRAGMA user_version")
        if version > SCHEMA_VERSION:
            raise StoreError(f"{self.path} was written by a newer rembric-install; upgrade this one")
        self.execute("PRAGMA synchronous = FULL")
        self.execute("PRAGMA secure_delete = ON")
        self.execute("PRAGMA foreign_keys = ON")
        if version < SCHEMA_VERSION:
            with self._when_free("PRAGMA journal_mode = WAL"):
                self._create()

    def _create(self) -> None:
        with self.transaction():
            if self.value("PRAGMA user_version") == SCHEMA_VERSION:
                return
            # Statement by statement: ``executescript`` would commit first and let a second creator in.
            for script in sorted(SCHEMA.glob("*.sql")):
                statement = ""
                for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
                    statement += line
                    if sqlite3.complete_statement(statement):
                        self.execute(statement)
                        statement = ""
            self.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def is_busy(error: BaseException) -> bool:
    return _primary_code(error) == sqlite3.SQLITE_BUSY


def is_unavailable(error: BaseException) -> bool:
    """Locked, or closed by another thread because it has moved: a later try will work."""
    return is_busy(error) or (isinstance(error, sqlite3.ProgrammingError) and "closed" in str(error))


def is_corrupt(error: BaseException) -> bool:
    return _primary_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(path: Path) -> Path:
    """Move a corrupt store out of the way, with its log, which may hold the newest commits."""
    target = path.with_name(
        f"{path.stem}-corrupt-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}{path.suffix}"
    )
    for ending in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            os.rename(f"{path}{ending}", f"{target}{ending}")
    return target


def _primary_code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
