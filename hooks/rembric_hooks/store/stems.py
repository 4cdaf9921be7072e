"""A light English stemmer: ``caching``, ``cached`` and ``caches`` are one term."""

VOWELS = frozenset("aeiouy")
# An ending, what replaces it, and how many letters must stand before it. The first that fits is taken.
PLURALS = (("ies", "y", 2), ("ss", "ss", 0), ("us", "us", 0), ("sis", "sis", 0), ("s", "", 3))
TENSES = (("ied", "y", 2), ("eed", "eed", 0), ("ing", "", 3), ("ed", "", 3))
DERIVATIONS = (
    ("ification", "ify", 3),
    ("isation", "iz", 3),
    ("ization", "iz", 3),
    ("ation", "at", 3),
    ("ator", "at", 4),
    ("tion", "t", 4),
    ("ssion", "ss", 4),
    ("ment", "", 5),
    ("ness", "", 4),
    ("ful", "", 4),
    ("ly", "", 5),
    ("er", "", 5),
)
ENDINGS = (("ate", "", 5), ("at", "", 5), ("ise", "iz", 4), ("is", "iz", 5), ("e", "", 3), ("y", "i", 2))


def stem(word: str) -> str:
    if not (word.isascii() and word.isalpha()):
        return word
    word = _replace_ending(word, PLURALS)
    root = _replace_ending(word, TENSES)
    if root != word and not VOWELS.isdisjoint(root):
        doubled = len(root) > 3 and root[-1] == root[-2] and root[-1] not in "flsz"
        word = root[:-1] if doubled else root
    return _replace_ending(_replace_ending(word, DERIVATIONS), ENDINGS)


def _replace_ending(word: str, rules: tuple[tuple[str, str, int], ...]) -> str:
    for ending, replacement, before in rules:
        if word.endswith(ending) and len(word) - len(ending) >= before:
            return word[: -len(ending)] + replacement
    return word
