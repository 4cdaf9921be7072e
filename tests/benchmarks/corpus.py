"""Generated text like a programmer's: a Zipf vocabulary, with identifiers, paths and codes in it."""

import random
import time
from functools import cache
from itertools import accumulate

from rembric_hooks.store.merge import import_memories
from rembric_hooks.store.records import ANSWER_MARK, TYPES, Kind, Memory
from rembric_hooks.store.terms import terms
from rembric_hooks.store.vocabulary import implied

FREQUENT = """
the to a and is in of it that we for this with on not be test file use error add run when so now fix
function should from change return new request user data call value build config type check update server
client database cache query token session retry timeout migration deploy endpoint handler schema index queue
worker job payment order invoice account login password email upload search page component hook state route
response header log metric alert branch merge release package import module thread lock socket buffer stream
parser format
"""
SYLLABLES = [
    first + vowel + last for first in "bcdfglmnprstv" for vowel in "aeiou" for last in ("", "n", "r", "l")
]
VOCABULARY = 30_000
TURNS_IN_SESSION = 25
YEAR = 365 * 86400


@cache
def vocabulary():
    """The most frequent word first."""
    chance, words = random.Random(0), FREQUENT.split()
    while len(words) < VOCABULARY:
        word = "".join(chance.choices(SYLLABLES, k=chance.randint(2, 3)))
        known = chance.choice(words)
        if known.isalpha() and known.islower() and chance.random() < 0.2:
            code = f"E{chance.randint(100, 9999)}"
            word = chance.choice([known + word.title(), f"{known}_{word}", f"src/{known}/{word}.py", code])
        if not implied(terms(word)):  # syllables can spell a real tool's name, such as conda
            words.append(word)
    return words


class Corpus:
    """The vocabulary is always the same; the seed decides what is said with it."""

    def __init__(self, seed=0):
        self.random, self.words = random.Random(seed), vocabulary()
        self.weights = list(accumulate(1 / (rank + 2.7) for rank in range(VOCABULARY)))

    def sentence(self):
        words = self.random.choices(self.words, cum_weights=self.weights, k=self.random.randint(6, 18))
        line = " ".join(words)
        return f"{line[0].upper()}{line[1:]}."

    def text(self, characters):
        """Whole sentences, to at least that length."""
        parts = []
        while characters > 0:
            parts.append(self.sentence())
            characters -= len(parts[-1]) + 1
        return " ".join(parts)

    def prompt(self):
        return self.text(self.random.choice((30, 30, 80, 200)))

    def answer(self):
        return self.text(self.random.choice((60, 150, 300, 900)))

    def memories(self, count, project_id):
        """A year of work: nine in ten are turns, in sessions of two hosts."""
        start = time.time() - YEAR
        for number in range(count):
            session = number // TURNS_IN_SESSION
            shared = {
                "project_id": project_id,
                "host": ("claude", "codex")[session % 2],
                "session": f"generated-{session}",
                "created_at": start + YEAR * number / count,
            }
            if number % 10:
                yield Memory(
                    self.prompt() + ANSWER_MARK + self.answer(), kind=Kind.TURN, type="turn", **shared
                )
            else:
                sort = "user" if number % 1000 == 0 else self.random.choice(TYPES[1:])
                yield Memory(self.text(200), type=sort, title=self.sentence()[:60], **shared)


def fill(store, project_id, count, seed=0):
    import_memories(store, Corpus(seed).memories(count, project_id))
