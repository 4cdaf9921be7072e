"""What a prompt or a search asks for: a few clauses, each with how much a match on it says."""

from dataclasses import dataclass
from datetime import date

from rembric_hooks.store.passages import is_question, sentences
from rembric_hooks.store.periods import find_period
from rembric_hooks.store.terms import is_unspaced, terms, words
from rembric_hooks.store.vocabulary import COMMON, ORDINARY, term_of, weight_of

MOST_CLAUSES = 16
END_LENGTH = 500  # of a long text, this much is read at each end
FADING = 50  # words from the nearer end, over which a word's claim to be searched for fades
UNTYPED_ENDINGS = ("", "g", "ng", "d", "s", "es", "n", "on", "ion", "t", "nt")


@dataclass(frozen=True)
class Clause:
    word: str  # as it was typed; the parts of an identifier share it
    terms: tuple[str, ...]  # any of which matches; one that ends in a star is a prefix
    weight: float = 1.0
    sentence: int = -1  # which one it is from; none for a period
    phrase: str = ""  # a needle for this term after the one that it followed

    @property
    def expression(self) -> str:
        return " OR ".join(f'"{term[:-1]}"*' if term[-1] == "*" else f'"{term}"' for term in self.terms)

    @property
    def needles(self) -> list[str]:
        """What to look for in a memory's ``terms``."""
        return [f" {term[:-1]}" if term[-1] == "*" else f" {term} " for term in self.terms]


def parse(text: str, *, prefix: bool = False) -> list[Clause]:
    """With ``prefix``, the last word may be unfinished."""
    text = _ends(text)
    parts = sentences(text)
    typed = [(word, at) for at, sentence in enumerate(parts) for word in words(sentence)]
    found = [(term, word, at) for word, at in typed for term in terms(word)]
    # A request is a question, or stands before or after what was pasted, so those words are preferred.
    asks = list(map(is_question, parts))
    claims = [
        _weight(term) + asks[sentence] - min(at, len(found) - at) / FADING
        for at, (term, _, sentence) in enumerate(found)
    ]
    clauses: dict[str, Clause] = {}
    for position in sorted(range(len(found)), key=claims.__getitem__, reverse=True):
        term, word, sentence = found[position]
        if term not in clauses and len(clauses) < MOST_CLAUSES:
            phrase = f" {found[position - 1][0]} {term} " if position else ""
            lone = len(term) == 1 and is_unspaced(term)  # which the index holds as the start of pairs
            word = term if is_unspaced(term) else word
            clauses[term] = Clause(word, (f"{term}*" if lone else term,), _weight(term), sentence, phrase)
    if prefix and typed and text[-1].isalnum() and (unfinished := _unfinished(typed[-1][0])):
        clauses["".join(terms(unfinished.word)[-1:])] = unfinished
    period, days = find_period(text.lower(), date.today())
    return [*clauses.values(), *([Clause(period, days)] if days else [])]


def _ends(text: str) -> str:
    """Both ends of a long text, and the last question between them."""
    if len(text) <= 2 * END_LENGTH:
        return text
    head, middle, tail = text[:END_LENGTH], text[END_LENGTH:-END_LENGTH], text[-END_LENGTH:]
    asked = max(middle.rfind("? "), middle.rfind("?\n")) + 1
    question = sentences(middle[:asked][-END_LENGTH:])[-1:]
    return "\n".join((*question, head, tail))


def _weight(term: str) -> float:
    if not is_unspaced(term):
        return weight_of(term)
    # Pairs of characters overlap, and some straddle two words. Hiragana mostly spells grammar.
    return COMMON if len(term) == 1 or "ぁ" <= term[0] <= "ゟ" else ORDINARY


def _unfinished(word: str) -> Clause | None:
    start = "".join(filter(str.isalnum, word.casefold()))
    if len(start) < 2 or is_unspaced(start):
        return None
    # "cachi" is longer than the term for "caching".
    finished = {term_of(start + ending) for ending in UNTYPED_ENDINGS}
    return Clause(word, (f"{start}*", *sorted(term for term in finished if not term.startswith(start))))
