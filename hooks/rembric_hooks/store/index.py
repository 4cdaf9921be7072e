"""Writing memories together with their index entries, and reading the index.

A memory's address holds, from the top bit down: its shelf (its project, or the one that all ``user``
memories share), its thread (its session), whether it was saved on purpose, and its position in the thread.
So the index alone tells the ranking which matches are in the project, in one session, or next to each other.
"""

import json
import re
import sqlite3
from collections.abc import Sequence
from typing import Any

from rembric_hooks.store.database import Store
from rembric_hooks.store.passages import settled
from rembric_hooks.store.periods import MARK, date_terms
from rembric_hooks.store.records import Kind, Memory
from rembric_hooks.store.terms import term_text
from rembric_hooks.store.vocabulary import implied

POSITION_BITS = 20
SAVED_BIT = 1 << POSITION_BITS
THREAD_STEP = SAVED_BIT << 1
SHELF_BITS = 45
USER_SHELF = 0
# The terms of a turn in which the user settled something, and of a memory that was saved on purpose.
TOLD, SAVED = f"{MARK}told", f"{MARK}saved"
SHORT, SHORT_LENGTH = f"{MARK}short", 100  # a memory of so few characters of terms is about each of them
DIVIDER = "|"
LABEL = re.compile(r"[\w./-]{2,40}: ")  # "auth: rotate the keys", as commit messages and logs are written

INSERT = """INSERT INTO memories VALUES (:address, :id, :project_id, :kind, :type, :status, :host, :session,
    :created_at, :topic_key, :title, :tags, :files, :terms, :content)"""
IN_ADDRESSES = "address IN (SELECT value FROM json_each(?))"


def shelf_of(memory: Memory) -> int:
    return USER_SHELF if memory.kind == Kind.SAVED and memory.type == "user" else memory.project_id


def occupied_range(store: Store, shelf: int) -> tuple[int, int]:
    """The first and the last address in use on a shelf; with none, its start."""
    edge = "coalesce((SELECT {}(address) FROM memories WHERE address BETWEEN :start AND :end), :start)"
    bounds = {"start": shelf << SHELF_BITS, "end": ((shelf + 1) << SHELF_BITS) - 1}
    [(first, last)] = store.query(f"SELECT {edge.format('min')}, {edge.format('max')}", bounds)
    return first, last


def standing_of(row: sqlite3.Row) -> str:
    """The column of ``shelves`` that counts this memory's peers."""
    if row["address"] & SAVED_BIT:
        return "saved"
    return "told" if row["terms"].endswith(f"{TOLD} ") else "memories"


def thread_range(
    store: Store, project_id: int, host: str, session: str, since: float = 0.0
) -> tuple[int, int]:
    """Where a session's turns lie, from the first that follows all those before that time."""
    last = _thread_end(store, (session, host, project_id, Kind.TURN))
    first = last - last % SAVED_BIT
    sql = """SELECT address + 1 FROM memories WHERE address BETWEEN ? AND ? AND created_at < ?
        ORDER BY address DESC LIMIT 1"""
    return (since and store.value(sql, (first, last, since))) or first, last


def insert(store: Store, memories: Sequence[Memory]) -> None:
    """Add finished records, each after the last of its session. The caller holds a transaction."""
    _write(store, dict(zip(_addresses(store, memories), memories, strict=True)))


def rewrite(store: Store, address: int, memory: Memory) -> None:
    delete(store, [address])
    _write(store, {address: memory})


def delete(store: Store, addresses: Sequence[int]) -> None:
    listed = (json.dumps(addresses),)
    _tally(store, addresses, -1)
    store.execute(
        f"""INSERT INTO memory_index (memory_index, rowid, terms)
            SELECT 'delete', address, terms FROM memories WHERE {IN_ADDRESSES}""",
        listed,
    )
    store.execute(f"DELETE FROM memories WHERE {IN_ADDRESSES}", listed)


def _write(store: Store, placed: dict[int, Memory]) -> None:
    # In order, since the index starts a new segment whenever an address is lower than the last.
    if rows := [_row(address, placed[address]) for address in sorted(placed)]:
        store.execute_many(INSERT, rows)
        _tally(store, list(placed), 1)
        store.execute_many("INSERT INTO memory_index (rowid, terms) VALUES (:address, :terms)", rows)


def _tally(store: Store, addresses: Sequence[int], sign: int) -> None:
    store.execute(
        f"""INSERT INTO shelves SELECT address >> {SHELF_BITS}, sum({sign}), sum({sign} * (kind = 'memory')),
                sum({sign} * (substr(terms, -{len(TOLD) + 1}) = '{TOLD} ')), sum({sign} * length(terms))
            FROM memories WHERE {IN_ADDRESSES} GROUP BY 1
            ON CONFLICT DO UPDATE SET memories = memories + excluded.memories, saved = saved + excluded.saved,
                told = told + excluded.told, characters = characters + excluded.characters""",
        (json.dumps(addresses),),
    )


def _row(address: int, memory: Memory) -> dict[str, Any]:
    return vars(memory) | {
        "address": address,
        "tags": json.dumps(memory.tags, ensure_ascii=False) if memory.tags else "[]",
        "files": json.dumps(memory.files, ensure_ascii=False) if memory.files else "[]",
        "terms": _terms(memory),
    }


def _terms(memory: Memory) -> str:
    """In four parts: the heading's, the prompt's, the answer's, and those that are not written anywhere."""
    prompt, answer = memory.exchange
    label = LABEL.match(prompt)
    texts = (
        " ".join((memory.title, memory.topic_key, *memory.tags, label[0] if label else "")),
        prompt[label.end() if label else 0 :],
        " ".join((answer, *memory.files)),
    )
    written = "".join([f"{_with_implied(term_text(text))}{DIVIDER} " for text in texts])
    unwritten = date_terms(memory.created_at)
    if len(written) <= SHORT_LENGTH:
        unwritten.append(SHORT)
    if memory.kind == Kind.SAVED:
        unwritten.append(SAVED)
    elif memory.kind == Kind.TURN and settled(prompt):
        unwritten.append(TOLD)
    return f" {written}{' '.join(unwritten)} "


def _with_implied(terms: str) -> str:
    return terms and " ".join((*implied(terms.split()), terms))


def _addresses(store: Store, memories: Sequence[Memory]) -> list[int]:
    shelf_ends: dict[int, int] = {}
    thread_ends: dict[tuple[object, ...], int] = {}
    addresses = []
    for memory in memories:
        shelf = shelf_of(memory)
        threaded = bool(memory.session) and shelf != USER_SHELF
        thread = (memory.session, memory.host, memory.project_id, memory.kind)
        end = threaded and (thread_ends.get(thread) or _thread_end(store, thread))
        if end and (end + 1) % SAVED_BIT:
            address = end + 1
        else:
            shelf_end = shelf_ends.get(shelf) or occupied_range(store, shelf)[1]
            shelf_ends[shelf] = shelf_end - shelf_end % THREAD_STEP + THREAD_STEP
            address = shelf_ends[shelf] + SAVED_BIT * (memory.kind == Kind.SAVED)
        if threaded:
            thread_ends[thread] = address
        addresses.append(address)
    return addresses


def _thread_end(store: Store, thread: tuple[object, ...]) -> int:
    sql = f"""SELECT address FROM memories INDEXED BY memories_by_session
        WHERE session = ? AND session != '' AND host = ? AND project_id = ? AND kind = ?
        AND address >= {1 << SHELF_BITS} ORDER BY address DESC LIMIT 1"""
    return store.value(sql, thread) or 0
