"""Each of Remembrance's configuration rules, with what the hook did or did not send.

Public and private hosts are only ever resolved: no test lets a hook call one.
"""

import json
import os
import threading

import pytest

from rembric_hooks.backends.remembrance.access import ConfigurationError, config_path, resolve_access
from rembric_hooks.backends.remembrance.upstream import verify
from rembric_hooks.credentials import record_path
from rembric_hooks.errors import RembricError
from rembric_hooks.lifecycle import stop_workers
from rembric_hooks.settings import RegistrySettings, load_settings
from tests.support.backends import bridge, configure, failed_checks, log_text
from tests.support.rembric_steps import held_because
from tests.support.remembrance import KEY, Remembrance
from tests.support.sessions import eventually

PROMPT = "Deploy the shop to Vercel"
PUBLIC = "https://registry.example"


@pytest.fixture
def other():
    with Remembrance() as stand_in:
        yield stand_in


def share(sandbox, content, environ=None):
    path = config_path(sandbox.environ | (environ or {}))
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    path.chmod(0o600)
    return path


def keys_sent(registry):
    return [request.headers.get("x-remembrance-api-key") for request in registry.received]


def assert_paused(chat, cause, *registries):
    assert "vercel-previews" not in chat.prompt(PROMPT) + chat.prompt(PROMPT)
    (notice,) = chat.notices
    assert cause in notice and KEY not in notice + log_text(chat.sandbox)
    assert not any(registry.received for registry in registries)


def resolved(url="", **variables):
    environ = os.environ | {f"REMEMBRANCE_{name}": value for name, value in variables.items()}
    return resolve_access(RegistrySettings(url=url), PUBLIC, environ)


def make_link(path):
    path.symlink_to(path.rename(path.with_name("real")))


def make_pipe(path):
    path.unlink()
    os.mkfifo(path, 0o600)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.chmod(0o644), "chmod 600"),
        (lambda path: path.parent.chmod(0o770), "chmod 700"),
        (make_link, "plain file"),
        (make_pipe, "plain file"),
        (lambda path: make_link(path.parent), "plain folder"),
        (lambda path: path.write_text(path.read_text() + " " * 65536), "larger than 64 KB"),
        (lambda path: path.write_text('{"apiKey": '), "not JSON"),
        (lambda path: path.write_text("[]"), "one JSON object"),
        (lambda path: path.write_text('{"apiKey": " "}'), "apiKey"),
        (lambda path: path.write_text('{"apiUrl": 7}'), "apiUrl"),
    ],
)
def test_an_unsafe_or_faulty_file_pauses_calls_until_it_is_mended(sandbox, registry, chat, spoil, cause):
    good = {"apiKey": KEY, "apiUrl": registry.url}
    spoil(share(sandbox, good))
    assert_paused(chat, cause, registry)
    chat.env = {"XDG_CONFIG_HOME": str(sandbox.root / "mended")} | sandbox.folders.pins()
    share(sandbox, good, chat.env)
    assert "vercel-previews" in chat.prompt(PROMPT) and keys_sent(registry) == [KEY]


def test_a_file_of_another_user_is_refused(sandbox, monkeypatch):
    owner = share(sandbox, {"apiKey": KEY}).stat().st_uid
    monkeypatch.setattr(os, "getuid", lambda: owner + 1)
    with pytest.raises(ConfigurationError, match="must belong to you"):
        resolved()


def test_a_file_with_a_bom_and_crlf_is_read(sandbox):
    share(sandbox, b'\xef\xbb\xbf{\r\n"apiKey": "%s"\r\n}\r\n' % KEY.encode())
    assert resolved().key == KEY


