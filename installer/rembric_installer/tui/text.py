"""All text reaches the screen through here, and so is never read as markup or as a terminal's escapes."""

from collections.abc import Iterable

from textual.content import Content

from rembric_installer.display import harmless

MUTED, GOOD, WARN, BAD, HEADING = "$muted", "$success", "$warning", "$error", "bold $primary"
SIGNS = {"pass": ("✓", GOOD), "warn": ("!", WARN), "fail": ("✗", BAD), "skip": ("-", MUTED)}

Part = str | Content


def text(value: object, style: str = "") -> Content:
    safe = harmless(str(value).replace("\r\n", "\n"))
    return Content.styled(safe, style) if style else Content(safe)


def cell(value: object, width: int = 0, style: str = "") -> Content:
    """One line. With a width it is cut or padded to that, and followed by a gap."""
    line = text(" ".join(str(value).split()), style)
    return line.truncate(width, ellipsis=True, pad=True) + "  " if width else line


def joined(*parts: Part, by: str = "") -> Content:
    """Empty parts are left out."""
    return Content(by).join(text(part) if isinstance(part, str) else part for part in parts if part)


def lines(*parts: Part) -> Content:
    return joined(*parts, by="\n")


def paragraphs(*parts: Part) -> Content:
    return joined(*parts, by="\n\n")


def signed(status: str, words: object) -> Content:
    sign, style = SIGNS[status]
    return text(f"{sign} {words}", style)


def numbered(heading: str, steps: Iterable[str]) -> Content:
    """Nothing, if there are no steps."""
    items = [joined(text(f"{number}. ", MUTED), step) for number, step in enumerate(steps, 1)]
    return lines(text(heading, HEADING), *items) if items else Content()
