"""What was forgotten, kept as digests, so that no snapshot or import brings it back."""

import time
from collections.abc import Iterable

from rembric_hooks.store.database import Store
from rembric_hooks.store.records import Memory, digest


def of_id(memory_id: str, project_id: int) -> bytes:
    return digest("id", memory_id, project_id)


def of_memory(memory: Memory) -> tuple[bytes, bytes]:
    """The second holds where an import files the same memory under another project."""
    return of_id(memory.id, memory.project_id), digest("content", memory.id, memory.content)


def of_session(session: str) -> bytes:
    return digest("session", session)


def of_source(session: str) -> bytes:
    """Of a session from which anything at all was forgotten."""
    return digest("source", session)


def of_project(project_id: int) -> bytes:
    return digest("project", project_id)


def bury(store: Store, digests: Iterable[bytes]) -> None:
    now = time.time()
    store.execute_many("INSERT OR REPLACE INTO tombstones VALUES (?, ?)", ((each, now) for each in digests))


def buried_at(store: Store, *digests: bytes) -> float:
    """When any of them was last forgotten; 0 if never."""
    marks = ", ".join("?" * len(digests))
    return store.value(f"SELECT max(at) FROM tombstones WHERE digest IN ({marks})", digests) or 0.0
