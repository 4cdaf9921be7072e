"""The one ranking, behind the prompt hook, ``memory.search`` and the commands."""

import json
import math
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from operator import rshift

from rembric_hooks.store import index
from rembric_hooks.store.database import Store
from rembric_hooks.store.postings import Matches, Posting
from rembric_hooks.store.query import Clause
from rembric_hooks.store.records import Filter

LENGTH_SHARE = 0.2  # BM25's b; its k1 is 1
NEIGHBOURS = ((-1, 0.5), (1, 0.4), (-2, 0.4), (2, 0.2))  # what a word counts for, so many turns away
SESSION_SHARE = 0.4
PHRASE_SCORE = 0.1
DECISION_BOOST = 2.0  # more than a session that goes on about a word can make up
BOOST = 1.4  # each for a match in the heading, and for naming a file in use
NEARLY = 0.75  # a later memory that scores this share of an earlier one may have replaced it
RECENCY_BOOST, RECENCY_SECONDS = 0.1, 30 * 86400
# The share of their terms that two memories have in common if they are on one subject, or say the same.
SAME_SUBJECT, DUPLICATE = 0.4, 0.8
COMPARED = 8
DECISIONS_READ = 2


@dataclass
class Candidate:
    row: sqlite3.Row
    standing: str
    score: float
    matched: list[Posting]

    @property
    def deliberate(self) -> bool:
        return self.standing != "memories"

    @cached_property
    def terms(self) -> set[str]:
        return set(self.row["terms"].rpartition(index.DIVIDER)[0].split()) - {index.DIVIDER}

    def repeats(self, other: "Candidate") -> bool:
        """Texts that differ in a number, or in a word that was asked for, say different things."""
        return (
            self.matched == other.matched
            and self.row["project_id"] == other.row["project_id"]
            and len(self.terms & other.terms) > DUPLICATE * len(self.terms | other.terms)
            and all(map(str.isalpha, self.terms ^ other.terms))
        )

    def replaces(self, other: "Candidate") -> bool:
        """Whether this is a later word on the same subject, and answers the query as fully."""
        return (
            self.row["created_at"] > other.row["created_at"]
            and self.score >= NEARLY * other.score
            and all(each in self.matched for each in other.matched)
            and len(self.terms & other.terms) > SAME_SUBJECT * max(len(other.terms), len(self.terms) / 2)
        )


class Ranking:
    """Shortlists by the index alone, then reads the shortlist and scores it in full."""

    def __init__(
        self, store: Store, clauses: list[Clause], where: Filter, most: int, files: Sequence[str] = ()
    ) -> None:
        self._store, self._where = store, where
        self._file_names = {path.rpartition("/")[2] for path in files}
        self.matches = Matches(store, clauses, where, most)
        self._found = [each for each in self.matches.postings if each.addresses]
        threads = (map(rshift, each.addresses, repeat(index.POSITION_BITS)) for each in self._found)
        self._sessions = list(map(Counter, threads))
        self._rough = _rough_scores(self._found, self.matches.told)

    def leave_out(self, first: int, last: int) -> None:
        if last:
            self._rough = {each: score for each, score in self._rough.items() if not first <= each <= last}

    def best(self, page_size: int, most: int) -> Iterator[Candidate]:
        """The best first, from at most that many of the matches."""
        rough, lifted = self._rough, dict(self._rough)
        order = sorted(rough, key=rough.__getitem__, reverse=True)
        # What stands beside a good match may be the better one, though it has fewer of the words.
        for address in order[: page_size // 4]:
            for step, share in NEIGHBOURS:
                if (near := address - step) in rough:
                    lifted[near] = max(lifted[near], rough[near] + share * rough[address])
        # The best few decisions are always read, however much chatter has the same words.
        told = sorted(self.matches.told.intersection(rough), key=rough.__getitem__, reverse=True)
        lifted |= dict.fromkeys(told[:DECISIONS_READ], math.inf)
        order.sort(key=lifted.__getitem__, reverse=True)
        for start in range(0, min(most, len(order)), page_size):
            page = map(self._score, self._read(order[start : start + page_size]))
            yield from _latest_first(sorted(page, key=lambda each: -each.score))

    def _read(self, shortlist: list[int]) -> list[sqlite3.Row]:
        condition, values = self._where.sql()
        sql = f"""SELECT memories.*, (
                SELECT substr(content, -1) IN ('?', '？') FROM memories WHERE address = listed - 1
            ) AS replies
            FROM (SELECT value AS listed FROM json_each(:shortlist))
            CROSS JOIN memories ON address = listed WHERE {condition}"""
        return self._store.query(sql, values | {"shortlist": json.dumps(shortlist)})

    def _score(self, row: sqlite3.Row) -> Candidate:
        address, terms = row["address"], row["terms"]
        damping = 1 - LENGTH_SHARE + LENGTH_SHARE * len(terms) / self.matches.mean_length
        score = 0.0
        matched = []
        for posting, sessions in zip(self._found, self._sessions, strict=True):
            if count := sum(map(terms.count, posting.needles)):
                score += posting.worth * 2 * count / (count + damping)
                phrase = posting.clause.phrase
                score += PHRASE_SCORE if phrase and phrase in terms else 0
                matched.append(posting)
            if in_session := sessions.get(address >> index.POSITION_BITS, 0):
                score += posting.worth * SESSION_SHARE * 2 * in_session / (in_session + 1)
                score += 0 if count else posting.worth * _nearby(row, posting)
        candidate = Candidate(row, index.standing_of(row), score, matched)
        candidate.score *= self._boost(candidate)
        return candidate

    def _boost(self, candidate: Candidate) -> float:
        row = candidate.row
        heading = row["terms"].partition(index.DIVIDER)[0]
        age = max(time.time() - row["created_at"], 0)
        boost: float = 1 + RECENCY_BOOST / (1 + age / RECENCY_SECONDS)
        if candidate.deliberate:
            boost *= DECISION_BOOST
        if heading != " " and any(needle in heading for each in candidate.matched for needle in each.needles):
            boost *= BOOST
        if any(name in row["files"] or name in row["content"] for name in self._file_names):
            boost *= BOOST
        return boost


def distinct(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Without those that say what one shortly before them did."""
    shown: list[Candidate] = []
    for candidate in candidates:
        if not any(map(candidate.repeats, shown[-COMPARED:])):
            shown.append(candidate)
            yield candidate


def _rough_scores(postings: list[Posting], told: set[int]) -> dict[int, float]:
    scores: dict[int, float] = {}
    for posting in postings:
        worth = posting.worth
        scores |= {address: scores.get(address, 0) + worth for address in posting.addresses}
    for address in {*filter(index.SAVED_BIT.__and__, scores), *told.intersection(scores)}:
        scores[address] *= DECISION_BOOST
    return scores


def _nearby(row: sqlite3.Row, posting: Posting) -> float:
    """A reply seldom repeats the words of its question, so it has them in full."""
    address = row["address"]
    if row["replies"] and address - 1 in posting.addresses:
        return 1.0
    return next((share for step, share in NEIGHBOURS if address + step in posting.addresses), 0.0)


def _latest_first(ranked: list[Candidate]) -> list[Candidate]:
    """A fact moves ahead of the one that it replaced."""
    top: list[Candidate] = []
    for candidate in ranked[:COMPARED]:
        top.insert(
            next((at for at, other in enumerate(top) if candidate.replaces(other)), len(top)), candidate
        )
    return top + ranked[COMPARED:]
