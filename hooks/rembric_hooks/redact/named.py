"""Secrets that show by the name they are given: in an assignment, an option or a sentence."""

import re
from collections.abc import Iterator

from rembric_hooks.redact.names import NAME_LENGTH, NEEDLES, Kind, kind_of, names_a_secret
from rembric_hooks.redact.patterns import SAMPLE, Span, compiled, fits, is_stand_in, looks_generated

# The rest of a name after its needle, and what may stand between it and its value.
LINK = r"""(?x)
    (?P<rest>[\w-]{0,24}+)
    (?: (?P<assigns>
          (?: \\?["']\]? | \*\* | ` )?                                       # the name's closing mark
          (?: (?:\ is\ \w++)?\ (?:for|from)(?:\ [\w@.()-]{1,60}+){1,5}+(?=:) # "for the staging box"
            | :\ ?&?[a-z]{3,9}\ (?==) )?                                     # a type
          [ \t]{0,40}+
          (?: :-(?=\w) | (?:\|\||\?\?|or)(?=\ ["'])                          # a fallback
            | := | => | =(?!=) | [：→] | :(?!:)(?:\*\*(?=\ ))? ) [ \t]*+
        | ["']?,?\s{1,40}+"?value"?[:=]\ *+                                  # name and value as two fields
        | (?:\ \w++="[^"\n]{0,100}+")?>(?=[^<\s]{1,200}+</) )                # an XML element
      | (?P<says>
          (?:\ (?:for|of|on|to|in)(?:\ \S{1,40}+){1,4}?)? \ (?:is|was|to)(?:\ now|\ still|:)?\ ++
        | 's\ | 是 )
      | ["'],\ ?(?=["']) | \((?=["'][^"'\n]{1,200}+["']\)) | [ \t]++ )       # the next argument or word
"""
QUOTED = r"""(?x)
    \\"([^"\\\n]*+)\\" | [bfr]?"((?:[^"\\\n]|\\.)*+)" | [bfr]?'((?:[^'\\\n]|\\.)*+)'
  | `([^`\n]*+)` | [“‘]([^“‘”’\n]*+)[”’]
"""
# Punctuation belongs to an unquoted value unless a space, a closing tag or another setting follows it.
BARE_CHARACTER = r"""(?:[^\s"'`&;,<\\]|[&;,<](?![\s"'/]|[\w .-]{1,30}=|$))"""
CODE = r"""(?x)
    [A-Za-z_][\w:]*+ (?: [(\[<](?![^)]*+\)\w) | \]\(
                     | (?:\??\.|->) (?: [A-Za-z_]++(?:[.!)}\]]|$) | \w++[(\[] ) )
  | [-\[{|>=/)] | \((?!.*[#!@$%]) | [~.]{1,2}/ | [*&!@:][A-Za-z_]++$ | \w++://
"""
NO_VALUE = r"""(?xi)
    (?:secret)?str | string | int | bool | boolean | bytes | text | varchar | any | none | null | nil
  | undefined | true | false | yes | no | optional | required | await | new | self | this | function
  | lambda | async | return | read | write | [\^~<>=v\ ]*+\d++\.[\dx*]++(?:\.[\w*-]++)?
"""
# What people say of a password, and of the option that takes one.
DESCRIPTION = r"""(?xi)
    (?: [\w-]+(?:ed|ing|ble|ive|al|ly|ory|ary) | (?:in)?(?:correct|valid|secure) | (?:un|re)?(?:set|known)
      | wrong | right | empty | blank | weak | strong | long | short | fine | ok | okay | good | bad | sent
      | shown | hidden | lost | gone | safe | different | there | here | old | stale | present | absent
      | public | private | plain | plaintext | what | not | it | that | kept | read | written | taken
      | flag | option | argument | and | or | is | to | on | in | for | with | if | was ) [?!:]*
"""
MESSAGE = r"(?i).*\b(?:pass(?:word|phrase)s?|must|required|invalid|enter|cannot)\b.*"
CLAUSE_END = r"[ \t]*+(?:$|[\r\n#])|,| and | but | so "
WORDS = r"[A-Za-z_.:/-]+[?!:]*"


def named_secrets(text: str, lowered: str) -> Iterator[Span]:
    for needle in NEEDLES:
        position = 0
        while (found := lowered.find(needle, position)) >= 0:
            position = found + len(needle)
            if (link := compiled(LINK).match(lowered, position)) and (span := _secret_after(text, link)):
                position = span[1]
                yield span


