"""Outcomes and directive events, which go through the outbox so that no hook waits for them."""

from collections.abc import Mapping
from functools import partial

from rembric_hooks.backends.base import Scope, Services
from rembric_hooks.backends.live import failure
from rembric_hooks.backends.remembrance.access import Access, number
from rembric_hooks.backends.remembrance.api import KEY_REMEDY, Api
from rembric_hooks.events import Json
from rembric_hooks.store.delivery import HoldError, RefusedError, drain
from rembric_hooks.store.outbox import Item, enqueue

OUTCOMES = "task-outcomes"
DIRECTIVES = "directive-events"
ALREADY_THERE = 409
PASSING_FAULTS = (401, 408, 425, 429)


def query_seconds(environ: Mapping[str, str]) -> float:
    return number(environ, "AUTO_QUERY_TIMEOUT_MS", 2000, 100, 30_000) / 1000


class Reports:
    def __init__(self, services: Services, api: Api) -> None:
        self._services = services
        self._api = api
        # No key is stored with an item, so it waits for a request whose environment leads to its destination.
        self._environs: dict[str, Mapping[str, str]] = {}

    def access(self, environ: Mapping[str, str]) -> Access:
        access = self._api.access(environ)
        self._environs[access.destination] = environ
        return access

    def queue(self, scope: Scope, destination: str, path: str, body: Json) -> None:
        session = scope.session
        item = Item(
            destination, f"{session.host}:{session.id}", path, body, scope.project.key, session.folder
        )
        enqueue(self._services.store, item)

    def deliver(self) -> float | None:
        waits = [
            drain(self._services.store, self._services.folders, destination, partial(self._send, environ))
            for destination, environ in list(self._environs.items())
        ]
        return min((wait for wait in waits if wait is not None), default=None)

    def _send(self, environ: Mapping[str, str], item: Item) -> None:
        access = self._api.access(environ)
        if access.destination != item.destination:
            raise HoldError("the configuration now names another registry or key")
        seconds = query_seconds(environ)
        if item.kind == DIRECTIVES:
            seconds = number(environ, "DIRECTIVE_EVENT_TIMEOUT_MS", 750, 100, 2000) / 1000
        response = self._api.post(access, item.kind, item.body, environ, seconds)
        if response.status < 300 or response.status == ALREADY_THERE:
            return
        if 400 <= response.status < 500 and response.status not in PASSING_FAULTS:
            raise RefusedError(failure(response, KEY_REMEDY))
        raise HoldError(failure(response, KEY_REMEDY), response.retry_after)
