"""Fuzzes redaction.

pip install atheris; python -m tests.fuzz.redaction -max_total_time=60
"""

import sys

from rembric_hooks.redact import REDACTED, redact, redact_json
from tests.privacy.test_redaction import FRAGMENTS, KEY


def check(data):
    # Coverage cannot see into a pattern, so high bytes stand for the words that the patterns look for.
    text = "".join(chr(byte) if byte < 128 else FRAGMENTS[(byte - 128) % len(FRAGMENTS)] for byte in data)
    cleaned = redact(text)
    assert redact(cleaned) == cleaned
    assert cleaned == text or REDACTED in cleaned
    assert KEY not in redact(f"{text} {KEY} {text}")
    assert "zebra-crossing" not in redact(f"{text}<private>zebra-crossing</private>{text}")
    once = redact_json({text[:12]: [text[12:]]})
    assert redact_json(once) == once


if __name__ == "__main__":
    import atheris

    atheris.instrument_all()
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
