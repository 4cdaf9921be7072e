"""Forgetting for good: from the tables, the index, the write-ahead log and the file's free pages."""

from collections.abc import Sequence

from rembric_hooks.store import index, tombstones
from rembric_hooks.store.database import Store, StoreError
from rembric_hooks.store.injections import erase_copies
from rembric_hooks.store.memories import addresses, addresses_of, load_memories
from rembric_hooks.store.records import Filter


def forget_memories(store: Store, ids: Sequence[str], project_id: int | None = None) -> int:
    """Each of these returns how many memories it erased, and none may be called inside a transaction."""
    with store.transaction():
        count = _erase(store, addresses_of(store, ids, project_id), [])
    return _scrubbed(store, count)


def forget_session(store: Store, session: str, host: str = "") -> int:
    """Whatever the session has said so far; what it says from now on is recorded again."""
    if not session:
        return 0
    with store.transaction():
        known = store.query("SELECT host, id FROM sessions WHERE id = ? AND ? IN ('', host)", (session, host))
        tombstones.bury(store, [tombstones.of_session(session)])
        found = addresses(store, Filter(session=session, host=host, status=None))
        count = _erase(store, found, [tuple(row) for row in known])
    return _scrubbed(store, count)


def forget_project(store: Store, project_id: int) -> int:
    """The ``user`` memories that were saved in it go too."""
    with store.transaction():
        known = store.query("SELECT host, id FROM sessions WHERE project_id = ?", (project_id,))
        tombstones.bury(store, [tombstones.of_project(project_id)])
        count = _erase(
            store, addresses(store, Filter(project_id, status=None)), [tuple(row) for row in known]
        )
    return _scrubbed(store, count)


def _erase(store: Store, found: list[int], sessions: list[tuple[str, str]]) -> int:
    ids, sources = [], set(sessions)
    for memory in load_memories(store, found):
        tombstones.bury(store, tombstones.of_memory(memory))
        ids.append(memory.id)
        sources.add((memory.host, memory.session))
    tombstones.bury(store, (tombstones.of_source(session) for _, session in sources))
    index.delete(store, found)
    erase_copies(store, note_ids=ids, sessions=sources)
    return len(ids)


def _scrubbed(store: Store, count: int) -> int:
    # Deleting only adds a note to the index, which repeats the very words; merging drops both.
    store.execute("INSERT INTO memory_index (memory_index) VALUES ('optimize')")
    # Freed pages are zeroed as they go, but rows that moved may have left copies in pages still in use.
    store.execute("VACUUM")
    if store.value("PRAGMA wal_checkpoint(TRUNCATE)"):
        raise StoreError(
            f"forgotten, but a program that is reading {store.path} keeps a copy in its log; "
            "close that program and run this again"
        )
    return count
