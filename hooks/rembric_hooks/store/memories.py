"""Saving, reading and archiving memories and session summaries."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rembric_hooks.errors import RembricError
from rembric_hooks.limits import KB, MEMORY_BYTES
from rembric_hooks.privacy import clean, shorten
from rembric_hooks.store import index, tombstones
from rembric_hooks.store.database import Store
from rembric_hooks.store.records import LATEST_DATE, TYPES, Filter, Kind, Memory, make_id

PAGE = 500
OWN_SUMMARY, COMPACTION_SUMMARY = "summary", "compaction"


class BadMemoryError(RembricError):
    """A memory that cannot be stored as it is."""


def cleaned(memory: Memory) -> Memory:
    """The memory as it may be stored: checked, and with its secrets removed."""
    texts = (memory.content, memory.title, memory.topic_key, *memory.tags, *memory.files)
    size = len("".join(texts).encode(errors="replace"))
    if size > MEMORY_BYTES:
        raise BadMemoryError(
            f"a memory holds at most {MEMORY_BYTES // KB} KB, and this is {size:,} bytes; split it"
        )
    if memory.kind == Kind.SAVED and memory.type not in TYPES:
        raise BadMemoryError(f"{memory.type!r} is not a type of memory; choose from {', '.join(TYPES)}")
    if not 0 <= memory.created_at < LATEST_DATE:
        raise BadMemoryError("a memory's date must lie between 1970 and 9998")
    if not (content := clean(memory.content)).strip():
        raise BadMemoryError("a memory needs some content")
    return replace(
        memory,
        content=content,
        title=memory.title and clean(memory.title),
        topic_key=memory.topic_key and clean(memory.topic_key),
        tags=tuple(map(clean, memory.tags)),
        files=tuple(map(clean, memory.files)),
    )


def save_memory(store: Store, memory: Memory) -> Memory:
    """Store a new memory, which supersedes any other with its ``topic_key``."""
    memory = replace(cleaned(memory), id=memory.id or make_id(), created_at=memory.created_at or time.time())
    with store.transaction():
        index.insert(store, [memory])
        settle_topic(store, memory)
    return memory


def settle_topic(store: Store, memory: Memory) -> None:
    """Leave only the newest memory on this one's topic active."""
    if memory.topic_key:
        holders = """SELECT address FROM memories INDEXED BY memories_by_topic
            WHERE topic_key = ? AND topic_key != '' AND status = 'active'
            AND (project_id = ? OR address >> ? = ?) ORDER BY created_at DESC, address DESC
            LIMIT -1 OFFSET 1"""
        store.execute(
            f"UPDATE memories SET status = 'superseded' WHERE address IN ({holders})",
            (memory.topic_key, memory.project_id, index.SHELF_BITS, index.shelf_of(memory)),
        )


def save_summary(
    store: Store, project_id: int, host: str, session: str, text: str, *, title: str = "", own: bool = True
) -> Memory:
    """Replace a session's summary. The model's ``own`` and a compaction's are kept apart."""
    source = OWN_SUMMARY if own else COMPACTION_SUMMARY
    summary = Memory(
        text, project_id, kind=Kind.SUMMARY, type=source, title=title, host=host, session=session
    )
    earlier = Filter(project_id, kind=Kind.SUMMARY, type=source, host=host, session=session, status=None)
    with store.transaction():
        if session:
            index.delete(store, addresses(store, earlier))
        return save_memory(store, summary)


