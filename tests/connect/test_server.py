"""``--server``. No Docker engine runs here: the real Compose reads the files, and a stand-in starts them."""

import json
import re
from urllib.parse import urlsplit

import pytest

from rembric_installer.connect import docker
from tests.support.backends import write_script
from tests.support.connecting import with_token
from tests.support.hosts_programs import program
from tests.support.installer import install, picture, put
from tests.support.rembric_server import TOKEN

UPSTREAMS = """\
services:
  rembric:
    image: ghcr.io/susomejias/rembric
    ports: ['${REMBRIC_PORT:-8787}:8787']
"""


def fake_docker(sandbox, up="exit 0", name="docker"):
    """Records each call, and refuses any that it does not know. Returns the variables that lead to it."""
    words = "compose " if name == "docker" else ""
    script = f"""\
echo "$PWD $* ${{REMBRIC_PORT-}}" >> {sandbox.root}/calls
case "$*" in
    "{words}version" | "{words}pull") ;;
    "{words}up -d") test -f docker-compose.yml && test -f .env || exit 14; {up} ;;
    *) exit 125 ;;
esac"""
    write_script(sandbox.root / name, script)
    return {"PATH": str(sandbox.root)}


def server_status():
    return json.loads(install("--status", "--json", "--host", "codex").stdout)["server"]


def up(server, env, token=TOKEN, **options):
    return with_token(token, "--server", "--up", "--port", urlsplit(server.url).port, env=env, **options)


@pytest.mark.real_host
@pytest.mark.parametrize(
    ("flags", "address", "port"),
    [
        ("", "127.0.0.1", "8787"),
        ("--port 9100 --bind 0.0.0.0", "0.0.0.0", "9100"),
        ("--bind ::1", "::1", "8787"),
    ],
)
def test_compose_reads_the_files_as_meant(sandbox, flags, address, port):
    token = 'odd#token"with=signs&0123'
    put(sandbox.home / ".env", "REMBRIC_ADMIN_TOKEN=\r\nLOG_LEVEL=debug")
    with_token(token, "--server", *flags.split())
    config = json.loads(sandbox.run(program("docker-compose"), "config", "--format=json").stdout)
    service = config["services"]["rembric"]
    (published,) = service["ports"]
    assert (published["host_ip"], published["published"], published["target"]) == (address, port, 8787)
    wanted = {"REMBRIC_PORT": "8787", "REMBRIC_ADMIN_TOKEN": token, "LOG_LEVEL": "debug"}
    assert wanted.items() <= service["environment"].items()


def test_the_token_is_random_private_unprinted_and_kept(sandbox):
    assert install("--server", "--dry-run").stdout.count("create") == 2 and picture(sandbox.home) == {}
    output = install("--server").stdout
    dotenv, before = sandbox.home / ".env", picture(sandbox.home)
    token = re.fullmatch("REMBRIC_ADMIN_TOKEN=([0-9a-f]{64})\n", dotenv.read_text())[1]
    assert dotenv.stat().st_mode & 0o777 == 0o600 and token not in output
    assert json.loads(install("--server", "--json").stdout)["changes"] == []
    assert "already has another" in install("--server", "--token", TOKEN, "--yes", code=1).stderr
    assert picture(sandbox.home) == before


def test_the_users_own_files_keep_every_byte(sandbox):
    compose, dotenv = put(sandbox.home / "compose.yaml", UPSTREAMS), put(sandbox.home / ".env", "# mine\nA=1")
    assert "does not use REMBRIC_BIND" in install("--server", "--bind", "127.0.0.1", code=1).stderr
    assert "every interface" in install("--server", f"--token={TOKEN}").stdout
    assert compose.read_text() == UPSTREAMS and not (sandbox.home / "docker-compose.yml").exists()
    assert dotenv.read_text() == f"# mine\nA=1\nREMBRIC_ADMIN_TOKEN={TOKEN}\n"
    assert dotenv.stat().st_mode & 0o777 == 0o600


def test_another_projects_compose_file_is_never_started(sandbox):
    put(sandbox.home / "docker-compose.yml", "services: {db: {image: postgres}}\n")
    assert "something else" in install("--server", "--up", env=fake_docker(sandbox), code=1).stderr
    assert list(picture(sandbox.home)) == ["docker-compose.yml"] and not (sandbox.root / "calls").exists()


@pytest.mark.parametrize(
    "flags", ["--port 0", "--port 70000", "--token short", "--bind example.com", "--host all"]
)
def test_bad_values_write_nothing(sandbox, flags):
    install("--server", *flags.split(), code=2)
    assert picture(sandbox.home) == {}


@pytest.mark.parametrize("name", ["docker", "docker-compose"])
def test_up_waits_for_health_and_the_status_follows(sandbox, server, name, monkeypatch):
    monkeypatch.setattr(docker, "POLL_SECONDS", 0.01)
    assert server_status()["state"] == "none"
    server.fault = lambda _: {1: "reset", 2: "500"}.get(len(server.requests))
    result = up(server, fake_docker(sandbox, name=name) | {"REMBRIC_PORT": "1"})
    calls = (sandbox.root / "calls").read_text()
    assert calls.startswith(str(sandbox.home)) and calls.endswith("up -d \n")
    assert TOKEN not in calls + result.stdout + result.stderr
    status = server_status()
    assert status["state"] == "running" and f"Rembric {status['version']} is running" in result.stdout
    server.stop()
    assert server_status()["state"] == "stopped"


def test_upstreams_spellings_work_and_only_an_update_pulls(sandbox, server):
    flags = (
        "--server",
        "--up",
        "--noninteractive",
        f"--token={TOKEN}",
        f"--port={urlsplit(server.url).port}",
    )
    for action in ("install", "update"):
        install(*flags, f"--action={action}", env=fake_docker(sandbox))
        assert ("compose pull" in (sandbox.root / "calls").read_text()) == (action == "update")
    install("--server", "--action=uninstall", code=2)


def test_each_way_that_a_start_fails_is_named(sandbox, server, monkeypatch):
    monkeypatch.setattr(docker, "HEALTH_SECONDS", 0)
    token = "not-the-servers-own-token"
    assert "Compose was not found" in up(server, {"PATH": str(sandbox.root)}, token, code=1).stderr
    failing = fake_docker(sandbox, f"echo no daemon, {token} >&2; exit 1")
    assert "no daemon, …" in up(server, failing, token, code=1).stderr
    assert "refuses" in up(server, fake_docker(sandbox), token, code=1).stderr and len(server.requests) == 1
    server.fault = "500"
    assert "docker compose logs" in up(server, fake_docker(sandbox), token, code=1).stderr
