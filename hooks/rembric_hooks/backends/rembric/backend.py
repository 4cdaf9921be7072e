"""The handlers' view of a Rembric server. Events only queue; ``tend`` sends."""

from collections.abc import Mapping, Sequence

from rembric_hooks.backends.base import Backend, Note, Scope, Services
from rembric_hooks.backends.rembric.access import AccessError, Server
from rembric_hooks.backends.rembric.api import Api
from rembric_hooks.backends.rembric.courier import Courier
from rembric_hooks.backends.rembric.recall import Recall, server_lines
from rembric_hooks.backends.rembric.recorder import Recorder
from rembric_hooks.backends.rembric.sender import row_id
from rembric_hooks.backends.rembric.wire import wire_id
from rembric_hooks.events import Json, Turn
from rembric_hooks.problems import raise_notice

REMINDER_SECONDS = 3600


class RembricBackend(Backend):
    def __init__(self, services: Services, manifest: Json) -> None:
        super().__init__(services, manifest)
        services.store.execute("PRAGMA cache_size = -256")  # nothing is searched here, and TLS needs the room
        self._api = Api(services)
        self._recorder = Recorder(self._api, manifest["agents"])
        self._recall = Recall(self._api)
        self._courier = Courier(self._api, self._recorder, self._recall)

    def brief(self, scope: Scope, *, wait: bool) -> Sequence[Note] | None:
        own = []
        if scope.session.state.compacted and (digest := self._recorder.digest(scope)):
            own = [Note("", text, "this session") for text in (digest.headline(), digest.compaction) if text]
        server, slug = self._destination(scope)
        if not (server and slug):
            return own if wait or own or not server else None
        if not wait:
            self._courier.stale_briefs.add((server.url, slug))
        notes = self._recall.brief(server, slug, self._row(scope, server, slug), wait=wait)
        return None if notes is None and not own else [*own, *(notes or ())]

    def recall(self, scope: Scope, prompt: str) -> Sequence[Note]:
        server, slug = self._destination(scope)
        if not (server and slug):
            return ()
        key = (server.url, wire_id(scope.session.id))
        if reminder := self._courier.reminders.get(key, within=REMINDER_SECONDS) or {}:
            self._courier.reminders.drop(key)
        notes = self._recall.recall(server, slug, self._row(scope, server, slug), prompt)
        return [*notes, *server_lines(reminder, "reminder")]

    def session_started(self, scope: Scope) -> None:
        self._open(scope, starting=True)

    def record_turn(self, scope: Scope, turn: Turn, *, finished: bool) -> None:
        if self._open(scope, starting=False) and (digest := self._recorder.digest(scope)):
            with self._recorder.editing(scope, digest):
                digest.record(turn)
            if finished:
                self._recorder.queue(digest, "turn", {"usedTools": scope.session.state.turn_used_tools})

    def snapshot(self, scope: Scope, turns: Sequence[Turn]) -> None:
        if digest := self._recorder.digest(scope):
            with self._recorder.editing(scope, digest):
                digest.merge(turns)

    def record_summary(self, scope: Scope, summary: str) -> None:
        if digest := self._recorder.digest(scope):
            with self._recorder.editing(scope, digest):
                digest.compacted(summary)

    def session_ended(self, scope: Scope) -> None:
        self._destination(scope)
        if digest := self._recorder.digest(scope):
            with self._recorder.editing(scope, digest):
                digest.ended = True
            self._recorder.queue(digest, "end")

    def attend(self, environ: Mapping[str, str]) -> None:
        self._courier.attend(environ)

    def tend(self) -> float | None:
        return self._courier.tend()

    def close(self) -> None:
        self._recall.close()
        self._api.close()

    def _open(self, scope: Scope, *, starting: bool) -> bool:
        server, _ = self._destination(scope)
        if server:
            self._recorder.open(scope, server, starting=starting)
        return bool(server)

    def _destination(self, scope: Scope) -> tuple[Server | None, str]:
        try:
            server = self._api.access.server(scope.environ)
        except AccessError as error:
            raise_notice(self.services.folders, "no-server", f"Sessions are not being kept: {error}.")
            return None, ""
        slug = self._recorder.slug(scope, server)
        self._courier.remember(server, slug)
        return server, slug

    def _row(self, scope: Scope, server: Server, slug: str) -> str:
        return row_id(self.services.store, server.url, slug, wire_id(scope.session.id))
