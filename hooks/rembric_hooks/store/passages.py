"""The sentences of a memory that are worth showing: those that match, settle something, or leave it open."""

import re
from collections.abc import Mapping

from rembric_hooks.store.terms import terms, unaccented
from rembric_hooks.store.vocabulary import COMMON, weight_of

SENTENCE_ENDS, ABBREVIATIONS = (". ", "! ", "? ", "。", "！", "？"), ("e.g. ", "i.e. ", "vs. ")
SETTLES = re.compile(
    r"""\b(?:decided|decision(?::|\ is)|agreed|settled\ on|from\ now\ on|going\ forward|for\ the\ record
    |(?<!can\ |uld\ )(?<!do\ |if\ )
        we(?:'ll|'re|'ve|\ will|\ are|\ have)?[ ]
        (?:chose|picked|us(?:e|ing)|only|moved|migrated|replaced|switch|no\ longer|keep)
    |(?:go|going|went|stick|sticking)\ with|let's\ (?:use|standardi|settle|switch)
    |(?:i|we)\ (?:prefer|want\ (?:all|every))
    |remember(?:\ that|\ this|:)|keep\ in\ mind|(?:convention|rule|policy)(?:\ is|:)|decidimos|entschieden
    |(?:must|should|please|we)\ (?:always|never)|do(?:n't|\ not)\ (?:ever|use))
    |(?:^|[.,;:]\ )(?:always|never(?!\ mind))\b
    |^(?:(?:actually|no|please),?\ )?use\ [^\n]{1,60}?\b(?:not|instead|rather)\b
    |记住|决定|決め""",
    re.VERBOSE | re.MULTILINE,
)
LEAVES_OPEN = re.compile(
    r"""\b(?:todo|unfinished|next\ steps?|next:|not\ yet|remaining|remains?\ to|left\ to\ do|follow-up|blocked
    |still\ (?:need|fail|to\ do|open|missing|broken)|open\ questions?|have(?:n't|\ not)\ yet)""",
    re.VERBOSE,
)
ASKS = re.compile(r"(?:what|which|why|how|where|who|remind me)\b", re.IGNORECASE)
REQUESTS = re.compile(
    r"""(?:(?:also|and|anyway|btw|by\ the\ way|now|ok|so|then),?\ )?
    (?:please|(?:can|could|would)\ you|i|we|let's|tell\ me|help|remember|add|change|check|deploy|explain|fix
    |implement|look|make|run|update|use|write)[\ ']""",
    re.VERBOSE | re.IGNORECASE,
)
CHANGES = re.compile(
    r"""\b(?:(?:is|are|we)\ now|now\ \w+\ (?:on|at|after|in|to)|now\.?$|no\ longer|any\ ?more|instead|replac
    |(?:switch|mov|migrat|chang|renam|rais|lower|bump|reduc|increas)(?:e|ed)?\ .{0,60}?\bto\b
    |(?:actually,|update:|correction:))|改为|改成|に変更""",
    re.VERBOSE | re.IGNORECASE,
)
GAP = " … "


def sentences(text: str) -> list[str]:
    for end in SENTENCE_ENDS:
        text = text.replace(end, f"{end}\n")
    for each in ABBREVIATIONS:
        text = text.replace(f"{each}\n", each)
    return list(filter(None, map(str.strip, text.split("\n"))))


def is_question(text: str) -> bool:
    return text.rstrip().endswith(("?", "？")) or bool(ASKS.match(text))


def is_request(sentence: str) -> bool:
    return bool(REQUESTS.match(sentence))


def announces_change(text: str) -> bool:
    return bool(CHANGES.search(text))


def settled(text: str) -> list[str]:
    """The sentences that state a decision or a preference."""
    text = text.replace("’", "'")
    if not SETTLES.search(text.lower()):
        return []
    return [
        sentence
        for sentence in sentences(text)
        if SETTLES.search(sentence.lower()) and not is_question(sentence) and _has_subject(sentence)
    ]


def _has_subject(sentence: str) -> bool:
    """Which "let's go with that" has not."""
    found = terms(sentence)
    return len(found) > 3 or any(weight_of(term) > COMMON for term in found)


def left_open(text: str) -> str:
    """From the first sentence that speaks of unfinished work."""
    lowered = text.lower()
    if not (match := LEAVES_OPEN.search(lowered)):
        return ""
    start = max(lowered.rfind(mark, 0, match.start()) + len(mark) for mark in (". ", "\n"))
    return text[start if start > 1 else 0 :]


def opening(text: str, length: int) -> str:
    """The start of a text, on one line."""
    line = " ".join(text[: 2 * length].split())
    if len(line) <= length and len(text) <= 2 * length:
        return line
    whole_words = line[:length].rpartition(" ")[0]
    return (whole_words if len(whole_words) > length // 2 else line[:length]) + "…"


def excerpt(text: str, wanted: Mapping[str, float], length: int) -> str:
    """The sentences that hold most of the wanted fragments, and their neighbours while there is room."""
    if len(text) <= length:
        return opening(text, length)
    parts = sentences(text)
    plain = unaccented("\n".join(parts)).lower()
    present = [(each, weight) for each, weight in wanted.items() if each in plain]
    worth = [sum([weight for each, weight in present if each in part]) for part in plain.split("\n")]
    best = worth.index(max(worth))
    if len(parts[best]) > length:
        found = (parts[best].lower().find(each) for each in sorted(wanted, key=lambda each: -wanted[each]))
        start = next((at for at in found if at >= 0), 0) - length // 3
        return opening(f"…{parts[best][start:]}" if start > 0 else parts[best], length)
    chosen: list[int] = []
    for at in sorted(range(len(parts)), key=lambda at: (-worth[at], at < best, abs(at - best))):
        if (at == best or worth[at] or at - 1 in chosen or at + 1 in chosen) and len(parts[at]) <= length:
            chosen.append(at)
            length -= len(parts[at]) + len(GAP)
    joined = "".join((" " if at - 1 in chosen else GAP) + parts[at] for at in sorted(chosen))
    return " ".join(joined.removeprefix(GAP).split())
