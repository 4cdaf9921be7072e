"""Which names, of variables, fields and options, are those of secrets."""

from enum import Enum, auto
from functools import lru_cache

from rembric_hooks.redact.patterns import compiled, fits

NAME_LENGTH = 80
NEEDLES = ("pass", "pw", "secret", "token", "key", "cred", "auth", "salt", "_pat", "psk", "mnemonic", "密码")

PASSWORD = (
    r"\w*(?:password|passwd|passphrase|passcode|passwort|pwd)|pw|psk|密码|(?:ssh|store|key|require)pass"
)
TOKEN = r"\w*(?:secret|token|(?:api|secret|access|private)key)|masterauth|pat|mnemonic"
MAYBE = r"key|auth|authorization|cred(?:ential)?s?|salt"
# Words before the last that make a "key" secret, and those that make a key, a token or a pass harmless.
GUARDED = r"api|access|secret|private|signing|encryption|master|licen[sc]e|account|auth|admin|subscription"
HARMLESS = (
    r"pub|public|publishable|cache|primary|foreign|sort|partition|idempotency|topic|object|row|host"
    r"|page|next|continuation|cancellation|max|eos|bos|pad|unk|design|first|second|last|render|single|multi"
)
SUFFIX = r"base|value|prod|production|staging|dev|test|live|old|new|b|hex|data|v"
# Words run together in lower case, as in "supersecret", are more often a value than a name.
NAME = (
    r"[A-Z][A-Z0-9]*+(?:_[A-Z0-9]++)++|[a-z]*+[_.-][a-z_.-]++|[A-Za-z][a-z]++(?:\d?[A-Z][a-z]++)++"
    r"|(?i:pass(?:word|wd|phrase|code|wort)?|pwd?|secret|token|(?:api)?key|auth|cred(?:ential)?s?|salt|mnemonic)"
)


class Kind(Enum):
    PASSWORD = auto()  # chosen by a person, so it may look like anything
    TOKEN = auto()
    MAYBE = auto()  # a secret only if its value looks generated


@lru_cache(maxsize=512)
def kind_of(name: str) -> Kind | None:
    """Judged by the name's last word, so ``DB_PASSWORD`` is a secret's and ``PASSWORD_FILE`` is not."""
    words = [word.lower() for word in compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|密码").findall(name)]
    while words and fits(SUFFIX, words[-1]):
        words.pop()
    before, last = ["", "", *words][-2:]
    if fits(PASSWORD, last):
        return None if name in ("PWD", "OLDPWD", "NOPASSWD") else Kind.PASSWORD
    if fits(HARMLESS, before):
        return None
    if last == "pass":
        return Kind.PASSWORD if before else Kind.TOKEN
    if fits(TOKEN, last) or (last == "key" and fits(GUARDED, before)):
        return Kind.TOKEN
    return Kind.MAYBE if fits(MAYBE, last) else None


def names_a_secret(value: str) -> bool:
    """``password=db_password`` and ``"api_key": "OPENAI_API_KEY"`` only pass a name along."""
    return fits(NAME, value) and kind_of(value[-NAME_LENGTH:]) is not None
