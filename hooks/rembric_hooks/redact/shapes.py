"""Secrets that show by their own shape, or by their place in a URL, a header or a command."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from rembric_hooks.redact.looks import lone_keys, lone_passwords
from rembric_hooks.redact.patterns import Span, compiled, fits, is_stand_in, looks_generated

# Every vendor's key lies in a long run of these characters. Masking finds the runs faster than a pattern can.
KEY_MASK = bytes(ord("k" if chr(code).isalnum() or chr(code) in "_.-=:+/" else " ") for code in range(256))
LONG_RUN = "k" * 20 + "+"
# A key starts a word, follows an escape (\n, %20, a colour), or has a prefix that no word ends in.
# The group is a body that must look generated.
VENDOR_KEY = r"""(?x)
    (?: (?<![A-Za-z0-9]) | (?<=\\[nrt]) | (?<=%[0-9A-F]{2}) | (?<=/bot) | (?<=\dm)
      | (?=gh[pousr]_|github_pat_|glpat-|sk-ant-|sk-proj-|[sr]k_live_|xox[bp]-) )
    (?: (?: sk- | [sr]k_ | gh[pousr]_ | github_pat_ | gl(?:pat|ptt|rt|dt|cbt)- | gl(?:sa|c)_ | xox[a-z][.-]
          | xapp- | ya29\. | GOCSPX- | AIza | hf_ | npm_ | pypi- | rubygems_ | whsec_ | SG\. | do[opr]_v1_
          | dckr_pat_ | shp(?:at|ca|pa|ss)_ | sq0(?:atp|csp)- | lin_api_ | ntn_ | sb_secret_ | sbp_
          | hv[sbr]\. | dp\.(?:pt|st|sa)\. | pplx- | gsk_ | xai- | r8_ | nvapi- | tvly- | pcsk_ | lsv2_
          | sntry[su]_ | PMAK- | NRAK- | figd_ | pul- | tskey- | pscale_(?:tkn|pw)_ | nfp_ | xkeysib-
          | mk_live_ | AGE-SECRET-KEY- | LS0tLS1CRUdJTiB(?=SU0Eg|FQyBQ|QUklW|PUEVO)
        ) ([\w.-]{16,}+)
      | A(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16}\b | A(?:TATT3|TBB|KCp)[\w=-]{24,}+
      | (?:dapi|key-)[0-9a-f]{32}\b | [0-9a-f]{32}-us\d\d?\b | secret_[A-Za-z0-9]{43}\b
      | pat[A-Za-z0-9]{14}\.[0-9a-f]{64} | [A-Za-z0-9]{14}\.atlasv1\.[\w=-]{40,}+
      | re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}\b | [MNO][TjzD][A-Za-z0-9]{22,26}+\.[\w-]{6}\.[\w-]{27,}+
      | \d{8,10}:AA[\w-]{32,}+
      | eyJ[\w-]{8,1000}+\.(?:[\w-]{8,}+|(?=\.))(?:\.[\w-]++|\.(?=\.)){0,4}+
    )
"""
ORDINARY = r"""(?x)
    [A-Za-z][a-z]*+ (?: [A-Z][a-z]{2,}+ | [_./:-][A-Za-z]++ )*+ (?:\(\d*+\))? [.,;:!?)]*+
  | [A-Z_]++ | [\d.]++ | .*[^!-~].* | [/~].*
