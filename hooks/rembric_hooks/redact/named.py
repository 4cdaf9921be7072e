"""Secrets that show by the name they are given: in an assignment, an option or a sentence."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from rembric_hooks.redact.patterns import Span, compiled, is_stand_in, looks_generated

NEEDLES = ("pass", "pw", "secret", "token", "key", "credential", "auth")
PASSWORD_WORDS = ("password", "passwd", "passphrase", "passcode", "pwd")
TOKEN_WORDS = (
    "secret",
    "token",
    "apikey",
    "secretkey",
    "accesskey",
    "privatekey",
    "credential",
    "credentials",
)
# What makes a "key" a secret, what makes one or a "token" harmless, and what may follow a secret's name.
SECRET_KEYS = frozenset(
    [
        "api",
        "access",
        "secret",
        "private",
        "signing",
        "encryption",
        "master",
        "license",
        "licence",
        "account",
        "auth",
        "app",
        "admin",
        "service",
        "subscription",
        "shared",
        "client",
        "role",
    ]
)
HARMLESS = frozenset(
    [
        "public",
        "pub",
        "publishable",
        "cache",
        "primary",
        "foreign",
        "sort",
        "partition",
        "idempotency",
        "topic",
        "object",
        "row",
        "page",
        "next",
        "continuation",
        "cancellation",
        "max",
        "eos",
        "bos",
        "pad",
        "unk",
        "design",
        "host",
    ]
)
SUFFIXES = frozenset(
    [
        "base",
        "value",
        "prod",
        "production",
        "staging",
        "dev",
        "test",
        "live",
        "old",
        "new",
        "b64",
        "base64",
        "hex",
        "data",
        "v",
    ]
)
NOT_VALUES = frozenset(
    [
        "str",
        "string",
        "int",
        "bool",
        "boolean",
        "bytes",
        "text",
        "varchar",
        "any",
        "none",
        "null",
        "nil",
        "undefined",
        "true",
        "false",
        "yes",
        "no",
        "optional",
        "required",
        "await",
        "new",
        "self",
        "this",
        "function",
        "lambda",
        "async",
        "return",
        "write",
        "read",
        "include",
        "omit",
        "inherit",
        "password",
        "secret",
        "token",
    ]
)

# What may stand between the end of a name and its value.
LINK = (
    r"(?P<rest>[\w-]{0,24}+)(?:"
    r"""(?P<assigns>(?:\\?["']\]?|\*\*|`)?(?:: ?&?[a-z]{3,9} (?==))?[ \t]*+(?::=|=>|=(?!=)|:(?!:)(?:\*\*(?= ))?)[ \t]*+)"""
    r"""|(?P<argument>["'], ?(?=["'])|\((?=["'])|["']?\s++value: ++|" value=|>(?=[^<\s]{1,200}+</))"""
    r"|(?P<says>(?: (?:for|of|on|to|in)(?: [^\s]{1,40}+){1,4}?)? (?:is|was|to)(?: now| still| just|:)? ++)"
    r"|[ \t]++)"
)
QUOTED = r"""\\"([^"\\\n]*+)\\"|[bfr]?"((?:[^"\\\n]|\\.)*+)"|[bfr]?'((?:[^'\\\n]|\\.)*+)'|`([^`\n]*+)`|[“‘]([^“‘”’\n]*+)[”’]"""
BARE = r"""["']?((?:[^\s"'`&;,<\\]|[&;,<](?![\s"'/]|[\w .-]{1,30}=|$)){1,%s}+)"""
CODE = r"[A-Za-z_][\w:]*+(?:[(\[<]|(?:\??\.|->)[A-Za-z_]+(?:[.(\[!)]|$))|[-(\[{|>=/]|[~.]{1,2}/|[*&!@:][A-Za-z_]+$|\w+://"
WORDS = r"[A-Za-z_.:/-]+[?!)\]}]*"


class Kind(Enum):
    PASSWORD = auto()  # chosen by a person, so it may look like anything
    TOKEN = auto()
    MAYBE = auto()  # a secret only if its value looks generated


def named_secrets(text: str, lowered: str) -> Iterator[Span]:
    for needle in NEEDLES:
        position = 0
        while (found := lowered.find(needle, position)) >= 0:
            position = found + len(needle)
            if (link := compiled(LINK).match(lowered, position)) and (span := _secret_after(text, link)):
                position = span[1]
                yield span


def is_secret_field(name: str, value: str) -> bool:
    kind = _kind_of(name)
    return kind is not None and _is_secret_literal(kind, value)


def _kind_of(name: str) -> Kind | None:
    words = [word.lower() for word in compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall(name[-80:])]
    while words and words[-1] in SUFFIXES:
        words.pop()
    before, last = ["", "", *words][-2:]
    if last.endswith(PASSWORD_WORDS) or last in ("pw", "sshpass") or (last == "pass" and before):
        return None if name in ("PWD", "OLDPWD", "NOPASSWD") else Kind.PASSWORD
    if before in HARMLESS:
        return None
    if last.endswith(TOKEN_WORDS) or (last == "key" and before in SECRET_KEYS):
        return Kind.TOKEN
    return Kind.MAYBE if last in ("key", "auth", "authorization", "pass") else None


def _secret_after(text: str, link: re.Match[str]) -> Span | None:
    quoted = compiled(QUOTED).match(text, link.end())
    match = quoted or compiled(BARE % 200).match(text, link.end())
    if not match:
        return None
    value = match[match.lastindex or 0]
    name_end = link.end("rest")
    name = compiled(r"[\w.-]*").match(text[max(0, name_end - 80) : name_end][::-1])[0][::-1]  # type: ignore[index]
    kind = _kind_of(name)
    if kind is None or is_stand_in(value):
        return None
    if quoted:
        stated = link["assigns"] or link["says"] or name.startswith("-")
        is_secret = _is_secret_literal(kind, value) if stated else _stands_out(kind, value)
        return quoted.span(quoted.lastindex or 0) if is_secret else None
    if not _is_secret_word(kind, name, link, value.rstrip(".)]}"), text[match.end() : match.end() + 1]):
        return None
    whole = compiled(BARE % "").match(text, link.end()) or match
    return whole.start(1), whole.start(1) + len(whole[1].rstrip(".)}") or whole[1])


def _is_secret_literal(kind: Kind, value: str) -> bool:
    if not value.strip() or is_stand_in(value) or value.lower() in NOT_VALUES or _names_a_secret(value):
        return False
    if kind is Kind.TOKEN:
        return len(value) >= 6 and " " not in value and not compiled(r"[~.]{0,2}/[a-z.]|\w+://").match(value)
    return kind is Kind.PASSWORD or _stands_out(kind, value)


def _is_secret_word(kind: Kind, name: str, link: re.Match[str], value: str, after: str) -> bool:
    """An unquoted value may just as well be code or the next word of a sentence."""
    if value.lower() in NOT_VALUES or _names_a_secret(value):
        return False
    if compiled(CODE).match(value) and not (len(value) >= 20 and looks_generated(value) and "(" not in value):
        return False
    sign = link["assigns"] or ""
    if kind is Kind.MAYBE:
        return _stands_out(kind, value)
    if sign == "=" and name.isupper():
        return kind is Kind.PASSWORD or len(value) >= 4
    if kind is Kind.TOKEN:
        return _stands_out(kind, value) if sign or name.startswith("-") else _stands_out(Kind.MAYBE, value)
    ends_line = after in ("", "\n", "\r")
    if name.startswith("--") or (sign == "=" and after != "," and "_" not in value):
        return True
    if sign.startswith(":") and ends_line and not value.istitle():
        return True
    if link["says"] and not link["says"].endswith("to ") and ends_line and _is_no_description(value):
        return True
    return _stands_out(kind, value)


def _stands_out(kind: Kind, value: str) -> bool:
    """Whether the value is unlike a word, a number or an identifier."""
    if " " in value:
        return False
    if kind is Kind.MAYBE:
        return len(value) >= 16 and looks_generated(value)
    if compiled(WORDS).fullmatch(value):
        return len(value) >= 12 and looks_generated(value)
    return len(value) >= (6 if kind is Kind.PASSWORD else 8)


def _names_a_secret(value: str) -> bool:
    """``password=db_password`` and ``"api_key": "OPENAI_API_KEY"`` only pass a name along."""
    is_name = compiled(r"[A-Z_]{1,60}|[a-z_.]{1,60}|[a-z]{1,20}(?:[A-Z][a-z]{1,20}){1,5}|Password").fullmatch(
        value
    )
    return is_name is not None and _kind_of(value) is not None


def _is_no_description(word: str) -> bool:
    """Tells "the password is swordfish" from "the password is wrong"."""
    descriptions = (
        r"\w+(?:ed|ing|ble|ive|al|ly|ory|ary)|(?:in)?(?:correct|valid|secure)|wrong|right|empty|blank|weak|strong"
        r"|long|short|fine|ok|okay|good|bad|set|unset|reset|sent|shown|hidden|lost|gone|known|unknown|safe"
        r"|different|there|here|old|stale|present|absent|public|private|plain|plaintext|what|not|it|that"
    )
    return compiled(descriptions).fullmatch(word.lower().rstrip("?!:")) is None
