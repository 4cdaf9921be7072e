"""Mnemoverse: its hosted tools through the bridge, and recall over REST within a daily budget."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from rembric_hooks.backends import backend_manifest
from rembric_hooks.backends.base import Backend, Note, Scope, Services
from rembric_hooks.backends.live import (
    RECALL_SECONDS,
    TOKEN_REMEDY,
    VERIFY_SECONDS,
    attempt,
    json_reply,
    required_token,
)
from rembric_hooks.backends.relevance import Hit, Topic, hit_of
from rembric_hooks.backends.tools_upstream import ToolsUpstream
from rembric_hooks.errors import RembricError
from rembric_hooks.events import Json
from rembric_hooks.folders import Folders, make_private
from rembric_hooks.mcp.protocol import objects
from rembric_hooks.network import Network
from rembric_hooks.problems import raise_notice
from rembric_hooks.settings import Settings

PLACEHOLDER_KEY = re.compile(r"mk_live_(?:[A-Z][A-Z_]*|[xX]{4,})")


class MnemoverseBackend(Backend):
    def __init__(self, services: Services, manifest: Json) -> None:
        super().__init__(services, manifest)
        self._url = _rest_url(services.settings, manifest)
        self._key = ToolsUpstream(services, manifest).token
        self._network = Network()

    def recall(self, scope: Scope, prompt: str) -> Sequence[Note]:
        if self.services.settings.backend.oauth or not (topic := Topic(prompt)).is_searchable:
            return ()
        title, identity = self.manifest["title"], (self._url, self._key.stamp())
        hits = attempt(
            self.services.folders, "backend", title, identity, lambda: self._read(scope, topic.query)
        )
        return topic.notes(hits or (), title, self.manifest["recall"]["confident_score"])

    def close(self) -> None:
        self._network.close()

    def _read(self, scope: Scope, query: str) -> list[Hit]:
        headers = _key_header(required_token(self._key, scope.environ, RECALL_SECONDS))
        if not self._spend():
            return []
        body = {"query": query, "top_k": 5, "include_associations": True}
        response = self._network.request(
            "POST",
            f"{self._url}/memory/read",
            environ=scope.environ,
            seconds=RECALL_SECONDS,
            headers=headers,
            json=body,
        )
        if response.status == 401:
            self._key.forget()
        items = objects(json_reply(response, TOKEN_REMEDY, "items"), "items")
        return [
            hit_of(item, text, "atom_id", "relevance")
            for item in items
            if isinstance(text := item.get("content"), str)
        ]

    def _spend(self) -> bool:
        """Counts one call, if the budget allows it: a line in the day's file, which all processes share."""
        folders, limits = self.services.folders, self.manifest["recall"]
        day, minute = time.strftime("%Y-%m-%d %H:%M", time.gmtime()).split()
        path = make_private(make_private(folders.state) / "mnemoverse-calls") / day
        with path.open("a+", encoding="ascii", errors="replace") as file:
            file.seek(0)
            calls = file.read().split()
            allowed: bool = len(calls) < limits["a_day"] and calls.count(minute) < limits["a_minute"]
            if allowed:
                file.write(f"{minute}\n")
        if not calls:
            _remove_others(path)
        if len(calls) >= limits["a_day"]:
            message = (
                f"Today's {limits['a_day']} automatic Mnemoverse searches are spent; its tools still work."
            )
            raise_notice(folders, "budget", message)
        return allowed


def verify(folders: Folders, settings: Settings, token: str, environ: Mapping[str, str]) -> None:
    """Raises unless the service accepts the key. It costs one call."""
    url = f"{_rest_url(settings, backend_manifest(settings.backend.name))}/memory/stats"
    with closing(Network()) as network:
        response = network.request(
            "GET", url, environ=environ, seconds=VERIFY_SECONDS, headers=_key_header(token)
        )
    json_reply(response, TOKEN_REMEDY)


def _rest_url(settings: Settings, manifest: Json) -> str:
    """The key goes to the vendor's REST host only if it was given for the vendor's MCP host."""
    url = settings.backend.url
    return str(manifest["rest_url"]) if url in ("", manifest["url"]) else f"{url.removesuffix('/mcp')}/api/v1"


def _key_header(key: str) -> dict[str, str]:
    if PLACEHOLDER_KEY.fullmatch(key):
        raise RembricError(f"the key is the example from Mnemoverse's manual; {TOKEN_REMEDY}")
    return {"x-api-key": key}


def _remove_others(path: Path) -> None:
    for other in path.parent.iterdir():
        if other != path:
            other.unlink(missing_ok=True)
