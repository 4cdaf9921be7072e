"""Only the two ends of a long text are kept, and nothing secret gets through at either cut."""

import pytest

from rembric_hooks import redact as redaction
from rembric_hooks.limits import PAYLOAD_BYTES
from rembric_hooks.privacy import clean, clean_short, shorten
from rembric_hooks.redact import MARGIN, REDACTED
from tests.privacy import labelled

KEPT = 400
END = KEPT // 2
FILLER = "a row of a dump\n" * 3000
LONG = 3 * MARGIN


def test_a_long_text_keeps_both_ends_without_their_secrets():
    text = f"Why does DB_PASS=x1y2 fail?\n{FILLER}Fix it; <private>zebra</private> thanks."
    short = clean_short(text, KEPT)
    assert short.startswith(f"Why does DB_PASS={REDACTED} fail?\na row")
    assert short.endswith(f"a dump\nFix it; {REDACTED} thanks.")
    assert 0.9 * KEPT < len(short) <= KEPT


@pytest.mark.parametrize(
    "text", [FILLER, "word " * LONG, "这是一行日志。" * LONG], ids=["lines", "words", "CJK"]
)
def test_ordinary_text_is_cut_as_if_all_of_it_had_been_read(text):
    assert clean_short(text, KEPT) == shorten(clean(text), KEPT)


def test_a_secret_that_straddles_a_cut_leaves_no_piece():
    for case in labelled.cases("secrets", 0):
        text = labelled.unmarked(case)
        inside = case.index("«") + min(10, case.index("»") - case.index("«") - 1)
        head = "\n".rjust(END - inside, ".") + text
        tail = text + "\n".ljust(END - (len(text) - inside + 4), ".")
        for whole in (f"{head}\n{FILLER}", f"{FILLER}{tail}"):
            assert labelled.leaks(case) or not labelled.shows_in(clean_short(whole, KEPT), case), case


@pytest.mark.parametrize(
    "secret",
    [
        "<private>" + "zebra\n" * LONG + "</private>",
        "<private>a<private>" + "zebra\n" * LONG + "</private>zebra</private>",
        "<rembric-memory>" + "zebra\n" * LONG + "</rembric-memory>",
        "-----BEGIN PGP PRIVATE KEY BLOCK-----\n" + "zebra\n" * LONG + "-----END PGP PRIVATE KEY BLOCK-----",
        "API_TOKEN=" + "zebra1" * LONG,
        'password = "' + "a zebra\\\" it's " * LONG + '"',
        "password = '" + "a zebra " * LONG + "'",
    ],
    ids=lambda text: text[:20],
)
def test_a_secret_longer_than_what_is_read_leaves_no_piece(secret):
    for before, after in (("", ""), (FILLER, ""), ("", FILLER)):
        short = clean_short(f"First.\n{before}{secret}\n{after}Last.", KEPT)
        assert "zebra" not in short
        assert short.startswith("First.") and short.endswith("Last.")


def test_a_private_passage_that_opens_in_the_middle_hides_the_end():
    assert "zebra" not in clean_short(f"{FILLER}<private>{FILLER}zebra", KEPT)


def test_the_middle_of_a_text_near_the_payload_limit_is_not_searched(monkeypatch):
    searched, search = [], redaction._secrets
    monkeypatch.setattr(redaction, "_secrets", lambda text: searched.append(len(text)) or search(text))
    clean_short("key=a pw " * (PAYLOAD_BYTES // 9), KEPT)
    assert 0 < sum(searched) < 3 * MARGIN
