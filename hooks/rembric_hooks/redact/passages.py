"""What may run over any number of lines: ``<private>`` passages and private keys."""

from collections.abc import Iterator

from rembric_hooks.redact.patterns import Span, compiled

# The body is base64 in lines, perhaps with escaped line ends. A block that was cut short has no end line.
PRIVATE_KEY = r"""(?x)
    -----BEGIN\ [A-Z0-9\ ]{0,40}PRIVATE\ KEY[A-Z\ ]{0,10}-----
    (?: (?:[^-]++|-(?!----))*+ -----END\ [A-Z0-9\ ]{0,60}-----
      | (?: (?:\s|\\[nr])*+ (?: [A-Za-z0-9+/=]{16,}+ | (?:Proc-Type|DEK-Info|Version):\ [^\n\\]{0,80}+ ) )++
        (?: (?:\r?\n|\\n) [A-Za-z0-9+/=]++ (?!\ ) )?
    )
"""


def secret_passages(text: str) -> Iterator[Span]:
    if "<" in text:
        yield from _private(text)
    if "PRIVATE KEY" in text:
        yield from (block.span() for block in compiled(PRIVATE_KEY).finditer(text))


def _private(text: str) -> Iterator[Span]:
    start = depth = 0
    for tag in compiled(r"<(/?)(?i:private)\s*+>").finditer(text):
        if not tag[1]:
            start, depth = start if depth else tag.start(), depth + 1
        elif depth:
            depth -= 1
            if not depth:
                yield start, tag.end()
    if depth:
        yield start, len(text)
