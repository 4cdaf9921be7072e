import json

import pytest

from rembric_hooks.store.memories import save_memory
from rembric_hooks.store.projects import key_id
from rembric_hooks.store.records import Filter, Memory
from rembric_hooks.store.search import search


@pytest.fixture
def store(sandbox):
    with sandbox.store() as opened:
        opened.execute("PRAGMA synchronous = OFF")
        yield opened


@pytest.fixture
def project(store):
    return key_id(store, "shop")


@pytest.fixture
def save(store, project):
    return lambda content, **fields: save_memory(store, Memory(content, **{"project_id": project, **fields}))


@pytest.fixture
def found(store, project):
    """The contents that a search finds, in order."""

    def contents(text, where=None, **options):
        return [hit.memory.content for hit in search(store, text, where or Filter(project), **options)]

    return contents


class Session:
    """One conversation, through the real hook command. Each event returns the text that it injected."""

    def __init__(self, sandbox, folder, name, host):
        self._sandbox, self._folder, self._name, self._host = sandbox, folder, name, host

    def send(self, event, **fields):
        printed = self._sandbox.hook(self._host, event, self._folder, session=self._name, **fields)
        return json.loads(printed or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def turn(self, prompt, answer="Understood."):
        injected = self.send("UserPromptSubmit", prompt=prompt)
        self.send("Stop", last_assistant_message=answer)
        return injected


@pytest.fixture
def shop(sandbox):
    return sandbox.repository("shop")


@pytest.fixture
def session(sandbox, shop):
    return lambda name, host="claude", folder=shop: Session(sandbox, folder, name, host)
