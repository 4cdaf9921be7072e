"""The embedded store as a backend."""

import time
from collections.abc import Sequence
from dataclasses import replace

from rembric_hooks.backends.base import Backend, Note, Scope
from rembric_hooks.events import Turn
from rembric_hooks.store.brief import brief
from rembric_hooks.store.memories import save_compaction
from rembric_hooks.store.recall import recall
from rembric_hooks.store.records import Kind, Memory
from rembric_hooks.store.turns import (
    Conversation,
    add_turn,
    complete_turn,
    merge_turns,
    prune_turns,
)

DAY = 86400
PRUNE_PAUSE = 0.1  # seconds between batches, in which hooks get their turn
LABELS = {Kind.TURN: "earlier turn", Kind.SUMMARY: "session summary"}


class LocalBackend(Backend):
    def brief(self, scope: Scope, *, wait: bool) -> Sequence[Note]:
        items = brief(self.services.store, _conversation(scope), compacted=scope.session.state.compacted)
        return [replace(_note(each.memory, each.text, each.label), partial=each.is_partial) for each in items]

    def recall(self, scope: Scope, prompt: str) -> Sequence[Note]:
        state = scope.session.state
        found = recall(
            self.services.store, _conversation(scope), prompt, since=state.compacted_at, files=state.files
        )
        return [
            _note(hit.memory, text, LABELS.get(hit.memory.kind, "saved"), f"matched {', '.join(hit.matched)}")
            for hit, text in found
        ]

    def record_turn(self, scope: Scope, turn: Turn, *, finished: bool) -> None:
        turn_id, memory_id = scope.session.extras.get("local_turn", (None, ""))
        if turn.id and turn.id == turn_id:
            complete_turn(self.services.store, memory_id, turn)
        elif turn.prompt.strip() or turn.answer.strip():
            scope.session.extras["local_turn"] = (
                turn.id,
                add_turn(self.services.store, _conversation(scope), turn),
            )

    def snapshot(self, scope: Scope, turns: Sequence[Turn]) -> None:
        oldest = self._oldest_kept()
        merge_turns(
            self.services.store, _conversation(scope), [each for each in turns if not 0 < each.at < oldest]
        )

    def record_summary(self, scope: Scope, summary: str) -> None:
        save_compaction(self.services.store, **vars(_conversation(scope)), text=summary)

    def tend(self) -> float | None:
        oldest = self._oldest_kept()
        return PRUNE_PAUSE if oldest and prune_turns(self.services.store, oldest) else None

    def _oldest_kept(self) -> float:
        days = self.services.settings.history.keep_days
        return time.time() - days * DAY if days else 0.0


def _conversation(scope: Scope) -> Conversation:
    return Conversation(scope.session.project_id, scope.session.host, scope.session.id)


def _note(memory: Memory, text: str, label: str, why: str = "") -> Note:
    return Note(memory.id, text, label, memory.host, memory.created_at, why)
