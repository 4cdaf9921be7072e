"""Settings written by hand, and one session's events, for the tests of backends."""

import atexit
import sys
from contextlib import ExitStack
from functools import cache

from rembric_hooks.credentials import save_token
from rembric_hooks.health import run_checks
from rembric_hooks.mcp.client import Client
from rembric_hooks.mcp.upstream import Caller, Child
from rembric_hooks.problems import logged_problems
from rembric_hooks.project import NO_PROJECT
from rembric_installer.edit import render
from tests.support.hosts_programs import program
from tests.support.raw_server import raw_server, whole
from tests.support.sandbox import FIXTURES, SCRIPTS
from tests.support.sessions import context_of, notice_of

NOTES_SERVER = [sys.executable, "-I", "-S", str(FIXTURES / "notes_server.py")]


def configure(sandbox, section, name, *, token="", **fields):
    """Switch on one backend or the registry."""
    if token:
        no_keychain = sandbox.environ | {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
        fields["token_store"] = save_token(sandbox.folders, section, fields["url"], token, no_keychain)
    sandbox.write_settings(
        render({"backend": {"name": "none"}} | {section: {"name": name, **fields}}, "toml")
    )


def bridge(sandbox, cwd, *arguments, env=None):
    """A client of ``rembric-mcp``, started as a host would start it."""
    return Client(Child((str(SCRIPTS / "rembric-mcp"), *arguments), sandbox.environ | (env or {}), str(cwd)))


@cache
def embedder_that_is_down():
    server = ExitStack()
    atexit.register(server.close)
    return server.enter_context(raw_server(whole(status="503 Down"))).url


def real_command(backend):
    """The pinned server as installed for the tests, where the default command would download it."""
    if backend == "agent-cabinet":
        return [program(backend), "mcp"]
    # Left alone, it would ask whatever listens on Ollama's port for embeddings.
    return ["/usr/bin/env", f"OLLAMA_URL={embedder_that_is_down()}", program("node"), program(backend)]


def note_for(backend, text):
    """The arguments of that server's ``remember``."""
    return {"text": text} if backend == "agent-cabinet" else {"title": text.split()[-1], "content": text}


def write_script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def log_text(sandbox):
    return "\n".join(problem.message for problem in logged_problems(sandbox.folders))


def failed_checks(sandbox):
    checks = run_checks(sandbox.folders, Caller("", "", "", NO_PROJECT, sandbox.environ))
    return "\n".join(check.summary for check in checks if check.status == "fail")


class Chat:
    """A Claude Code session, by its hook commands. ``notices`` gathers what the user was shown."""

    def __init__(self, sandbox, cwd, env=None, session="session-1"):
        self.sandbox, self.cwd, self.env, self.session = sandbox, cwd, env or {}, session
        self.notices = []

    def event(self, name, **fields):
        """Returns the text injected."""
        printed = self.sandbox.hook("claude", name, self.cwd, session=self.session, env=self.env, **fields)
        self.notices += notice_of(printed).splitlines()
        return context_of(printed)

    def start(self):
        return self.event("SessionStart", source="startup")

    def prompt(self, text):
        return self.event("UserPromptSubmit", prompt=text)

    def stop(self):
        assert not self.event("Stop", last_assistant_message="Done.")
