"""Installs into hosts, and looks at what their hooks left in the store."""

import json

from rembric_hooks.store.records import Memory
from tests.support.hosts import Codex
from tests.support.sandbox import FIXTURES
from tests.support.sessions import eventually

BRIEF = "You share a lasting memory with the user's other coding agents."


def install(sandbox, *hosts):
    """Takes drivers or names, and does what the installer then asks of the user."""
    names = [getattr(host, "name", host) for host in hosts]
    sandbox.run("rembric-install", "--host", ",".join(names))
    for host in hosts:
        if isinstance(host, Codex):
            host.approve_hooks()


def payload(name, **fields):
    return json.loads((FIXTURES / "payloads" / f"{name}.json").read_bytes()) | fields


def query(sandbox, sql, *values):
    """Rows of the store, once no transcript waits to be read."""
    with sandbox.store() as store:
        eventually(lambda: not store.query("SELECT 1 FROM transcripts WHERE due > 0"))
        return store.query(sql, values)


def memories(sandbox, kind, host):
    sql = "SELECT * FROM memories WHERE kind = ? AND host = ? ORDER BY created_at"
    return [Memory.from_row(row) for row in query(sandbox, sql, kind, host)]


def exchanges(sandbox, host):
    """``(prompt, answer)`` for each recorded turn."""
    return [tuple(turn.exchange) for turn in memories(sandbox, "turn", host)]
