"""The brief and prompt-time recall: the only calls that a session ever waits for."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from rembric_hooks.backends.base import Note
from rembric_hooks.backends.rembric.access import AccessError, Server
from rembric_hooks.backends.rembric.api import Api, ApiError
from rembric_hooks.backends.rembric.facts import Facts
from rembric_hooks.backends.rembric.upstream import remote
from rembric_hooks.breaker import Breaker
from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.mcp.client import Clients
from rembric_hooks.mcp.protocol import objects
from rembric_hooks.mcp.upstream import UpstreamError
from rembric_hooks.privacy import clean_short
from rembric_hooks.problems import log_problem
from rembric_hooks.responses import ConnectError

LIVE_SECONDS = 1.0
FRESH_SECONDS = 900
MOST_SESSIONS = 2
MOST_ROWS = 20
CONTEXT = {"sessions": 6}  # some will have no summary yet
RESULTS = 5
HINTED_CHARACTERS = 500
NOTE_CHARACTERS = 600


class Recall:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._briefs = Facts(api.services.store, "brief")
        self._clients = Clients()

    def brief(self, server: Server, slug: str, session_id: str, *, wait: bool) -> list[Note] | None:
        """An old one will do only when no other can be had."""
        key = (server.url, slug)
        saved = self._briefs.get(key, within=FRESH_SECONDS)
        if saved is None and wait:
            self.refresh_brief(server, slug, LIVE_SECONDS)
            saved = self._briefs.get(key)
        if saved is None:
            return None
        sessions = [note for note in saved["sessions"] if note["id"] != session_id]
        return [Note(**note) for note in sessions[:MOST_SESSIONS] + saved["memories"]]

    def refresh_brief(self, server: Server, slug: str, seconds: float) -> None:
        def fetch() -> None:
            context = self._call(server, slug, "memory.context", CONTEXT, time.monotonic() + seconds)
            self._briefs.put((server.url, slug), _brief(context))

        self._unless_down(server, f"{slug} brief", fetch)

    def recall(self, server: Server, slug: str, session_id: str, prompt: str) -> list[Note]:
        from rembric_hooks.backends.relevance import Hit, Topic

        topic = Topic(prompt)
        notes: list[Note] = []

        def search() -> None:
            deadline, query = time.monotonic() + LIVE_SECONDS, {"query": topic.query, "limit": RESULTS}
            found = self._api.post_if_offered(server, f"{slug}/memory/recall", query, LIVE_SECONDS)
            if found is None:
                found = self._call(server, slug, "memory.search", query, deadline)
            rows = objects(found, "memories")
            hits = (Hit(_text(row, "snippet", "content"), _word(row, "id")) for row in rows)
            notes.extend(topic.notes(hits, "Rembric", None))
            path, body = f"{slug}/sessions/{session_id}/recall-hints", {"prompt": prompt[:HINTED_CHARACTERS]}
            if (left := deadline - time.monotonic()) > LIVE_SECONDS / 4:
                with suppress(ApiError):  # the session's registration may still be on its way
                    hints = self._api.post_if_offered(server, path, body, left)
                    notes.extend(server_lines(hints or {}, "mentioned"))

        if topic.is_searchable:
            self._unless_down(server, f"{slug} recall", search)
        return notes

    def close(self) -> None:
        self._clients.close()

    def _unless_down(self, server: Server, subject: str, work: Callable[[], None]) -> None:
        """Each subject has its own breaker too, since a search may hang while sessions are taken."""
        folders = self._api.services.folders
        whole, own = self._api.breaker(server), Breaker(folders, f"{server.url} {subject}")
        if whole.is_down or own.is_down:
            return
        try:
            work()
            own.succeeded()
        except AccessError:
            pass  # nobody waited, and the user is told when sessions cannot be sent
        except RembricError as error:
            kind = error.kind if isinstance(error, UpstreamError) else ""
            if kind in ("unreachable", "timeout"):
                whole.failed()
            if not (
                isinstance(error, ConnectError) or kind == "unreachable" or "project_not_found" in str(error)
            ):
                own.failed()
            log_problem(folders, "recall", f"{server.url}: {error}")

    def _call(self, server: Server, slug: str, tool: str, arguments: Json, deadline: float) -> Json:
        token = self._api.access.token(server, max(0.05, deadline - time.monotonic()))
        client = self._clients.get(remote(server, slug, token))
        try:
            result = client.call_tool(tool, arguments, seconds=max(0.05, deadline - time.monotonic()))
        except UpstreamError as error:
            if error.kind == "unauthorized":
                raise self._api.access.refused(server, token) from None
            raise
        if result.is_error:
            raise RembricError(f"{tool} failed: {result.text[:200]}")
        with suppress(ValueError, RecursionError):
            if isinstance(payload := result.structured or json.loads(result.text), dict):
                return payload
        raise RembricError(f"{tool} did not answer in JSON")


def server_lines(reply: Json, kind: str) -> list[Note]:
    lines = reply.get("lines")
    texts = [line for line in lines if isinstance(line, str)] if isinstance(lines, list) else []
    return [Note("", clean_short(text, NOTE_CHARACTERS), kind, why="sent by Rembric") for text in texts[:3]]


def _brief(context: Json) -> Json:
    sessions = (
        Note(
            _word(row, "id"), _text(row, "summary"), "session", _word(row, "agent"), _moment(row, "startedAt")
        )
        for row in objects(context, "recentSessions")[:MOST_ROWS]
        if _word(row, "summary")
    )
    memories = (
        Note(
            _word(row, "id"),
            _text(row, "snippet", "content"),
            _word(row, "type") or "memory",
            at=_moment(row, "createdAt"),
        )
        for row in objects(context, "recentMemories")[:MOST_ROWS]
    )
    return {"sessions": list(map(vars, sessions)), "memories": list(map(vars, memories))}


def _word(row: Json, name: str, characters: int = 128) -> str:
    value = row.get(name)
    return clean_short(value, characters) if isinstance(value, str) else ""


def _text(row: Json, *names: str) -> str:
    title = _word(row, "title")
    body = next(filter(None, (_word(row, name, NOTE_CHARACTERS) for name in names)), "")
    return body if title in body else ": ".join(filter(None, (title, body)))


def _moment(row: Json, name: str) -> float:
    try:
        return datetime.fromisoformat(_word(row, name)).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0.0
