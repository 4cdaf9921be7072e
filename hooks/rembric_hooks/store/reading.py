"""The sentences of a prompt that are worth searching for. A long one is mostly pasted text."""

from collections import Counter
from enum import IntEnum

from rembric_hooks.store.passages import is_question, is_request, sentences

END_LENGTH = 400  # of a long text, about this much is read at each end
MIDDLE_SENTENCES = 3
LONGEST_READ = 30_000
PADDING = 10  # how often a word recurs in one endless line if it is only filling
DIGITS = b"0123456789"


class Tone(IntEnum):
    """How likely a sentence is to be what the user wants."""

    PLAIN = 0
    REQUEST = 1
    QUESTION = 2


def read(text: str) -> list[tuple[str, Tone]]:
    if len(text) <= 2 * END_LENGTH:
        asks = is_question(text)  # "The login fails. Why?"
        return [(each, Tone.QUESTION if asks else _tone(each)) for each in sentences(text)]
    if len(text) > LONGEST_READ:
        text = f"{text[: LONGEST_READ // 2]}\n{text[-LONGEST_READ // 2 :]}"
    parts = [piece for each in sentences(text) for piece in _pieces(each)]
    # Lines of a log or a trace differ only in their numbers, and one of them stands for all.
    shapes = [each.encode(errors="replace").translate(None, DIGITS) for each in parts]
    counts = Counter(shapes)
    pasted = 2 * len(counts) < len(parts)
    toned = [
        (each, Tone.PLAIN if counts[shape] > 2 else max(_tone(each), Tone(pasted)))
        for shape, each in dict(zip(shapes, parts, strict=True)).items()
    ]
    head = _within_reach(toned)
    tail = _within_reach(toned[len(head) :][::-1])[::-1]
    middle = toned[len(head) : len(toned) - len(tail)]
    picked = sorted((each for each in middle if each[1]), key=lambda each: -each[1])[:MIDDLE_SENTENCES]
    return [*head[:1], *picked, *head[1:], *tail]


def _tone(sentence: str) -> Tone:
    return Tone.QUESTION if is_question(sentence) else Tone.REQUEST if is_request(sentence) else Tone.PLAIN


def _pieces(sentence: str) -> list[str]:
    """A sentence that goes on and on is left with its two ends, less any padding."""
    if len(sentence) <= END_LENGTH:
        return [sentence]
    words = sentence.split()
    counts = Counter(words)
    kept = " ".join([word for word in words if counts[word] < PADDING] or counts)
    return [kept] if len(kept) <= END_LENGTH else [kept[: END_LENGTH // 2], kept[-END_LENGTH // 2 :]]


def _within_reach(toned: list[tuple[str, Tone]]) -> list[tuple[str, Tone]]:
    length = 0
    for count, (sentence, _) in enumerate(toned):
        if (length := length + len(sentence)) > END_LENGTH:
            return toned[:count]
    return toned
