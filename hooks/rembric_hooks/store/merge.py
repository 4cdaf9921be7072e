"""Importing memories in bulk, so that a repeat, or another machine's export, adds no duplicates."""

import json
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

from rembric_hooks.store import index, tombstones
from rembric_hooks.store.database import Store
from rembric_hooks.store.memories import cleaned, settle_topic
from rembric_hooks.store.records import Kind, Memory, Status, make_id

BATCH = 500

Item = TypeVar("Item")


@dataclass
class Imported:
    added: int = 0
    known: int = 0  # already here
    forgotten: int = 0  # erased here earlier, and so left out
    conflicting: int = 0  # left out because their project has other content under that id


def import_memories(store: Store, memories: Iterable[Memory]) -> Imported:
    """All or nothing. Each memory is checked as it is drawn, so an error is about the one drawn last."""
    result = Imported()
    with store.transaction():
        for batch in batches(map(cleaned, memories)):
            merge_batch(store, batch, result)
    return result


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, BATCH)), [])


def merge_batch(store: Store, batch: list[Memory], result: Imported, *, refile: bool = False) -> None:
    """Takes ``cleaned`` memories. With ``refile``, one that only another project holds is added."""
    with store.transaction():
        keys = dict(map(tuple, store.query("SELECT id, key FROM projects")))
        _merge(store, [_identified(memory, keys) for memory in batch], result, refile)


def _identified(memory: Memory, keys: dict[int, str]) -> Memory:
    """A memory with no id gets the same one each time, here and on other machines."""
    if memory.id and memory.created_at:
        return memory
    derived = make_id(
        keys[memory.project_id], memory.session, memory.created_at, memory.title, memory.content
    )
    return replace(memory, id=memory.id or derived, created_at=memory.created_at or time.time())


def _merge(store: Store, batch: list[Memory], result: Imported, refile: bool) -> None:
    held: dict[str, list[tuple[int, Memory]]] = {}
    sql = "SELECT * FROM memories WHERE id IN (SELECT value FROM json_each(?))"
    for row in store.query(sql, (json.dumps([memory.id for memory in batch]),)):
        held.setdefault(row["id"], []).append((row["address"], Memory.from_row(row)))
    any_forgotten = store.value("SELECT 1 FROM tombstones LIMIT 1")
    new = []
    for memory in batch:
        namesakes = held.setdefault(memory.id, [])
        same = [each for each in namesakes if each[1].project_id == memory.project_id]
        if not same and (not refile or index.shelf_of(memory) == index.USER_SHELF):
            same = [each for each in namesakes if each[1].content == memory.content]
        if same:
            agrees = _reconcile(store, *same[0], memory)
            result.known += agrees
            result.conflicting += not agrees
        elif any_forgotten and tombstones.buried_at(store, *tombstones.of_memory(memory)):
            result.forgotten += 1
        else:
            namesakes.append((0, memory))
            new.append(memory)
    index.insert(store, new)
    for memory in {(each.topic_key, each.project_id): each for each in new}.values():
        settle_topic(store, memory)
    result.added += len(new)


def _reconcile(store: Store, address: int, ours: Memory, theirs: Memory) -> bool:
    """Take over what the other machine learned later. False if the two are not the same memory."""
    if ours.exchange[0] != theirs.exchange[0]:
        return False
    if address and ours.kind == Kind.TURN and theirs.exchange[1] and not ours.exchange[1]:
        index.rewrite(store, address, replace(ours, content=theirs.content, files=theirs.files))
    if ours.status == Status.ACTIVE != theirs.status:
        store.execute("UPDATE memories SET status = ? WHERE address = ?", (theirs.status, address))
    return True
