"""Which prompts leave for the registry, and what is taken out of them first."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rembric_hooks.backends.remembrance.classify import Task, classify, is_follow_up
from rembric_hooks.backends.remembrance.outbound import scrub
from rembric_hooks.backends.remembrance.replies import read_result

ENVIRON = {"HOME": "/srv/people/ann lee"}


@pytest.mark.parametrize(
    ("prompt", "task"),
    [
        (
            "The GitHub Actions job is failing",
            Task("external_service", "deployment", ("troubleshooting", "ci")),
        ),
        ("Upgrade us to Next.js 16", Task("tool_or_framework", "agent-skills", ())),
        ("Write the migrations for orders", Task("workflow_shape", "database", ("migration",))),
        ("Make the sidebar responsive", Task("ui_or_dashboard_work", "web-ui-qa", ())),
        ("Set up single sign-on", Task("third_party_integration", "agent-skills", ("setup",))),
        ("deploy", None),
        ("What’s a Vercel preview?", None),
        ("Search the web for Stripe's fees", None),
        ("Brainstorm names for the dashboard", None),
        ("Deploy with remembrance://skills/previews", None),
        ("Fix the off-by-one in the reactor's circuit", None),
    ],
)
def test_a_prompt_is_labelled_or_stays_here(prompt, task):
    assert classify(prompt) == task


def test_only_a_short_prompt_is_a_follow_up():
    assert all(map(is_follow_up, ("Continue", "OK, go ahead!", "fix these issues", "rerun the tests")))
    assert not any(
        map(is_follow_up, ("do it", "Rename that variable", "continue " + "with more detail " * 9))
    )


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("MY_API_KEY=abc123def456", "MY_API_KEY=[REDACTED]"),
        ('{"password": "hunter2hunter2"}', '{"password": "[REDACTED]"}'),
        ("use mysql://app:pw@db.example.com/shop now", "use [private-url] now"),
        (
            "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----",
            "[REDACTED]",
        ),
        ("/srv/people/ann lee/shop and /home/bo/x, /Users/cy", "~/shop and ~/x, ~"),
        (r"C:\Users\ann\shop", r"~\shop"),
        ("ask ann.lee+x@mail.example.org.", "ask [e-mail]."),
        ("git@git.example.org:acme/shop.git", "[e-mail]"),
        ("http://localhost:3000/a?b=c, HTTPS://Wiki.Corp/x", "[private-url] [private-url]"),
        (
            "(https://me@10.1.2.3/x) http://[fd00::1]/ http://nas/ file:///etc/x",
            "([private-url])" + " [private-url]" * 3,
        ),
        ("ssh to db1.prod.internal or 192.168.1.20", "ssh to [private-host] or [private-host]"),
    ],
)
def test_what_is_personal_or_private_is_removed(text, sent):
    assert scrub(text, ENVIRON) == sent


def test_what_describes_the_task_is_kept():
    text = "See https://vercel.com/home/docs, react@18.2.0, @types/node, .env.local and src/home/a.ts"
    assert scrub(text, ENVIRON) == text


@pytest.mark.parametrize("unit", ["a", "a.", "a@", "a@b.", "a://", "a://[", "/home/", "1.", "a-"])
def test_a_long_run_of_near_misses_is_scrubbed(unit):
    assert scrub(unit * (200_000 // len(unit)) + " ann@example.org", ENVIRON).endswith(" [e-mail]")


KEYS = st.sampled_from(["body", "content", "text", "result", "status", "ok", "error", "query_id"])
LEAVES = st.none() | st.booleans() | st.integers() | st.text('{}[]":a ')


@given(
    st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3))
)
def test_any_tool_result_reads_as_an_object_or_a_failure(value):
    assert isinstance(read_result(value).body, dict | None)
