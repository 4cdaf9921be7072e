"""Secrets that show by their own shape, or by their place in a URL, a header or a command."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from rembric_hooks.redact.patterns import Span, compiled, is_stand_in, looks_generated

# A key's prefix starts a word, or follows an escape such as \n or %20.
WORD_START = r"(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})"
ARGUMENT = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|([^\s"'`-][^\s"'`]*+))"""
SAME_COMMAND = r"(?:[^\n|;&]|\\\n){0,200}?"

# Each pattern starts with a literal or a short class, which the engine finds without trying every position.
VENDOR_KEYS = (
    r"A(?:(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16}\b|Iza[\w-]{30,}|(?:TATT3|TBB|KCp)[\w=-]{24,}|GE-SECRET-KEY-1\w{50,})",
    r"eyJ[\w-]{8,}+(?:\.[\w-]*+){2,4}(?<!\.)|eyJ[\w-]{8,}+()",
)
# The other vendors' prefixes end in a separator: the long run after one is found first, then its prefix.
LONG_RUN = r"[\w.-]{20,}"
VENDOR_PREFIX = (
    r"(?:sk-|[sr]k_|gh[pousr]_|github_pat_|gl(?:pat|ptt|rt|dt|cbt)-|gl(?:sa|c)_|xox[a-z][.-]|xapp-|ya29\."
    r"|GOCSPX-|hf_|npm_|pypi-|rubygems_|whsec_|SG\.|do[opr]_v1_|dckr_pat_|shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-"
    r"|lin_api_|ntn_|secret_|sb_secret_|sbp_|hv[sbr]\.|dp\.(?:pt|st|sa)\.|pplx-|gsk_|xai-|r8_|nvapi-|tvly-"
    r"|pcsk_|lsv2_|sntry[su]_|PMAK-|NRAK-|figd_|pul-|tskey-|pscale_(?:tkn|pw)_|nfp_|fm2_|ops_|xkeysib-"
    r"|rmb_|rbr_|mk_live_|dapi(?=[0-9a-f]{32})|key-(?=[0-9a-f]{32}\b))([\w.-]{16,})"
)


def _is_literal(value: str) -> bool:
    return not is_stand_in(value)


def _is_encoded(value: str) -> bool:
    """Tells ``Bearer abc123def`` from ``bearer authentication``."""
    return looks_generated(value) or (
        compiled(r"[\w-]{8,}").fullmatch(value) is not None
        and (compiled(r"[a-zA-Z]\d|\d[a-zA-Z]").search(value, 2) is not None and len(value) >= 12)
    )


class Rule(NamedTuple):
    """The pattern runs on lower-cased text that holds the needle. The last group that matched is the secret."""

    needle: str
    pattern: str
    is_secret: Callable[[str], bool] = _is_literal


RULES = (
    Rule(
        "://",
        r"://[^\s:/@\"'<>]{0,200}+:((?!\d+[/?#\"',])[^\s\"'<>`]{1,200}?)@(?![^\s/\"',]{0,200}@)[\w\[$<{]",
    ),
    Rule("://", r"://([\w-]{20,200}+)@", looks_generated),
    Rule("://", r"://hooks\.slack\.com/\w+/([\w/]{20,})", looks_generated),
    Rule("://", r"/api/webhooks/\d+/([\w-]{30,})"),
    Rule(
        "://",
        r"[?&](?:sig|signature|x-amz-signature|x-goog-signature|code)=([\w%+/=.-]{20,})",
        looks_generated,
    ),
    Rule("@tcp(", r":([^\s:\"'`]{1,200}?)@tcp\("),
    Rule(":aa", r":(?<=\d{8}:)(aa[\w-]{32,})"),  # a Telegram bot
    Rule("bearer", r"bearer(?: +|%20)([\w.~+/|-]{8,}=*)(?<!\.)", _is_encoded),
    Rule(
        "basic ",
        r"basic +([a-z0-9+/]{12,}+=*+)(?![\w-])",
        lambda value: looks_generated(value) and "/" not in value[:8],
    ),
    Rule(
        "authorization",
        r"""authorization\\?["']?\]?[ \t]*+[:=,][ \t]*+\\?["']?(?:bearer|basic|token|bot|api-?key) ++([\w.~+/|:-]{6,}=*)""",
        lambda value: compiled(r"[A-Z_]+|[a-z]+\.?").fullmatch(value) is None and _is_literal(value),
    ),
    Rule(
        "cookie", r"""cookie["']?: *+["']?([\w.-]{1,80}+=[^\s"'`;]{8,}+(?:; [\w.-]{1,80}+=[^\s"'`;]*+)*+)"""
    ),
    Rule("curl ", rf"""curl {SAME_COMMAND}(?<= )(?:-u ?|--user[ =])["']?[^\s:"']{{0,100}}+:([^\s"'`]++)"""),
    Rule("mysql", rf"mysql(?:dump|admin)? {SAME_COMMAND}(?<= )(?=-p)..{ARGUMENT}"),
    Rule("sshpass", rf"sshpass -p ?{ARGUMENT}"),
    Rule("redis-cli", rf"redis-cli {SAME_COMMAND}(?<= )-a {ARGUMENT}"),
    Rule(" login ", rf" login {SAME_COMMAND}(?<= )-p {ARGUMENT}"),
    Rule("identified ", rf"""identified (?:with \w+ )?by (?=["']){ARGUMENT}"""),
)

# The body is base64 in lines, perhaps with escaped line ends. A block that was cut short has no end line.
PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{0,60}-----"
    r"|(?:(?:\s|\\[nr])*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version): [^\n\\]*+))++"
    r"(?:(?:\r?\n|\\n)[A-Za-z0-9+/=]++(?! ))?)"
)


def shaped_secrets(text: str, lowered: str) -> Iterator[Span]:
    yield from _vendor_keys(text)
    if "PRIVATE KEY" in text:
        yield from (block.span() for block in compiled(PRIVATE_KEY).finditer(text))
    for rule in RULES:
        if rule.needle in lowered:
            for match in compiled(rule.pattern).finditer(lowered):
                start, end = match.span(match.lastindex or 0)
                if rule.is_secret(text[start:end]):
                    yield start, end


def _vendor_keys(text: str) -> Iterator[Span]:
    for run in compiled(LONG_RUN).finditer(text):
        for key in compiled(rf"(?:{WORD_START}){VENDOR_PREFIX}").finditer(text, *run.span()):
            if looks_generated(key[1]):
                yield key.start(), key.start() + len(key[0].rstrip("."))
    for pattern in VENDOR_KEYS:
        yield from (key.span() for key in compiled(pattern).finditer(text) if not key.lastindex)
