"""Turns a session's events into outbox items. It runs inside the event's transaction, and never sends."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rembric_hooks.backends.base import Scope
from rembric_hooks.backends.rembric.access import Server
from rembric_hooks.backends.rembric.api import Api
from rembric_hooks.backends.rembric.binding import Bindings
from rembric_hooks.backends.rembric.digest import Digest
from rembric_hooks.backends.rembric.facts import KEEP_SECONDS, Facts
from rembric_hooks.backends.rembric.wire import AGENT_UNITS, FOLDER_UNITS, cut, wire_id
from rembric_hooks.events import Json
from rembric_hooks.problems import raise_notice
from rembric_hooks.store.outbox import Item, enqueue

IDLE_SECONDS = 3600  # the server abandons an idle session, and only a resume brings it back
ASK_AGAIN_SECONDS = 60


class Recorder:
    def __init__(self, api: Api, agents: Json) -> None:
        self._services = api.services
        self._agents = agents
        self._bindings = Bindings(api)
        self._digests = Facts(api.services.store, "session")
        self._questions = Facts(api.services.store, "question")  # sessions that await a repository's binding

    def slug(self, scope: Scope, server: Server) -> str:
        project = scope.project
        if project.slug or not project.in_git:
            return project.slug
        binding = self._bindings.known(server.url, str(project.root), project.remotes, KEEP_SECONDS)
        return binding.slug if binding else ""

    def digest(self, scope: Scope) -> Digest | None:
        return self._load((scope.session.host, scope.session.id))

    def open(self, scope: Scope, server: Server, *, starting: bool) -> None:
        """Settle where the session goes, and register it there if it is new or has been away."""
        project, session, now = scope.project, scope.session, time.time()
        key, slug, root = (session.host, session.id), self.slug(scope, server), str(project.root)
        if not (slug or project.in_git):
            self._digests.drop(key)
            self._explain_no_slug(session.folder or "~")
            return
        digest = self._load(key)
        # What was said under one server or project is never carried to another.
        if not (digest and digest.url == server.url and (digest.slug or digest.root) in (slug, root)):
            agent = scope.environ.get("REMBRIC_AGENT", "").strip() or self._agents.get(
                session.host, session.host
            )
            registration = {
                "id": wire_id(session.id),
                "agent": cut(agent, AGENT_UNITS),
                "cwd": cut(session.folder, FOLDER_UNITS),
            }
            place = (project.key, session.folder, root, list(project.remotes))
            digest = Digest(server.url, slug, f"{session.host}:{session.id}", registration, *place)
        if not project.slug and (starting or not slug):
            self._questions.put(key, now if starting else now - ASK_AGAIN_SECONDS)
        if starting or digest.slug != slug or now - digest.active_at > IDLE_SECONDS:
            digest.slug, digest.project, digest.ended = slug, project.key, False
            self.queue(digest, "register")
        digest.active_at = now
        self._digests.put(key, vars(digest))

    @contextmanager
    def editing(self, scope: Scope, digest: Digest) -> Iterator[None]:
        """Saves the digest, and queues its summary if that has changed."""
        before = digest.summary()
        yield
        if digest.summary() != before:
            self._queue_summary(digest)
        self._digests.put((scope.session.host, scope.session.id), vars(digest))

    def queue(self, digest: Digest, kind: str, fields: Json | None = None) -> None:
        if digest.slug:
            body = {
                "slug": digest.slug,
                "session": digest.registration,
                "fields": fields or {},
                "ended": digest.ended,
            }
            item = Item(digest.url, digest.stream, kind, body, digest.project, digest.folder)
            enqueue(self._services.store, item, replace=kind != "register")

    def awaiting(self) -> list[tuple[tuple[str, ...], Digest]]:
        found = []
        for key in self._questions.all_keys():
            if digest := self._load(key):
                found.append((key, digest))
            else:
                self._questions.drop(key)
        return found

    def settle(self, key: tuple[str, ...], asking: Digest, server: Server) -> None:
        """Ask for a waiting session's project, then queue what it has gathered, or forget that."""
        place = (asking.root, asking.remotes)
        age = time.time() - (self._questions.get(key) or 0)
        binding = self._bindings.known(server.url, *place, age) or self._bindings.ask(server, *place)
        with self._services.store.transaction():
            digest = self._load(key)
            if not digest or (digest.url, digest.root) != (asking.url, asking.root):
                return
            self._questions.drop(key)
            if digest.slug:
                return
            if not binding.slug:
                self._digests.drop(key)
                self._explain_no_slug(digest.root)
                return
            digest.slug = binding.slug
            self.queue(digest, "register")
            self._queue_summary(digest)
            self._digests.put(key, vars(digest))

    def forget(self, key: tuple[str, ...]) -> None:
        self._digests.drop(key)

    def _queue_summary(self, digest: Digest) -> None:
        if summary := digest.summary():
            title = {"title": digest.title} if digest.title else {}
            self.queue(digest, "summary", {"summary": summary, "final": False, **title})
        if digest.ended:  # an old server takes no summary after the end, so the end moves behind it
            self.queue(digest, "end")

    def _load(self, key: tuple[str, ...]) -> Digest | None:
        saved = self._digests.get(key)
        return Digest(**saved) if saved else None

    def _explain_no_slug(self, folder: str) -> None:
        message = (
            f"Sessions in {folder} are not sent to Rembric, since no project is named for it. "
            "Run `rembric-memory project set SLUG` there."
        )
        raise_notice(self._services.folders, f"no-slug:{folder}", message)
