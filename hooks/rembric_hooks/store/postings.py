"""Which memories match each clause, read from the index with a bounded effort however large the store."""

import json
import math
from dataclasses import replace
from itertools import combinations

from rembric_hooks.store import index
from rembric_hooks.store.database import Store
from rembric_hooks.store.query import Clause
from rembric_hooks.store.records import Filter

# Rarity is judged as if the store also held this many unrelated memories, so it means something in a new one.
ASSUMED_MEMORIES = 100
MOST_PAIRED = 3


class Posting:
    def __init__(self, clause: Clause, addresses: set[int], rarity: float, *, complete: bool) -> None:
        self.clause, self.needles, self.addresses = clause, clause.needles, addresses
        self.complete = complete  # else only the newest were read
        self.rarity = rarity  # 1 for a term that one memory has, near 0 for one that all have
        self.worth: float = rarity * clause.weight**0.3


class Shelves:
    """The part of the index that one search covers."""

    def __init__(self, store: Store, where: Filter) -> None:
        self._store = store
        sql = "SELECT * FROM shelves WHERE memories > 0 AND (?1 IS NULL OR id IN (?1, ?2))"
        rows = store.query(sql, (where.project_id, index.USER_SHELF))
        self.size: int = sum(row["memories"] for row in rows)
        self.mean_length: float = sum(row["characters"] for row in rows) / (self.size or 1)
        self._ranges = [index.shelf_range(row["id"]) for row in rows]
        self._source = "memory_index WHERE"
        self._values: dict[str, object] = {}
        # A narrow filter is applied here, or the newest matches might all fail it.
        if replace(where, project_id=None, with_user=False) not in (Filter(), Filter(status=None)):
            condition, self._values = where.sql()
            self._source = (
                f"memory_index CROSS JOIN memories ON address = memory_index.rowid WHERE {condition} AND"
            )

    def postings(self, clauses: list[Clause], most: int) -> list[Posting]:
        """At most that many addresses for a clause on each shelf."""
        found = [self._posting(clause, most) for clause in clauses]
        # Words that are each frequent may be rare together, and in a memory of any age.
        frequent = [each for each in found if not each.complete]
        frequent.sort(key=lambda each: -each.worth)
        for one, other in combinations(frequent[:MOST_PAIRED], 2):
            expression = f"({one.clause.expression}) AND ({other.clause.expression})"
            both = [address for span in self._ranges for address in self._newest(expression, span, most)]
            one.addresses.update(both)
            other.addresses.update(both)
        return found

    def _posting(self, clause: Clause, most: int) -> Posting:
        addresses: set[int] = set()
        count, complete = 0.0, True
        for first, last in self._ranges:
            newest = self._newest(clause.expression, (first, last), most)
            addresses.update(newest)
            share_read = 1.0
            if len(newest) == most:
                complete = False
                end = index.last_address(self._store, first, last)
                share_read = (end - newest[-1] + index.THREAD_STEP) / (end - first)
            count += len(newest) / min(share_read, 1.0)
        total = self.size + ASSUMED_MEMORIES
        rarity = math.log(total / max(min(count, self.size), 1)) / math.log(total)
        return Posting(clause, addresses, rarity, complete=complete)

    def _newest(self, expression: str, span: tuple[int, int], most: int) -> list[int]:
        sql = f"""SELECT json_group_array(found) FROM (SELECT memory_index.rowid AS found FROM {self._source}
            memory_index MATCH :expression AND found BETWEEN :first AND :last ORDER BY found DESC LIMIT :most)"""
        values = self._values | {"expression": expression, "first": span[0], "last": span[1], "most": most}
        addresses: list[int] = json.loads(self._store.value(sql, values))
        return addresses
