"""What is known of words before any memory is stored. The lists are in ``words/``."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from rembric_hooks.store.stems import stem

# How much a match says about the subject. A small store cannot tell this from its own statistics.
COMMON, ORDINARY, SPECIFIC = 0.3, 0.6, 1.0


def _lines(name: str) -> Iterator[list[str]]:
    text = (Path(__file__).parent / "words" / f"{name}.txt").read_text(encoding="utf-8")
    return (line.split() for line in text.splitlines() if not line.startswith("#"))


STOP_WORDS = frozenset(word for line in _lines("stop") for word in line)
SAME = {stem(word): stem(first) for first, *others in _lines("same") for word in others}


def term_of(word: str) -> str:
    """The term for one plain lower-case word."""
    root = stem(word)
    return SAME.get(root, root)


def weight_of(term: str) -> float:
    if len(term) == 1 or (term.isdigit() and len(term) == 2):
        return COMMON
    return _weights().get(term, SPECIFIC)


def implied(terms: Iterable[str]) -> list[str]:
    """What these terms are kinds of: ``postgres`` implies ``database``."""
    kinds = _kinds()
    return sorted({general for term in kinds.keys() & terms for general in kinds[term]})


def spellings(term: str) -> list[str]:
    """How the words begin that give or imply this term."""
    others = [each for each, same in SAME.items() if same == term]
    names = [name for name, generals in _kinds().items() if term in generals]
    return [each.removesuffix("i") if len(each) > 3 else each for each in (term, *others, *names)]


@cache
def _weights() -> dict[str, float]:
    tiers = (("ordinary", ORDINARY), ("common", COMMON))
    return {term_of(word): weight for name, weight in tiers for line in _lines(name) for word in line}


@cache
def _kinds() -> dict[str, list[str]]:
    kinds: dict[str, list[str]] = {}
    for line in _lines("kinds"):
        colon = line.index(":")
        for name in line[colon + 1 :]:
            kinds.setdefault(term_of(name), []).extend(map(term_of, line[:colon]))
    return kinds
