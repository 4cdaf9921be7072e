"""The model-labelled project histories in ``fixtures/recall``, and how well recall does on their prompts."""

import time
import tomllib
from dataclasses import dataclass, field

from rembric_hooks.events import Turn
from rembric_hooks.store.memories import save_memory
from rembric_hooks.store.records import Memory
from rembric_hooks.store.turns import Conversation, add_turn
from tests.support.sandbox import FIXTURES


@dataclass
class Tally:
    found: list = field(default_factory=list)
    missed: list = field(default_factory=list)
    silent: list = field(default_factory=list)
    noisy: list = field(default_factory=list)

    @property
    def recalled(self):
        return len(self.found) / len(self.found + self.missed)

    @property
    def silence(self):
        return len(self.silent) / len(self.silent + self.noisy)

    def ask(self, history, ids, injected):
        """``injected(prompt)`` is the text that a new session is given, in which notes show their ids."""
        for prompt, *names in history["relevant"]:
            text = injected(prompt)
            (self.found if any(ids[name] in text for name in names) else self.missed).append(prompt)
        for prompt in history["unrelated"]:
            text = injected(prompt)
            (self.noisy if any(each in text for each in ids.values()) else self.silent).append(prompt)


def histories(half):
    paths = sorted((FIXTURES / "recall" / half).glob("*.toml"))
    return {path.stem: tomllib.loads(path.read_text(encoding="utf-8")) for path in paths}


def replay(store, project_id, history):
    """Store a history, and return the id of each of its names."""
    ids = {}
    for number, session in enumerate(history["session"]):
        conversation = Conversation(project_id, session["host"], f"{project_id}-{number}")
        at = time.time() - session["days_ago"] * 86400
        for minute, (name, prompt, answer, *files) in enumerate(session["turns"]):
            ids[name] = add_turn(store, conversation, Turn(prompt, answer, tuple(files), at + 60 * minute))
        for name, sort, content in session.get("saved", ()):
            ids[name] = save_memory(store, Memory(content, type=sort, created_at=at, **vars(conversation))).id
    return ids
