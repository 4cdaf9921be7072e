"""Hosts that we reach through a plugin of our own (``manifests/shims``), which speaks the common shape."""

import json
from typing import ClassVar

from rembric_hooks.dialects.base import Dialect, text_of
from rembric_hooks.events import EventName, Json, Reply, Request


class ShimDialect(Dialect):
    resends_brief = True
    injects = frozenset({EventName.PROMPT, EventName.TOOL})
    notifies: ClassVar[frozenset[EventName]] = frozenset()

    def render(self, name: EventName, reply: Reply) -> str:
        fields = {key: text for key, text in vars(reply).items() if text}
        return json.dumps(fields) if fields else ""

    def folder(self, payload: Json, request: Request) -> str:
        """One host process serves many folders, so its own says nothing."""
        return text_of(payload, "cwd")
