"""The one ranking, behind the prompt hook, ``memory.search`` and the commands."""

import json
import math
import sqlite3
import time
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import repeat
from operator import rshift

from rembric_hooks.store import index
from rembric_hooks.store.candidates import Candidate, latest_first
from rembric_hooks.store.database import Store
from rembric_hooks.store.passages import is_question
from rembric_hooks.store.postings import Matches, Posting
from rembric_hooks.store.query import Clause
from rembric_hooks.store.records import Filter

LENGTH_SHARE = 0.2  # BM25's b; its k1 is 1
NEIGHBOURS = ((-1, 0.5), (1, 0.4), (-2, 0.4), (2, 0.2))  # what a word counts for, so many turns away
SESSION_SHARE = 0.4
PHRASE_SCORE = 0.1
DECISION_BOOST = 2.0  # more than a session that goes on about a word can make up
BOOST = 1.4  # each for a match in the heading, and for naming a file in use
SHORT_BOOST = 1.2  # stands in for the next one until a memory has been read
FOCUS_BOOST = 1.5  # at most, for one whose subject is nothing but the query
RECENCY_BOOST, RECENCY_SECONDS = 0.1, 30 * 86400
DECISIONS_READ = 2


class Ranking:
    """Shortlists by the index alone, then reads the shortlist and scores it in full."""

    def __init__(
        self, store: Store, clauses: list[Clause], where: Filter, most: int, files: Sequence[str] = ()
    ) -> None:
        self._store, self._where, self._most = store, where, most
        self._file_names = {path.rpartition("/")[2] for path in files}
        self.matches = Matches(store, clauses, where, most)
        self._found = [each for each in self.matches.postings if each.addresses]
        threads = (map(rshift, each.addresses, repeat(index.POSITION_BITS)) for each in self._found)
        self._sessions = list(map(Counter, threads))
        self._rough = _rough_scores(self._found, self.matches)

    def leave_out(self, first: int, last: int) -> None:
        if last:
            self._rough = {each: score for each, score in self._rough.items() if not first <= each <= last}

    def best(self, page_size: int, most: int) -> Iterator[Candidate]:
        """The best first, from at most that many of the matches."""
        rough, lifted = self._rough, dict(self._rough)
        order = sorted(rough, key=rough.__getitem__, reverse=True)
        order = self._break_tie(order, page_size)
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
            yield from latest_first(sorted(page, key=lambda each: -each.score))

    def _break_tie(self, order: list[int], cut: int) -> list[int]:
        """Of those that tie for the last places before the cut, the one most like the query comes first."""
        if len(order) <= cut:
            return order
        rising = [-self._rough[each] for each in order[: cut + 2 * self._most]]
        start = bisect_left(rising, rising[cut])
        if start < cut:
            tied = slice(start, bisect_right(rising, rising[cut]))
            phrased = [each.clause for each in self._found if each.clause.phrase]
            phrase = max(phrased, key=lambda each: each.weight).phrase if phrased else ""
            sql = """SELECT address FROM json_each(?) AS tied CROSS JOIN memories ON address = tied.value
                ORDER BY instr(terms, ?) = 0, length(terms) / 16, created_at DESC"""
            order[tied] = [row[0] for row in self._store.query(sql, (json.dumps(order[tied]), phrase))]
        return order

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
                matched.append(posting)
            if in_session := sessions.get(address >> index.POSITION_BITS, 0):
                score += posting.worth * SESSION_SHARE * 2 * in_session / (in_session + 1)
                score += 0 if count else posting.worth * _nearby(row, posting)
        candidate = Candidate(row, index.standing_of(row), score, matched)
        candidate.score += PHRASE_SCORE * sum(map(candidate.has_phrase, matched))
        if candidate.standing == "told" and not candidate.matches_in(candidate.subject):
            candidate.standing = "memories"  # the answer went on to other things
        candidate.score *= self._boost(candidate)
        return candidate

    def _boost(self, candidate: Candidate) -> float:
        row = candidate.row
        heading = row["terms"].partition(index.DIVIDER)[0]
        age = max(time.time() - row["created_at"], 0)
        boost: float = 1 + RECENCY_BOOST / (1 + age / RECENCY_SECONDS)
        if candidate.deliberate:
            boost *= DECISION_BOOST
        if not is_question(row["content"]):
            boost *= 1 + FOCUS_BOOST * candidate.focus
        if heading != " " and any(needle in heading for each in candidate.matched for needle in each.needles):
            boost *= BOOST
        if any(name in row["files"] or name in row["content"] for name in self._file_names):
            boost *= BOOST
        return boost


def _rough_scores(postings: list[Posting], matches: Matches) -> dict[int, float]:
    scores: dict[int, float] = {}
    for posting in postings:
        worth = posting.worth
        scores |= {address: scores.get(address, 0) + worth for address in posting.addresses}
    for address in {*filter(index.SAVED_BIT.__and__, scores), *matches.told.intersection(scores)}:
        scores[address] *= DECISION_BOOST
    for address in matches.short.intersection(scores):
        scores[address] *= SHORT_BOOST
    return scores


def _nearby(row: sqlite3.Row, posting: Posting) -> float:
    """A reply seldom repeats the words of its question, so it has them in full."""
    address = row["address"]
    if row["replies"] and address - 1 in posting.addresses:
        return 1.0
    return next((share for step, share in NEIGHBOURS if address + step in posting.addresses), 0.0)
