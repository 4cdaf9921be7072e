"""Text to index terms: stems, the parts of identifiers and paths, and pairs of characters in unspaced scripts."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path

from rembric_hooks.store.stems import stem

LONGEST_WORD = 80  # anything longer is encoded data
# Thai, kana, Chinese characters and Hangul, which is spaced but joins its particles to its nouns.
UNSPACED = re.compile(
    r"([\u0e00-\u0e7f]+|[\u3041-\u309f]+|[\u30a1-\u30ff]+|[\u3400-\u9fff]+|[\uac00-\ud7af]+)"
)
CHINESE_PARTICLES = re.compile("我们|你们|什么|怎么|哪个|这个|那个|一下|[的了吗呢吧是我你请把和]")
# Vowel signs are not letters to ``\w``, but belong to their words.
WORD = re.compile(r"[\w\u0900-\u0e7f]+(?:[.-]\w+)*")
PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*[a-z]*|\d+[a-z]*")
ACCENTS = re.compile("[\u0300-\u036f]")
UNACCENTED = str.maketrans("øłđı", "oldi")


def _lines(name: str) -> Iterator[str]:
    text = (Path(__file__).parent / "words" / f"{name}.txt").read_text(encoding="utf-8")
    return (line for line in text.splitlines() if not line.startswith("#"))


STOP_WORDS = frozenset(" ".join(_lines("stop")).split())
SAME = {stem(word): stem(words[0]) for words in map(str.split, _lines("same")) for word in words[1:]}


def term_of(word: str) -> str:
    """The term for one plain lower-case word."""
    root = stem(word)
    return SAME.get(root, root)


def _kinds() -> dict[str, list[str]]:
    kinds: dict[str, list[str]] = {}
    for line in _lines("kinds"):
        general, _, names = line.partition(":")
        for name in names.split():
            kinds.setdefault(term_of(name), []).extend(map(term_of, general.split()))
    return kinds


KINDS = _kinds()
COMMON = frozenset(map(term_of, " ".join(_lines("common")).split()))


def words(text: str) -> list[str]:
    """Words as written, less accents; ``a.py``, ``foo-bar`` and ``snake_case`` are one each."""
    if not text.isascii():
        text = ACCENTS.sub("", unicodedata.normalize("NFKD", text))
        text = UNSPACED.sub(r" \1 ", unicodedata.normalize("NFC", text).translate(UNACCENTED))
    return WORD.findall(text)


def terms(text: str) -> list[str]:
    return list(chain.from_iterable(map(word_terms, words(text))))


def implied(found: list[str]) -> list[str]:
    """What these terms are kinds of: ``postgres`` implies ``database``."""
    return [general for term in sorted(KINDS.keys() & found) for general in KINDS[term]]


def word_terms(word: str) -> tuple[str, ...]:
    """A word's parts and then, if there are several, the whole."""
    return _cached_terms(word) if len(word) <= LONGEST_WORD else _pairs(word) if UNSPACED.match(word) else ()


@lru_cache(maxsize=16384)
def _cached_terms(word: str) -> tuple[str, ...]:
    if word.isalpha() and word.isascii() and word[1:].islower():
        parts = [word]
    elif UNSPACED.match(word):
        return _pairs(word)
    elif "." in word and not word[0].isdigit():
        pieces = chain.from_iterable(map(_cached_terms, word.split(".")))
        return (*pieces, re.sub("[._-]", "", word.casefold()))
    else:
        parts = PART.findall(word) if word.isascii() else re.split("[._-]+", word.strip("_"))
    parts = [part.casefold() for part in parts if part]
    if len(parts) > 1:
        parts.append("".join(parts))
    return tuple([term_of(part) for part in parts if part not in STOP_WORDS])


def _pairs(run: str) -> tuple[str, ...]:
    pieces = filter(None, CHINESE_PARTICLES.split(run))
    return tuple(piece[at : at + 2] for piece in pieces for at in range(max(1, len(piece) - 1)))
