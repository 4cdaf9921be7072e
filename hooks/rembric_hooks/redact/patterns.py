"""What both kinds of rule share: lazily compiled patterns, and judging a value by its looks."""

import re
from functools import cache

REDACTED = "[REDACTED]"

Span = tuple[int, int]

# A value that only stands for a secret: a variable, a template field, a mask or a manual's example.
STAND_IN = (
    r"\$(?:[{(]|env:|[A-Z_][A-Z0-9_]*+(?![^\s\"'/:@])|[a-z_][a-zA-Z_]*+(?![^\s\"'/:@;,)\[-])|\d$)"
    r"|\{[{\w.\[\]:() -]*+\}|[#%]\{|%(?:s$|\(|\w+%)|<[^<>]*>|<%|\*\*\*|\.\.\.|…|\[REDACTED"
    r"|(?i:x{3,}$|(?:your|my)[-_ ](?:\w+[-_ ]){0,3}(?:key|token|secret|password)(?:[-_ ]here)?$|redacted$)"
)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Most prompts need few of the patterns, and compiling them all would cost more than a hook may."""
    return re.compile(pattern, re.ASCII)


def is_stand_in(value: str) -> bool:
    return compiled(STAND_IN).match(value[:200]) is not None


def looks_generated(value: str) -> bool:
    """Whether letters, digits and cases alternate more than they do in words and identifiers."""
    sample = value[:200]
    runs = compiled(r"[A-Z]?[a-z]+|[A-Z]+|\d+").findall(sample)
    return (len(sample) >= 8 and len(runs) >= 4 and sum(map(len, runs)) < 3.3 * len(runs)) or (
        len(sample) >= 16 and compiled(r"[0-9a-fA-F-]+").fullmatch(sample) is not None
    )