def is_secret_field(name: str, value: str) -> bool:
    kind = kind_of(name[-NAME_LENGTH:])
    return bool(
        kind and not _is_no_secret(value, literal=kind is Kind.PASSWORD) and _is_secret_literal(kind, value)
    )


def _secret_after(text: str, link: re.Match[str]) -> Span | None:
    head = text[max(0, link.end("rest") - NAME_LENGTH) : link.end("rest")]
    name = compiled(r"[^\w.密码-]").split(head[::-1], 1)[0][::-1]
    if not (kind := kind_of(name)) or (name.lower() == "pass" and not link["assigns"]):
        return None
    if quoted := compiled(QUOTED).match(text, link.end()):
        start, end = quoted.span(quoted.lastindex or 0)
        value = text[start:end]
        stated = link["assigns"] or link["says"] or name.startswith("-") or name.isupper()
        is_secret = _is_secret_literal(kind, value) if stated else _stands_out(kind, value)
        literal = kind is Kind.PASSWORD and value != name.lower()
        return (start, end) if is_secret and not _is_no_secret(value, literal=literal) else None
    bare = compiled(rf"""["']?({BARE_CHARACTER}{{1,{SAMPLE}}}+)""").match(text, link.end())
    literal = link["assigns"] == "=" and name.isupper()
    if not bare or _is_no_secret(bare[1], literal=literal) or not _is_secret_word(kind, name, link, bare):
        return None
    whole = compiled(f"{BARE_CHARACTER}++").match(text, bare.start(1)) or bare
    return whole.start(), whole.start() + len(_trimmed(whole[0]))


def _trimmed(value: str) -> str:
    return value.rstrip(".)}") or value


def _is_no_secret(value: str, *, literal: bool) -> bool:
    """``literal`` is for where no code stands, so that ``my-secret-pw`` is a password and not its name."""
    word = value.rstrip(".:?)]}")
    passes_a_name = names_a_secret(word) and not (literal and fits(r"[a-z]++(?:[_-][a-z]++)++", word))
    return not value.strip() or is_stand_in(value) or fits(NO_VALUE, word) or passes_a_name


def _is_secret_literal(kind: Kind, value: str) -> bool:
    if value.startswith((")", ", ", " +")):  # the quote closed a string: input("Password: ") + "…"
        return False
    if kind is Kind.PASSWORD:
        return not fits(MESSAGE if " " in value else r"/[a-z/_-]++", value)
    if kind is Kind.TOKEN and not fits(r"(?:[~.]{0,2}/[a-z._-]+(?:/|$)|\w+://).*", value):
        return len(value) >= 6 and (" " not in value or fits(r"(?:[a-z0-9]++ ){2,}[a-z0-9]++", value))
    return _stands_out(Kind.MAYBE, value)


def _is_secret_word(kind: Kind, name: str, link: re.Match[str], bare: re.Match[str]) -> bool:
    """An unquoted value may just as well be code or the next word of a sentence."""
    value, sign = _trimmed(bare[1]), link["assigns"] or ""
    if compiled(CODE).match(bare[1]) and not (fits(r"[\w+/=.-]{20,}", value) and looks_generated(value)):
        return False
    if sign == "=" and name.isupper():
        return kind is Kind.PASSWORD or (len(value) >= 4 if kind is Kind.TOKEN else _is_opaque(value))
    if kind is not Kind.PASSWORD:
        return _stands_out(kind if sign or name.startswith("-") or name.isupper() else Kind.MAYBE, value)
    if _stands_out(kind, value):
        return True
    # A plain word is a password only where no other reading is likely.
    if sign == "=":
        return not bare.string.startswith((",", ")"), bare.start(1) + len(value))
    ends_clause = bare[1].endswith(".") or compiled(CLAUSE_END).match(bare.string, bare.end())
    introduces = sign.startswith((":", "：")) or (link["says"] and not link["says"].endswith("to "))
    stated = name.startswith("--") or sign.endswith(">") or (introduces and ends_clause)
    return bool(stated) and not fits(DESCRIPTION, value)


def _is_opaque(value: str) -> bool:
    return len(value) >= 16 and looks_generated(value)


def _stands_out(kind: Kind, value: str) -> bool:
    """Whether the value is unlike a word, a number or an identifier."""
    if " " in value:
        return False
    if kind is Kind.MAYBE:
        return _is_opaque(value) and not fits(r"(?:\w++-){4}\w{12}", value)
    if fits(WORDS, value):
        return len(value) >= 10 and looks_generated(value)
    return len(value) >= (6 if kind is Kind.PASSWORD else 8)
