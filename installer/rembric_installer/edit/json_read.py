"""Reading JSON, and JSONC and JSON5 by translating them to it line for line."""

import json
import re
from typing import Any, NoReturn

from rembric_installer.edit.scanner import DOUBLE_QUOTED, Tokens
from rembric_installer.edit.source import NEWLINE, skip
from rembric_installer.edit.values import TextError, uncapitalised

BLOCK_COMMENT = r"(?>/\*[\s\S]*?\*/)"  # atomic, or a match that fails would try each later end too
JSONC_COMMENT = rf"//[^\r\n]*+|{BLOCK_COMMENT}"
JSON5_COMMENT = rf"//[^\r\n\u2028\u2029]*+|{BLOCK_COMMENT}"
JSON5_STRING = DOUBLE_QUOTED + "|" + DOUBLE_QUOTED.replace('"', "'")
WORD = r"""[^][{}:,"'/\s\ufeff]++"""
ODD_SPACES = r"\v\f\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"

JSONC = Tokens(string=DOUBLE_QUOTED, comment=JSONC_COMMENT, key=DOUBLE_QUOTED, word=WORD)
JSON5 = Tokens(string=JSON5_STRING, comment=JSON5_COMMENT, key=f"{JSON5_STRING}|{WORD}", word=WORD)

# Each matches a run that is JSON already, and then the token, if any, that is not.
INNER_COMMA = r",(?!\s*+[]}/\ufeff])"
JSONC_STEP = (
    rf"""(?:[^"/,{ODD_SPACES}]++|{DOUBLE_QUOTED}|{INNER_COMMA}){{0,999}}"""
    rf"(?:(?P<blank>{JSONC_COMMENT}|[{ODD_SPACES}])|(?P<comma>,)|(?P<stray>/|\"(?!{DOUBLE_QUOTED[1:]})))?"
)
JSON5_STEP = (
    rf"""(?:[][{{}}: \t\r\n]++|"[^"\\\x00-\x1f]*+"|{INNER_COMMA}){{0,999}}"""
    rf"(?:(?P<blank>{JSON5_COMMENT}|[{ODD_SPACES}])|(?P<comma>,)|(?P<string>{JSON5_STRING})"
    rf"""|(?P<word>{WORD})|(?P<stray>[/"'\x1c-\x1f\x85]))?"""
)
JSON5_NUMBER = (
    r"[+-]?(?:Infinity|NaN|(?P<hex>0[xX][0-9a-fA-F]++)"
    r"|(?P<whole>0|[1-9][0-9]*+)|(?:(?:0|[1-9][0-9]*+)(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][+-]?[0-9]++)?)"
)
JSON5_ESCAPE = r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|\r\n|0[0-9]|[\s\S])|[\r\n]"
JSON5_ESCAPED = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True))


def read_json(text: str, *, allow_nan: bool = False) -> Any:
    def refuse(word: str) -> NoReturn:
        words = re.finditer(f"{DOUBLE_QUOTED}?|(NaN|Infinity)", text)
        raise json.JSONDecodeError(f"JSON has no {word}", text, next(w.start() for w in words if w[1]))

    if not text.strip(" \t\r\n"):
        return {}
    try:
        return json.loads(text, parse_constant=None if allow_nan else refuse)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        if text.startswith(("//", "/*"), error.pos):
            cause = "this file must be plain JSON, which has no comments"
        elif "trailing comma" in cause or _follows_a_comma(text, error.pos):  # only Python 3.13 names it
            cause = "a comma too many before the closing bracket"
        elif cause == "Extra data":
            cause = "more text follows the closing bracket"
        raise TextError(uncapitalised(cause), error.lineno) from None
    except ValueError:
        raise TextError("a number has too many digits") from None


def _follows_a_comma(text: str, position: int) -> bool:
    return text.startswith(("]", "}"), position) and text[:position].rstrip().endswith(",")


def read_extended(text: str, tokens: Tokens) -> Any:
    try:
        return read_json(text)
    except TextError:
        return read_json(_translated(text, tokens), allow_nan=tokens is JSON5)


def read_name(written: str) -> str:
    """The text of a JSON5 string or bare key; ValueError if it is neither."""
    if written[0] in "\"'":
        return _unescaped(written[1:-1])
    name = re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), written)
    if not name.replace("$", "_").replace("\u200c", "0").replace("\u200d", "0").isidentifier():
        raise ValueError("a key that is not a plain name needs quotes")
    return name


def _translated(text: str, tokens: Tokens) -> str:
    pieces: list[str] = []
    done = 0
    for found in re.finditer(JSON5_STEP if tokens is JSON5 else JSONC_STEP, text):
        if kind := found.lastgroup:
            pieces.append(text[done : found.start(kind)])
            done = found.end()
            try:
                pieces.append(_as_json(kind, found, tokens, pieces))
            except ValueError as error:
                raise TextError(str(error), len(NEWLINE.findall(text, 0, found.start(kind))) + 1) from None
    return "".join(pieces) + text[done:]


def _as_json(kind: str, found: re.Match[str], tokens: Tokens, so_far: list[str]) -> str:
    token, text = found[kind], found.string
    if kind == "blank":
        return " " + "\n" * token.count("\n")
    if kind == "string":
        return json.dumps(read_name(token)) + "\n" * token.count("\n")
    if kind == "stray":
        if not text.startswith(("/*", '"', "'"), found.start(kind)):
            raise ValueError(f"unexpected {token!r}")
        raise ValueError(f"a {'comment' if token == '/' else 'string'} is never closed")
    following = skip(tokens.blank, text, found.end())
    if kind == "word":
        return json.dumps(read_name(token)) if text.startswith(":", following) else _literal(token)
    if not text.startswith(("]", "}"), following):
        return ","
    previous = next((piece for piece in map(str.rstrip, reversed(so_far)) if piece), "[")
    return "," if previous[-1] in "[{," else " "


def _literal(word: str) -> str:
    if word in ("true", "false", "null"):
        return word
    number = re.fullmatch(JSON5_NUMBER, word)
    if not number:
        raise ValueError("expecting a value; text needs quotes")
    return json.dumps(int(word, 0) if number.lastgroup else float(word)) + " "


def _unescaped(body: str) -> str:
    if body.isprintable() and "\\" not in body:
        return body
    halves = re.sub(JSON5_ESCAPE, _escaped, body)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _escaped(found: re.Match[str]) -> str:
    code = found[0][1:]
    if not code:
        raise ValueError("a string is never closed")
    if code[0] in "\r\n\u2028\u2029":
        return ""
    if code[0] in "ux" and len(code) > 1:
        return chr(int(code[1:], 16))
    if code[-1] in "ux123456789" or code == "00":
        raise ValueError("invalid escape in a string")
    return JSON5_ESCAPED.get(code, code)
