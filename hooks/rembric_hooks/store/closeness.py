"""Whether a memory that the ranking found is about the same thing as the prompt."""

import math
from collections import defaultdict
from collections.abc import Iterable

from rembric_hooks.store.candidates import Candidate
from rembric_hooks.store.postings import Matches, Posting
from rembric_hooks.store.reading import Tone
from rembric_hooks.store.vocabulary import COMMON, ORDINARY, SPECIFIC

# Evidence is in words: one that is specific, prominent and in no other memory gives 1.
LEAST_EVIDENCE, LEAST_CLOSENESS = 0.95, 0.68
DECISION_LENIENCE, QUESTION_LENIENCE, NAME_LENIENCE, FOCUS_LENIENCE = 1.2, 1.5, 1.25, 0.5
PHRASE_EVIDENCE = 0.15
PARTS = 0.25  # what the further parts of one identifier or path add
# In characters of terms: how far a memory takes to name its subject, and what lies near a word.
OPENING, NEAR = 100, 40
PASSING, DENSITY = 0.35, 60  # what any other word counts for, and how that grows with its share of the text
# How much it matters that a memory says nothing on the other sentences, and at most, beside a request.
OTHER_SENTENCES, BESIDE_REQUEST = 0.3, 0.5
# A large store holds every word somewhere, so a memory that is not focused on the match must be closer.
LARGE_STORE, CHANCE, FOCUSED = 10_000, 0.3, 0.2
NEARLY_ALL, LEAST_ORDERED = 0.65, 1.3


def is_close(candidate: Candidate, matches: Matches) -> bool:
    shares = {each: _prominence(candidate, each) for each in candidate.matched if each.clause.sentence >= 0}
    tone = max((each.clause.tone for each in shares), default=Tone.PLAIN)
    asks = tone == Tone.QUESTION
    if candidate.focus >= FOCUSED and _says_it_all(shares, matches, asks=asks):
        return True
    rarity = matches.rarities(candidate.standing)
    evidence = _evidence(candidate, shares, rarity) * (QUESTION_LENIENCE if asks else 1)
    if evidence < LEAST_EVIDENCE:
        return False
    largeness = min(math.log(1 + matches.size / 100, LARGE_STORE / 100), 1)
    least = LEAST_CLOSENESS + CHANCE * largeness * max(1 - candidate.focus / FOCUSED, 0)
    return evidence >= least * _length(rarity, shares, tone)  # like a cosine


def _says_it_all(shares: dict[Posting, float], matches: Matches, *, asks: bool) -> bool:
    """However frequent its words are, a prompt is answered by a memory that is about nearly all of them."""
    said = sum(_by_word(shares.items()))
    whole = sum(_by_word((each, 1) for each in matches.postings))
    return said >= max(ORDINARY if asks else LEAST_ORDERED, NEARLY_ALL * whole)


def _evidence(candidate: Candidate, shares: dict[Posting, float], rarity: dict[Posting, float]) -> float:
    worths, phrases = [], 0
    for posting, share in shares.items():
        clause = posting.clause
        named = clause.named and clause.weight == SPECIFIC
        worths.append((posting, share * rarity[posting] * (NAME_LENIENCE if named else 1)))
        phrases += candidate.has_phrase(posting) and clause.weight > COMMON and not clause.named
    lenience = (DECISION_LENIENCE if candidate.deliberate else 1) * (1 + FOCUS_LENIENCE * candidate.focus)
    return (sum(_by_word(worths)) + PHRASE_EVIDENCE * phrases) * lenience


def _length(rarity: dict[Posting, float], matched: dict[Posting, float], tone: Tone) -> float:
    """Of the prompt as a vector, in which the sentences that have a match count most."""
    sentences = {each.clause.sentence for each in matched}
    beside = ((each, share) for each, share in rarity.items() if each.clause.sentence in sentences)
    near = sum(each**2 for each in _by_word(beside))
    rest = OTHER_SENTENCES * (sum(each**2 for each in _by_word(rarity.items())) - near)
    return math.sqrt(near + (rest if tone == Tone.PLAIN else min(rest, BESIDE_REQUEST)))


def _by_word(shares: Iterable[tuple[Posting, float]]) -> list[float]:
    by_word = defaultdict(list)
    for posting, share in shares:
        by_word[posting.clause.word].append(share * posting.clause.weight)
    return [max(parts) + PARTS * (sum(parts) - max(parts)) for parts in by_word.values()]


def _prominence(candidate: Candidate, posting: Posting) -> float:
    """A word counts in full near the start or near another match, and else by how often it comes up."""
    terms, needle = candidate.row["terms"], posting.needles[0]
    at = terms.find(needle)
    if at < OPENING:
        return 1.0
    others = candidate.matches_in(terms[at - NEAR : at + NEAR])
    if any(each.clause.word != posting.clause.word and each.clause.weight > COMMON for each in others):
        return 1.0
    density: float = terms.count(needle) / len(terms)
    return min(PASSING + DENSITY * density, 1.0)
