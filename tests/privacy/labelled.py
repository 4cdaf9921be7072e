"""The model-labelled set for redaction. ``python -m tests.privacy.labelled`` prints the rates and misses."""

import random
import re
import string
import uuid
from pathlib import Path

from rembric_hooks.redact import redact

ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "alnum": ALNUM,
    "base64": ALNUM + "+/",
    "digits": string.digits,
    "hex": "0123456789abcdef",
    "HEX": "0123456789ABCDEF",
    "letters": string.ascii_letters,
    "lower": string.ascii_lowercase + string.digits,
    "upper": string.ascii_uppercase + "234567",
    "url": ALNUM + "-_",
}
PIECE = 6  # a secret has leaked if this many of its characters in a row are left


def cases(name, seed):
    generator = random.Random(seed)

    def body(field):
        if field[1] == "uuid":
            return str(uuid.UUID(int=generator.getrandbits(128), version=4))
        return "".join(generator.choices(ALPHABETS[field[1]], k=int(field[2])))

    lines = Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").splitlines()
    templates = (line.replace("⏎", "\n") for line in lines if line and not line.startswith("# "))
    return [re.sub(r"‹(\w+):(\d+)›", body, template) for template in templates]


def unmarked(case):
    return case.replace("«", "").replace("»", "")


def leaks(case):
    return shows_in(redact(unmarked(case)), case)


def shows_in(left, case):
    context = re.sub("(?s)«.*?»", "", case)
    pieces = (
        secret[start : start + PIECE]
        for secret in re.findall("(?s)«(.*?)»", case)
        for start in range(max(1, len(secret) - PIECE + 1))
    )
    return any(piece in left and piece not in context for piece in pieces)


def is_damaged(case):
    return redact(case) != case


def misses(name, is_miss, seeds):
    """The cases that go wrong under these seeds, and the share that go right."""
    every = [case for seed in seeds for case in cases(name, seed)]
    wrong = [case for case in every if is_miss(case)]
    return wrong, 1 - len(wrong) / len(every)


if __name__ == "__main__":
    for prefix in ("unseen_", ""):
        for name, is_miss, verb in (("secrets", leaks, "removed"), ("lookalikes", is_damaged, "kept")):
            wrong, rate = misses(prefix + name, is_miss, range(20))
            print(f"{len(cases(prefix + name, 0))} {prefix}{name} under 20 seeds: {rate:.1%} {verb}")
            for case in () if prefix else {case[:8]: case for case in wrong}.values():
                print(f"    {redact(unmarked(case))[:150]!r}")
