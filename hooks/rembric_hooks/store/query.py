"""What a prompt or a search asks for: a few clauses, each with how much a match on it says."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from rembric_hooks.store.periods import find_period
from rembric_hooks.store.reading import Tone, read
from rembric_hooks.store.terms import is_unspaced, terms, words
from rembric_hooks.store.vocabulary import COMMON, ORDINARY, term_of, weight_of

MOST_CLAUSES = 12
MOST_IN_SENTENCE = 6  # where there are many, so that several are heard
FADING = 50  # words from the nearer end, over which a word's claim to be searched for fades
UNTYPED_ENDINGS = ("", "g", "ng", "d", "s", "es", "n", "on", "ion", "t", "nt")


@dataclass(frozen=True)
class Clause:
    word: str  # as it was typed; the parts of an identifier share it
    terms: tuple[str, ...]  # any of which matches; one that ends in a star is a prefix
    weight: float = 1.0
    sentence: int = -1  # which one it is from; none for a period
    phrase: str = ""  # a needle for this term after the one that it followed
    named: bool = False  # written as a name is: with a capital or a digit
    tone: Tone = Tone.PLAIN

    @property
    def expression(self) -> str:
        return " OR ".join(f'"{term[:-1]}"*' if term[-1] == "*" else f'"{term}"' for term in self.terms)

    @property
    def needles(self) -> list[str]:
        """What to look for in a memory's ``terms``."""
        return [f" {term[:-1]}" if term[-1] == "*" else f" {term} " for term in self.terms]


def parse(text: str, *, prefix: bool = False) -> list[Clause]:
    """With ``prefix``, the last word may be unfinished."""
    if not (toned := read(text)):
        return []
    parts, tones = zip(*toned, strict=True)
    typed = [(word, at) for at, part in enumerate(parts) for word in words(part)]
    found = [(term, word, at) for word, at in typed for term in terms(word)]
    # A request sounds like one, or stands before or after what was pasted, so those words are preferred.
    claims = [
        _weight(term) + tones[sentence] - min(at, len(found) - at) / FADING
        for at, (term, _, sentence) in enumerate(found)
    ]
    taken: Counter[int] = Counter()
    most = max(MOST_IN_SENTENCE, MOST_CLAUSES + 2 - 2 * len(parts))
    clauses: dict[str, Clause] = {}
    for position in sorted(range(len(found)), key=claims.__getitem__, reverse=True):
        term, word, sentence = found[position]
        if term not in clauses and len(clauses) < MOST_CLAUSES and taken[sentence] < most:
            taken[sentence] += 1
            lone = len(term) == 1 and is_unspaced(term)  # which the index holds as the start of pairs
            clauses[term] = Clause(
                word=term if is_unspaced(term) else word,
                terms=(f"{term}*" if lone else term,),
                weight=_weight(term),
                sentence=sentence,
                phrase=f" {found[position - 1][0]} {term} " if position else "",
                named=_is_name(word, parts[sentence]),
                tone=tones[sentence],
            )
    if prefix and typed and text[-1].isalnum() and (unfinished := _unfinished(typed[-1][0])):
        clauses["".join(terms(unfinished.word)[-1:])] = unfinished
    period, days = find_period("\n".join(parts).lower(), date.today())
    return [*clauses.values(), *([Clause(period, days)] if days else [])]


def _is_name(word: str, sentence: str) -> bool:
    plain = word.isalpha() and (word.islower() or (word.istitle() and sentence.startswith(word)))
    return word.isascii() and not plain


def _weight(term: str) -> float:
    if not is_unspaced(term):
        return weight_of(term)
    # Pairs of characters overlap, and some straddle two words. Hiragana mostly spells grammar.
    return COMMON if "ぁ" <= term[0] <= "ゟ" else min(weight_of(term), ORDINARY)


def _unfinished(word: str) -> Clause | None:
    start = "".join(filter(str.isalnum, word.casefold()))
    if len(start) < 2 or is_unspaced(start):
        return None
    # "cachi" is longer than the term for "caching".
    finished = {term_of(start + ending) for ending in UNTYPED_ENDINGS}
    return Clause(word, (f"{start}*", *sorted(term for term in finished if not term.startswith(start))))
