"""A change as a unified diff that is safe to show: configs hold keys, so only our words appear."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from rembric_installer.edit.values import common_ends
from rembric_installer.files import Change

WORD = re.compile(r"\w+")
HIDDEN = "…"
LONGEST_LINE = 2000


def diff_lines(change: Change) -> Iterator[str]:
    """Hunk headers and changed lines, with no context."""
    old, new = (
        (content or b"").decode("utf-8-sig", "replace").splitlines()
        for content in (change.before, change.after)
    )
    # A neighbour that only gains or loses its comma has not changed.
    left, right = ([line.rstrip(", ") for line in lines] for lines in (old, new))
    head, tail = common_ends(left, right)
    matcher = SequenceMatcher(None, left[head : len(left) - tail], right[head : len(right) - tail])
    ours = None if change.ours is None else set(WORD.findall(change.ours))
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            gone, added = old[head + old_start : head + old_end], new[head + new_start : head + new_end]
            yield f"@@ -{_span(head + old_start, gone)} +{_span(head + new_start, added)} @@"
            yield from ("-" + _masked(line, ours) for line in gone)
            yield from ("+" + _masked(line, ours) for line in added)


def _span(start: int, lines: list[str]) -> str:
    return f"{start + bool(lines)},{len(lines)}"


def _masked(line: str, ours: set[str] | None) -> str:
    """Each run of other people's words, with the punctuation inside it, becomes one ellipsis."""
    if ours is not None:
        parts, position, hiding = [], 0, False
        for word in WORD.finditer(line):
            shown = word[0] in ours
            if shown or not hiding:
                parts += [line[position : word.start()], word[0] if shown else HIDDEN]
            position, hiding = word.end(), not shown
        line = "".join(parts) + line[position:]
    if len(line) > LONGEST_LINE:
        line = line[: LONGEST_LINE // 2] + HIDDEN + line[-LONGEST_LINE // 2 :]
    return "".join(character if character.isprintable() or character == "\t" else "?" for character in line)
