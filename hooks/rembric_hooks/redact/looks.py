"""Secrets with no name and no known shape, which show by their looks and by the words around them."""

from collections.abc import Iterator

from rembric_hooks.redact.patterns import Span, compiled, fits, is_stand_in, looks_generated

NEARBY = 60  # characters

LONE_WORD = r"(?<![\w./+:-])[\w+/-]{20,}+=*+(?![.:]?\w)"
KEY_CUES = ("password", "secret", "token", "cred", "key")
OTHER_THINGS = r"pub|page|next|cache|idempot|fingerprint|hash|recv|begin|ssh-|(?<![a-z])id\b"
IDENTIFIES = (
    r"\b(?:u?u|c)?id\b|addr|sha|sum\b|digest|commit|rev|version|tag\b|nonce|cursor|base64|cert|[\w+/]{40}"
)
VARIABLE = r"""\b([A-Z][A-Z0-9_]++)["']?(?: ?=|:) ?["']?$"""
# Hashes and UUIDs, ids with a prefix, paths, and names made of short words.
NO_KEY = (
    r"(?:0x)?[0-9a-fA-F-]++|[a-z]{1,8}+\d*+[_-].*|(?:.*/)?[a-z]{3,}+/.*"
    r"|(?:[A-Za-z0-9]{1,12}+[_/-]){2,}+\w{0,12}"
)
WHOLLY_RANDOM = r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?!(?>.*?[a-z]{5,}+){3})[\w-]{32,128}=*"  # with no words

# What a password policy asks for: both cases, a digit and a sign. The sign is what is searched for.
SIGN = r"[!#@$%&](?<=[A-Za-z0-9].)"
PASSWORD_CHARACTERS = r"[\w!#$%&*^~+?@-]{0,40}+"
COMPLEX = r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d).{8,40}"
# URL escapes, versions, and the names that compilers make.
NO_PASSWORD = r".*%[0-9A-F]{2}.*|.*@v\d++|\w++\$(?:\d|[A-Za-z]{5}[\w$]*+)"
PASSWORD_CUES = r"pass|pw|secret|log ?[io]n|sign.?in|cred|auth|user|admin|root|account|sql|conn| -[pwa] "


def lone_keys(text: str, lowered: str, run: Span) -> Iterator[Span]:
    for word in compiled(LONE_WORD).finditer(text, *run):
        start, end = word.span()
        before = text[max(0, start - NEARBY) : start]
        after = lowered[end : end + NEARBY].partition("\n")[0]
        if _is_key(word[0], before, f"{before.lower()} {after}"):
            yield start, end


def lone_passwords(text: str, lowered: str) -> Iterator[Span]:
    position = 0
    while sign := compiled(SIGN).search(text, position):
        reach = text[max(0, sign.start() - 40) : sign.start()]
        start = sign.start() - _word_length(reach[::-1])
        position = sign.start() + _word_length(text[sign.start() : sign.start() + 40])
        word = text[start:position]
        if (
            fits(COMPLEX, word)
            and not fits(NO_PASSWORD, word)
            and not is_stand_in(word)
            and not compiled(r"\.\w|\(").match(text, position)  # an address, or a call
            and compiled(PASSWORD_CUES).search(lowered, max(0, start - NEARBY), position + NEARBY)
        ):
            yield start, position


def _word_length(text: str) -> int:
    word = compiled(PASSWORD_CHARACTERS).match(text)
    return word.end() if word else 0


def _is_key(word: str, before: str, around: str) -> bool:
    """The less its surroundings say, the more random a word must look."""
    if not looks_generated(word) or "abcd" in word:  # an alphabet
        return False
    if variable := compiled(VARIABLE).search(before):
        is_opaque = fits(r"(?:0x)?[0-9a-fA-F]{32,}", word) or not fits(NO_KEY, word)
        last_word = variable[1].lower().removesuffix("_key").rpartition("_")[2]
        return is_opaque and not compiled(f"{OTHER_THINGS}|{IDENTIFIES}").search(last_word)
    if fits(NO_KEY, word) or before.endswith("=") or compiled(OTHER_THINGS).search(around):
        return False
    if any(cue in around for cue in KEY_CUES):
        return True
    return fits(WHOLLY_RANDOM, word) and not compiled(IDENTIFIES).search(around)
