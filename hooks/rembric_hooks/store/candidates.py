"""A memory that matches a query, and how it stands to the others: it may repeat one, or replace it."""

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from rembric_hooks.store import index
from rembric_hooks.store.passages import announces_change, is_question, is_request
from rembric_hooks.store.postings import Posting
from rembric_hooks.store.records import ANSWER_MARK
from rembric_hooks.store.vocabulary import COMMON, SPECIFIC, weight_of

NEARLY = 0.75  # a later memory that scores this share of an earlier one may have replaced it
# The share of their terms that two memories have in common if they are on one subject, or say the same.
SAME_SUBJECT, DUPLICATE = 0.4, 0.8
COMPARED = 8
STATEMENT_LENGTH = 400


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
    def subject(self) -> str:
        """The terms of the heading and the prompt; of all but a turn, every one."""
        subject: str = self.row["terms"].rsplit(index.DIVIDER, 2)[0]
        return subject

    @cached_property
    def subject_terms(self) -> set[str]:
        return {term for term in self.subject[:STATEMENT_LENGTH].split() if weight_of(term) > COMMON}

    @cached_property
    def focus(self) -> float:
        """How much of the subject is what was asked for."""
        return len(self.matches_in(self.subject)) / max(self.subject.count(" ") - 2, 4)

    def has_phrase(self, posting: Posting) -> bool:
        return bool(posting.clause.phrase) and posting.clause.phrase in self.row["terms"]

    def matches_in(self, terms: str) -> list[Posting]:
        return [each for each in self.matched if each.needles[0] in terms]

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
        if self.row["created_at"] <= other.row["created_at"]:
            return False
        if any(each not in self.matched and each.clause.weight > COMMON for each in other.matched):
            return False
        alike = len(self.terms & other.terms) > SAME_SUBJECT * max(len(other.terms), len(self.terms) / 2)
        return (alike and self.score >= NEARLY * other.score) or self._restates(other)

    def _restates(self, other: "Candidate") -> bool:
        """A correction wins whatever its score: it says that something changed, or gives a new value."""
        new, old = self.subject_terms, other.subject_terms
        if len(new & old) <= SAME_SUBJECT * len(old):
            return False
        said = self.row["content"].partition(ANSWER_MARK)[0]
        if len(said) > STATEMENT_LENGTH or is_question(said):
            return False
        swapped = 2 * len(new & old) >= len(new | old) and SPECIFIC in map(weight_of, new - old)
        return announces_change(said) or (swapped and bool(old - new) and not is_request(said))


def distinct(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Without those that say what one shortly before them did."""
    shown: list[Candidate] = []
    for candidate in candidates:
        if not any(map(candidate.repeats, shown[-COMPARED:])):
            shown.append(candidate)
            yield candidate


def latest_first(ranked: list[Candidate]) -> list[Candidate]:
    """A fact moves ahead of the one that it replaced."""
    top: list[Candidate] = []
    for candidate in ranked[:COMPARED]:
        top.insert(
            next((at for at, other in enumerate(top) if candidate.replaces(other)), len(top)), candidate
        )
    return top + ranked[COMPARED:]
