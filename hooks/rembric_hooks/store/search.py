"""The one ranking, behind the prompt hook, ``memory.search`` and the commands."""

import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from itertools import islice

from rembric_hooks.store import index
from rembric_hooks.store.database import Store
from rembric_hooks.store.memories import list_memories
from rembric_hooks.store.periods import MARK
from rembric_hooks.store.postings import Posting, Shelves
from rembric_hooks.store.query import Clause, parse
from rembric_hooks.store.records import Filter, Memory

SATURATION, LENGTH_SHARE = 1.2, 0.4  # BM25's k1 and b
NEIGHBOURS = ((-1, 0.5), (1, 0.3), (-2, 0.3), (2, 0.15))  # what a word counts for that many turns away
SESSION_SHARE = 0.3
SAVED_BOOST = 1.3
FILE_BOOST = 1.25
RECENCY_BOOST, RECENCY_SECONDS = 0.1, 30 * 86400
ALIKE = 0.8  # the share of their terms that near-duplicates have in common
SEARCH_POSTINGS, SEARCH_CANDIDATES = 2000, 100


@dataclass(frozen=True)
class Hit:
    memory: Memory
    score: float = 0.0
    matched: tuple[str, ...] = ()  # the words of the query that the memory holds


@dataclass
class Candidate:
    row: sqlite3.Row
    score: float
    matched: list[Posting]

    def hit(self) -> Hit:
        words = dict.fromkeys(posting.clause.word for posting in self.matched)
        return Hit(Memory.from_row(self.row), self.score, tuple(words))


def search(
    store: Store, text: str, where: Filter, *, limit: int = 8, offset: int = 0, prefix: bool = False
) -> list[Hit]:
    """The best first; with no text, the newest first. With ``prefix``, the last word may be unfinished."""
    where = replace(where, with_user=True)
    if not (clauses := parse(text, prefix=prefix)):
        # Punctuation, or only words like "what's": these are not in the index.
        found = list_memories(store, replace(where, containing=text.strip()), limit=limit, offset=offset)
        return [Hit(memory) for memory in found]
    wanted = offset + limit
    ranking = Ranking(store, clauses, where, max(SEARCH_POSTINGS, 2 * wanted))
    return [each.hit() for each in islice(distinct(ranking.pages(SEARCH_CANDIDATES)), offset, wanted)]


class Ranking:
    """Shortlists by the index alone, then reads the shortlist and scores it in full."""

    def __init__(
        self, store: Store, clauses: list[Clause], where: Filter, most: int, files: Sequence[str] = ()
    ) -> None:
        self._store, self._where = store, where
        self._file_names = {path.replace("\\", "/").rpartition("/")[2] for path in files}
        self._shelves = Shelves(store, where)
        self.postings = self._shelves.postings(clauses, most)
        self._weighted = [
            (each, each.rarity * each.clause.weight**0.5, set(each.addresses), each.clause.needles)
            for each in self.postings
            if each.addresses
        ]
        self._rough: dict[int, float] = defaultdict(float)
        self._sessions: dict[int, float] = defaultdict(float)
        for _, weight, addresses, _ in self._weighted:
            for address in addresses:
                self._rough[address] += weight
            for thread in {address >> index.POSITION_BITS for address in addresses}:
                self._sessions[thread] += weight

    def leave_out(self, addresses: range) -> None:
        for address in [each for each in self._rough if each in addresses]:
            del self._rough[address]

    def pages(self, size: int) -> Iterator[Candidate]:
        while self._rough:
            yield from self.page(size)

    def page(self, size: int) -> list[Candidate]:
        """The next best, in order."""
        rough = self._rough
        shortlist = nlargest(size, rough, key=lambda each: (rough[each], each & index.SAVED_BIT, each))
        for address in shortlist:
            del rough[address]
        condition, values = self._where.sql()
        sql = f"""SELECT memories.* FROM (SELECT value AS listed FROM json_each(:shortlist))
            CROSS JOIN memories ON address = listed WHERE {condition}"""
        rows = self._store.query(sql, values | {"shortlist": json.dumps(shortlist)})
        return sorted(map(self._score, rows), key=lambda each: -each.score)

    def _score(self, row: sqlite3.Row) -> Candidate:
        address, terms = row["address"], row["terms"]
        damping = SATURATION * (1 - LENGTH_SHARE + LENGTH_SHARE * len(terms) / self._shelves.mean_length)
        score = SESSION_SHARE * self._sessions[address >> index.POSITION_BITS]
        matched = []
        for posting, weight, addresses, needles in self._weighted:
            if count := sum(map(terms.count, needles)):
                score += weight * count * (SATURATION + 1) / (count + damping)
                matched.append(posting)
            else:
                score += weight * next(
                    (share for step, share in NEIGHBOURS if address + step in addresses), 0
                )
        if address & index.SAVED_BIT or index.DECISION in terms:
            score *= SAVED_BOOST
        if any(name in row["files"] or name in row["content"] for name in self._file_names):
            score *= FILE_BOOST
        age = max(time.time() - row["created_at"], 0)
        return Candidate(row, score * (1 + RECENCY_BOOST / (1 + age / RECENCY_SECONDS)), matched)


def distinct(candidates: Iterator[Candidate]) -> Iterator[Candidate]:
    """Without those that say what an earlier one did."""
    seen: list[set[str]] = []
    for candidate in candidates:
        terms = set(candidate.row["terms"].partition(MARK)[0].split())
        if not any(len(terms & other) > ALIKE * len(terms | other) for other in seen[-50:]):
            seen.append(terms)
            yield candidate