def test_the_url_comes_from_the_variable_then_the_settings_then_the_file(sandbox, registry, other, chat):
    assert resolved().url == PUBLIC
    share(sandbox, {"apiUrl": other.url})
    chat.prompt(PROMPT)
    assert (len(registry.received), len(other.received)) == (1, 0)
    chat.env = {"REMEMBRANCE_API_URL": f" {other.url}/ "}
    chat.prompt(PROMPT)
    assert (len(registry.received), len(other.received)) == (1, 1)
    configure(sandbox, "registry", "remembrance")
    chat.env = {"REMEMBRANCE_API_URL": " "}
    chat.prompt(PROMPT)
    assert (len(registry.received), len(other.received)) == (1, 2)


def test_the_key_comes_from_the_variable_then_ours_then_the_file(sandbox, registry, chat):
    chat.prompt(PROMPT)
    share(sandbox, {"apiKey": "from-the-file", "apiUrl": registry.url})
    chat.env = {"REMEMBRANCE_API_KEY": " "}
    chat.prompt(PROMPT)
    configure(sandbox, "registry", "remembrance", url=registry.url, token=KEY)
    chat.prompt(PROMPT)
    chat.env = {"REMEMBRANCE_API_KEY": "from-the-variable", "REMEMBRANCE_API_KEY_ORIGIN": f"{registry.url}/"}
    chat.prompt(PROMPT)
    assert keys_sent(registry) == [None, "from-the-file", KEY, "from-the-variable"]


@pytest.mark.parametrize("origin", ["", "{other}", "{registry}/v2"])
def test_a_variables_key_goes_only_to_its_origin(registry, other, chat, origin):
    origin = origin.format(registry=registry.url, other=other.url)
    chat.env = {"REMEMBRANCE_API_KEY": KEY, "REMEMBRANCE_API_KEY_ORIGIN": origin}
    assert_paused(chat, "belongs to another registry", registry, other)


@pytest.mark.parametrize("place", ["file", "saved"])
def test_a_stored_key_does_not_follow_an_overriding_url(sandbox, registry, other, chat, place):
    if place == "file":
        share(sandbox, {"apiKey": KEY, "apiUrl": registry.url})
    else:
        configure(sandbox, "registry", "remembrance", url=registry.url, token=KEY)
    chat.env = {"REMEMBRANCE_API_URL": other.url}
    assert_paused(chat, "belongs to another registry", registry, other)


def test_a_lost_or_refused_key_never_falls_back_to_anonymous(sandbox, registry, chat):
    configure(sandbox, "registry", "remembrance", url=registry.url, token="revoked")
    chat.prompt(PROMPT)
    record_path(sandbox.folders, "registry").unlink()
    chat.prompt(PROMPT)
    assert keys_sent(registry) == ["revoked"]
    assert "refused the key" in log_text(sandbox) and "no key is saved" in log_text(sandbox)


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("http://me:pw@{}", "user name"),
        ("http://{}?a=1", "no query"),
        ("http://{}#a", "fragment"),
        ("ftp://{}", "https://"),
    ],
)
def test_a_malformed_url_pauses_calls_and_the_next_url_is_not_tried(registry, chat, form, cause):
    chat.env = {"REMEMBRANCE_API_URL": form.format(registry.url.removeprefix("http://"))}
    assert_paused(chat, cause, registry)


def test_plain_http_is_only_for_loopback():
    for host in ("localhost", "app.localhost", "127.8.9.1:3000", "[::1]"):
        assert resolved(f"http://{host}").url == f"http://{host}"
    for host in ("registry.example", "localhost.example", "10.0.0.1"):
        with pytest.raises(ConfigurationError, match="plain HTTP"):
            resolved(f"http://{host}", ALLOW_PRIVATE_REGISTRY="true")


def test_a_private_host_needs_the_exact_opt_in():
    private = """a.local A.Internal. 0.1.2.3 10.0.0.1 100.127.0.1 169.254.1.1 172.31.0.1 192.168.0.1
        198.19.0.1 224.0.0.1 255.0.0.1 [::] [fd00::1] [fe80::1] [::ffff:10.0.0.1] 0xa.1"""
    for url in (f"https://{host}" for host in private.split()):
        assert resolved(url, ALLOW_PRIVATE_REGISTRY="true").url == url
        for value in ("", "1", "TRUE"):
            with pytest.raises(ConfigurationError, match="private host"):
                resolved(url, ALLOW_PRIVATE_REGISTRY=value)
    for host in ("172.32.0.1", "100.128.0.1", "internal.example", "localhost"):
        assert resolved(f"https://{host}").source == "anonymous"


