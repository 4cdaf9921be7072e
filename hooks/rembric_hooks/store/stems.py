"""A light English stemmer: ``caching``, ``cached`` and ``caches`` are one term."""

VOWELS = frozenset("aeiouy")
CYRILLIC_ENDINGS = "аеийоуыьэюяі"


class Rules:
    """Each ending, with what replaces it and how many letters must stand before it. The first to fit wins."""

    def __init__(self, **rules: tuple[str, int]) -> None:
        self._rules, self._endings = rules.items(), tuple(rules)

    def apply(self, word: str) -> str:
        if word.endswith(self._endings):
            for ending, (replacement, before) in self._rules:
                if word.endswith(ending) and len(word) - len(ending) >= before:
                    return word[: -len(ending)] + replacement
        return word


PLURALS = Rules(ies=("y", 2), ss=("ss", 0), us=("us", 0), sis=("sis", 0), s=("", 3))
TENSES = Rules(ied=("y", 2), eed=("eed", 0), ing=("", 3), ed=("", 3))
DERIVATIONS = Rules(
    ification=("ify", 3),
    isation=("iz", 3),
    ization=("iz", 3),
    ation=("at", 3),
    ator=("at", 4),
    tion=("t", 4),
    ssion=("ss", 4),
    ment=("", 5),
    ness=("", 4),
    ful=("", 4),
    ly=("", 5),
    er=("", 5),
)
ENDINGS = Rules(ate=("", 5), at=("", 5), ise=("iz", 4), e=("", 3), y=("i", 2), **{"is": ("iz", 5)})


def stem(word: str) -> str:
    if not (word.isascii() and word.isalpha()):
        return word[:4] + word[4:].rstrip(CYRILLIC_ENDINGS)
    word = PLURALS.apply(word)
    root = TENSES.apply(word)
    if root != word and not VOWELS.isdisjoint(root):
        doubled = len(root) > 3 and root[-1] == root[-2] and root[-1] not in "flsz"
        word = root[:-1] if doubled else root
    return ENDINGS.apply(DERIVATIONS.apply(word))
