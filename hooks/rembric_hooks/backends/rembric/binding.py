"""Asks the server which project a repository is bound to. A slug is never made up here."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rembric_hooks.backends.rembric.access import Server
from rembric_hooks.backends.rembric.api import SECONDS, Api, ApiError
from rembric_hooks.backends.rembric.facts import Facts
from rembric_hooks.project import SLUG

FINGERPRINT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
MOST_REMOTES = 8
REMOTE_CHARACTERS = 512
GIT_SECONDS = 5.0
NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}  # an older git knows only the second


@dataclass(frozen=True)
class Binding:
    slug: str  # empty if there is none
    fingerprint: str
    supported: bool  # whether this server binds repositories at all


class Bindings:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._facts = Facts(api.services.store, "binding")

    def known(self, url: str, root: str, remotes: Sequence[str], within: float) -> Binding | None:
        """The server's answer, if it is no older than that."""
        answer = self._facts.get((url, root, *remotes), within=within)
        return Binding(**answer) if answer else None

    def ask(self, server: Server, root: str, remotes: Sequence[str], seconds: float = SECONDS) -> Binding:
        fingerprint = "" if self._api.lacks(server, "resolve") else _fingerprint(root, server.environ)
        hosted = [each for each in remotes if not os.path.isabs(each) and len(each) <= REMOTE_CHARACTERS]
        body = {"fingerprint": fingerprint or None, "remotes": hosted[:MOST_REMOTES]}
        try:
            reply = self._api.post_if_offered(server, "repositories/resolve", body, seconds)
        except ApiError as error:
            if error.code not in ("repository_ambiguous", "invalid_input", "forbidden"):
                raise
            reply = {}
        slug = str(reply.get("slug", "")) if reply and reply.get("outcome") == "bound" else ""
        binding = Binding(slug if SLUG.fullmatch(slug) else "", fingerprint, reply is not None)
        self._facts.put((server.url, root, *remotes), vars(binding))
        return binding


def _fingerprint(root: str, environ: Mapping[str, str]) -> str:
    """The first commit along first parents. A shallow or empty repository has none."""
    with suppress(OSError, subprocess.TimeoutExpired):
        if _git(root, environ, "rev-parse", "--is-shallow-repository") == "false":
            commit = _git(root, environ, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")
            return commit if FINGERPRINT.fullmatch(commit) else ""
    return ""


def _git(root: str, environ: Mapping[str, str], *arguments: str) -> str:
    """Runs nothing of the repository's: no git of its own, no monitor, and no fetch for a partial clone."""
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path(environ)))
    result = subprocess.run(
        ["git", "-C", root, "-c", "core.fsmonitor=", *arguments],
        cwd=Path(__file__).parent,
        env={"PATH": path, "HOME": environ.get("HOME", ""), **NO_FETCHING},
        input=b"",
        capture_output=True,
        timeout=GIT_SECONDS,
    )
    return result.stdout.decode(errors="replace").strip()
