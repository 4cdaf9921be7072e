"""What a prompt or a search asks for: a few clauses, each with how much a match on it says."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import date

from rembric_hooks.store.passages import is_question, sentences
from rembric_hooks.store.periods import find_period
from rembric_hooks.store.terms import is_unspaced, terms, words
from rembric_hooks.store.vocabulary import COMMON, ORDINARY, term_of, weight_of

MOST_CLAUSES = 12
END_LENGTH = 500  # of a long text, this much is read at each end
LONGEST_READ, MIDDLE_SENTENCES = 30_000, 2
REQUEST = re.compile(
    r"""(?:(?:also|and|anyway|btw|by\ the\ way|now|ok|so|then),?\ )?
    (?:please|(?:can|could|would)\ you|i|we|let's|tell\ me|help|remember|add|change|check|deploy|explain|fix
    |implement|look|make|run|update|use|write)[\ ']""",
    re.VERBOSE | re.IGNORECASE,
)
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
    requested: bool = False  # whether its sentence asks for something, which pasted text seldom does

    @property
    def expression(self) -> str:
        return " OR ".join(f'"{term[:-1]}"*' if term[-1] == "*" else f'"{term}"' for term in self.terms)

    @property
    def needles(self) -> list[str]:
        """What to look for in a memory's ``terms``."""
        return [f" {term[:-1]}" if term[-1] == "*" else f" {term} " for term in self.terms]


def parse(text: str, *, prefix: bool = False) -> list[Clause]:
    """With ``prefix``, the last word may be unfinished."""
    parts = _worth_reading(text)
    found = [
        (term, word, at) for at, part in enumerate(parts) for word in words(part) for term in terms(word)
    ]
    # A request sounds like one, or stands before or after what was pasted, so those words are preferred.
    requests = list(map(_is_request, parts))
    claims = [
        _weight(term) + requests[sentence] - min(at, len(found) - at) / FADING
        for at, (term, _, sentence) in enumerate(found)
    ]
    clauses: dict[str, Clause] = {}
    for position in sorted(range(len(found)), key=claims.__getitem__, reverse=True):
        term, word, sentence = found[position]
        if term not in clauses and len(clauses) < MOST_CLAUSES:
            lone = len(term) == 1 and is_unspaced(term)  # which the index holds as the start of pairs
            clauses[term] = Clause(
                word=term if is_unspaced(term) else word,
                terms=(f"{term}*" if lone else term,),
                weight=_weight(term),
                sentence=sentence,
                phrase=f" {found[position - 1][0]} {term} " if position else "",
                named=_is_name(word, parts[sentence]),
                requested=requests[sentence],
            )
    if prefix and text[-1:].isalnum() and (unfinished := _unfinished("".join(words(parts[-1])[-1:]))):
        clauses["".join(terms(unfinished.word)[-1:])] = unfinished
    period, days = find_period("\n".join(parts).lower(), date.today())
    return [*clauses.values(), *([Clause(period, days)] if days else [])]


def _worth_reading(text: str) -> list[str]:
    """The sentences of a text; of a long one, both ends and what stands out between them."""
    if len(text) <= 2 * END_LENGTH:
        return sentences(text)
    head, tail = sentences(text[:END_LENGTH]), sentences(text[-END_LENGTH:])
    middle = sentences(text[:LONGEST_READ])[max(len(head) - 1, 0) :]
    # Pasted lines tend to begin alike, and to lack the small words of speech.
    starts = Counter(each[:3] for each in middle)
    ranked = sorted(
        (each for each in middle if len(each) <= END_LENGTH),
        key=lambda each: (_is_request(each), is_question(each), " the " in each, -starts[each[:3]]),
        reverse=True,
    )
    return [*ranked[:MIDDLE_SENTENCES], *head, *tail]


def _is_request(sentence: str) -> bool:
    return is_question(sentence) or bool(REQUEST.match(sentence))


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
