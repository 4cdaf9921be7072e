"""The one gate that a session's text passes before it is cut, stored or sent."""

from rembric_hooks.frame import strip_injected
from rembric_hooks.redact import redact, redact_ends


def clean(text: str) -> str:
    """Without what we injected, without secrets, and fit for UTF-8: JSON can carry lone surrogates."""
    return redact(strip_injected(valid_text(text))).strip() if text else ""


def clean_short(text: str, characters: int) -> str:
    """Cleaned and shortened, without the cost of cleaning a middle that is left out anyway."""
    return shorten(redact_ends(strip_injected(valid_text(text)), characters // 2).strip(), characters)


def valid_text(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", "")


def shorten(text: str, characters: int) -> str:
    """Keeps both ends, since a request tends to stand before or after what was pasted."""
    if len(text) <= characters:
        return text
    half = (characters - 3) // 2
    return f"{text[:half]} … {text[-half:]}"
