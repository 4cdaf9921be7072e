"""Keeps those of another system's results that bear on a prompt.

A search returns its nearest notes however far they are, which suits a model that asked and not a hook.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice

from rembric_hooks.backends.base import Note
from rembric_hooks.events import Json
from rembric_hooks.privacy import clean_short
from rembric_hooks.store.query import parse
from rembric_hooks.store.terms import terms
from rembric_hooks.store.vocabulary import ORDINARY, implied

QUERY_CHARACTERS = 1000
READ_CHARACTERS = 4000
MOST_READ = 10
MOST_NOTES = 3
# In the weights of ``vocabulary``, where a specific word is 1.
LEAST_SHARED = 0.85
MOST_NEEDED = 1.55
SHARE_OF_PROMPT = 0.2


@dataclass(frozen=True)
class Hit:
    text: str
    id: str = ""
    score: float = 0.0


def hit_of(item: Json, text: str, id_field: str, score_field: str) -> Hit:
    identifier, score = item.get(id_field), item.get(score_field)
    return Hit(
        text,
        str(identifier) if isinstance(identifier, str | int) else "",
        score if isinstance(score, int | float) else 0.0,
    )


class Topic:
    """The words of a prompt that say what it is about."""

    def __init__(self, prompt: str) -> None:
        prompt, half = prompt.strip(), QUERY_CHARACTERS // 2
        # A request stands before or after what was pasted.
        self.query = prompt if len(prompt) <= QUERY_CHARACTERS else f"{prompt[:half]} {prompt[-half:]}"
        self._clauses = parse(self.query)
        self._weight = sum(clause.weight for clause in self._clauses)

    @property
    def is_searchable(self) -> bool:
        return self._weight > ORDINARY

    def notes(self, hits: Iterable[Hit], backend: str, confident_score: float | None) -> list[Note]:
        """The longer the prompt, the more a note must share with it. A high score counts as one word."""
        needed = min(max(LEAST_SHARED, SHARE_OF_PROMPT * self._weight), MOST_NEEDED, self._weight)
        notes = []
        for hit in islice(hits, MOST_READ):
            text = clean_short(hit.text, READ_CHARACTERS)
            found = terms(text)
            known = {*found, *implied(found)}
            shared = [clause for clause in self._clauses if not known.isdisjoint(clause.terms)]
            confident = confident_score is not None and hit.score >= confident_score
            if text and sum(clause.weight for clause in shared) + confident >= needed:
                identifier = clean_short(hit.id, 120) or sha256(text.encode()).hexdigest()[:12]
                why = (
                    f"found by {backend}; shares: {', '.join(clause.word for clause in shared) or 'no words'}"
                )
                notes.append(Note(identifier, text, why=why))
        return notes[:MOST_NOTES]
