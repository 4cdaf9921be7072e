"""Text to index terms: stems, the parts of identifiers, and pairs of characters in unspaced scripts."""

import re
import unicodedata
from itertools import chain

from rembric_hooks.store.vocabulary import STOP_WORDS, term_of

LONGEST_WORD = 100  # anything longer is encoded data
MOST_CACHED, LONGEST_CACHED = 30_000, 40
# Patterns for other scripts are slow to compile, so they wait until a text needs them.
# Thai, kana, Chinese characters, and Hangul, which is spaced but joins its particles to its nouns.
UNSPACED = "([\u0e00-\u0e7f]+|[\u3041-\u309f]+|[\u30a1-\u30ff]+|[\u3400-\u9fff]+|[\uac00-\ud7af]+)"
CHINESE_PARTICLES = "我们|你们|什么|怎么|多少|哪个|这个|那个|一下|[的了吗呢吧是我你请把和]"
ANY_WORD = r"[\w\u0900-\u0e7f]+(?:[.-]\w+)*"  # vowel signs are not letters, but belong to their words
ASCII_WORD = re.compile(r"[cCfF](?:\+\+|#)|\w+(?:[.-]\w+)*", re.ASCII)
PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*[a-z]*|\d+[a-z]*")
PUNCTUATION = ".,:;!?()[]{}`*'\""
STROKES = str.maketrans("øłđıØŁĐ", "oldiOLD")


class _Chunks(dict[str, str]):
    """The terms of each run of text between spaces. Most runs recur, so this makes indexing fast."""

    def __missing__(self, chunk: str) -> str:
        if (bare := chunk.strip(PUNCTUATION)) != chunk:
            found = self[bare]
        else:
            found = "".join([f"{term} " for word in words(chunk) for term in word_terms(word)])
        if len(self) >= MOST_CACHED:
            self.clear()
        if len(chunk) <= LONGEST_CACHED:
            self[chunk] = found
        return found


_chunks = _Chunks()


def terms(text: str) -> list[str]:
    return term_text(text).split()


def term_text(text: str) -> str:
    """Each term, followed by a space."""
    return "".join(map(_chunks.__getitem__, text.split()))


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).translate(STROKES)


def words(text: str) -> list[str]:
    """Words as written, less accents; ``a.py``, ``foo-bar`` and ``snake_case`` are one each."""
    text = unaccented(text)
    if text.isascii() and text.isalnum():
        return [text]
    if text.isascii() or not re.search(r"[^\W\x00-\x7f]", text):
        return ASCII_WORD.findall(text)
    return re.findall(ANY_WORD, " ".join(re.split(UNSPACED, text)))


def is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(re.match(UNSPACED, word))


def word_terms(word: str) -> list[str]:
    """A word's parts and then, if there are several, the whole."""
    if is_unspaced(word):
        pieces = filter(None, re.split(CHINESE_PARTICLES, word))
        return [piece[at : at + 2] for piece in pieces for at in range(max(1, len(piece) - 1))]
    if len(word) > LONGEST_WORD:
        return []
    if word[-1:] in ("+", "#"):
        return [word.lower().replace("++", "plusplus").replace("#", "sharp")]
    if word.isalpha() and word[1:].islower():
        word = word.casefold()
        return [] if word in STOP_WORDS else [term_of(word)]
    if "." in word and not word[0].isdigit():
        dotted = chain.from_iterable(map(word_terms, word.split(".")))
        return [*dotted, term_of("".join(_parts(word)))] if word.strip("._-") else []
    parts = _parts(word)
    if len(parts) > 1:
        parts.append("".join(parts))
    return [term_of(part) for part in parts if part not in STOP_WORDS]


def _parts(word: str) -> list[str]:
    parts = PART.findall(word) if word.isascii() else re.split("[._-]", word)
    return [part.casefold() for part in parts if part]
