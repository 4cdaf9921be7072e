"""Which memories match each clause, read from the index with a bounded effort however large the store."""

import json
import math
import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from rembric_hooks.store import index
from rembric_hooks.store.database import Store
from rembric_hooks.store.query import Clause
from rembric_hooks.store.records import Filter

# Rarity is judged as if the store also held so many unrelated ones, so that it means something in a new one.
ASSUMED_MEMORIES, ASSUMED_DECISIONS = 100, 10
MOST_PAIRED = 3
TOLD, SAVED, SHORT = (f'"{mark}"' for mark in (index.TOLD, index.SAVED, index.SHORT))
SMALL_SHELF = 8000  # characters; reading them all is quicker than asking the index for each clause


class Posting:
    def __init__(self, clause: Clause) -> None:
        self.clause, self.needles, self.expression = clause, clause.needles, clause.expression
        self.addresses: dict[int, None] = {}  # the newest first
        self.count = 0.0  # an estimate, where there were too many to read
        self.worth = 0.0


class Matches:
    """At most ``most`` addresses for each clause, on each shelf that the filter covers."""

    def __init__(self, store: Store, clauses: list[Clause], where: Filter, most: int) -> None:
        self._store, self._most = store, most
        self._values: dict[str, object] = {}
        self._source = "memory_index WHERE"
        # A narrow filter is applied here, or the newest matches might all fail it.
        if replace(where, project_id=None, with_user=False) not in (Filter(), Filter(status=None)):
            condition, self._values = where.sql()
            self._source = f"memory_index CROSS JOIN memories ON address = found WHERE {condition} AND"
        sql = "SELECT * FROM shelves WHERE memories > 0 AND (:own IS NULL OR id IN (:own, :user))"
        shelves = store.query(sql, {"own": where.project_id, "user": index.USER_SHELF})
        self._sizes = {name: sum(shelf[name] for shelf in shelves) for name in ("memories", "saved", "told")}
        self.size: int = self._sizes["memories"]
        self.mean_length: float = sum(shelf["characters"] for shelf in shelves) / (self.size or 1)
        self.postings = list(map(Posting, clauses))
        self.told: set[int] = set()  # turns in which the user settled something
        self.short: set[int] = set()  # memories of a sentence or two
        for shelf in shelves:
            self._read(shelf)
        for posting, rarity in self.rarities("memories").items():
            posting.worth = rarity * posting.clause.weight**0.3

    def rarities(self, standing: str) -> dict[Posting, float]:
        """From 0 for a term that all memories have, to 1 for one that singles one out among its peers."""
        peers = self._sizes[standing] + (ASSUMED_MEMORIES if standing == "memories" else ASSUMED_DECISIONS)
        return {
            each: min(math.log((self.size + ASSUMED_MEMORIES) / max(min(each.count, self.size), 1), peers), 1)
            for each in self.postings
        }

    def _read(self, shelf: sqlite3.Row) -> None:
        postings, span = self.postings, index.occupied_range(self._store, shelf["id"])
        if shelf["characters"] <= SMALL_SHELF:
            sql = "SELECT group_concat(terms) FROM memories WHERE address BETWEEN ? AND ?"
            terms = self._store.value(sql, span) or ""
            postings = [each for each in postings if any(map(terms.__contains__, each.needles))]
        if not postings:
            return
        told, short, *found = self._newest([TOLD, SHORT, *(each.expression for each in postings)], span)
        self.told.update(told)
        self.short.update(short)
        rare, frequent = [], []
        for posting, newest in zip(postings, found, strict=True):
            posting.addresses |= dict.fromkeys(newest)
            if len(newest) == self._most:
                posting.count += len(newest) / _share_from(newest[-1], span, shelf["memories"])
                frequent.append(posting)
            elif newest:
                posting.count += len(newest)
                rare.append(posting)
        frequent.sort(key=lambda each: each.count / each.clause.weight**2)
        self._read_older(frequent[:MOST_PAIRED], rare, span)

    def _read_older(self, frequent: list[Posting], rare: list[Posting], span: tuple[int, int]) -> None:
        """A frequent word may be rare beside another, or in a decision, and in a memory of any age."""
        # The words that a memory must have, what else it must match, and where that is noted.
        asked: list[tuple[Sequence[Posting], str, set[int]]] = []
        if frequent:
            asked += [([each], TOLD, self.told) for each in frequent[:2]]
            asked += [(frequent[:1], SAVED, set()), (frequent[:2], SHORT, self.short)]
            asked += [(group, "", set()) for size in (2, 3) for group in combinations(frequent, size)]
        if any_rare := " OR ".join(each.expression for each in rare):
            asked += [([each], any_rare, set()) for each in frequent[:2]]
            asked += [([], f"({any_rare}) AND {SHORT}", self.short)] * (len(self.short) >= self._most)
        expressions = [
            " AND ".join(f"({part})" for part in (*(each.expression for each in group), other) if part)
            for group, other, _ in asked
        ]
        for (group, _, noted), newest in zip(asked, self._newest(expressions, span), strict=True):
            noted.update(newest)
            for posting in group:
                posting.addresses |= dict.fromkeys(newest)

    def _newest(self, expressions: list[str], span: tuple[int, int]) -> list[list[int]]:
        if not expressions:
            return []
        sql = f"""SELECT (SELECT json_group_array(found) FROM (
                SELECT memory_index.rowid AS found FROM {self._source} memory_index MATCH asked.value
                AND found BETWEEN :first AND :last ORDER BY found DESC LIMIT :most
            )) FROM json_each(:expressions) AS asked"""
        values = {
            "expressions": json.dumps(expressions),
            "first": span[0],
            "last": span[1],
            "most": self._most,
        }
        return [json.loads(row[0]) for row in self._store.query(sql, self._values | values)]


def _share_from(address: int, span: tuple[int, int], memories: int) -> float:
    """About how much of a shelf lies at or after an address."""
    first, last = span
    if last - address < index.SAVED_BIT:
        return min((last - address + 1) / memories, 1.0)
    return (last - address + index.THREAD_STEP) / (last - first + index.THREAD_STEP)
