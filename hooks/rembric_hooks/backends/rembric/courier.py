"""The background half: remembers which token goes with which server, and sends what is due."""

import time
from collections.abc import Mapping
from contextlib import suppress

from rembric_hooks.backends.rembric.access import AccessError, Server
from rembric_hooks.backends.rembric.api import SECONDS, Api
from rembric_hooks.backends.rembric.facts import Facts, prune
from rembric_hooks.backends.rembric.recall import Recall
from rembric_hooks.backends.rembric.recorder import Recorder
from rembric_hooks.backends.rembric.sender import Sender
from rembric_hooks.credentials import CredentialError
from rembric_hooks.errors import RembricError
from rembric_hooks.problems import clear_notice, log_problem, raise_notice
from rembric_hooks.store.delivery import drain, switched_off
from rembric_hooks.store.outbox import Item, release

ASK_AGAIN_SECONDS = 5.0
TRANSCRIPT_SECONDS = 2.0


class Courier:
    def __init__(self, api: Api, recorder: Recorder, recall: Recall) -> None:
        self._api, self._recorder, self._recall = api, recorder, recall
        self._store, self._folders = api.services.store, api.services.folders
        self.reminders = Facts(self._store, "reminder")  # the server's answers to turns, for the next prompt
        # By URL and slug, with an empty slug for the latest. Tokens from the environment are kept only here.
        self._servers: dict[tuple[str, str], Server] = {}
        self._credentials: object = None
        self.stale_briefs: set[tuple[str, str]] = set()
        self._transcripts_awaited_at = 0.0
        self._ask_at = 0.0

    def attend(self, environ: Mapping[str, str]) -> None:
        with suppress(AccessError):
            self.remember(self._api.access.server(environ), "")
        # The saved server's queue is drained even while every session names another.
        with suppress(AccessError):
            saved = self._api.access.server(
                {k: v for k, v in environ.items() if not k.startswith("REMBRIC_")}
            )
            self._servers.setdefault((saved.url, ""), saved)

    def tend(self) -> float | None:
        if self._awaits_transcripts():
            return 0.05
        servers = self._servers.copy()
        credentials = (self._api.access.saved.stamp(), set(servers.values()))
        if credentials != self._credentials:  # the first time, or a new token: what was held may now go
            self._credentials, self._ask_at = credentials, 0.0
            prune(self._store)
            release(self._store)
        waits = [self._settle_projects()]
        waits += [drain(self._store, self._folders, url, self._send) for url, slug in servers if not slug]
        while self.stale_briefs:
            url, slug = self.stale_briefs.pop()
            self._recall.refresh_brief(self._server_for(url, slug), slug, SECONDS)
        return min((wait for wait in waits if wait is not None), default=None)

    def remember(self, server: Server, slug: str) -> None:
        for key in ((server.url, slug), (server.url, "")):
            known = self._servers.get(key)
            if server.stated_token or self._api.access.has_saved or not (known and known.stated_token):
                self._servers[key] = server

    def _server_for(self, url: str, slug: str) -> Server:
        return self._servers.get((url, slug)) or self._servers[url, ""]

    def _send(self, item: Item) -> None:
        slug = item.body["slug"]
        server = self._server_for(item.destination, slug)
        self._load_token(server)
        reply = Sender(self._api, server, item).send()
        if reply.get("lines"):
            self.reminders.put((server.url, item.body["session"]["id"]), reply)
        if item.kind in ("turn", "end"):  # the next session, in any host, should hear of this one
            self.stale_briefs.add((server.url, slug))

    def _load_token(self, server: Server) -> None:
        """Here there is time for a slow keychain, and a failure is worth the user's attention."""
        if not server.stated_token:
            try:
                if not self._api.access.saved.get(server.environ):
                    self._api.access.token(server)
            except (AccessError, CredentialError) as error:
                raise_notice(self._folders, "no-token", f"Sessions stay queued: {error}.")
                raise
            clear_notice(self._folders, "no-token")

    def _settle_projects(self) -> float | None:
        """Sessions in a repository with no slug wait, outside the outbox, for the server's word."""
        awaiting = [each for each in self._recorder.awaiting() if (each[1].url, "") in self._servers]
        if awaiting and time.monotonic() < self._ask_at:
            return self._ask_at - time.monotonic()
        for key, digest in awaiting:
            server = self._server_for(digest.url, digest.slug)
            try:
                if switched_off(self._folders, digest.project, digest.folder):
                    self._recorder.forget(key)
                else:
                    self._load_token(server)
                    self._recorder.settle(key, digest, server)
            except RembricError as error:
                log_problem(self._folders, "resolve", f"{server.url}: {error}")
                wait = max(
                    ASK_AGAIN_SECONDS,
                    min(time.time() - digest.active_at, 120),
                    getattr(error, "retry_after", 0),
                )
                self._ask_at = time.monotonic() + wait
                return wait
        return None

    def _awaits_transcripts(self) -> bool:
        """For a moment, so that a last answer that only the transcript holds goes out before the end."""
        if not self._store.value("SELECT 1 FROM transcripts WHERE due > 0"):
            self._transcripts_awaited_at = 0.0
            return False
        self._transcripts_awaited_at = self._transcripts_awaited_at or time.monotonic()
        return time.monotonic() - self._transcripts_awaited_at < TRANSCRIPT_SECONDS