"""


def _is_literal(value: str) -> bool:
    return not is_stand_in(value)


def _is_credential(value: str) -> bool:
    return not fits(r"[A-Z_]+|[a-z]+\.?", value) and _is_literal(value)


def _is_encoded(value: str) -> bool:
    """Tells ``Bearer abc123def456`` from ``bearer authentication``."""
    return looks_generated(value) or fits(r"[\w-]{2,}?[a-zA-Z]\d{3}[\w-]*", value)


def _is_mixed(value: str) -> bool:
    return (
        fits(r"(?=.*[A-Z])(?=.*[a-z]).*\d[A-Za-z].*", value) and looks_generated(value) and _is_literal(value)
    )


def _is_no_word(value: str) -> bool:
    """In a sentence, only what is neither a word, a number, a name nor a path is taken for a password."""
    return len(value) >= 6 and not fits(ORDINARY, value) and _is_literal(value)


class Rule(NamedTuple):
    """The pattern runs on lower-cased text that holds the needle. Its last group to match is the secret."""

    needle: str
    pattern: str
    is_secret: Callable[[str], bool] = _is_literal


ARGUMENT = r"""(?:"([^"\n]{1,200}+)"|'([^'\n]{1,200}+)'|([^\s"'`-][^\s"'`]*+))"""
PAIR = rf"""\( ?["'][^"'\n]{{1,100}}+["'], ?(?=["']){ARGUMENT}"""  # a user and a password
CREDENTIALS = r"cred(?:ential)?s(?::|(?: \w{1,20}+){0,4}? are) [\w@.-]{1,60}+(?::| / )(?!//)(\S{6,}+)"
LATER_OPTION = r"(?:[^\n|;&]|(?<=\\)\n){0,200}?(?<= )"
HEADER_VALUE = r"""\\?["']?\]?[ \t]*+[:=,][ \t]*+\\?["']?"""
# The password may hold an @, so it ends at the last one before the host. A number there is a port.
URL_PASSWORD = r"""(?x)
    ://[^\s:/"'<>]{0,200}+ : (?!\d++[/?\#"',]) ( (?:(?!://)[^\s"'<>`]){1,2000}? )
    @ (?![^\s/"',]{0,200}@) [\w\[$<{]
"""
SHORT_COOKIES = r"""(?:[\w.-]{1,80}+=[^\s"'`;]{0,7}+; ){0,20}+(?!max-age|domain|path)"""
COOKIES = r"""([\w.-]{1,80}+=[^\s"'`;]{8,}+(?:; [\w.-]{1,80}+=[^\s"'`;]*+)*+)"""
QUERY_SIGNATURE = r"[?&](?:sig|signature|x-amz-signature|x-goog-signature|code|app_?id)=([\w%+/=.-]{20,}+)"
# Services that take the key as a URL's last part put it straight after the API's version.
PATH_KEY = r"\.[a-z]{2,10}+(?:/ws)?/v\d/([\w-]{32,64}+)(?![\w/.-])"
# A later argument of a call that signs in or signs.
SIGNING_CALL = r"""\((?:[^()\n]{0,200}?, ?)b?["']([^\s"']{8,200}+)["']\s?[,)]"""
# The password comes first, and what it is follows.
NAMED_AFTERWARDS = (
    r"""(?<!\S)["'`]?([^\s"'`]{6,200}+)["'`]? (?:is|as) (?:the|my|our|your)(?: \w{1,20}+){0,2}? """
    r"(?:password|passphrase|api key|token)(?=[.,;!]|$|\n| (?:for|on|to|and)\b)"
)
OTHER_LANGUAGES = (
    "contraseña",
    "kennwort",
    "mot de passe",
    "senha",
    "wachtwoord",
    "пароль",
    "パスワード",
    "비밀번호",
)
IS_IN_OTHER_LANGUAGES = r"(?: ?[:：=]| (?:es|est|ist|is|lautet|é|—)(?= )|は|는) ?"
SECRET_NAME = r"(?:password|secret|token|api_?key)"

RULES = (
    Rule("@", URL_PASSWORD),
    Rule("@", r"://([\w-]{20,200}+)@", looks_generated),
    Rule("@tcp(", r":([^\s:\"'`]{1,200}?)@tcp\("),
    Rule("?", QUERY_SIGNATURE, looks_generated),
    Rule("/v", PATH_KEY, looks_generated),
    Rule("hooks.slack.com", r"hooks\.slack\.com/\w++/([\w/]{20,}+)", looks_generated),
    Rule("/api/webhooks/", r"/api/webhooks/\d++/([\w-]{30,}+)"),
    Rule("bearer", r"bearer(?: ++|%20)([\w.~+/|-]{8,}=*+)(?<!\.)", _is_encoded),
    Rule("basic ", r"basic ++([a-z0-9+]{12}[a-z0-9+/]*+=*+)", looks_generated),
    Rule(
        "authorization",
        rf"authorization{HEADER_VALUE}(?:bearer|basic|token|bot|api-?key) ++([\w.~+/|:-]{{6,}}+=*+)",
        _is_credential,
    ),
    Rule("cookie", rf"cookie{HEADER_VALUE}{SHORT_COOKIES}{COOKIES}"),
    Rule("auth", rf"auth ?=? ?{PAIR}"),
    Rule("login(", rf"login{PAIR}"),
    *(
        Rule(call, rf"{call}\w{{0,10}}+{SIGNING_CALL}", _is_mixed)
        for call in ("connect", "sign", "credential")
    ),
    Rule("sudo -s", rf"echo {ARGUMENT} ?\| ?sudo -s"),
    Rule("password=", r""";password=([^;"'\n]{1,200}+);"""),
    Rule("cred", CREDENTIALS, lambda value: not fits(r"[a-zA-Z_/.-]++", value) and _is_literal(value)),
    Rule("pin ", r"pin(?<!\wpin) (?:(?:for|of)(?: \w{1,20}+){1,4}? )?is (\d{4,8}+)\b"),
    Rule("htpasswd -", rf"htpasswd -\w?b\w? \S{{1,200}}+ \S{{1,100}}+ {ARGUMENT}"),
    Rule("chpasswd", r""":([^\s:"']{1,200}+)["']? ?\| ?(?:sudo )?chpasswd"""),
    Rule("curl ", rf"""curl {LATER_OPTION}(?:-u ?|--user[ =])["']?[^\s:"']{{0,100}}+:([^\s"'`]++)"""),
    Rule("mysql", rf"mysql(?:dump|admin)? {LATER_OPTION}-p{ARGUMENT}"),
    Rule("sqlcmd", rf"sqlcmd {LATER_OPTION}-p {ARGUMENT}"),
    Rule("-securestring", rf"convertto-securestring (?:-string )?{ARGUMENT}"),
    Rule("sshpass", rf"sshpass -p ?{ARGUMENT}"),
    Rule("redis-cli", rf"redis-cli {LATER_OPTION}-a {ARGUMENT}"),
    Rule(" login ", rf" login {LATER_OPTION}-p {ARGUMENT}"),
    Rule(" pass:", rf" -pass(?:in|out)? pass:{ARGUMENT}"),
    Rule("mongo", rf"mongo(?:sh|dump|restore)? {LATER_OPTION}-p {ARGUMENT}", _is_no_word),
    Rule("ldap", rf"ldap(?:search|add|modify|delete|whoami) {LATER_OPTION}-w {ARGUMENT}", _is_no_word),
    Rule("zip -p ", rf"\bzip -p {ARGUMENT}"),
    Rule("smbclient ", rf"smbclient {LATER_OPTION}-u [^\s%]{{1,100}}+%{ARGUMENT}"),
    Rule("sqlplus ", r"sqlplus \w{1,100}+/([^\s@]{1,200}+)"),
    Rule(":5432:", r":5432:[\w*-]{1,100}+:[\w*-]{1,100}+:(\S++)"),  # a line of .pgpass
    *(Rule(noun, NAMED_AFTERWARDS, _is_no_word) for noun in ("pass", "api key", "token")),
    *(Rule(word, rf"{word}{IS_IN_OTHER_LANGUAGES}{ARGUMENT}", _is_no_word) for word in OTHER_LANGUAGES),
    Rule(
        "pass", rf"pass(?:word|phrase)(?: as |:\r?\n| +\| +){ARGUMENT}(?=[ \t]*+(?:[\r\n|]|$))", _is_no_word
    ),
    Rule(" phrase", r"(?:seed|recovery) phrase(?::| is:?)\s++((?:[a-z]{3,8}+ ){11,23}[a-z]{3,8}+)"),
    Rule("token ", r"token ((?:[0-9a-f]{4,8}+-){4}[0-9a-f]{12})"),
    Rule("new string(", rf"{SECRET_NAME} = new string\((?=\"){ARGUMENT}"),
    Rule('variable "', rf'{SECRET_NAME}" \{{[^{{}}]{{0,200}}?default ++= (?="){ARGUMENT}'),
    Rule("identified ", rf"""identified (?:with \w++ )?by (?=["']){ARGUMENT}"""),
)


def shaped_secrets(text: str, lowered: str) -> Iterator[Span]:
    yield from _keys(text, lowered)
    yield from lone_passwords(text, lowered)
    for rule in RULES:
        if rule.needle in lowered:
            for match in compiled(rule.pattern).finditer(lowered):
                start, end = match.span(match.lastindex or 0)
                if rule.is_secret(text[start:end]):
                    yield start, end


def _keys(text: str, lowered: str) -> Iterator[Span]:
    mask = text.encode("ascii", "replace").translate(KEY_MASK).decode()
    for run in compiled(LONG_RUN).finditer(mask):
        known = [
            (key.start(), key.start() + len(key[0].rstrip(".")))
            for key in compiled(VENDOR_KEY).finditer(text, *run.span())
            if not key[1] or looks_generated(key[1])
        ]
        yield from known or lone_keys(text, lowered, run.span())
