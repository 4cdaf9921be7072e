"""What both kinds of rule share: lazily compiled patterns, and judging a value by its looks."""

import re
from functools import cache

REDACTED = "[REDACTED]"
SAMPLE = 200  # a value is judged by this many characters, which keeps the time linear

Span = tuple[int, int]

# A value that only stands for a secret: a variable, a template field, a mask or a manual's example.
STAND_IN = r"""(?x)
    \$ (?: [{(] | env: | \d$ | (?: [A-Z_][A-Z0-9_]*+ | [a-z_][a-zA-Z_]*+ ) (?![^\s"'/:@;,)\[-]) )
  | \{ [{\w.\[\]:()\ -]*+ \} | [#%]\{ | % (?: s\b | \( | \w++% ) | <[^<>]*+> | <%
  | \*\*\* | \.\.\. | … | \[REDACTED | [a-z_-]{1,12}+ (?:\.\.\.|…)$
  | (?i: x{3,}$ | redacted$ | your [-_\ ] (?:[a-z]++[-_\ ]){0,3} (?:key|token|secret|password) (?:.here)? $ )
"""
IDENTIFIER = r"[A-Za-z]{0,5}[a-z]*+(?:[A-Z][a-z]++){0,6}+(?:V?\d{1,4})?|[A-Z]++"


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Most prompts need few of the patterns, and compiling them all would cost more than a hook may."""
    return re.compile(pattern, re.ASCII)


def fits(pattern: str, value: str) -> bool:
    return compiled(pattern).fullmatch(value[:SAMPLE]) is not None


def is_stand_in(value: str) -> bool:
    return compiled(STAND_IN).match(value[:SAMPLE]) is not None


def looks_generated(value: str) -> bool:
    """Whether letters, digits and cases alternate more than they do in words and identifiers."""
    sample = value[:SAMPLE]
    if any(not fits(IDENTIFIER, run) for run in compiled(r"[A-Za-z0-9]{16,}").findall(sample)):
        return True
    runs = compiled(r"[A-Z]?[a-z]+|[A-Z]+|\d+").findall(sample)
    changes = len(runs) - len(compiled(r"[A-Za-z0-9]+").findall(sample))
    return changes >= 3 and sum(map(len, runs)) < 3.5 * len(runs)