def test_a_bad_configuration_pauses_the_tools_too_and_the_doctor_says_why(sandbox, registry, shop):
    share(sandbox, {"apiKey": KEY, "apiUrl": registry.url}).chmod(0o644)
    with bridge(sandbox, shop, "--server", "remembrance") as tools:
        result = tools.call_tool("get_skill", {"slug": "a"}, seconds=60)
    assert "~/.config/remembrance/config.json is open to others" in failed_checks(sandbox)
    assert result.is_error and "chmod 600" in result.text and not registry.received


@pytest.mark.parametrize("value", ["0", "False", "no"])
def test_auto_query_can_be_switched_off(registry, chat, value):
    chat.env = {"REMEMBRANCE_AUTO_QUERY": value}
    assert chat.prompt(PROMPT) == chat.prompt("go ahead") == ""
    assert not registry.received


def test_a_limit_outside_its_range_gives_the_default(registry, chat):
    for value in ("10", "11", "0", "many"):
        chat.env = {"REMEMBRANCE_AUTO_QUERY_LIMIT": value}
        chat.prompt(PROMPT)
    assert [query["limit"] for query in registry.taken("query")] == [10, 3, 3, 3]


@pytest.mark.parametrize(("milliseconds", "deadline"), [("900", "0.9 s"), ("99", "2 s")])
def test_a_hung_registry_is_waited_for_once_and_as_long_as_was_set(registry, chat, milliseconds, deadline):
    registry.fault = lambda handler: None
    chat.env = {"REMEMBRANCE_AUTO_QUERY_TIMEOUT_MS": milliseconds}
    assert chat.prompt(PROMPT) == chat.prompt(PROMPT) == ""
    (notice,) = chat.notices
    assert f"within {deadline}" in notice and len(registry.received) <= 1


def test_verifying_asks_for_the_status_with_the_new_key(sandbox, registry):
    settings = load_settings(sandbox.folders)
    for key in ("", KEY):
        verify(sandbox.folders, settings, key, sandbox.environ)
    with pytest.raises(RembricError, match="refused the key"):
        verify(sandbox.folders, settings, "revoked", sandbox.environ)
    assert keys_sent(registry) == [None, KEY, "revoked"]


def test_the_bridge_uses_the_registry_of_the_sessions_hooks_or_none(sandbox, registry, other, chat):
    query = {"task": {"domain": "deployment", "summary": "Previews", "constraints": []}}
    chat.env = {"REMEMBRANCE_API_URL": other.url}
    chat.start()
    with bridge(sandbox, chat.cwd, "--server", "remembrance") as client:
        assert not client.call_tool("query_skills", query, seconds=30).is_error
        chat.env |= {"REMEMBRANCE_API_KEY": KEY, "REMEMBRANCE_API_KEY_ORIGIN": other.url}
        chat.prompt("ok")
        refusal = client.call_tool("query_skills", query, seconds=30)
    assert refusal.is_error and "REMEMBRANCE_API_KEY" in refusal.text
    assert other.taken("query") == [query] and not registry.received


def test_a_directive_event_is_given_its_own_timeout_and_a_flush_sends_it_later(sandbox, registry, chat):
    done = threading.Event()
    registry.fault, chat.env = (
        lambda handler: done.wait(30),
        {"REMEMBRANCE_DIRECTIVE_EVENT_TIMEOUT_MS": "120"},
    )
    chat.prompt("go ahead")
    eventually(lambda: "within 0.12 s" in held_because(sandbox))
    stop_workers(sandbox.folders)
    registry.fault = None
    done.set()
    sandbox.run("rembric-memory", "flush")
    assert {event["event"] for event in registry.taken("directive-events")} == {"shown"}