def save_compaction(store: Store, project_id: int, host: str, session: str, text: str) -> None:
    if text.strip() and not has_forgotten(store, session):
        save_summary(store, project_id, host, session, shorten(text, MEMORY_BYTES // 5), own=False)


def has_forgotten(store: Store, session: str) -> bool:
    """Whether anything that a session said was erased, which a compaction's summary would retell."""
    return bool(tombstones.buried_at(store, tombstones.of_source(session), tombstones.of_session(session)))


def session_summary(store: Store, project_id: int, host: str, session: str) -> Memory | None:
    """The model's own summary, else a compaction's."""
    found = list_memories(store, Filter(project_id, kind=Kind.SUMMARY, host=host, session=session))
    return min(found, key=lambda summary: summary.type != OWN_SUMMARY, default=None)


def get_memories(store: Store, ids: Sequence[str], project_id: int | None = None) -> list[Memory]:
    """Those that exist, in the order given, of any status. A project sees its own and the user's."""
    found = {row["id"]: row for row in store.query(*_by_ids("*", ids, project_id))}
    return [Memory.from_row(found[each]) for each in dict.fromkeys(ids) if each in found]


def addresses_of(store: Store, ids: Sequence[str], project_id: int | None) -> list[int]:
    return list(dict(map(tuple, store.query(*_by_ids("id, address", ids, project_id)))).values())


def _by_ids(columns: str, ids: Sequence[str], project_id: int | None) -> tuple[str, dict[str, object]]:
    # Where projects share an id, the row that comes last is the one meant.
    condition, values = Filter(project_id, with_user=True, status=None).sql()
    sql = f"""SELECT {columns} FROM (SELECT value FROM json_each(:ids)) CROSS JOIN memories ON id = value
        WHERE {condition} ORDER BY project_id = :project_id"""
    return sql, values | {"ids": json.dumps(list(ids))}


def archive_memory(store: Store, memory_id: str, project_id: int | None = None) -> bool:
    """Keep a memory out of recall and of searches that do not ask for it. False if there is none."""
    with store.transaction():
        found = addresses_of(store, [memory_id], project_id)
        store.execute(
            f"UPDATE memories SET status = 'archived' WHERE {index.IN_ADDRESSES}", (json.dumps(found),)
        )
    return bool(found)


def list_memories(store: Store, where: Filter, *, limit: int = 50, offset: int = 0) -> list[Memory]:
    """The newest first."""
    parts = [replace(where, with_user=False)]
    if where.with_user and where.kind in (None, Kind.SAVED) and where.type in ("", "user"):
        # Asked for apart, each can be read from an index in order.
        parts.append(replace(where, project_id=None, kind=Kind.SAVED, type="user"))
    order = f"created_at DESC, address DESC LIMIT {offset + limit:d}"
    dated = sorted({tuple(row) for part in parts for row in _dated(store, part, order)}, reverse=True)
    return list(load_memories(store, [address for _, address in dated[offset : offset + limit]]))


def iterate_memories(store: Store, where: Filter) -> Iterator[Memory]:
    """All of them, the oldest first, a page in memory at a time."""
    return load_memories(store, addresses(store, where))


def count_memories(store: Store, where: Filter) -> int:
    condition, values = where.sql()
    return int(store.value(f"SELECT count(*) FROM memories WHERE {condition}", values))


def mark_pushed(store: Store, memory: Memory, server: str) -> None:
    """From now on ``Filter(not_pushed_to=server)`` leaves this memory out."""
    sql = "INSERT OR IGNORE INTO pushed SELECT address, ? FROM memories WHERE id = ? AND project_id = ?"
    store.execute(sql, (server, memory.id, memory.project_id))


def addresses(store: Store, where: Filter) -> list[int]:
    return [address for _, address in _dated(store, where, "created_at, address")]


def _dated(store: Store, where: Filter, order: str) -> list[sqlite3.Row]:
    condition, values = where.sql()
    source = "memories"
    if where.session:
        source += " INDEXED BY memories_by_session"
    elif where.kind == Kind.SAVED and where.type:
        source += " INDEXED BY memories_by_type"
    # With every leading column of an index spelled out, a limit ends the reading early.
    spelled_out = f"project_id IN (SELECT id FROM projects) AND kind IN {tuple(map(str, Kind))}"
    sql = f"SELECT created_at, address FROM {source} WHERE {condition} AND {spelled_out} ORDER BY {order}"
    return store.query(sql, values)


def load_memories(store: Store, found: list[int]) -> Iterator[Memory]:
    sql = "SELECT memories.* FROM json_each(?) CROSS JOIN memories ON address = value"
    for start in range(0, len(found), PAGE):
        yield from map(Memory.from_row, store.query(sql, (json.dumps(found[start : start + PAGE]),)))
