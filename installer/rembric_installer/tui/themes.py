"""The colours. Each state also has a sign or a word, so none depends on them."""

from collections.abc import Mapping
from dataclasses import replace

from textual.theme import BUILTIN_THEMES, Theme

LIGHT_BACKGROUNDS = ("7", "15")  # as the last field of COLORFGBG

DARK = Theme(
    "rembric-dark",
    primary="#8fa8ff",
    accent="#8fa8ff",
    success="#7fd49a",
    warning="#f0c06a",
    error="#ff8590",
    foreground="#dde1ee",
    background="#14161f",
    surface="#1d202d",
    panel="#292d3f",
    variables={"muted": "#8f96b0", "frame": "#3b415a", "cursor": "#303a63", "cursor-style": "bold"},
)
LIGHT = Theme(
    "rembric-light",
    dark=False,
    primary="#3450c0",
    accent="#3450c0",
    success="#176b36",
    warning="#855400",
    error="#b8202f",
    foreground="#202433",
    background="#fbfbfd",
    surface="#eff1f7",
    panel="#e0e3ee",
    variables={"muted": "#5f667d", "frame": "#b9bfd2", "cursor": "#d3dcfb", "cursor-style": "bold"},
)
_TERMINAL = BUILTIN_THEMES["ansi-dark"]
PLAIN = replace(
    _TERMINAL,
    name="rembric-plain",
    variables=_TERMINAL.variables
    | dict.fromkeys(("muted", "frame", "cursor"), "ansi_default")
    | dict.fromkeys(("cursor-style", "block-cursor-text-style"), "bold underline")  # A list cannot reverse.
    | {"input-cursor-text-style": "reverse"},
)


def theme_for(environ: Mapping[str, str]) -> Theme:
    if "NO_COLOR" in environ:
        return PLAIN
    return LIGHT if environ.get("COLORFGBG", "").rpartition(";")[2] in LIGHT_BACKGROUNDS else DARK
