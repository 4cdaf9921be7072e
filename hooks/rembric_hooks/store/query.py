"""What a prompt or a search asks for: a few clauses, each with how much a match on it says."""

from dataclasses import dataclass
from datetime import date

from rembric_hooks.store.periods import find_period
from rembric_hooks.store.terms import COMMON, UNSPACED, term_of, word_terms, words

MOST_CLAUSES = 16
END_LENGTH = 600  # of a long text, only this much is read at each end
COMMON_WEIGHT = 0.3
PAIR_WEIGHT = 0.6  # pairs of characters overlap, and some straddle two words
UNTYPED_ENDINGS = ("g", "ng", "d", "s", "es", "n", "on", "ion", "t", "nt")


@dataclass(frozen=True)
class Clause:
    word: str  # as it was typed
    terms: tuple[str, ...]  # any of which matches; one that ends in a star is a prefix
    weight: float = 1.0

    @property
    def expression(self) -> str:
        return " OR ".join(f'"{term[:-1]}"*' if term[-1] == "*" else f'"{term}"' for term in self.terms)

    @property
    def needles(self) -> list[str]:
        """What to look for in a memory's ``terms``."""
        return [f" {term[:-1]}" if term[-1] == "*" else f" {term} " for term in self.terms]


def parse(text: str, *, prefix: bool = False) -> list[Clause]:
    """With ``prefix``, the last word may be unfinished."""
    if len(text) > 2 * END_LENGTH:
        text = f"{text[:END_LENGTH]} {text[-END_LENGTH:]}"
    typed = words(text)
    clauses: dict[str, Clause] = {}
    for word in dict.fromkeys(typed):
        for term in word_terms(word):
            clauses.setdefault(term, _clause(word, term))
    if prefix and typed and text[-1].isalnum() and (unfinished := _unfinished(typed[-1])):
        clauses[(word_terms(typed[-1]) or ("",))[-1]] = unfinished
    phrase, days = find_period(text.lower(), date.today())
    chosen = sorted(clauses.values(), key=lambda clause: -clause.weight)[:MOST_CLAUSES]
    return [*chosen, Clause(phrase, days)] if days else chosen


def _clause(word: str, term: str) -> Clause:
    if UNSPACED.match(term):
        return Clause(term, (term if len(term) > 1 else f"{term}*",), PAIR_WEIGHT)
    return Clause(word, (term,), COMMON_WEIGHT if term in COMMON or len(term) == 1 else 1.0)


def _unfinished(word: str) -> Clause | None:
    start = "".join(filter(str.isalnum, word.casefold()))
    if len(start) < 2 or UNSPACED.match(start):
        return None
    # "cachi" is longer than the term for "caching".
    finished = {term_of(start + ending) for ending in ("", *UNTYPED_ENDINGS)}
    return Clause(word, (f"{start}*", *sorted(term for term in finished if not term.startswith(start))))
