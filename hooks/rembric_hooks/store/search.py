"""Searching on request."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

from rembric_hooks.store.candidates import Candidate, distinct
from rembric_hooks.store.database import Store
from rembric_hooks.store.memories import list_memories
from rembric_hooks.store.query import parse
from rembric_hooks.store.ranking import Ranking
from rembric_hooks.store.records import Filter, Memory

POSTINGS, PAGE = 2000, 100


@dataclass(frozen=True)
class Hit:
    memory: Memory
    score: float = 0.0
    matched: tuple[str, ...] = ()  # the words of the query that the memory holds

    @classmethod
    def of(cls, candidate: Candidate) -> Self:
        words = dict.fromkeys(posting.clause.word for posting in candidate.matched)
        return cls(Memory.from_row(candidate.row), candidate.score, tuple(words))


def search(
    store: Store, text: str, where: Filter, *, limit: int = 8, offset: int = 0, prefix: bool = False
) -> list[Hit]:
    """The best first; with no text, the newest first. With ``prefix``, the last word may be unfinished."""
    where = replace(where, with_user=True)
    clauses = parse(text, prefix=prefix)
    if not clauses or len(text.strip()) == 1:
        # Punctuation, single characters and words like "what's" are not in the index.
        found = list_memories(store, replace(where, containing=text.strip()), limit=limit, offset=offset)
        return [Hit(memory) for memory in found]
    most = max(POSTINGS, 2 * (offset + limit))
    ranked = Ranking(store, clauses, where, most).best(PAGE, most)
    hits = list(map(Hit.of, islice(distinct(ranked), offset, offset + limit)))
    if hits or prefix or offset:
        return hits
    return search(store, text, where, limit=limit, prefix=True)  # it may be the start of a hash or a name
