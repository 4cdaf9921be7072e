import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rembric_hooks.redact import REDACTED, redact, redact_json
from rembric_hooks.redact.names import NEEDLES
from rembric_hooks.redact.shapes import RULES
from tests.privacy import labelled

SEEDS = range(5)
KEY = "ghp_" + "aB3" * 12
FRAGMENTS = [
    *NEEDLES,
    *(rule.needle for rule in RULES),
    *"\"'`=:; \n\\/.,-_$({<>a1",
    *(
        "password",
        "API_KEY",
        " is ",
        "--",
        "://",
        "<private>",
        "</private>",
        "eyJ",
        "sk-",
        "İ",
        KEY,
        REDACTED,
    ),
    "-----BEGIN PRIVATE KEY-----",
]


def test_labelled_secrets_are_removed():
    wrong, rate = labelled.misses("secrets", labelled.leaks, SEEDS)
    assert len(labelled.cases("secrets", 0)) >= 200
    assert rate >= 0.99, wrong


def test_labelled_lookalikes_survive():
    wrong, rate = labelled.misses("lookalikes", labelled.is_damaged, SEEDS)
    assert len(labelled.cases("lookalikes", 0)) >= 200
    assert rate >= 0.98, wrong


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a <private>b</private> c <private>d</private> e", "a [REDACTED] c [REDACTED] e"),
        ("a <Private>b\n<private>c</PRIVATE>\nd</private> e", "a [REDACTED] e"),
        ("a <private>b <private>c</private> d", "a [REDACTED]"),
        ("a </private> b", "a </private> b"),
        ("İİİ <private>b</private> DB_PASS=x1 ok", "İİİ [REDACTED] DB_PASS=[REDACTED] ok"),
        ("mysql://app:p@ss@db/shop", "mysql://app:[REDACTED]@db/shop"),
        ('{"password": "a b", "user": "ada"}', '{"password": "[REDACTED]", "user": "ada"}'),
        ("run --password x --port 22", "run --password [REDACTED] --port 22"),
        ("The password is swordfish. Use it once.", "The password is [REDACTED]. Use it once."),
        (f"Use {KEY}.", "Use [REDACTED]."),
        (f"credential{KEY}", "credential[REDACTED]"),
        ("\x1b[31msk-" + "aB3" * 16 + "\x1b[0m", "\x1b[31m[REDACTED]\x1b[0m"),
        ("/v1?token=abc12345&page=2", "/v1?token=[REDACTED]&page=2"),
        ("API_TOKEN=" + "a1" * 5000 + " next", "API_TOKEN=[REDACTED] next"),
    ],
    ids=lambda text: text[:30],
)
def test_only_the_secret_is_replaced(text, expected):
    assert redact(text) == expected


def test_json_loses_secret_fields_and_secrets_in_any_string():
    value = {
        "password": 123456,
        "max_tokens": 4096,
        "topic_key": "auth/refresh-2026",
        "use_token": True,
        "env": [{"apiKey": "abcdef", "note": f"use {KEY}", KEY: None}],
        "secret": ["first-one", "second-one"],
    }
    assert redact_json(value) == value | {
        "password": REDACTED,
        "env": [{"apiKey": REDACTED, "note": f"use {REDACTED}", REDACTED: None}],
        "secret": [REDACTED, REDACTED],
    }
    assert value["password"] == 123456


def test_a_field_that_reads_as_a_secret_only_once_redacted_goes_in_the_first_pass():
    assert redact_json({"password": "密码 is password密码"}) == {"password": REDACTED}


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=30).map("".join))
def test_a_second_pass_changes_nothing(text):
    assert redact(redact(text)) == redact(text)


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=10).map("".join), st.text(max_size=20))
def test_a_key_or_a_private_passage_goes_whatever_surrounds_it(before, after):
    assert KEY not in redact(f"{before} {KEY} {after}")
    assert "zebra" not in redact(f"{before}<private>zebra</private>{after}")


def cpu_seconds(text):
    started = time.process_time()
    redact(text)
    return time.process_time() - started


@pytest.mark.slow
@pytest.mark.parametrize(
    "unit", ["", '="', "=", " ", '=\\"', "=a(", ":a:", " is to ", "=`", "-", "=“", " -p "]
)
def test_time_grows_no_faster_than_repetitive_input(unit):
    for fragment in FRAGMENTS:
        for tail in ("", " @ ? PRIVATE KEY @tcp("):
            small, large = ((fragment + unit) * (n // len(fragment + unit)) + tail for n in (10_000, 80_000))
            limit = 24 * min(cpu_seconds(small) for _ in range(2)) + 0.02
            assert cpu_seconds(large) < limit, (fragment, tail)
