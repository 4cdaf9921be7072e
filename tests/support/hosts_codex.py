"""Talks to ``codex app-server``, which is what Codex's own ``/hooks`` screen does."""

import itertools
import json
import subprocess
from contextlib import contextmanager

from tests.support.hosts_programs import NODE_PATH


@contextmanager
def app_server(sandbox, codex):
    """Yields ``ask(method, **params)``, which returns the result."""
    ids = itertools.count(1)

    def send(**message):
        print(json.dumps(message), file=server.stdin, flush=True)

    def ask(method, **params):
        send(id=(number := next(ids)), method=method, params=params)
        reply = next(each for each in map(json.loads, server.stdout) if each.get("id") == number)
        assert "result" in reply, reply
        return reply["result"]

    with subprocess.Popen(
        [codex, "app-server", "--config=analytics.enabled=false"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=sandbox.home,
        env=sandbox.environ | {"PATH": NODE_PATH},
        encoding="utf-8",
    ) as server:
        ask("initialize", clientInfo={"name": "tests", "version": "0"})
        send(method="initialized")
        yield ask
